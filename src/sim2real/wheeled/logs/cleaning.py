"""From rows as they were logged, to a recording that holds only what driving did."""

import logging
from dataclasses import replace

import numpy as np

from sim2real.logs.recording import LONGEST_GAP, Recording
from sim2real.logs.stream import Stream
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)

_COASTING = 2.5  # seconds that a robot may move on for, after its last command to move
_FAR_BEYOND = 1.5
_BEYOND_THE_LIMITS = (
    "%s has commands far beyond %s's limits, and they are clipped. If robot.max_speed and the limit on "
    "turning are the hardware's, it may be from another robot. If not, correct them, and ground again."
)


def as_logged(name: str, command_rows: np.ndarray, pose_rows: np.ndarray) -> Recording:
    """Make a recording from rows of (t, each channel) and of (t, x, y, yaw), with its yaw unwrapped."""
    recording = Recording.of(name, command_rows, {"poses": pose_rows})
    poses = recording.states["poses"]
    poses.values[:, 2] = np.unwrap(poses.values[:, 2])
    return recording


def gaps_and_jumps(poses: Stream, drive: Drive) -> np.ndarray:
    """Give, for each step between poses, whether it is too long a silence or too large a move."""
    durations = np.diff(poses.times)
    east, north, turn = np.diff(poses.values, axis=0).T
    return (durations > LONGEST_GAP) | drive.is_jump(np.hypot(east, north), turn, durations)


def only_driving(recording: Recording, spec: RobotSpec) -> Recording:
    """Clamp a recording's commands, and break it at gaps, jumps and motion that they did not cause."""
    name = recording.name
    commands = recording.commands
    poses = recording.states["poses"]
    broken = gaps_and_jumps(poses, spec.kinematics)
    broken |= _carried(commands, poses, broken, spec)
    if (abs(commands.values) > _FAR_BEYOND * spec.kinematics.limits).any(axis=1).mean() > 0.1:
        log.warning(_BEYOND_THE_LIMITS, name, spec.name)
    followed = commands._replace(values=spec.kinematics.clamp(commands.values))
    return replace(recording, commands=followed).broken_at("poses", broken)


def _carried(commands: Stream, poses: Stream, broken: np.ndarray, spec: RobotSpec) -> np.ndarray:
    """For each step between poses, whether it is part of a second's motion that nothing commanded."""
    times = poses.times[:-1]
    held = np.searchsorted(commands.times, times, side="right") - 1
    driven = commands.values[held].any(axis=1) | (held < 0)
    last_driven = np.maximum.accumulate(np.where(driven, poses.times[1:], -np.inf))
    resting = times - last_driven > _COASTING
    # Summed over a second, since noise would show in a single step.
    steps = np.diff(poses.values, axis=0) * (resting & ~broken)[:, None]
    path = np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])
    first, last = np.searchsorted(poses.times, [times - 0.5, times + 0.5]).clip(max=len(times))
    return resting & (abs(path[last] - path[first]) > 0.05 * spec.kinematics.motion_scale).any(axis=1)
