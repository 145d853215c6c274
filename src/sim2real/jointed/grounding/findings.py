"""What the joints' fit tells its user: findings for the verdict, advice, and the table of parameters."""

from collections.abc import Iterator

import numpy as np

from sim2real.grounding import verdict
from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.validation import Validation
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.grounding.windows import LONGEST_DELAY
from sim2real.jointed.parameters import LEARNED, PARAMETERS, UNLIMITED, Values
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

_WRONG_ZERO = 0.25  # rad
_SURELY = 4  # standard deviations, for a finding
_PROBABLY = 2  # standard deviations, for advice
_HEAVY_PAYLOAD = 0.03  # of the robot's moving mass
_WRONG_MASS = 0.2  # in its logarithm


def judge(fit: ActuatorFit, rig: JointRig, validation: Validation, motion: float) -> list[Finding]:
    """The reasons to doubt a fit. `motion` is a joint's mean travel in a held-out window (rad)."""
    longest = float(fit.values["delay"].max())
    delay = verdict.Bound("delay", longest, "high", LONGEST_DELAY, margin=0.05 * LONGEST_DELAY, unit="s")
    general = verdict.judge(_CRITERIA, validation, motion, fit.unexplained, [delay])
    return [*_miscalibrations(fit, rig), *general]


def _miscalibrations(fit: ActuatorFit, rig: JointRig) -> Iterator[Finding]:
    """Wrong signs and zeros. The simulator takes the fitted ones, but tasks and the guard the config's."""
    for joint, name in enumerate(rig.tree.names):
        sign = rig.spec.signs.get(name, 1)
        if fit.values["sign"][joint] < 0:
            sentence = f"{name} counts the other way. Set robot.signs.{name} to {-sign}, and ground again."
            yield finding("sign", sentence, name)
        zero = fit.values["zero"][joint]
        if abs(zero) > _WRONG_ZERO and abs(zero) > _SURELY * fit.deviations["zero"][joint]:
            corrected = rig.spec.zeros.get(name, 0) + sign * zero
            sentence = (
                f"The zero of {name} seems {zero:+.2f} rad from the model's. Measure it, or set "
                f"robot.zeros.{name} to {corrected:.2f}, and ground again."
            )
            yield finding("zero", sentence, name)


def advice(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    """Sentences on where the robot differs from its model, which are no reason for doubt."""
    if "payload" in fit.deviations:
        yield from _advice_on_masses(fit, rig)
    if any(fit.values[name].any() for name in LEARNED):
        yield "A learned part adds to these numbers, since it did better on the held-out stretch."


def _advice_on_masses(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    moving_mass = sum(body.mass.kilograms for body in rig.tree.bodies)
    for joint, name in enumerate(rig.tree.names):
        payload = fit.values["payload"][joint]
        if payload > max(_HEAVY_PAYLOAD * moving_mass, _PROBABLY * fit.deviations["payload"][joint]):
            yield f"Beyond {name} it carries about {payload:.2g} kg that the model lacks."
        mass = fit.values["mass"][joint]
        if abs(np.log(mass)) > max(_WRONG_MASS, _PROBABLY * fit.deviations["mass"][joint]):
            yield f"The link that {name} moves seems {mass:.2f} times as heavy as the model's."


def by_joint(values: Values, rig: JointRig) -> dict[str, dict[str, float | None]]:
    """Each joint's parameters, less those that play no part in any joint. None is no limit."""
    used = [
        name for name, row in PARAMETERS.items() if name == "delay" or (values[name] != row.neutral).any()
    ]
    return {
        joint: {
            name: None if values[name][column] >= UNLIMITED else float(values[name][column]) for name in used
        }
        for column, joint in enumerate(rig.tree.names)
    }


def units(rig: JointRig) -> dict[str, str]:
    """The unit of each parameter, for this robot's kind of command."""
    return {name: row.unit.replace("command", rig.channels[0].unit) for name, row in PARAMETERS.items()}
