"""What a fit tells its user."""

from collections.abc import Iterator

import numpy as np

from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.grounding.windows import LONGEST_DELAY
from sim2real.jointed.parameters import LEARNED, PARAMETERS, UNLIMITED, Values
from sim2real.jointed.rig import JointRig

_MUCH_UNEXPLAINED = 0.35
_FAR_OFF, _SURE = 0.25, 4  # radians; and deviations
_HEAVY = 0.03  # of the robot's moving mass


def doubts(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    """The simulator moves rightly with a fitted sign or zero. But tasks and the guard go by the config's."""
    values, spec = fit.values, rig.spec
    for joint, name in enumerate(rig.tree.names):
        sign, zero = spec.signs.get(name, 1), values["zero"][joint]
        if values["sign"][joint] < 0:
            yield f"{name} counts the other way. Set robot.signs.{name} to {-sign}, and ground again."
        if abs(zero) > _FAR_OFF and abs(zero) > _SURE * fit.deviations["zero"][joint]:
            yield (
                f"The zero of {name} seems {zero:+.2f} rad from the model's. Measure it, or set "
                f"robot.zeros.{name} to {spec.zeros.get(name, 0) + sign * zero:.2f}, and ground again."
            )
    if values["delay"].max() > 0.95 * LONGEST_DELAY:
        yield f"The delay sits at its greatest possible value, {LONGEST_DELAY:g} s. Check the log's clocks."
    if fit.unexplained > _MUCH_UNEXPLAINED:
        yield (
            f"On the held-out stretch the model misses {fit.unexplained:.0%} of the motion. Check "
            "robot.control, the log's units and the order of its joints, and that nothing touched the robot."
        )


def is_of_calibration(doubt: str) -> bool:
    """Whether it tells of a sign or a zero. A policy's file carries only the sentences."""
    return "robot.signs" in doubt or "robot.zeros" in doubt


def advice(fit: ActuatorFit, rig: JointRig) -> Iterator[str]:
    values, moving = fit.values, sum(body.mass.kilograms for body in rig.tree.bodies)
    for joint, name in enumerate(rig.tree.names if "payload" in fit.deviations else ()):
        if (payload := values["payload"][joint]) > max(_HEAVY * moving, 2 * fit.deviations["payload"][joint]):
            yield f"Beyond {name} it carries about {payload:.2g} kg that the model lacks."
        if abs(np.log(mass := values["mass"][joint])) > max(0.2, 2 * fit.deviations["mass"][joint]):
            yield f"The link that {name} moves seems {mass:.2f} times as heavy as the model's."
    if any(values[name].any() for name in LEARNED):
        yield "A learned part adds to these numbers, since it did better on the held-out stretch."


def by_joint(values: Values, rig: JointRig) -> dict[str, dict[str, float | None]]:
    """Less the parameters that play no part. None is no limit."""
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
    return {name: row.unit.replace("command", rig.channels[0].unit) for name, row in PARAMETERS.items()}
