"""Fit a physical model's parameters, and choose which of its extensions a robot needs."""

import numpy as np
from scipy.optimize import least_squares

from sim2real.core.arrays import take
from sim2real.wheeled.grounding.interface import Extension, PhysicalModel
from sim2real.wheeled.grounding.stretches import SPANS, Spans, Stretches, is_consistent, roll_out
from sim2real.wheeled.parameters import LONGEST_DELAY, Values

_SEARCHED, _POLISHED = 30, 300  # stretches, at most: to choose a structure on, and to fit its numbers to
_ROUNDS = 3
_TYPICAL_ERROR, _LEAST_ERROR = 0.05, 0.003  # of the recorded motion
_PRIOR = 5.0  # a parameter that strays across its whole range counts as this many typical errors
_WORTH_HAVING, _WORTH_KEEPING = 0.04, 0.01  # shares of the loss that an extension must take away


class Loss:
    """A model's errors over some steps, each against the size that is usual for its kind."""

    def __init__(
        self, model: PhysicalModel, stretches: Stretches, scored: np.ndarray, usual: np.ndarray
    ) -> None:
        self.model, self.stretches, self.spans = model, stretches, Spans(scored, model.period)
        self.usual = usual[self.spans.kind]

    def errors(self, sets: list[Values]) -> np.ndarray:
        """(set of values, span, coordinate)"""
        predicted = roll_out(self.model, self.stretches, sets).velocity
        return self.spans.totals(predicted - self.stretches.velocity) / self.usual

    def __call__(self, sets: list[Values]) -> np.ndarray:
        return self._by_stretch(sets).sum(axis=1)

    def gains(self, old: Values, new: Values) -> np.ndarray:
        """How much lower it is with the `new` values, in each stretch."""
        return self._by_stretch([old])[0] - self._by_stretch([new])[0]

    def _by_stretch(self, sets: list[Values]) -> np.ndarray:
        """Errors far beyond the usual count as outliers."""
        by_span = (np.sqrt(1 + self.errors(sets) ** 2) - 1).sum(axis=2)
        return np.array([np.bincount(self.spans.stretch, each) for each in by_span])


