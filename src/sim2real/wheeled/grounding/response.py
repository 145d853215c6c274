"""The response time that the guard allows for, from a base's fitted parameters."""

import math
from collections.abc import Mapping


def response_time(parameters: Mapping[str, float], speed: float, deceleration: float) -> float:
    """Give delay, jitter and lag (s), plus an allowance if it cannot brake from `speed` at `deceleration`."""
    limits = ("grip", "speed_ramp_down", "speed_curve_rate", "side_acceleration")
    braking = parameters.get("max_braking", parameters["max_acceleration"])
    braking = min(braking, *(parameters.get(name, braking) for name in limits))
    if "speed_integral" in parameters:  # it drives on, to make up the ground that it lost while speeding up
        braking = min(braking, parameters["max_acceleration"])
    sluggishness = max(parameters["speed_lag"], 2 * parameters.get("speed_inertia", 0))
    if "speed_jerk" in parameters:  # it may be speeding up when it is told to stop
        sluggishness += parameters["speed_curve_lag"] + 2 * math.sqrt(speed / parameters["speed_jerk"])
    if "side_lag" in parameters:  # each side first unwinds what it has stored
        unwinding = min(parameters["side_windup"], parameters["side_integral"] * speed**2 / (2 * braking))
        sluggishness += parameters["side_lag"] + unwinding / (2 * braking)
    delay = parameters["delay"] + parameters.get("jitter", 0)
    return delay + sluggishness + speed / 2 * max(0.0, 1 / braking - 1 / deceleration)
