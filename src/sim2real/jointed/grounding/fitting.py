"""A fit, stage by stage: a rough search, the actuators, the links, and a learned part for what is left."""

import numpy as np

from sim2real.core.stored import Stored
from sim2real.jointed.grounding import priors
from sim2real.jointed.grounding.descent import Descent, misfits
from sim2real.jointed.grounding.windows import Replayer, Windows
from sim2real.jointed.parameters import UNLIMITED, Values, nominal, servo
from sim2real.jointed.rig import JointRig

_DELAYS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.35)  # seconds
_FREQUENCIES = (8.0, 15.0, 30.0, 60.0)  # rad/s
_LIMITS = ("max_rate", "max_effort", "no_load_speed")
_CLEARLY = 0.03  # the fall in the mean logarithm of the errors that is worth a further part of the model
_FOR_A_SIGN = 0.25  # the same, summed over the joints


class ActuatorFit(Stored):
    """`members` are what an ensemble, or a randomisation, draws from."""

    values: Values
    members: list[Values] = []  # noqa: RUF012
    gains: Values = {}  # noqa: RUF012
    """Those that the config gave, or NaN."""
    deviations: Values = {}  # noqa: RUF012
    unexplained: float = 0.0
    standing: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """For legs that were recorded on their feet: each of `STANDING`, and how far it might be off."""

    def for_gains_of(self, rig: JointRig) -> list[Values]:
        """`values` and then `members`, where the config may now give other gains."""
        now = priors.given_gains(rig)
        with np.errstate(invalid="ignore"):
            ratios = {
                key: now[key] / np.where(was > 0, was, self.values[key]) for key, was in self.gains.items()
            }
        return [
            each | {key: each[key] * np.nan_to_num(ratio, nan=1, posinf=1) for key, ratio in ratios.items()}
            for each in (self.values, *self.members)
        ]


