"""What the joints' fit tells its user: findings for the verdict, advice, and the table of parameters."""

from collections.abc import Iterator, Mapping

import numpy as np

from sim2real.grounding import verdict
from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.validation import Validation
from sim2real.jointed.actuator_model import LEARNED
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.grounding.priors import LIMITS
from sim2real.jointed.grounding.windows import LONGEST_DELAY
from sim2real.jointed.parameters import PARAMETERS, UNLIMITED, Values
from sim2real.jointed.rig import JointRig

_CRITERIA = verdict.Criteria(
    error="joint_error",
    remedy_for_no_improvement="Check the log, or record for longer.",
    remedy_for_unexplained=(
        "Check robot.control, the log's units and the order of its joints, and that nothing touched the "
        "robot."
    ),
    remedy_for_bound="Check the log's clocks.",
)

_PLAIN_ERROR = 0.005  # rad
_WORSE = 1.2  # than without grounding
_MOST_OF_ITS_MOTION = 0.5
_WHOLE_TURN = 6.0  # rad
_FAR_PAST_A_STOP = 0.5  # rad
_WRONG_ZERO = 0.25  # rad; a smaller one is only advised
_PROBABLY = 2  # standard deviations, for advice
_HEAVY_PAYLOAD = 0.03  # of the robot's moving mass
_WRONG_MASS = 0.2  # in its logarithm


def judge(
    fit: ActuatorFit, rig: JointRig, validation: Validation, coverage: Coverage, motion: float
) -> list[Finding]:
    """The reasons to doubt a fit. `motion` is a joint's mean travel in a held-out window (rad)."""
    longest = float(fit.values["delay"].max())
    delay = verdict.Bound("delay", longest, "high", LONGEST_DELAY, margin=0.05 * LONGEST_DELAY, unit="s")
    general = verdict.judge(_CRITERIA, validation, motion, fit.unexplained, [delay])
    by_joint = [] if general else _poorly_fitted(validation["by_joint"], rig)
    return [*_miscalibrations(fit, rig), *_through_end_stops(fit, rig, coverage), *general, *by_joint]


def _poorly_fitted(errors: Mapping[str, Mapping[str, float]], rig: JointRig) -> Iterator[Finding]:
    """Joints that the error over all of them hides."""
    for (name, own), radian in zip(errors.items(), rig.radian, strict=True):
        if own["grounded"] < max(_PLAIN_ERROR * radian, verdict.NEGLIGIBLE * own["motion"]):
            continue
        figures = f"its held-out error is {1000 * own['grounded']:.1f} mrad"
        if own["grounded"] > _WORSE * own["ungrounded"]:
            sentence = (
                f"Grounding does not help {name}: {figures}, and {1000 * own['ungrounded']:.1f} without."
            )
            yield finding("no_improvement", f"{sentence} {_CRITERIA.remedy_for_no_improvement}", name)
        elif own["grounded"] > _MOST_OF_ITS_MOTION * own["motion"]:
            sentence = f"The model misses much of {name}'s motion: {figures}, of {1000 * own['motion']:.0f}."
            yield finding("unexplained", f"{sentence} See whether it is loose, or touched something.", name)


def _through_end_stops(fit: ActuatorFit, rig: JointRig, coverage: Coverage) -> Iterator[Finding]:
    """Joints that went far where the model says that they cannot, even with the fit's signs and zeros."""
    reached = fit.values["sign"] * np.array([coverage.lowest, coverage.highest]) + fit.values["zero"]
    past = rig.past_end_stops(reached).max(axis=0)
    has_stops = np.diff(rig.end_stops, axis=0)[0] < _WHOLE_TURN  # many models give a free joint ±π
    for joint in np.flatnonzero(has_stops & (past > _FAR_PAST_A_STOP)):
        name = rig.tree.names[joint]
        sentence = (
            f"The log has {name} {past[joint] * rig.radian[joint]:.2f} past the model's limit, so its "
            "zero, its sign or that limit is wrong. Correct robot.zeros, robot.signs or robot.limits, and "
            "ground again."
        )
        yield finding("zero", sentence, name)


