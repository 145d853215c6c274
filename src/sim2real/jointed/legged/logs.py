"""Prepare a legged robot's runs: put the IMU in the trunk's axes, and tell walks from runs in the air."""

from dataclasses import replace

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.legged.rig import ON_ITS_FEET, LeggedRig
from sim2real.jointed.rotations import rotation, without_flips
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

_SHORTEST_WALK = 3  # seconds
_TURN_SPAN = 0.5  # seconds, over which a tyre's skips and a trunk's shudders even out
_GYRO_SPAN = 0.2  # seconds over which the gyro is set beside the orientation


def hung_and_walking(runs: list[Recording], rig: LeggedRig) -> tuple[list[Recording], list[Recording]]:
    """The runs in the air, and those that are on their feet for long enough to spoil a fit of the motors."""
    hung = []
    walks = []
    for run in runs:
        seconds = np.arange(*run.span)
        if is_standing(run, rig, seconds).sum() >= min(_SHORTEST_WALK, len(seconds) / 2):
            walks.append(run)
        else:
            hung.append(run)
    return hung, walks


def is_standing(run: Recording, rig: LeggedRig, starts: np.ndarray) -> np.ndarray:
    """Whether the legs bear the robot over the second after each of those times."""
    times = np.add.outer(starts, np.linspace(0, 1, 25)).clip(max=run.span[1] - rig.period).ravel()
    joints = run.states["joints"]
    if rig.wheels.any() and "imu" in run.states and _turns_with_its_wheels(run, rig):
        return np.full(len(starts), True)
    positions = joints.at(times)
    speeds = (joints.at(times + rig.period) - positions) / rig.period
    commands = run.commands.held_mean(times, rig.period)
    # A slow servo trails a moving target, with no load at all.
    trails = ((commands - positions) * speeds).sum(axis=0) / ((speeds**2).sum(axis=0) + 1e-9)
    # Means come first, since a swinging leg's inertia would pass for a load.
    means = (
        each.reshape(len(starts), -1, each.shape[1]).mean(axis=1)
        for each in (positions, commands - trails * speeds)
    )
    return rig.support(*means) > ON_ITS_FEET / 3  # a light robot's servos bear little but its trunk


def _turns_with_its_wheels(run: Recording, rig: LeggedRig) -> bool:
    """Whether the gyro shows the turns that the wheels' speeds would make, as it does on the floor."""
    times = np.arange(run.span[0], run.span[1] - _TURN_SPAN, _TURN_SPAN / 2)
    joints = run.states["joints"]
    speeds = (joints.at(times + _TURN_SPAN) - joints.at(times))[:, rig.wheels]
    turning = run.states["imu"].held_mean(times, _TURN_SPAN)[:, -1] if len(times) else times
    unexplained = turning - speeds @ np.linalg.lstsq(speeds, turning, rcond=None)[0]
    return bool((unexplained**2).sum() < (turning**2).sum() / 2)


def with_trunks_imu(run: Recording, rig: LeggedRig) -> Recording:
    """As `in_trunks_axes`, if it has an IMU, whose gyro must be in rad/s."""
    if "imu" in run.states:
        run = in_trunks_axes(run, rig)
        _check_gyro(run.name, run.states["imu"])
    return run


def in_trunks_axes(run: Recording, rig: LeggedRig) -> Recording:
    """The run with its IMU in the trunk's axes, and with quaternions whose signs let them be interpolated."""
    times, rows = run.states["imu"]
    if (abs(np.linalg.norm(rows[:, :4], axis=1) - 1) > 0.1).any():
        raise InputError(f"{run.name}: its IMU gives no orientation, or one that is no unit quaternion")
    rows = rig.in_trunks_axes(rows)
    rows[:, :4] = without_flips(rows[:, :4])
    return replace(run, states=run.states | {"imu": Stream(times, rows)})


def _check_gyro(name: str, imu: Stream) -> None:
    """Refuse a gyro that turns far more than the orientation does, as one in degrees would."""
    starts = np.linspace(imu.times[0], imu.times[-1] - _GYRO_SPAN, 500)
    rows = imu.at(np.add.outer(starts, np.linspace(0, _GYRO_SPAN, 11)))
    turned = (rotation(rows[:, 0, :4]).inv() * rotation(rows[:, -1, :4])).magnitude().mean()
    integrated = _GYRO_SPAN * np.linalg.norm(rows[..., 4:].mean(axis=1), axis=1).mean()
    if integrated > max(5 * turned, 0.1):
        raise InputError(f"{name}: its gyro shows far more turning than its orientation. Give it in rad/s")
