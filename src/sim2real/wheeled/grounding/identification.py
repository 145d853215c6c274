"""Fit a base's physical parameters, and choose which of the model's extensions it needs."""

import numpy as np

from sim2real.core.arrays import take
from sim2real.grounding.losses import SoftL1
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem, solve
from sim2real.grounding.validation import is_consistent
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.stretches import SPANS, Spans, Stretches, roll_out
from sim2real.wheeled.parameters import LONGEST_DELAY, Extension, Parameter, Values

_SEARCHED = 30  # stretches, at most, to choose the extensions on
_POLISHED = 300  # stretches, at most, to fit the final numbers to
_ROUNDS = 3  # of trying every extension
_TRIES = 4  # of an extension's starts, at most
_FIRST_ERROR = 0.05  # of the recorded motion: the usual error, until there is a fit
_LEAST_ERROR = 0.003  # of the recorded motion
_PRIOR_STD = 0.2  # of a parameter's range
_DIFFERENCE_STEP = 0.003
_LEAST_CURVATURE = 100.0  # as if each parameter were known to a tenth of its prior's width
_COARSE = 2e-3  # the solver's tolerance while extensions are compared
_FINE = 5e-5  # and for the final numbers, which may lie far along a flat valley of the cost
_WORTH_ADDING = 0.04  # the share of the cost that an extension must take away
_WORTH_KEEPING = 0.01  # the same, once the others have been added
_LOSS = SoftL1()


class SpanErrors:
    """A model's errors in the distance covered over each span of some steps, in units of the usual error."""

    def __init__(
        self, model: WheeledModel, stretches: Stretches, scored: np.ndarray, usual: np.ndarray
    ) -> None:
        """`scored` masks the (stretch, step)s that count, and `usual` is (kind of span, coordinate)."""
        self._model = model
        self._stretches = stretches
        self.spans = Spans(scored, model.period)
        self._usual = usual[self.spans.kind]

    def distances(self, sets: list[Values]) -> np.ndarray:
        """(set, span, coordinate) errors, in m and rad."""
        predicted = roll_out(self._model, self._stretches, sets).velocity
        return self.spans.totals(predicted - self._stretches.velocity)

    def residuals(self, sets: list[Values]) -> np.ndarray:
        """(set, span, 1, coordinate), as the solver takes them."""
        return (self.distances(sets) / self._usual)[:, :, None]

    def costs(self, sets: list[Values]) -> np.ndarray:
        """(set, stretch) sums of the loss."""
        by_span = _LOSS.costs(self.residuals(sets)).sum(axis=(2, 3))
        return np.array([np.bincount(self.spans.stretch, each) for each in by_span])

    def cost(self, values: Values) -> float:
        return float(self.costs([values]).sum())

    def gains(self, old: Values, new: Values) -> np.ndarray:
        """How much lower the cost is with the `new` values, in each stretch. They may have other names."""
        return self.costs([old])[0] - self.costs([new])[0]