def _miscalibrations(fit: ActuatorFit, rig: JointRig) -> Iterator[Finding]:
    """Wrong signs and zeros. The simulator takes the fitted ones, but tasks and the guard the config's."""
    for joint, name in enumerate(rig.tree.names):
        sign = rig.spec.signs.get(name, 1)
        if fit.values["sign"][joint] < 0:
            sentence = f"{name} counts the other way. Set robot.signs.{name} to {-sign}, and ground again."
            yield finding("sign", sentence, name)
        zero = fit.values["zero"][joint]
        if abs(zero) > _WRONG_ZERO:
            yield finding("zero", _on_a_zero(rig, name, zero), name)


def _on_a_zero(rig: JointRig, name: str, zero: float) -> str:
    corrected = rig.spec.zeros.get(name, 0) + rig.spec.signs.get(name, 1) * zero
    return (
        f"The zero of {name} seems {zero:+.2f} rad from the model's. Measure it, or set "
        f"robot.zeros.{name} to {corrected:.2f}, and ground again."
    )


def advice(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    """Sentences on where the robot differs from its model, which are no reason for doubt."""
    for name, zero in zip(rig.tree.names, fit.values["zero"], strict=True):
        if fit.intervals and 0 < abs(zero) <= _WRONG_ZERO:
            yield _on_a_zero(rig, name, zero)
    if "payload" in fit.deviations:
        yield from _advice_on_masses(fit, rig)
    if fit.unsure:
        yield (
            f"More would help, for {', '.join(fit.unsure)}. `sim2real record --grounding`, with this "
            "grounding, plays what it is unsure of."
        )
    if any(fit.values[name].any() for name in LEARNED):
        yield "A learned part adds to these numbers, since it did better on the held-out stretch."


def _advice_on_masses(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    for joint, name in enumerate(rig.tree.names):
        payload = fit.values["payload"][joint]
        if payload > max(_HEAVY_PAYLOAD * rig.tree.moving_mass, _PROBABLY * fit.deviations["payload"][joint]):
            yield f"Beyond {name} it carries about {payload:.2g} kg that the model lacks."
        mass = fit.values["mass"][joint]
        if abs(np.log(mass)) > max(_WRONG_MASS, _PROBABLY * fit.deviations["mass"][joint]):
            yield f"The link that {name} moves seems {mass:.2f} times as heavy as the model's."


def by_joint(values: Values, rig: JointRig) -> dict[str, dict[str, float | None]]:
    """Each joint's parameters, less the rarer ones that play no part in any joint. None is no limit."""
    always = ("delay", "friction", *(("mass", "zero") if rig.spec.model else ()))
    used = [name for name, row in PARAMETERS.items() if name in always or (values[name] != row.neutral).any()]

    def shown(name: str, value: float) -> float | None:
        return None if name in LIMITS and value >= UNLIMITED else float(value)

    return {
        joint: {name: shown(name, values[name][column]) for name in used}
        for column, joint in enumerate(rig.tree.names)
    }


def intervals_by_joint(fit: ActuatorFit, rig: JointRig) -> dict[str, dict[str, list[float]]]:
    """The ends of each 90% interval, for the gains that were fitted. What was never free has none."""
    return {
        joint: {
            name: ends[:, column].tolist()
            for name, ends in fit.intervals.items()
            if fit.deviations[name][column]
        }
        for column, joint in enumerate(rig.tree.names)
    }


def unshown_by_joint(fit: ActuatorFit, rig: JointRig) -> dict[str, list[str]]:
    return {
        joint: [name for name, is_unshown in fit.unshown.items() if is_unshown[column]]
        for column, joint in enumerate(rig.tree.names)
    }


def units(rig: JointRig) -> dict[str, str]:
    """The unit of each parameter, for this robot's kind of command."""
    return {name: row.unit.replace("command", rig.channels[0].unit) for name, row in PARAMETERS.items()}
