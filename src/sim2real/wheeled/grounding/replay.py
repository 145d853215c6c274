"""Replay error: how far a simulator strays from a log in two seconds without feedback."""

import logging
from collections.abc import Callable
from contextlib import closing

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Arrays, join, push, take
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.grounding.results import Errors
from sim2real.logs.recording import Recording
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.grounded import GroundedRobot
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Placement

log = logging.getLogger(__name__)

DURATION = 2.0
"""The length of a window (s)."""

STRIDE = 0.5
"""The time from one window's start to the next (s)."""

SAMPLING = 0.1
"""The time between a log's samples (s). A velocity over less would be mostly noise."""

_AT_ONCE = 32


def long_enough(recordings: list[Recording], period: float, stride: float = STRIDE) -> list[Recording]:
    """The recordings that hold a window. Raises `InputError` if none does."""
    kept = []
    for recording in recordings:
        complaint = (
            f"{recording.name} has no unbroken {DURATION:g} s with both commands and poses: "
            "it is too short, or full of gaps or jumps, as when its clock was set back"
        )
        if len(recording.window_starts(stride, DURATION, period)):
            kept.append(recording)
        elif recording is recordings[-1] and not kept:
            raise InputError(complaint)
        else:
            log.warning("%s. It is left out", complaint)
    return kept


def cut(recordings: list[Recording], period: float, history_length: int) -> Windows:
    """All the windows of some recordings."""
    runs = long_enough(recordings, period)
    return join(
        [windows_of(run, run.window_starts(STRIDE, DURATION, period), history_length, period) for run in runs]
    )


def history_for(fit: ForwardFit | None, period: float) -> int:
    """How many earlier commands a window must hold, for a fit to take up its motion."""
    return fit.history_length + round(fit.settling / period) if fit else 1


def windows_of(recording: Recording, starts: np.ndarray, history_length: int, period: float) -> Windows:
    """The windows that begin at the times `starts`, each seen from its own starting pose."""
    steps = round(DURATION / period)
    commands = recording.commands.held_mean(
        starts[:, None] + period * np.arange(-history_length, steps), period
    )
    poses = recording.states["poses"].at(starts[:, None] + period * np.arange(steps + 1))
    return Windows(
        velocity=velocity_before(recording, starts, period),
        history=commands[:, :history_length][:, ::-1],
        commands=commands[:, history_length:],
        positions=geometry.relative(poses[:, 1:], poses[:, :1]),
    )


def velocity_before(recording: Recording, times: np.ndarray, period: float) -> np.ndarray:
    """The body's velocity over the period before each time, or longer where that would be mostly noise."""
    poses = recording.states["poses"]
    earlier = np.maximum(times - max(period, SAMPLING), poses.times[0])
    return geometry.velocity_between(poses.at(earlier), poses.at(times), (times - earlier)[:, None])


def play(make_simulator: Callable[[int], Robot], windows: Windows) -> np.ndarray:
    """The (window, step, 3) poses that a simulator reaches under each window's commands."""
    count = len(windows.positions)
    paths = []
    with closing(make_simulator(min(count, _AT_ONCE))) as robot:
        for first in range(0, count, robot.count):
            rows = (first + np.arange(robot.count)) % count
            some = Windows(*map(robot.arrays.asarray, take(windows, rows)))
            placement = Placement.at_origin(robot)._replace(velocity=some.velocity)
            robot.start(placement)
            if isinstance(robot, GroundedRobot):
                robot.lead_in(some.history)
            poses = [robot.step(command).pose for command in some.commands.swapaxes(0, 1)]
            paths.append(np.stack(poses, axis=1))
    return np.concatenate(paths)[:count]


def predict(fit: ForwardFit, physical: WheeledModel, windows: Windows) -> np.ndarray:
    """Give the (window, step, 3) poses that the forward model alone reaches under each window's commands."""
    arrays = Arrays()
    count = len(windows.positions)
    velocity, history, commands, _ = map(arrays.asarray, windows)
    model = fit.model(physical, count, arrays, stochastic=False)
    model.lead_in(arrays.flags(count, True), velocity, history)
    history = history[:, : fit.history_length]
    velocities = []
    for command in commands.swapaxes(0, 1):
        history = push(history, command)
        velocity, _ = model.predict(history, velocity)
        velocities.append(velocity)
    return physical.integrate(np.stack(velocities, axis=1))


def errors(paths: np.ndarray, wanted: np.ndarray) -> Errors:
    """Mean distance (m) and heading difference (rad) at the windows' ends."""
    x, y, yaw = (paths[:, -1] - wanted[:, -1]).T
    return {
        "position_error": float(np.hypot(x, y).mean()),
        "heading_error": float(abs(geometry.wrap(yaw)).mean()),
    }
