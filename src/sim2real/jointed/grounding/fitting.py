"""The joints' fit, and its stages: all that might matter, then what the log shows, and a learned part."""

import numpy as np

from sim2real.core.stored import Stored
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.priors import Prior
from sim2real.grounding.selection import unearned
from sim2real.grounding.solver import Solution, linearise
from sim2real.jointed.actuator_model import LEARNED
from sim2real.jointed.grounding import priors
from sim2real.jointed.grounding.problem import CLEAR_GAIN, Replays, is_decisively_better
from sim2real.jointed.parameters import Values, nominal
from sim2real.jointed.rig import JointRig

_OF_COMMANDS = ("gain", "offset")
_RARE = (*_OF_COMMANDS, "sag", "stiction", "dead_band", "lag")
_FINE = 0.0008  # rad; an error that is not worth learning
_PLAIN_ZERO = 0.05  # rad; a smaller one is not told from an error in a link's centre of mass


class ActuatorFit(Stored):
    """The parameters of each joint, and how far they may be off."""

    values: Values
    members: list[Values] = []  # noqa: RUF012
    """Other plausible values, or the draws of a randomisation. Training draws from them."""
    gains: Values = {}  # noqa: RUF012
    """Those that the config gave, or NaN."""
    deviations: Values = {}  # noqa: RUF012
    """The standard deviations of what was fitted. A randomisation has none."""
    intervals: Values = {}  # noqa: RUF012
    """The lowest and the highest row of each one's 90% interval."""
    unshown: Values = {}  # noqa: RUF012
    """For each, the joints at which the log says little that the prior did not."""
    unsure: list[str] = []  # noqa: RUF012
    """The joints on which the members disagree, under test signals that the log lacks."""
    unexplained: float = 0.0
    """The held-out error, as a share of the motion."""
    training_rate: float | None = None
    """Fewer physics steps a second than usual, if those replay the log nearly as well."""
    standing: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """For legs that were recorded on their feet: each of `STANDING`, with its standard deviation."""
    under_load: tuple[str, ...] = ()
    """The joints' parameters that those walks added to."""
    in_the_air: "ActuatorFit | None" = None
    """The fit before they did, from which a fit to further walks begins."""
    standing_errors: tuple[float, ...] = ()
    """The error on the held-out end of those walks: with the trunk as guessed, and as fitted."""
    objects: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """For an arm that was recorded moving them: those of `OBJECTS` that it showed, with standard
    deviations."""

    def for_gains_of(self, rig: JointRig) -> list[Values]:
        """`values` and then `members`, scaled to the gains that the config gives now."""
        neutral = nominal(rig)  # for parameters that an older fit lacks
        now = priors.given_gains(rig)
        return [self._regained(neutral | values, now) for values in (self.values, *self.members)]

    def strength(self, values: Values) -> np.ndarray:
        """Each motor's torque over that asked of it, where the config gave its stiffness; otherwise 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(values["stiffness"] / self.gains["stiffness"], nan=1, posinf=1)

    def _regained(self, values: Values, now: Values) -> Values:
        """The values for the gains that the config gives `now`.

        A gain that is added counts as much as the motor's strength allows. Any damping beyond what was asked
        for is the gears', and stays.
        """
        if not self.gains:
            return values
        strength = self.strength(values)
        regained = {}
        for key, given in self.gains.items():
            added = np.nan_to_num(now[key] - np.where(np.isnan(given), self.values[key], given))
            regained[key] = (values[key] + strength * added).clip(min=0)
        return values | regained


def fit_of(grounding: Grounding | None) -> ActuatorFit | None:
    """A grounding's fit or its randomisation, if it has either."""
    return grounding.forward if grounding and isinstance(grounding.forward, ActuatorFit) else None


def measured_fit_of(grounding: Grounding | None) -> ActuatorFit | None:
    """A grounding's fit, if that came from a log and so is no randomisation."""
    fit = fit_of(grounding)
    return fit if fit and fit.deviations else None