class Identification:
    def __init__(self, model: PhysicalModel, stretches: Stretches) -> None:
        self._model, self._table, self._stretches = model, model.all_parameters(), stretches
        self._searched = _at_most(_SEARCHED, stretches)
        typical = model.typical_motion(stretches.velocity[stretches.training | stretches.held_out])
        self._motion = np.sqrt(SPANS)[:, None] * typical  # errors grow as a random walk does
        self.usual = _TYPICAL_ERROR * self._motion
        """(kind of span, coordinate) errors. Once there is a fit, they are its own."""

    def search(self) -> Values:
        """Values fitted to the training steps, with each extension that the held-out ones bear out."""
        values = self._fitted(self._loss(self._searched.training), self._first_guess(), 20)
        self._rescale(values)
        # A large fault may hide a smaller one, or lead its fit astray. So each is tried again after any gain.
        extensions, fruitless = self._model.extensions(), 0
        for extension in _ROUNDS * extensions:
            if extended := self._extended(values, extension):
                values, fruitless = extended, 0
                self._rescale(values)
            elif (fruitless := fruitless + 1) == len(extensions):
                break
        return self._pruned(values)

    def polish(self, values: Values, with_held_out: bool) -> Values:
        """On all of a long log that is worth the time."""
        stretches = _at_most(_POLISHED, self._stretches)
        scored = stretches.training | (stretches.held_out & with_held_out)
        return self._fitted(Loss(self._model, stretches, scored, self.usual), values, 8)

    def rough_misfit(self) -> float:
        """Of a quick fit with no extension: enough to compare two readings of one log by."""
        loss = self._loss(self._searched.training)
        return float(loss([self._fitted(loss, self._first_guess(), 6)])[0])

    def _first_guess(self) -> Values:
        """The delay and the kind of robot whose motion best correlates with the log's."""
        model, stretches = self._model, self._searched
        delays = np.arange(0.03, LONGEST_DELAY, 0.12).tolist()
        sets = [model.nominal | guess | {"delay": delay} for guess in model.guesses() for delay in delays]
        predicted = roll_out(model, stretches, sets).velocity[:, stretches.training]
        measured = stretches.velocity[stretches.training]
        power = (predicted**2).sum(axis=1) * (measured**2).sum(axis=0)
        correlation = (predicted * measured).sum(axis=1) / np.sqrt(power + 1e-12)
        handicap = 1e-3 * np.array([each["delay"] for each in sets])  # ties go to the promptest
        return sets[(correlation[:, model.commanded].mean(axis=1) - handicap).argmax()]

    def _loss(self, scored: np.ndarray) -> Loss:
        return Loss(self._model, self._searched, scored, self.usual)

    def _rescale(self, values: Values) -> None:
        loss = self._loss(self._searched.training)
        shares = loss.spans.sizes(loss.errors([values])[0] * loss.usual) / self._motion
        # A coordinate that is all but exact must not bend the fit of the others.
        least = np.maximum(_LEAST_ERROR, 0.3 * np.median(shares, axis=1, keepdims=True))
        self.usual = np.maximum(shares, least) * self._motion

    def _extended(self, values: Values, extension: Extension) -> Values | None:
        training = self._loss(self._searched.training)
        held_out = self._loss(self._searched.held_out)
        neutral = values | {name: row.nominal for name, row in extension.parameters.items()}
        starts = [neutral | start for start in extension.starts]
        extended = self._fitted(training, starts[training(starts).argmin()], 6)
        (before,), (after,) = training([values]), training([extended])
        if after > (1 - _WORTH_HAVING) * before:
            return None
        extended = self._fitted(training, extended, 12)
        everywhere = self._loss(self._searched.training | self._searched.held_out)
        gains = everywhere.gains(values, extended)
        return extended if held_out([extended]) <= held_out([values]) and is_consistent(gains) else None

    def _pruned(self, values: Values) -> Values:
        """Without any extension that does too little, as when a later one has taken over its work."""
        loss = self._loss(self._searched.training)
        for extension in self._model.extensions():
            without = {name: value for name, value in values.items() if name not in extension.parameters}
            if without != values:
                without = self._fitted(loss, without, 5)
                gains = loss.gains(without, values)
                if gains.sum() < _WORTH_KEEPING * loss([values]) or not is_consistent(gains):
                    values = without
        return values

    def _fitted(self, loss: Loss, start: Values, evaluations: int) -> Values:
        names = list(start)
        nominal, low, high = np.array([self._table[name][1:4] for name in names]).T
        weights, last = _PRIOR / (high - low), {}

        def residuals(x: np.ndarray) -> np.ndarray:
            """The slopes come from the same rollout."""
            nudges = np.where(x > (low + high) / 2, -1, 1) * (3e-4 * (high - low) + 3e-3 * abs(x))
            sets = [dict(zip(names, each, strict=True)) for each in (x, *(x + np.diag(nudges)))]
            errors = loss.errors(sets).reshape(len(sets), -1)
            last["slopes"] = np.vstack([(errors[1:] - errors[0]).T / nudges, np.diag(weights)])
            return np.concatenate([errors[0], weights * (x - nominal)])

        fit = least_squares(
            residuals,
            np.clip(list(start.values()), low, high),
            lambda x: last["slopes"],
            bounds=(low, high),
            x_scale=high - low,
            loss="soft_l1",
            ftol=2e-3,
            max_nfev=evaluations,
        )
        return dict(zip(names, fit.x.tolist(), strict=True))


def _at_most(count: int, stretches: Stretches) -> Stretches:
    """Evenly spread over those with training steps, and over those with held-out ones."""
    rows = []
    for scored, most in ((stretches.training, count), (stretches.held_out, count // 2)):
        (having,) = np.nonzero(scored.any(axis=1))
        rows.append(having[np.linspace(0, len(having) - 1, min(most, len(having))).astype(int)])
    return take(stretches, np.union1d(*rows))
