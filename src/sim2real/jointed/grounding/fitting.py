"""The joints' fit, and its stages: a grid search, the actuators, the links, and a learned part."""

from collections.abc import Mapping

import numpy as np

from sim2real.core.stored import Stored
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Solution, solve
from sim2real.jointed.grounding import priors
from sim2real.jointed.grounding.problem import LOSS, replay_problem
from sim2real.jointed.grounding.windows import Replayer, Windows
from sim2real.jointed.parameters import UNLIMITED, Values, nominal, servo
from sim2real.jointed.rig import JointRig

_DELAYS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.35)  # seconds
_FREQUENCIES = (8.0, 15.0, 30.0, 60.0)  # rad/s
_FRICTIONS = (0.1, 0.3, 0.6)  # of the motor's usual torque
_SEARCHED = 48  # windows, at most, before the fit is near
_CLEAR_GAIN = 0.03  # the fall in a joint's log error that is worth a further part of the model
_GAIN_FOR_A_SIGN = 0.25  # the same, summed over the joints
_PLAIN_ZERO = 0.1  # rad; a servo's log shows no smaller one apart from a wrong mass


class ActuatorFit(Stored):
    """The parameters of each joint, and how far they may be off."""

    values: Values
    members: list[Values] = []  # noqa: RUF012
    """Other plausible values, or the draws of a randomisation. Training draws from them."""
    gains: Values = {}  # noqa: RUF012
    """Those that the config gave, or NaN."""
    deviations: Values = {}  # noqa: RUF012
    """The standard deviations of what was fitted. A randomisation has none."""
    unexplained: float = 0.0
    """The held-out error, as a share of the motion."""
    standing: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """For legs that were recorded on their feet: each of `STANDING`, with its standard deviation."""

    def for_gains_of(self, rig: JointRig) -> list[Values]:
        """`values` and then `members`, scaled to the gains that the config gives now."""
        now = priors.given_gains(rig)
        ratios = {}
        for key, given in self.gains.items():
            before = np.where(given > 0, given, self.values[key])
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios[key] = np.nan_to_num(now[key] / before, nan=1, posinf=1)
        return [
            values | {key: values[key] * ratio for key, ratio in ratios.items()}
            for values in (self.values, *self.members)
        ]


