"""What the guard knows of a stand-in's surroundings: its own lidar's scans, remembered as on a live robot."""

import numpy as np

from sim2real.core.arrays import Array
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.lookouts import Lookout
from sim2real.wheeled.live.memory import Memory, View
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.points import to_body
from sim2real.wheeled.rig import Placement, RobotState
from sim2real.wheeled.scans import Beams


class ScanLookout(Lookout):
    resumable = False

    def __init__(self, robot: StandinRobot, horizon: float) -> None:
        self._robot = robot
        self._blank = Memory(footprint_of(robot.rig.spec), horizon)
        self._memories = [self._blank] * robot.count
        self._remembered: list[np.ndarray | None] = [None] * robot.count  # the ranges of each one's last scan

    def begin(self, mask: Array, placement: Placement) -> None:
        for row in np.flatnonzero(mask):
            self._memories[row] = self._blank

    def look(self, state: RobotState) -> np.ndarray:
        """Remember each new scan. Every distance is 0, since space that was never seen may lie anywhere."""
        lidar = self._robot.rig.spec.lidar
        for row, body in enumerate(self._robot.bodies):
            if body.ranges is not self._remembered[row]:
                view = View(Beams.of(body.scan, lidar), lidar.max_range, body.viewpoints[0], body.now)
                self._memories[row] = self._memories[row].with_view(view)
                self._remembered[row] = body.ranges
        return np.zeros(len(state.pose))

    def with_obstacles(self, row: int, around: Surroundings) -> Surroundings:
        memory = self._memories[row]
        returns = to_body(memory.obstacles, around.pose)
        return around._replace(returns=returns, memory=memory, remembered_pose=around.pose)
