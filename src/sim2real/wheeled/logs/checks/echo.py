"""Odometry that only repeats a car's steering command, as a VESC's does. It shows nothing of the tyres."""

import numpy as np

from sim2real.core import geometry
from sim2real.logs.recording import Recording
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.checks.findings import LogFault

_PERIOD = 0.2  # seconds
_LATENCIES = np.arange(0, 0.11, 0.02)
_CORNERING = 0.5  # m/s², RMS; under this, real tyres hardly slip either
_EXACT = 0.03  # of the yaw rate
_NO_SLIP = 0.004  # rad for each m/s² of cornering; a model car has five times as much


def check_echo(run: Recording, drive: Drive) -> LogFault | None:
    """Find a car's poses that turn exactly as it is steered, and never slip."""
    starts = run.window_starts(_PERIOD, _PERIOD, _PERIOD)
    if not (drive.steered_wheels and len(starts)):
        return None
    poses = run.states["poses"]
    speed, sideways, yaw_rate = geometry.velocity_between(
        poses.at(starts), poses.at(starts + _PERIOD), _PERIOD
    ).T
    if np.sqrt(np.mean((speed * yaw_rate) ** 2)) < _CORNERING:
        return None

    def unexplained(latency: float) -> float:
        steered = speed * np.tan(run.commands.held_mean(starts - latency, _PERIOD)[:, -1])
        (gain,), *_ = np.linalg.lstsq(steered[:, None], yaw_rate)
        return float(np.linalg.norm(yaw_rate - gain * steered) / np.linalg.norm(yaw_rate))

    (_, slip), *_ = np.linalg.lstsq(np.column_stack([yaw_rate, speed**2 * yaw_rate]), sideways)
    if abs(slip) > _NO_SLIP or min(map(unexplained, _LATENCIES)) > _EXACT:
        return None
    return LogFault(
        "its poses echo the steering command: they turn exactly as they are told, and never slip. That is "
        "odometry, which shows nothing of the tyres. Point real.topics.pose at a localiser, and record again",
        False,
    )
