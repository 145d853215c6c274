"""How much of a command the guard lets through: speed, acceleration, geofence and braking."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.deploy.settings import GuardSettings
from sim2real.robots.base import Rig

Command = tuple[float, float]

_UNMEASURED_RESPONSE = 0.6  # seconds; slower than any robot that we have logs of


class Surroundings(NamedTuple):
    pose: np.ndarray
    """From the geofence's centre."""
    speed: float
    returns: np.ndarray
    """(n, 2) points of the last scan, in the body frame."""
    scan_age: float = 0.0


def limit(
    request: Command, last: Command, elapsed: float, around: Surroundings, rig: Rig, settings: GuardSettings
) -> Command:
    """`request`, held to every limit. `last` was let through `elapsed` seconds ago."""
    speed, turn = rig.spec.clamp(np.array(request)).tolist()
    way, speed = math.copysign(1, speed), abs(speed) * settings.speed_scale
    if not rig.spec.steered:
        turn *= settings.speed_scale
    if settings.max_acceleration:
        speed = min(speed, max(0, way * last[0]) + settings.max_acceleration * elapsed)

    since_scan = max(0, way * around.speed) * around.scan_age
    room = _to_obstacle(around.returns, way, rig.spec.footprint_radius) - since_scan
    room = min(room, _to_fence(around.pose, way, settings))
    safe = _stoppable_speed(room - settings.clearance, rig.period, settings)
    # A robot that is already too fast needs all of the braking, not a lower target.
    return way * (min(speed, safe) if way * around.speed <= safe else 0.0), turn


def is_inside(around: Surroundings, settings: GuardSettings) -> bool:
    return settings.geofence is None or bool(abs(around.pose[:2]).max() <= settings.geofence / 2)


def _stoppable_speed(room: float, period: float, settings: GuardSettings) -> float:
    """The v for which v · response + v² / (2 · deceleration) is `room`."""
    response = _UNMEASURED_RESPONSE if settings.response_time is None else settings.response_time
    response, braking = response + period, settings.deceleration
    return braking * (math.sqrt(response**2 + 2 * max(0, room) / braking) - response)


def _to_obstacle(returns: np.ndarray, way: float, radius: float) -> float:
    """How far the footprint can go straight on, or straight back, before it meets a return."""
    along, beside = way * returns[:, 0], returns[:, 1]
    in_the_way = (along > 0) & (abs(beside) < radius)
    return float((along[in_the_way] - np.sqrt(radius**2 - beside[in_the_way] ** 2)).min(initial=math.inf))


def _to_fence(pose: np.ndarray, way: float, settings: GuardSettings) -> float:
    """How far it can go before it is heading out. So from outside, it may still come back."""
    if settings.geofence is None:
        return math.inf
    heading = way * np.array([math.cos(pose[2]), math.sin(pose[2])])
    return float(((settings.geofence / 2 - np.sign(heading) * pose[:2]) / abs(heading).clip(min=1e-9)).min())
