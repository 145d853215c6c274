"""Brings an arm to the pose at which its next episode should begin."""

import numpy as np

from sim2real.control.starts import Homing
from sim2real.core.arrays import Array
from sim2real.jointed.inverse_kinematics import InverseKinematics
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointStart, JointState

_SPEED = 0.5  # rad/s, at most
_FOLLOWING = 3.0  # 1/s, under velocity control
_NEAR = 0.03  # rad, under the same
_SETTING_DOWN = 0.04  # m/s
_RISING = 0.12
_OPENING = 1.0  # rad/s
_NEARLY = 0.1  # rad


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


class Withdrawal(JointedHoming):
    """One arm sets down whatever it holds, lets go, and rises clear of its objects before it goes home."""

    def __init__(self, rig: JointRig, task_speed: float) -> None:
        super().__init__(rig, task_speed)
        self._kinematics = InverseKinematics(rig, keeps_tilt=True, turns=True)
        tallest = max(thing.height for thing in rig.objects)
        self._set_down = rig.table + 0.75 * tallest
        self._clear = min(rig.table + 2.2 * tallest, self._height(rig.home_positions[None]))
        self._is_clear = False

    def begin(self, count: int) -> None:
        self._is_clear = False

    def command(self, sensed: JointState, start: JointStart) -> tuple[Array, Array]:
        rig = self._rig
        on_its_way = np.zeros(1, bool)
        if self._is_clear:
            return super().command(sensed, start)
        if self._holds(sensed) and self._height(sensed.positions) > self._set_down:
            return self._raised(sensed.commands, -_SETTING_DOWN), on_its_way
        to_open = rig.grips * (start.positions - sensed.commands)
        if (
            abs(rig.grips * (start.positions - sensed.positions) / rig.radian).max() > _NEARLY
            and to_open.any()
        ):
            most = _OPENING * rig.radian * rig.period
            return sensed.commands + to_open.clip(-most, most), on_its_way
        if self._height(sensed.commands) < self._clear - 1e-3:
            return self._raised(sensed.commands, _RISING), on_its_way
        self._is_clear = True
        return super().command(sensed, start)

    def _holds(self, sensed: JointState) -> bool:
        gripper = self._rig.gripper
        if not gripper:
            return False
        gap, told = gripper.gap(np.array([sensed.positions[0, -1], sensed.commands[0, -1]]))
        return bool(gap - told > 0.1 * min(thing.width for thing in self._rig.objects))

    def _height(self, positions: Array) -> float:
        return float(self._kinematics.of(positions).point[0, 2])

    def _raised(self, commands: Array, speed: float) -> Array:
        period = self._rig.period
        step = self._kinematics.moved(commands, np.array([[0, 0, speed * period]])) - commands
        return commands + self._within_speed(step / period) * period
