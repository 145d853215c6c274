"""A simulated base, as a driver."""

from typing import Any

import numpy as np

from sim2real.core.robot import Robot
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.wheeled.lidar import FaultyLidar
from sim2real.wheeled.rig import Placement


class WheeledDriver(SimulatedDriver):
    """It reads `pose`, `velocity`, and with a lidar `scan`."""

    def __init__(
        self, robot: Robot, start: Placement, seed: int, lidar: FaultyLidar | None, pose_noise: np.ndarray
    ) -> None:
        """`robot` has a ray for each of the lidar's beams. `pose_noise` is added to its x, y and yaw."""
        self._lidar = lidar
        self._pose_noise = pose_noise
        super().__init__(robot, start, seed)

    def reset(self) -> None:
        super().reset()
        self._sense_pose()
        if self._lidar:  # it has stood here for a while
            self._lidar.start_over(due=self._robot.rig.period)
            self._scan = self._lidar.read(self._state.scan[0], self._robot.arrays.generator)

    def read(self) -> dict[str, Any]:
        readings = {"pose": self._pose, "velocity": self._state.velocity[0].astype(float)}
        return readings | {"scan": self._scan} if self._lidar else readings

    def _tick(self) -> None:
        super()._tick()
        self._sense_pose()
        if not self._lidar:
            return
        if self._lidar.is_due(self._now):
            self._lidar.take(self._now, self._state.scan[0], self._robot.arrays.generator)
        arrived = self._lidar.arrived(self._now)
        if arrived is not None:
            self._scan = arrived

    def _sense_pose(self) -> None:
        self._pose = self._state.pose[0] + self._pose_noise * self._robot.arrays.normal(3)
