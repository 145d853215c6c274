"""Where the joints' fit begins. The solver would not find a delay, a gain or a sign that is far off."""

import itertools

import numpy as np
from scipy.ndimage import uniform_filter1d

from sim2real.grounding.solver import Solution
from sim2real.jointed.grounding import priors
from sim2real.jointed.grounding.problem import CLEAR_GAIN, DECISIVE_GAIN, Replays, is_decisively_better
from sim2real.jointed.grounding.windows import DURATION, SAMPLES
from sim2real.jointed.parameters import UNLIMITED, Values, nominal, servo

_DELAYS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.35)  # seconds
_FREQUENCIES = (8.0, 15.0, 30.0, 60.0)  # rad/s
_FRICTIONS = (0.1, 0.3, 0.6)  # of the motor's usual torque
_LOAD_FRICTION = 0.35
_QUARTER_TURNS = np.pi / 2 * np.array([0, 1, -1, 2, -2])
_PAST_A_STOP = 0.2  # rad
_SUSTAINED = 0.3  # seconds


class Search:
    def __init__(self, replays: Replays, end_stops: np.ndarray) -> None:
        """`end_stops` are the model's, of which the replayer has dropped any that the log goes through."""
        self._replays = replays
        self._rig = replays.replayer.rig
        self._end_stops = end_stops

    def start(self) -> Values:
        """Rough values of `priors.ROUGH`, the signs and the limits, with the `priors.scales`."""
        values = self._from_several_guesses()
        if self._rig.spec.model:
            values = self._recounted(values)
        values |= priors.scales(self._rig, values, self._replays.windows)
        return values | self._limits(values)

    def _from_several_guesses(self) -> Values:
        """Rough fits from several delays and gains, of which each joint keeps the one that suits it best.

        Delay and softness can pass for each other, so one start is not enough.
        """
        model = nominal(self._rig)
        armature = priors.bench_figures(self._rig)["armature"]
        model["armature"] = np.where(np.isnan(armature), model["armature"], armature)
        candidates = [
            gains | {"delay": np.full_like(model["delay"], delay)}
            for delay in _DELAYS
            for gains in self._candidate_gains(model)
        ]
        errors = self._replays.log_errors([model | each for each in candidates])
        prompt = 2 * len(candidates) // len(_DELAYS)
        guesses = [
            self._each_joints_best(model, candidates[:count], errors[:count]) for count in (None, prompt)
        ]
        if (guesses[0]["delay"] == guesses[1]["delay"]).all():
            del guesses[1]
        fits = [self._rough_fit(self._with_friction(guess)).values for guess in guesses]
        best = self._best_for_each_joint(fits[0], fits[1:])
        alike = self._like_its_peers(best)
        guesses = [alike]
        if self._rig.control == "position" and self._rig.spec.stiffness is None:
            guesses.append(_with_load_friction(alike))
        first, *others = (self._rough_fit(guess).values for guess in guesses)
        return self._best_for_each_joint(first, [*others, best])

    def _candidate_gains(self, values: Values) -> list[Values]:
        """No change, and then servos from soft to stiff for the joints whose gains the config leaves out."""
        control = self._rig.control
        is_unknown = {key: np.isnan(given) for key, given in priors.given_gains(self._rig).items()}
        main_gain = "stiffness" if control == "position" else "damping"
        candidates: list[Values] = [{}]
        if control == "torque" or not is_unknown[main_gain].any():
            return candidates
        for frequency in _FREQUENCIES:
            guess = servo(self._rig, values["armature"], frequency)
            candidates.append({key: np.where(is_unknown[key], guess[key], values[key]) for key in guess})
        return candidates

    def _with_friction(self, values: Values) -> Values:
        values = values | priors.scales(self._rig, values, self._replays.windows)
        return self._best_for_each_joint(
            values, [{"friction": share * values["load"]} for share in _FRICTIONS]
        )

    def _like_its_peers(self, values: Values) -> Values:
        groups = priors.like_servos(self._rig)
        typical = {
            name: priors.shared(values[name], groups) for name in (*priors.ROUGH, "viscous", "load_friction")
        }
        return values | typical | {"delay": priors.shared(values["delay"], values["max_effort"] > 0)}

    def _rough_fit(self, start: Values) -> Solution:
        start = start | priors.scales(self._rig, start, self._replays.windows)
        free = priors.of_actuators(self._rig, start) | priors.of_links(self._rig, start)
        names = {*priors.ROUGH, "load_friction", "payload"}
        # A gain that the config gives is held for now. A softer servo would sag just as a load makes it.
        names -= {name for name, given in priors.given_gains(self._rig).items() if not np.isnan(given).any()}
        if "damping" not in names or not start["damping"].all():  # otherwise that does for both
            names.add("viscous")
        if self._rig.control == "torque":  # otherwise a servo hides the links' errors at first
            names |= {"mass", "inertia", "viscous"}
        free = {name: prior for name, prior in free.items() if name in names}
        return self._replays.solve(free, start, iterations=6)

    def _recounted(self, values: Values) -> Values:
        """With other signs and zeros, if gravity and the joints' pull on each other tell for them."""
        other = self._flipped(self._within_its_stops(values))
        if all((other[name] == values[name]).all() for name in ("sign", "zero")):
            return values
        as_modelled = self._rough_fit(values)
        recounted = self._rough_fit(other)
        return (recounted if is_decisively_better(recounted, as_modelled) else as_modelled).values

    def _within_its_stops(self, values: Values) -> Values:
        """Where the log goes through end stops, the best count by quarter turns with which it does not.

        This finds LeRobot's older calibration.
        """
        positions = self._replays.windows.positions
        ends = np.array([positions.min(axis=(0, 1)), positions.max(axis=(0, 1))])
        low, high = self._end_stops + np.outer([-1, 1], _PAST_A_STOP * self._rig.radian)
        choices = {}
        passes_a_stop = ((ends < low) | (ends > high)).any(axis=0)
        for joint in np.flatnonzero(passes_a_stop & (self._rig.radian == 1)).tolist():
            counts = itertools.product((1, -1), _QUARTER_TURNS)
            reached = {(sign, zero): sign * ends[:, joint] + zero for sign, zero in counts}
            fitting = [
                count for count, at in reached.items() if low[joint] < at.min() and at.max() < high[joint]
            ]
            if fitting:
                choices[joint] = fitting
                values = _counted(values, joint, *fitting[0])
        for joint, fitting in 2 * list(choices.items()):
            sets = [_counted(values, joint, *count) for count in fitting]
            handicaps = [CLEAR_GAIN if sign < 0 else 0.0 for sign, _ in fitting]
            values = sets[np.argmin(self._replays.log_errors(sets).sum(axis=1) + handicaps)]
        return values

    def _flipped(self, values: Values) -> Values:
        """Flip one joint's sign after another, for as long as that helps."""
        joints = range(len(values["sign"]))
        for _ in joints:
            flips = [_counted(values, each, -values["sign"][each], values["zero"][each]) for each in joints]
            unchanged, *flipped = self._replays.log_errors([values, *flips]).sum(axis=1)
            if min(flipped) > unchanged - DECISIVE_GAIN / 2:
                break
            values = flips[np.argmin(flipped)]
        return values

    def _limits(self, values: Values) -> Values:
        """Rough limits of torque and speed. One that nothing meets gives the solver no gradient."""
        windows = self._replays.windows
        fastest = abs(windows.velocities).max(axis=0) + 0.1 * self._rig.radian
        limits = {
            "max_effort": [factor * values["load"] for factor in (2, 4, 8)],
            "no_load_speed": [factor * fastest for factor in (1.2, 2.5)],
        }
        if self._rig.control == "position":
            limits["max_rate"] = [factor * fastest for factor in (1, 2)]
        # A wheel in the air needs next to no torque. It shows a limit only by falling behind its commands.
        reached = abs(np.diff(windows.positions, axis=1)).max(axis=(0, 1)) * SAMPLES / DURATION
        asked = uniform_filter1d(windows.commands, round(_SUSTAINED / self._replays.replayer.step), axis=1)
        keeps_up = self._rig.wheels & (abs(asked).max(axis=(0, 1)) < 1.2 * reached)
        for name, choices in limits.items():
            choices = [np.where(keeps_up, UNLIMITED, limit).clip(max=UNLIMITED) for limit in choices]
            candidates = [{name: np.minimum(limit, values[name])} for limit in choices]
            values = self._best_for_each_joint(values, candidates)
        return {name: values[name] for name in limits}

    def _best_for_each_joint(self, values: Values, changes: list[Values]) -> Values:
        """Give each joint the one of the `changes` that clearly suits it, if any does."""
        if not changes:
            return values
        errors = self._replays.log_errors([values, *(values | change for change in changes)])
        return self._each_joints_best(values, [{}, *changes], errors)

    def _each_joints_best(self, values: Values, changes: list[Values], log_errors: np.ndarray) -> Values:
        """The first of the `changes` stands, unless another is clearly better."""
        log_errors = log_errors + CLEAR_GAIN * (np.arange(len(log_errors)) > 0)[:, None]
        choices = log_errors.argmin(axis=0)
        if self._rig.control == "torque":  # the joints move each other too much to choose apart
            choices[:] = log_errors.mean(axis=1).argmin()
        sets = [values | change for change in changes]
        return {
            name: np.array([sets[choice][name][joint] for joint, choice in enumerate(choices)])
            for name in values
        }


def _with_load_friction(values: Values) -> Values:
    """A stiffer servo that loses the difference in its gears, which drives a joint just as the other does."""
    kept = (1 - values["load_friction"]) / (1 - _LOAD_FRICTION)
    stronger = {name: kept * values[name] for name in ("stiffness", "damping")}
    return values | stronger | {"load_friction": np.full_like(kept, _LOAD_FRICTION)}


def _counted(values: Values, joint: int, sign: float, zero: float) -> Values:
    is_it = np.arange(len(values["sign"])) == joint
    return values | {
        "sign": np.where(is_it, sign, values["sign"]),
        "zero": np.where(is_it, zero, values["zero"]),
    }
