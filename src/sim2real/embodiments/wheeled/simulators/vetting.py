"""Whether a user's URDF is the robot that the config describes, and drives in PyBullet as that should."""

import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.errors import InputError
from sim2real.embodiments.wheeled.chassis import Chassis
from sim2real.embodiments.wheeled.spec import RobotSpec

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.simulators.bullet import BulletRobot

log = logging.getLogger(__name__)

_TOLERANCES = {"wheel_radius": 0.04, "track": 0.04, "wheelbase": 0.04, "mass": 0.2}
_LOADED = 1e-3  # of the mass, and metres: how closely PyBullet must have what the file says
_USELESS, _POOR = 0.25, 0.65  # of the motion that was asked for
_DRIVE = 2.0  # seconds


def vet(robot: "BulletRobot", chassis: Chassis) -> None:
    """Refuse or warn. `robot` is one, on an empty floor."""
    spec = robot.rig.spec
    for sentence in _disagreements(spec, chassis):
        log.warning("%s", sentence)
    _check_loaded(robot, chassis)
    speed, *_, turn = 0.3 * spec.limits
    for part, what, command in ((0, "speed", (speed, 0)), (1, "yaw rate", (speed, turn))):
        asked = spec.kinematics.with_yaw_rate(spec.clamp(np.array(command)))[part]
        share = _mean_velocity(robot, command)[2 * part] / asked
        complaint = (
            f"robot.urdf: in PyBullet it makes {share:.0%} of the {what} that it is asked for. See that only "
            "its wheels and casters touch the floor, and that its mass lies over them."
        )
        if not share > _USELESS:
            raise InputError(complaint)
        if not _POOR < share < 1 / _POOR:
            log.warning("%s", complaint)


def _disagreements(spec: RobotSpec, chassis: Chassis) -> Iterator[str]:
    found = chassis.dimensions()
    if "mass" not in found:
        raise InputError(
            f"{chassis.model.path} gives no link any mass; leave robot.urdf out, or add <inertial>"
        )
    for key, tolerance in _TOLERANCES.items():
        if key in found and not math.isclose(found[key], getattr(spec, key), rel_tol=tolerance):
            unit = "kg" if key == "mass" else "m"
            yield (
                f"The URDF's {key} is {found[key]:.3f} {unit}, and robot.{key} is "
                f"{getattr(spec, key):.3f} {unit}. Correct whichever is wrong: PyBullet moves the one by "
                "commands that are meant for the other."
            )


def _check_loaded(robot: "BulletRobot", chassis: Chassis) -> None:
    kilograms, centre, hubs = robot.model.as_loaded()
    mass, middle = chassis.model.mass, chassis.centre
    in_file = [
        chassis.model.places[hub.joint.child][:3, 3]
        for pair in zip(chassis.left, chassis.right, strict=True)
        for hub in pair
    ]
    astray = abs(np.array([centre, *hubs]) - (np.array([mass.centre, *in_file]) - middle)).max()
    if not (math.isclose(kilograms, mass.kilograms, rel_tol=_LOADED) and astray < _LOADED):
        raise InputError(
            f"PyBullet has misread {chassis.model.path}: it has {kilograms:.4g} kg for {mass.kilograms:.4g}, "
            f"and its wheels or centre of mass are up to {1000 * astray:.0f} mm astray. Leave robot.urdf out"
        )


def _mean_velocity(robot: "BulletRobot", command: tuple[float, float]) -> np.ndarray:
    """Over the second half of a short drive."""
    robot.start()
    steps = math.ceil(_DRIVE / robot.rig.period)
    velocities = [robot.step(np.array([command], np.float32)).velocity[0] for _ in range(steps)]
    return np.mean(velocities[steps // 2 :], axis=0)
