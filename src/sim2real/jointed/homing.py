"""Brings an arm to the pose at which its next episode should begin."""

import numpy as np

from sim2real.control.starts import Homing
from sim2real.core.arrays import Array
from sim2real.jointed.rig import JointRig, JointStart, JointState

_SPEED = 0.5  # rad/s, at most
_FOLLOWING = 3.0  # 1/s, under velocity control
_NEAR = 0.03  # rad, under the same


class JointedHoming(Homing):
    """All of its joints move together, under position or velocity control. The guard keeps it off the
    table."""

    seconds = 20.0

    def __init__(self, rig: JointRig, task_speed: float) -> None:
        self._rig = rig
        self._speeds = rig.top_speeds(min(_SPEED, task_speed / 2))

    def command(self, sensed: JointState, start: JointStart) -> tuple[Array, Array]:
        rig = self._rig
        if rig.control == "position":
            left = start.positions - sensed.commands
            has_arrived = abs(left).max(axis=1) < 1e-4
            return sensed.commands + self._within_speed(left / rig.period) * rig.period, has_arrived
        left = start.positions - sensed.positions
        has_arrived = (abs(left) < _NEAR * rig.radian).all(axis=1)
        return self._within_speed(_FOLLOWING * left) * ~has_arrived[:, None], has_arrived

    def _within_speed(self, velocities: np.ndarray) -> np.ndarray:
        return velocities / (abs(velocities) / self._speeds).max(axis=1, keepdims=True).clip(min=1)