class Fitter:
    def __init__(self, replayer: Replayer, training: Windows) -> None:
        self._replayer, self._rig, self._training = replayer, replayer.rig, training
        few, links = training.at_most(48), priors.of_links(self._rig)
        start = self._rough(few)
        early = links if self._rig.spec.control == "torque" else {}  # a servo hides their errors at first
        first = priors.of_actuators(self._rig, start) | early
        descent = Descent(replayer, few, start, first).run(6)
        if (suspected := self._with_signs(start, few, _CLEARLY)) is not start:
            rival = Descent(replayer, few, suspected, first).run(6)  # since an offset can hide much of a flip
            descent = (
                rival
                if misfits(rival.errors).sum() < misfits(descent.errors).sum() - _FOR_A_SIGN
                else descent
            )
        values = descent.values
        limits = self._limits(values, few)
        self._priors = priors.of_actuators(self._rig, start | limits) | links
        values = self._with_signs(values | limits, few, _FOR_A_SIGN)
        descent = self._with_signs_upheld(Descent(replayer, training, values, self._priors).run(10))
        self.physical = self._without_idle_limits(descent.values)

    def with_learned_part(self, held_out: Windows) -> Values:
        """If that does better on what it has not seen."""
        learned = priors.of_learned_part(self._rig, self.physical)
        values = Descent(self._replayer, self._training, self.physical, learned).run(3).values
        without, with_it = misfits(self._replayer.errors([self.physical, values], held_out)).mean(axis=1)
        if with_it > without - _CLEARLY:
            return self.physical
        self._priors |= learned
        return values

    def final(self, values: Values, everything: Windows) -> Descent:
        """Most zeros are nearly right. One that has shown itself wrong may be anywhere."""
        chosen = dict(self._priors)
        if zero := chosen.get("zero"):
            chosen["zero"] = zero._replace(
                spread=zero.spread * np.where(abs(values["zero"]) > 2 * zero.spread, 10, 1)
            )
        return Descent(self._replayer, everything, values, chosen).run(3)

    def _rough(self, windows: Windows) -> Values:
        """Descent would not find a delay or gains that are far off."""
        rig, values = self._rig, nominal(self._rig)
        ones = np.ones_like(values["delay"])
        unknown = {key: np.isnan(each) for key, each in priors.given_gains(rig).items()}
        gains: list[Values] = [{}]
        if (
            rig.spec.control != "torque"
            and unknown["stiffness" if rig.spec.control == "position" else "damping"].any()
        ):
            guesses = (servo(rig, values["armature"], frequency) for frequency in _FREQUENCIES)
            gains += [
                {key: np.where(unknown[key], each[key], values[key]) for key in each} for each in guesses
            ]
        values = self._best(
            values, [each | {"delay": delay * ones} for each in gains for delay in _DELAYS], windows
        )
        scales = priors.scales(rig, values, self._training)
        return self._best(
            values | scales, [{"friction": share * scales["load"]} for share in (0.1, 0.3, 0.6)], windows
        )

    def _limits(self, values: Values, windows: Windows) -> Values:
        """Nor does it find a limit that nothing yet meets."""
        rig = self._rig
        fastest = abs(self._training.velocities).max(axis=0) + 0.1 * rig.radian
        limits = {"max_effort": values["load"] * [[2], [4], [8]], "no_load_speed": fastest * [[1.2], [2.5]]}
        if rig.spec.control == "position":
            limits["max_rate"] = fastest * [[1], [2]]
        for name, choices in limits.items():
            values = self._best(
                values,
                [{name: np.minimum(each, values[name]).clip(max=UNLIMITED)} for each in choices],
                windows,
            )
        return {name: values[name] for name in limits}

    def _without_idle_limits(self, values: Values) -> Values:
        """One that stood in for something else at first, and is no longer met, may lie anywhere."""
        for name in _LIMITS:
            lifted = values | {name: nominal(self._rig)[name]}
            with_it, without = misfits(self._replayer.errors([values, lifted], self._training))
            is_met = without > with_it + _CLEARLY
            values = values | {name: np.where(is_met, values[name], lifted[name])}
            prior = self._priors[name]
            self._priors[name] = prior._replace(
                expected=np.where(is_met, prior.expected, lifted[name]), spread=is_met * prior.spread
            )
        return values

    def _best(self, values: Values, changes: list[Values], windows: Windows) -> Values:
        """Each joint takes the change that clearly suits it, if any. Under torque control they agree."""
        sets = [values, *(values | change for change in changes)]
        scores = misfits(self._replayer.errors(sets, windows))
        scores[0] -= _CLEARLY
        choices = (
            scores + 1e6 * scores.mean(axis=1, keepdims=True) * (self._rig.spec.control == "torque")
        ).argmin(axis=0)
        return {
            name: np.array([sets[choice][name][joint] for joint, choice in enumerate(choices)])
            for name in values
        }

    def _with_signs_upheld(self, fitted: Descent) -> Descent:
        """A flip that was chosen early may only have stood in for what had yet to be fitted."""
        if (fitted.values["sign"] > 0).all():
            return fitted
        unflipped = fitted.values | {
            key: nominal(self._rig)[key] for key in ("sign", "zero", "mass", "payload")
        }
        rival = Descent(self._replayer, self._training, unflipped, self._priors).run(10)
        return fitted if misfits(fitted.errors).sum() < misfits(rival.errors).sum() - _FOR_A_SIGN else rival

    def _with_signs(self, values: Values, windows: Windows, fall: float) -> Values:
        """A joint that counts the other way shows in how gravity, and its neighbours, pull on it."""
        joints = np.arange(len(values["sign"]))
        for _ in joints if self._rig.spec.model else ():
            flips = [values | {"sign": np.where(joints == joint, -1, 1) * values["sign"]} for joint in joints]
            scores = misfits(self._replayer.errors([values, *flips], windows)).sum(axis=1)
            if scores.min() > scores[0] - fall:
                break
            values = flips[scores.argmin() - 1]
        return values