class Fitter:
    """Fits the joints in stages.

    Call `select`, then `refine` and perhaps `with_learned_part`, and last `everything_about`.
    """

    def __init__(self, rig: JointRig, start: Values) -> None:
        self._rig = rig
        self._start = start
        self._all = priors.of_actuators(rig, start) | priors.of_links(rig, start)
        self._earned: dict[str, Prior] = {}

    def select(self, replays: Replays) -> Values:
        """Fit every parameter, and keep free only those that earn it. The others go back to the model's.

        A command's gain and offset can stand in for a mass or a zero, so they are given only what is left.
        """
        self._earned = {name: _fixed(prior, name in _OF_COMMANDS) for name, prior in self._all.items()}
        self._earned |= priors.of_limits(self._rig, self._start)
        solution = self._pruned(replays, replays.solve(self._earned, self._start, iterations=5))
        solution = self._without_idle_zeros(replays, solution)
        self._earned |= {name: self._all[name] for name in _OF_COMMANDS}
        solution = self._pruned(replays, replays.solve(self._earned, solution.values, iterations=2))
        return self._without_idle_limits(replays, solution.values)

    def refine(self, replays: Replays, values: Values, iterations: int) -> Values:
        """Fit the selected parameters again, and then any learned part, which so takes nothing from them."""
        values = replays.solve(self._earned, values, iterations).values
        if any(values[name].any() for name in LEARNED):
            values = replays.solve(priors.of_learned_part(values), values, iterations).values
        return values

    def with_learned_part(self, training: Replays, held_out: Replays, physical: Values) -> Values:
        """Add a learned torque to the `physical` fit, if that does clearly better on the held-out windows."""
        without = held_out.log_errors([physical]).mean()
        if without < np.log(_FINE):
            return physical
        values = training.solve(priors.of_learned_part(physical), physical, iterations=3).values
        with_it = held_out.log_errors([values]).mean()
        return values if with_it < without - CLEAR_GAIN else physical

    def everything_about(self, replays: Replays, values: Values) -> Solution:
        """The problem about `values`, with every parameter free again: one that was not shown may be off."""
        limits = {name: self._earned[name] for name in priors.LIMITS}
        return linearise(replays.problem(self._all | limits), values)

    def _pruned(self, replays: Replays, solution: Solution) -> Solution:
        given = [name for name, gains in priors.given_gains(self._rig).items() if not np.isnan(gains).any()]
        optional = [name for name in self._all if name in given or name not in priors.ROUGH]
        dropped = unearned(solution, [_RARE, set(optional) - set(_RARE)])
        self._earned = {name: _fixed(prior, dropped[name]) for name, prior in self._earned.items()}
        return replays.solve(self._earned, solution.values, iterations=2)

    def _without_idle_zeros(self, replays: Replays, solution: Solution) -> Solution:
        """Put back each zero that is small, or without which the fit can be made nearly as good."""
        if "zero" not in self._earned:
            return solution
        moved = abs(solution.values["zero"] - self._earned["zero"].mean)
        is_plain = moved > _PLAIN_ZERO
        self._earned["zero"] = _fixed(self._earned["zero"], ~is_plain)
        if (moved[~is_plain] > 0).any():
            solution = replays.solve(self._earned, solution.values, iterations=1)
        for joint in np.flatnonzero(is_plain)[np.argsort(moved[is_plain])]:
            fixed = _fixed(self._earned["zero"], np.arange(len(moved)) == joint)
            rivals = {name: self._all[name] for name in ("mass", "offset")}
            without = replays.solve(self._earned | rivals | {"zero": fixed}, solution.values, iterations=2)
            if not is_decisively_better(solution, without):
                self._earned |= {"zero": fixed, "mass": self._all["mass"]}
                solution = without
        return solution

    def _without_idle_limits(self, replays: Replays, values: Values) -> Values:
        """Put back, and fix, each limit that is no longer met. It stood in for something else at first."""
        model = nominal(self._rig)
        for name in priors.LIMITS:
            if (values[name] != model[name]).any():
                limited, lifted = replays.log_errors([values, values | {name: model[name]}])
                is_idle = lifted < limited + CLEAR_GAIN
                values = values | {name: np.where(is_idle, model[name], values[name])}
                self._earned[name] = _fixed(self._earned[name]._replace(mean=values[name]), is_idle)
        return values


def _fixed(prior: Prior, is_fixed: np.ndarray | bool) -> Prior:
    return prior._replace(std=np.where(is_fixed, 0, prior.std))
