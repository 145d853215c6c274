"""Whether a user's URDF is the robot that the config describes, and drives in PyBullet as that should."""

import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.errors import InputError
from sim2real.wheeled.chassis import Chassis
from sim2real.wheeled.simulators.users_urdf import sunken
from sim2real.wheeled.spec import RobotSpec

if TYPE_CHECKING:
    from sim2real.wheeled.simulators.bullet import BulletRobot

log = logging.getLogger(__name__)

_TOLERANCES = {"wheel_radius": 0.04, "track": 0.04, "wheelbase": 0.04, "mass": 0.2}
_LOADED = 1e-3  # of the mass, and metres: how closely PyBullet must have what the file says
_USELESS = 0.25  # of the motion that was asked for
_POOR = 0.65  # of the same
_DRIVE = 2.0  # seconds
_GENTLE = 0.3  # of its limits
_TIPPED = math.radians(10)


def vet(robot: "BulletRobot", chassis: Chassis) -> None:
    """Refuse a model that does not drive, or warn of one that drives poorly.

    `robot` is one, on an empty floor.
    """
    spec = robot.rig.spec
    disagreements = list(_disagreements(spec, chassis))
    for sentence in disagreements:
        log.warning("%s", sentence)
    _check_loaded(robot, chassis)
    shares, tilt = _test_drive(robot)
    what, share = max(shares.items(), key=lambda item: abs(item[1] - 1))
    causes = [
        f"{link} reaches {1000 * depth:.0f} mm under its wheels."
        for link, depth in sunken(chassis, spec).items()
    ]
    if tilt > _TIPPED and not causes:
        causes.append(f"It tips by {math.degrees(tilt):.0f}°: see that its casters have collision shapes.")
    if _POOR < share < 1 / _POOR and not causes:
        return
    cause = " ".join(causes + disagreements[:1]) or "See that its mass lies over its driven wheels."
    complaint = f"robot.urdf: in PyBullet it makes {share:.0%} of the {what} that it is asked for. {cause}"
    if not share > _USELESS:
        raise InputError(complaint)
    if causes or not disagreements:  # which have been told
        log.warning("%s", complaint)


def _test_drive(robot: "BulletRobot") -> tuple[dict[str, float], float]:
    """The share that it makes of the planar simulator's speed and yaw rate, and the most that it leans."""
    spec = robot.rig.spec
    drive = robot.rig.drive
    speed, turn = _GENTLE * spec.kinematics.limits
    speed = min(speed, 1.0, spec.max_acceleration * _DRIVE / 4)  # soon reached, and too slow to skid
    shares = {}
    tilts = []
    for what, axis, command in (("speed", 0, (speed, 0)), ("yaw rate", 2, (speed, min(turn, 1.0)))):
        held = drive.clamp(np.array([command], np.float32))
        shares[what] = (
            _mean_velocity(robot, held)[axis] / drive.body_velocity(drive.motor_targets(held))[0, axis]
        )
        tilts.append(robot.model.tilt())
    return shares, max(tilts)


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
    """Refuse a model whose mass or wheels PyBullet has not read as the file gives them."""
    kilograms, centre, hubs = robot.model.as_loaded()
    mass = chassis.model.mass
    middle = chassis.centre
    in_file = [
        chassis.model.places[hub.joint.child][:3, 3]
        for pair in zip(chassis.left, chassis.right, strict=True)
        for hub in pair
    ]
    offset = abs(np.array([centre, *hubs]) - (np.array([mass.centre, *in_file]) - middle)).max()
    if not (math.isclose(kilograms, mass.kilograms, rel_tol=_LOADED) and offset < _LOADED):
        raise InputError(
            f"PyBullet has misread {chassis.model.path}: it has {kilograms:.4g} kg for {mass.kilograms:.4g}, "
            f"and its wheels or centre of mass are up to {1000 * offset:.0f} mm astray. Leave robot.urdf out"
        )


def _mean_velocity(robot: "BulletRobot", command: np.ndarray) -> np.ndarray:
    """Give the mean body velocity over the second half of a short drive."""
    robot.start()
    steps = math.ceil(_DRIVE / robot.rig.period)
    velocities = [robot.step(command).velocity[0] for _ in range(steps)]
    return np.mean(velocities[steps // 2 :], axis=0)
