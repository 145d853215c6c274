"""The stand-in as a node, with the faults of real sensors on request."""

import numpy as np

from sim2real.core import geometry
from sim2real.core.robot import Robot
from sim2real.core.topics import plain
from sim2real.standins.wheeled.lidar import FaultyLidar
from sim2real.standins.wheeled.robot_node import RobotNode
from sim2real.transports.graph import Graph
from sim2real.wheeled.rig import Placement, RobotState
from sim2real.wheeled.settings import StandinSettings, Topics

_USUAL_SCAN_RATE = 10.0

FAULTS = {
    "pose_silent": "no poses",
    "pose_nan": "poses of NaN",
    "pose_slow": "a pose every 0.2 s",
    "pose_jump": "poses in a frame that is 50 m and 2 rad away",
    "pose_spike": "one pose in 20 from that frame",
    "scan_silent": "no scans",
    "scan_blind": "scans of zeros",
    "frozen": "stamps that stand still",
    "clock_skew": "stamps an hour ahead",
}


class StandinNode(RobotNode):
    """`~faults` takes the space-separated names of the faults that hold from then on."""

    def __init__(
        self, robot: Robot, graph: Graph, names: Topics, placement: Placement, settings: StandinSettings
    ) -> None:
        self._faults: set[str] = set()
        super().__init__(robot, graph, names, placement)
        self._lidar = FaultyLidar(self._rig.spec.lidar, settings, _USUAL_SCAN_RATE)
        self._scan_age = settings.scan_age
        graph.subscribe(plain("~faults", "String"), self._take_faults)

    def _take_faults(self, names: str) -> None:
        self._faults = set(names.split())
        if unknown := self._faults - FAULTS.keys():
            self._graph.alert(f"No such fault: {', '.join(unknown)}. There are: {', '.join(FAULTS)}")

    def _stamp(self) -> float:
        if "frozen" in self._faults:
            return 1.0
        return super()._stamp() + 3600 * ("clock_skew" in self._faults)

    def _publish_pose(self, stamp: float, state: RobotState) -> None:
        faults = self._faults
        if "pose_jump" in faults or ("pose_spike" in faults and self._ticks % 20 == 0):
            state = state._replace(pose=geometry.compose(np.array([40.0, -30, 2]), state.pose))
        if "pose_nan" in faults:
            state = state._replace(pose=state.pose * np.nan)
        if "pose_silent" not in faults and not ("pose_slow" in faults and self._ticks % 10):
            super()._publish_pose(stamp, state)

    def _scan(self, stamp: float, ranges: np.ndarray) -> None:
        now = self._ticks * self._rig.period
        if self._lidar.is_due(now):
            self._lidar.take(now, ranges, self._robot.arrays.generator)
        if (arrived := self._lidar.arrived(now)) is not None and "scan_silent" not in self._faults:
            blind = "scan_blind" in self._faults
            self._publish_scan(stamp - self._scan_age, np.zeros_like(arrived) if blind else arrived)
