"""The usual lidar racer, which needs no learning: follow-the-gap, with Otterness's disparity extender.

It drives a car's driver directly, with no guard.
"""

from typing import Any, NamedTuple

import numpy as np

_BEAMS = np.linspace(-2.35, 2.35, 1080)
_AHEAD = abs(_BEAMS) < np.pi / 2
_ANGLES = _BEAMS[_AHEAD]
_WHEELBASE = 0.33
_DISPARITY = 0.3  # metres
PERIOD = 0.04


class Gains(NamedTuple):
    berth: float
    """That it gives each corner (m)."""
    horizon: float
    """It prefers no gap that is deeper (m)."""
    steering: float
    """For each radian of the gap's bearing."""
    braking: float
    """It can stop in the room straight ahead at this (m/s²)."""
    cornering: float
    """Its speed keeps its turn within this (m/s²)."""


LEAST = Gains(0.25, 3.0, 0.15, 2.0, 4.0)
MOST = Gains(0.9, 14.0, 0.9, 12.0, 30.0)


def command(scan: np.ndarray, gains: Gains, top_speed: float) -> tuple[float, float]:
    ranges = np.minimum(scan[_AHEAD], 30.0)
    extended = np.minimum(ranges, gains.horizon)
    for edge in np.flatnonzero(abs(np.diff(ranges)) > _DISPARITY):
        near = ranges[edge : edge + 2].min()
        covered = abs(_ANGLES - _ANGLES[edge]) < np.arctan(gains.berth / near)
        extended[covered] = np.minimum(extended[covered], near)
    (deepest,) = np.nonzero(extended > extended.max() - 0.1)
    gap = max(np.split(deepest, np.flatnonzero(np.diff(deepest) > 1) + 1), key=len)
    steering = float(np.clip(gains.steering * _ANGLES[gap].mean(), -0.42, 0.42))
    stopping = np.sqrt(2 * gains.braking * ranges[len(ranges) // 2])
    turning = np.sqrt(gains.cornering * _WHEELBASE / (abs(np.tan(steering)) + 1e-6))
    return float(min(top_speed, stopping, turning)), steering


def lap_times(car: Any, gains: Gains, laps: int, give_up: float, top_speed: float = 8.0) -> list[float]:
    """Those that it finishes before any crash, and within `give_up` seconds."""
    while len(car.laps) < laps and not car.crashes and car.time < give_up:
        car.send(command(car.read()["scan"], gains, top_speed))
        car.advance(PERIOD)
    return list(car.laps)


def tuned(new_car: Any, tries: int) -> list[Gains]:
    """The gains of each record for a lap from rest that a random search sets, best first."""
    generator = np.random.default_rng(0)
    records = [Gains(0.45, 5.0, 0.5, 2.5, 5.0)]
    record = np.inf
    for number in range(tries):
        step = generator.normal(size=len(LEAST)) * (0.25 - 0.17 * number / tries) * bool(number)
        gains = Gains(*np.clip(records[0] * np.exp(step), LEAST, MOST).round(3).tolist())
        times = lap_times(new_car(), gains, 1, min(record, 200))
        if times:
            records.insert(0, gains)
            record = times[0]
    return records
