"""How ROS's messages say positions and commands, live or in a bag."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from sim2real.core.errors import InputError
from sim2real.core.topics import Fields

ARRAY = "std_msgs/Float64MultiArray"
TRAJECTORY = "trajectory_msgs/JointTrajectory"
JOINT_STATE = "sensor_msgs/JointState"
COMMAND_TYPES = ARRAY, TRAJECTORY, JOINT_STATE
CONTROLLER_STATE = "control_msgs/JointTrajectoryControllerState"
IMU = "sensor_msgs/Imu"
IMU_COLUMNS = ("qw", "qx", "qy", "qz", "wx", "wy", "wz")
IMU_STREAMS = ("orientation", "angular_velocity")
"""The two in which a driver gives those columns."""

Controls: TypeAlias = str | Sequence[str]
"""What a command is: for all joints, or for each."""

_OF_A_STATE = {"position": "position", "velocity": "velocity", "torque": "effort"}
_OF_A_POINT = {"position": "positions", "velocity": "velocities", "torque": "effort"}


def positions_in(message: Any) -> dict[str, float]:
    return dict(zip(message.name, map(float, message.position), strict=False))


def imu_in(message: Any) -> tuple[float, ...]:
    """The numbers of an `Imu` message, as `IMU_COLUMNS`."""
    turn = message.orientation
    spin = message.angular_velocity
    return turn.w, turn.x, turn.y, turn.z, spin.x, spin.y, spin.z


def command_in(message: Any, names: Sequence[str], control: Controls) -> tuple[float, ...]:
    """Each joint's command in a message, or NaN if it names none. A trajectory gives its first point."""
    if hasattr(message, "data"):
        if len(message.data) != len(names):
            raise InputError(f"a command has {len(message.data)} numbers, and robot.joints has {len(names)}")
        return tuple(map(float, message.data))
    if hasattr(message, "points"):
        return (
            in_point(message, message.points[0], names, control)
            if message.points
            else (math.nan,) * len(names)
        )
    return _picked(message.name, message, _OF_A_STATE, names, control)


def in_point(trajectory: Any, point: Any, names: Sequence[str], control: Controls) -> tuple[float, ...]:
    return _picked(trajectory.joint_names, point, _OF_A_POINT, names, control)


def _picked(
    theirs: Sequence[str], holder: Any, fields: dict[str, str], names: Sequence[str], control: Controls
) -> tuple[float, ...]:
    """Each joint's number, from the field that holds its kind of command."""
    if isinstance(control, str):
        return by_name(theirs, getattr(holder, fields[control]), names)
    said = {each: _picked(theirs, holder, fields, names, each) for each in set(control)}
    return tuple(said[each][joint] for joint, each in enumerate(control))


def reference_in(state: Any, names: Sequence[str], control: Controls) -> tuple[float, ...]:
    """Each joint's target in a trajectory controller's state. ROS 1 calls it `desired`."""
    return in_point(state, state.reference if hasattr(state, "reference") else state.desired, names, control)


def command_fields(
    kind: str, command: Sequence[float], names: Sequence[str], control: Controls, period: float
) -> Fields:
    """The fields of a message of that `kind`, which holds the command.

    Stamps are left at zero, which means now whatever the robot's clock. A trajectory controller would set off
    for a later point from where the arm is, which lets a compliant one sag. So a trajectory starts at the
    command. It has it again a period later, since ROS 1 skips a start.
    """
    if kind == ARRAY:
        return {"data": list(command)}
    if kind == JOINT_STATE:
        controls = [control] * len(names) if isinstance(control, str) else control
        pairs = list(zip(command, controls, strict=True))
        fields = {
            _OF_A_STATE[each]: [number if own == each else math.nan for number, own in pairs]
            for each in set(controls)
        }
        return {"name": list(names)} | fields
    points = [{"positions": list(command), "time_from_start": seconds} for seconds in (0.0, period)]
    return {"joint_names": list(names), "points": points}


def by_name(theirs: Sequence[str], numbers: Sequence[float], names: Sequence[str]) -> tuple[float, ...]:
    said = dict(zip(theirs, map(float, numbers), strict=False))
    return tuple(said.get(name, math.nan) for name in names)
