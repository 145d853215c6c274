"""Brings a base to the pose at which its next episode should begin."""

import numpy as np

from sim2real.control.starts import Homing
from sim2real.core import geometry
from sim2real.core.arrays import Array
from sim2real.wheeled.rig import Placement, Rig, RobotState

_FASTEST = 0.5  # m/s
_FASTEST_TURN = 1.2  # rad/s
_SLOWEST = 0.4  # of those, so that no dead band swallows a command
_APPROACH = 1.2  # seconds in which it would close what is left
_NEAR = 0.05  # metres
_LINED_UP = 0.08  # rad
_FACING = 0.5  # rad


class WheeledHoming(Homing):
    """Drives forwards to the start, so that the lidar sees the way, and then turns on the spot.

    A car cannot turn on the spot, so it keeps the heading that it arrives with.
    """

    seconds = 60.0

    def __init__(self, rig: Rig, limits: np.ndarray, response_time: float) -> None:
        """`limits` are the task's largest commands."""
        self._rig = rig
        self._response_time = response_time
        self._speed = min(_FASTEST, limits[0])
        self._is_car = bool(rig.drive.steered_wheels)
        self._turn = limits[-1] if self._is_car else min(_FASTEST_TURN, limits[-1])

    def begin(self, count: int) -> None:
        self._is_there = np.zeros(count, bool)
        self._has_arrived = np.zeros(count, bool)

    def command(self, sensed: RobotState, start: Placement) -> tuple[Array, Array]:
        """Give each robot's command, and whether it has arrived."""
        coasted = geometry.advance(sensed.pose, sensed.velocity, self._response_time)
        ahead, left, turn = geometry.relative(start.pose, coasted).T
        distance = np.hypot(ahead, left)
        bearing = np.arctan2(left, ahead)
        speed = np.clip(distance / _APPROACH, _SLOWEST * self._speed, self._speed)
        if self._is_car:
            speed, turn = self._by_steering(speed, distance, bearing)
        else:
            speed, turn = self._by_turning(speed, distance, bearing, geometry.wrap(turn))
        command = np.zeros((len(speed), len(self._rig.channels)))
        command[:, 0] = speed * ~self._is_there
        command[:, -1] = np.clip(turn, -self._turn, self._turn) * ~self._has_arrived
        return command, self._has_arrived

    def _by_turning(self, speed: Array, distance: Array, bearing: Array, turn: Array) -> tuple[Array, Array]:
        """Give the speed and the yaw rate: it turns to face the start, drives there, and lines up."""
        self._is_there |= distance < max(_NEAR, 1.5 * _SLOWEST * self._speed * self._rig.period)
        self._has_arrived |= self._is_there & (abs(turn) < _LINED_UP)
        error: Array = np.where(self._is_there, turn, bearing)
        drives = ~self._is_there & (abs(bearing) < _FACING)
        least = np.where(drives, 0, _SLOWEST * self._turn)
        return speed * drives, np.sign(error) * np.maximum(2 * abs(error) / _APPROACH, least)

    def _by_steering(self, speed: Array, distance: Array, bearing: Array) -> tuple[Array, Array]:
        """Give a car's speed and steering. It goes straight until the start is outside its turning circle."""
        wheelbase = self._rig.spec.wheelbase
        self._is_there |= distance < wheelbase
        self._has_arrived = self._is_there
        is_inside = distance < 2.5 * wheelbase / np.tan(self._turn) * abs(np.sin(bearing)) - wheelbase
        return speed, np.where(is_inside, 0, bearing)
