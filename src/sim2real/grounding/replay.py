"""Replay error: how far a simulator strays from a log in two seconds without feedback."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from sim2real.core.errors import InputError
from sim2real.grounding.transformer import GroundedRobot
from sim2real.recordings.recording import Recording, Windows
from sim2real.robots import geometry
from sim2real.robots.base import Placement, Robot

DURATION, STRIDE, SAMPLING = 2.0, 0.5, 0.1
"""Seconds: a window's length, from one window to the next, and between the log's samples."""

_AT_ONCE = 32


def cut(recording: Recording, period: float, ages: int, stride: float = STRIDE) -> tuple[np.ndarray, Windows]:
    """The start times of a recording's windows, and the windows."""
    starts = recording.window_starts(stride, DURATION, period)
    if not len(starts):
        raise InputError(
            f"{recording.name} has no unbroken {DURATION:g} s with both commands and poses: "
            "it is too short, or full of gaps or jumps, as when its clock was set back"
        )
    return starts, recording.windows(starts, round(DURATION / period), ages, period)


def play(make_simulator: Callable[[int], Robot], windows: Windows) -> np.ndarray:
    """The (window, step, 3) poses that a simulator reaches under each window's commands."""
    count = len(windows.poses)
    paths = []
    with closing(make_simulator(min(count, _AT_ONCE))) as robot:
        for first in range(0, count, robot.count):
            batch = Windows(
                *map(robot.arrays.asarray, windows.take((first + np.arange(robot.count)) % count))
            )
            placement = Placement.at_origin(robot)._replace(velocity=batch.velocity)
            if isinstance(robot, GroundedRobot):
                robot.reset(np.ones(robot.count, bool), placement, batch.history[:, : robot.forward.ages])
            else:
                robot.start(placement)
            paths.append(
                np.stack([robot.step(command).pose for command in batch.commands.swapaxes(0, 1)], axis=1)
            )
    return np.concatenate(paths)[:count]


def errors(paths: np.ndarray, windows: Windows) -> dict[str, float]:
    """Mean distance (m) and heading difference (rad) at the windows' ends."""
    x, y, yaw = (paths[:, -1] - windows.poses[:, -1]).T
    return {
        "position_error": float(np.hypot(x, y).mean()),
        "heading_error": float(abs(geometry.wrap(yaw)).mean()),
    }
