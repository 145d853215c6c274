"""The few lags by which the guard for speed models a car. Each function takes numbers or arrays.

`Escapes` plans with them, and `DeadReckoning` estimates with them when the pose fails.
"""

from sim2real.core.arrays import Array
from sim2real.safety.settings import Handling

_YAW_LAG = 0.5  # of the tyres' lag, for a car whose mass lies well within its wheelbase


def steering_angle(handling: Handling, steering: Array) -> Array:
    """Give the angle that the wheels settle at under a `steering` command (rad)."""
    return handling.steering_gain * steering + handling.steering_bias


def tyre_lag_at(handling: Handling, speed: Array) -> Array:
    """Give the time by which the course lags the heading, since tyres must slip before they push (s)."""
    return abs(speed) / handling.stiffness


def next_yaw_rate(
    handling: Handling, yaw_rate: Array, target: Array, tyre_lag: Array, seconds: Array
) -> Array:
    """Move the yaw rate towards `target` for so many `seconds`, behind the servo's lag and the tyres'."""
    return yaw_rate + (target - yaw_rate) * seconds / (seconds + handling.turn_lag + _YAW_LAG * tyre_lag)