class Identification:
    """Identifies the physical model. Call `search` for its structure, and then `polish` for its numbers."""

    def __init__(self, model: WheeledModel, stretches: Stretches) -> None:
        self._model = model
        self._priors = {name: _prior(row) for name, row in model.all_parameters().items()}
        self._stretches = stretches
        self._searched = _at_most(_SEARCHED, stretches)
        typical = model.typical_motion(stretches.velocity[stretches.scored])
        self._motion = np.sqrt(SPANS)[:, None] * typical  # errors grow as a random walk does
        self.usual = _FIRST_ERROR * self._motion
        """(kind of span, coordinate) errors. Once there is a fit, they are its own."""

    def search(self, start: Values | None = None) -> Values:
        """Values fitted to the training steps, with each extension that the held-out ones bear out."""
        values = self._fitted(
            self._errors(self._searched.training), start or self._first_guess(), iterations=19
        )
        self._measure_usual_errors(values)
        # A large fault may hide a smaller one, or lead its fit astray. So each is tried again after any gain.
        extensions = self._model.extensions()
        failures = 0
        for extension in _ROUNDS * extensions:
            extended = self._extended(values, extension)
            if extended is None:
                failures += 1
                if failures == len(extensions):
                    break
            else:
                failures = 0
                values = extended
                self._measure_usual_errors(values)
        return self._pruned(values)

    def polish(self, values: Values, with_held_out: bool) -> Values:
        """Refine `values` on as much of a long log as is worth the time."""
        stretches = _at_most(_POLISHED, self._stretches)
        scored = stretches.scored if with_held_out else stretches.training
        errors = SpanErrors(self._model, stretches, scored, self.usual)
        return self._fitted(errors, values, iterations=20, tolerance=_FINE)

    def rough_cost(self) -> float:
        """The cost of a quick fit with no extension, which is enough to compare two readings of a log by."""
        training = self._errors(self._searched.training)
        return training.cost(self._fitted(training, self._first_guess(), iterations=5))

    def _first_guess(self) -> Values:
        """The delay and the kind of robot whose motion best correlates with the log's."""
        model = self._model
        stretches = self._searched
        delays = np.arange(0.03, LONGEST_DELAY, 0.12).tolist()
        sets = [model.nominal | guess | {"delay": delay} for guess in model.guesses() for delay in delays]
        predicted = roll_out(model, stretches, sets).velocity[:, stretches.training]
        measured = stretches.velocity[stretches.training]
        power = (predicted**2).sum(axis=1) * (measured**2).sum(axis=0)
        correlation = (predicted * measured).sum(axis=1) / np.sqrt(power + 1e-12)
        handicap = 1e-3 * np.array([each["delay"] for each in sets])  # ties go to the promptest
        return sets[(correlation[:, model.commanded].mean(axis=1) - handicap).argmax()]

    def _errors(self, scored: np.ndarray) -> SpanErrors:
        return SpanErrors(self._model, self._searched, scored, self.usual)

    def _measure_usual_errors(self, values: Values) -> None:
        """Set `usual` from the errors that `values` leave, so that each coordinate is weighted by its own."""
        training = self._errors(self._searched.training)
        shares = training.spans.sizes(training.distances([values])[0]) / self._motion
        # A coordinate that is all but exact must not bend the fit of the others.
        least = np.maximum(_LEAST_ERROR, 0.3 * np.median(shares, axis=1, keepdims=True))
        self.usual = np.maximum(shares, least) * self._motion

    def _extended(self, values: Values, extension: Extension) -> Values | None:
        """A fit with the extension, if it gains enough, across the log, and does no harm where held out."""
        training = self._errors(self._searched.training)
        kept = {name: value for name, value in values.items() if name not in extension.replaces}
        neutral = kept | {name: row.nominal for name, row in extension.parameters.items()}
        starts = [neutral | start for start in extension.starts]
        ranked = training.costs(starts).sum(axis=1).argsort()
        # A controller's fit has many local minima, which are worth the time only while much is unexplained.
        tries = _TRIES if extension.replaces and (self.usual > _FIRST_ERROR * self._motion).any() else 1
        fits = [self._fitted(training, starts[number], iterations=5) for number in ranked[:tries]]
        extended = min(fits, key=training.cost)
        if training.cost(extended) > (1 - _WORTH_ADDING) * training.cost(values):
            return None
        extended = self._fitted(training, extended, iterations=11)
        held_out = self._errors(self._searched.held_out)
        if held_out.cost(extended) > held_out.cost(values):
            return None
        gains = self._errors(self._searched.scored).gains(values, extended)
        return extended if is_consistent(gains) else None

    def _pruned(self, values: Values) -> Values:
        """Drop each extension that does too little, as when a later one has taken over its work."""
        training = self._errors(self._searched.training)
        for extension in self._model.extensions():
            without = {name: value for name, value in values.items() if name not in extension.parameters}
            if without == values:
                continue
            without = self._fitted(training, without, iterations=4)
            gains = training.gains(without, values)
            if gains.sum() < _WORTH_KEEPING * training.cost(values) or not is_consistent(gains):
                values = without
        return values

    def _fitted(
        self, errors: SpanErrors, start: Values, iterations: int, tolerance: float = _COARSE
    ) -> Values:
        """Fit just the parameters that `start` names."""
        priors = {name: self._priors[name] for name in start}
        problem = Problem(priors, errors.residuals, _LOSS, _DIFFERENCE_STEP, least_curvature=_LEAST_CURVATURE)
        return solve(problem, start, iterations, tolerance).values


def _prior(parameter: Parameter) -> Prior:
    std = _PRIOR_STD * (parameter.high - parameter.low)
    return Prior(parameter.nominal, std, parameter.low, parameter.high)


def _at_most(count: int, stretches: Stretches) -> Stretches:
    """Up to `count` stretches with training steps, and half as many with held-out ones, evenly spread."""
    rows = []
    for scored, most in ((stretches.training, count), (stretches.held_out, count // 2)):
        having = np.flatnonzero(scored.any(axis=1))
        rows.append(having[np.linspace(0, len(having) - 1, min(most, len(having))).astype(int)])
    return take(stretches, np.union1d(*rows))