class Fitter:
    """Call `physical`, then perhaps `with_learned_part`, and then `final`. Each adds to the priors."""

    def __init__(self, replayer: Replayer, training: Windows) -> None:
        self._replayer = replayer
        self._rig = replayer.rig
        self._training = training
        self._searched = training.at_most(_SEARCHED)
        self._priors: dict[str, Prior] = {}

    def physical(self) -> Values:
        """Fit the actuators and the links to the training windows."""
        start = self._grid_search()
        values = self._first_fit(start)
        limits = self._search_limits(values)
        self._priors = priors.of_actuators(self._rig, start | limits) | priors.of_links(self._rig)
        values = self._search_signs(values | limits, _GAIN_FOR_A_SIGN)
        solution = self._solve(self._training, self._priors, values, iterations=10)
        solution = self._without_idle_zeros(self._without_needless_flips(solution))
        return self._without_idle_limits(solution.values)

    def with_learned_part(self, physical: Values, held_out: Windows) -> Values:
        """Add a learned torque to the `physical` fit, if that does clearly better on the held-out windows."""
        learned = priors.of_learned_part(physical)
        values = self._solve(self._training, learned, physical, iterations=3).values
        without, with_it = self._log_errors([physical, values], held_out).mean(axis=1)
        if with_it > without - _CLEAR_GAIN:
            return physical
        self._priors |= learned
        return values

    def final(self, values: Values, everything: Windows) -> Solution:
        """Refine `values` on all the windows, held-out ones included."""
        final_priors = dict(self._priors)
        if "zero" in final_priors and self._rig.spec.control == "torque":
            # Most zeros are nearly right. One that has shown itself wrong may be anywhere.
            zero = final_priors["zero"]
            is_wrong = abs(values["zero"]) > 2 * zero.std
            final_priors["zero"] = zero._replace(std=np.where(is_wrong, 10 * zero.std, zero.std))
        return self._solve(everything, final_priors, values, iterations=3)

    def _grid_search(self) -> Values:
        """A rough delay, gains and friction, since the solver would not find ones that are far off."""
        values = nominal(self._rig)
        candidates = [
            gains | {"delay": np.full_like(values["delay"], delay)}
            for gains in self._candidate_gains(values)
            for delay in _DELAYS
        ]
        values = self._best_for_each_joint(values, candidates)
        values |= priors.scales(self._rig, values, self._training)
        frictions = [{"friction": share * values["load"]} for share in _FRICTIONS]
        return self._best_for_each_joint(values, frictions)

    def _candidate_gains(self, values: Values) -> list[Values]:
        """No change, and then servos from soft to stiff for the joints whose gains the config leaves out."""
        control = self._rig.spec.control
        is_unknown = {key: np.isnan(given) for key, given in priors.given_gains(self._rig).items()}
        main_gain = "stiffness" if control == "position" else "damping"
        candidates: list[Values] = [{}]
        if control == "torque" or not is_unknown[main_gain].any():
            return candidates
        for frequency in _FREQUENCIES:
            guess = servo(self._rig, values["armature"], frequency)
            candidates.append({key: np.where(is_unknown[key], guess[key], values[key]) for key in guess})
        return candidates

    def _first_fit(self, start: Values) -> Values:
        """Fit the actuators on a few windows, with the model's signs and with any that seem flipped."""
        first_priors = priors.of_actuators(self._rig, start)
        if self._rig.spec.control == "torque":  # otherwise a servo hides the links' errors at first
            first_priors |= priors.of_links(self._rig)
        solution = self._solve(self._searched, first_priors, start, iterations=6)
        # An offset can hide much of a flip, so flips are looked for before any offset is fitted.
        flipped = self._search_signs(start, _CLEAR_GAIN)
        if (flipped["sign"] == start["sign"]).all():
            return solution.values
        with_flips = self._solve(self._searched, first_priors, flipped, iterations=6)
        return (with_flips if _is_clearly_better(with_flips, solution) else solution).values

    def _search_limits(self, values: Values) -> Values:
        """Rough limits of torque and speed. One that nothing meets gives the solver no gradient."""
        fastest = abs(self._training.velocities).max(axis=0) + 0.1 * self._rig.radian
        limits = {
            "max_effort": [factor * values["load"] for factor in (2, 4, 8)],
            "no_load_speed": [factor * fastest for factor in (1.2, 2.5)],
        }
        if self._rig.spec.control == "position":
            limits["max_rate"] = [factor * fastest for factor in (1, 2)]
        for name, choices in limits.items():
            candidates = [{name: np.minimum(limit, values[name]).clip(max=UNLIMITED)} for limit in choices]
            values = self._best_for_each_joint(values, candidates)
        return {name: values[name] for name in limits}

    def _search_signs(self, values: Values, least_gain: float) -> Values:
        """Flip one joint's sign after another, for as long as that takes `least_gain` off the log errors.

        A joint that counts the other way shows in how gravity, and its neighbours, pull on it.
        """
        if not self._rig.spec.model:
            return values
        joints = np.arange(len(values["sign"]))
        for _ in joints:
            flips = [values | {"sign": np.where(joints == joint, -1, 1) * values["sign"]} for joint in joints]
            unchanged, *flipped = self._log_errors([values, *flips], self._searched).sum(axis=1)
            if min(flipped) > unchanged - least_gain:
                break
            values = flips[np.argmin(flipped)]
        return values

    def _without_needless_flips(self, solution: Solution) -> Solution:
        """Fit again with the model's signs, since an early flip may have stood in for something else."""
        if (solution.values["sign"] > 0).all():
            return solution
        model = nominal(self._rig)
        start = solution.values | {key: model[key] for key in ("sign", "zero", "mass", "payload")}
        unflipped = self._solve(self._training, self._priors, start, iterations=10)
        return solution if _is_clearly_better(solution, unflipped) else unflipped

    def _without_idle_zeros(self, solution: Solution) -> Solution:
        """Put back, and fix, each zero that the log does not plainly show. A false one misplaces a foot.

        Under torque control no servo hides gravity's pull, and even a small zero shows.
        """
        prior = self._priors.get("zero")
        if prior is None or self._rig.spec.control == "torque":
            return solution

        def with_free(is_free: np.ndarray) -> tuple[Solution, Prior]:
            # One that has shown itself wrong may be anywhere.
            own = prior._replace(std=10 * prior.std * is_free)
            start = solution.values | {"zero": solution.values["zero"] * is_free}
            return self._solve(self._training, self._priors | {"zero": own}, start, iterations=4), own

        is_large = abs(solution.values["zero"]) > np.minimum(_PLAIN_ZERO, 4 * prior.std)
        best, self._priors["zero"] = with_free(np.zeros_like(is_large))
        if is_large.any():
            shifted, own = with_free(is_large)
            if _is_clearly_better(shifted, best):
                best, self._priors["zero"] = shifted, own
        return best

    def _without_idle_limits(self, values: Values) -> Values:
        """Put back, and fix, each limit that is no longer met. It stood in for something else at first."""
        model = nominal(self._rig)
        for name in priors.LIMITS:
            limited, lifted = self._log_errors([values, values | {name: model[name]}], self._training)
            is_met = lifted > limited + _CLEAR_GAIN
            values = values | {name: np.where(is_met, values[name], model[name])}
            prior = self._priors[name]
            self._priors[name] = prior._replace(
                mean=np.where(is_met, prior.mean, model[name]), std=np.where(is_met, prior.std, 0)
            )
        return values

    def _best_for_each_joint(self, values: Values, changes: list[Values]) -> Values:
        """Give each joint the one of the `changes` that clearly suits it, if any does."""
        sets = [values, *(values | change for change in changes)]
        log_errors = self._log_errors(sets, self._searched)
        log_errors[0] -= _CLEAR_GAIN
        choices = log_errors.argmin(axis=0)
        if self._rig.spec.control == "torque":  # the joints move each other too much to choose apart
            choices[:] = log_errors.mean(axis=1).argmin()
        return {
            name: np.array([sets[choice][name][joint] for joint, choice in enumerate(choices)])
            for name in values
        }

    def _solve(self, windows: Windows, free: Mapping[str, Prior], start: Values, iterations: int) -> Solution:
        return solve(replay_problem(self._replayer, windows, free), start, iterations)

    def _log_errors(self, sets: list[Values], windows: Windows) -> np.ndarray:
        """(set, joint) logarithms of the mean replay errors."""
        return LOSS.log_scales(self._replayer.errors(sets, windows))


def _is_clearly_better(solution: Solution, other: Solution) -> bool:
    """By enough to overrule the model on a sign or a zero."""
    gain = LOSS.log_scales(other.residuals).sum() - LOSS.log_scales(solution.residuals).sum()
    return bool(gain > _GAIN_FOR_A_SIGN)
