"""The stand-in as a node, with the faults of real sensors on request."""

import numpy as np
import rospy
from std_msgs.msg import String

from sim2real.robots import geometry
from sim2real.robots.base import Placement, Robot, RobotState
from sim2real.robots.settings import Topics
from sim2real.ros import session
from sim2real.ros.robot_node import RobotNode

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

    def __init__(self, robot: Robot, topics: Topics, placement: Placement) -> None:
        self._faults: set[str] = set()
        super().__init__(robot, topics, placement)
        session.subscriber("~faults", String, self._take_faults)

    def _take_faults(self, names: String) -> None:
        self._faults = set(names.data.split())
        if unknown := self._faults - FAULTS.keys():
            rospy.logerr("No such fault: %s. There are: %s", ", ".join(unknown), ", ".join(FAULTS))

    def _stamp(self) -> rospy.Time:
        if "frozen" in self._faults:
            return rospy.Time(1)
        return super()._stamp() + rospy.Duration(3600 * ("clock_skew" in self._faults))

    def _publish_pose(self, stamp: rospy.Time, state: RobotState) -> None:
        faults = self._faults
        if "pose_jump" in faults or ("pose_spike" in faults and self._ticks % 20 == 0):
            state = state._replace(pose=geometry.compose(np.array([40.0, -30, 2]), state.pose))
        if "pose_nan" in faults:
            state = state._replace(pose=state.pose * np.nan)
        if "pose_silent" not in faults and not ("pose_slow" in faults and self._ticks % 10):
            super()._publish_pose(stamp, state)

    def _publish_scan(self, stamp: rospy.Time, ranges: np.ndarray) -> None:
        if "scan_silent" not in self._faults:
            super()._publish_scan(stamp, ranges * ("scan_blind" not in self._faults))
