"""A simulated jointed robot, as a driver."""

from typing import Any

import numpy as np

from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.scene import poses
from sim2real.jointed.simulator import EngineRobot
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.jointed import JointStandin
from sim2real.standins.legged import HungStandin, LeggedStandin


class JointedDriver(SimulatedDriver):
    """It reads `joint_positions`, `joint_velocities` and any `objects`.

    The velocities are the mean over the last `advance`, taken from the positions that were read.
    """

    _robot: EngineRobot

    def reset(self) -> None:
        super().reset()
        self._velocities = np.zeros_like(self._positions)

    def advance(self, seconds: float) -> None:
        positions = self._positions
        then = self._now
        super().advance(seconds)
        if self._now > then:
            self._velocities = (self._positions - positions) / (self._now - then)

    def read(self) -> dict[str, Any]:
        readings = {"joint_positions": self._positions, "joint_velocities": self._velocities.copy()}
        tracker = self._robot.tracker
        if tracker:
            readings["objects"] = np.where(
                tracker.is_hidden[0, :, None], np.nan, tracker.seen[0][:, poses.FROM_OURS]
            )
        return readings

    def jam(self, is_jammed: bool) -> None:
        """Hold a stand-in's joints fast, as a collision would; or free them."""
        assert isinstance(self._robot, JointStandin)
        self._robot.jammed[:] = is_jammed

    @property
    def _positions(self) -> np.ndarray:
        return self._robot.shown.positions[0].astype(float)


class LeggedDriver(JointedDriver):
    """It also reads `orientation`, as x, y, z, w, and `angular_velocity`, both in the IMU's axes."""

    _is_damping = False

    def reset(self) -> None:
        super().reset()
        self._is_damping = False
        self._is_held = isinstance(self._robot, LeggedStandin) and not self._robot.rig.can_stand
        """As a person would hold it: until it has had its stance, and then other commands."""
        self._has_had_its_stance = False
        self._tick()  # a stand-in's IMU first reads after a step
        self._velocities = np.zeros_like(self._positions)

    def send(self, command: np.ndarray) -> None:
        super().send(command)
        self._is_damping = False
        is_its_stance = np.allclose(command, self._robot.rig.home_positions, atol=1e-6)
        self._is_held &= is_its_stance or not self._has_had_its_stance
        self._has_had_its_stance |= is_its_stance

    def damp(self) -> None:
        """Take the servos' gain on position away, until the next `send`."""
        self._is_damping = True

    def read(self) -> dict[str, Any]:
        imu = self._imu()
        return super().read() | {"orientation": np.roll(imu[:4], -1), "angular_velocity": imu[4:]}

    def _tick(self) -> None:
        if isinstance(self._robot, JointStandin):
            self._robot.is_damping = self._is_damping
        elif self._is_damping:  # told where it is, a servo is left with only its gain on speed
            self._command = self._robot.rig.first_command(self._state.positions)
        super()._tick()
        if self._is_held:
            assert isinstance(self._robot, LeggedStandin)
            self._robot.hold_upright()

    def _imu(self) -> np.ndarray:
        robot = self._robot
        if isinstance(robot, HungStandin):
            return robot.imu[0].astype(float)
        assert isinstance(robot.rig, LeggedRig)
        return robot.rig.imu_reading(robot.shown.trunk)[0]
