"""A robot's pose and scan topics."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from sim2real.core.arrays import Array
from sim2real.robots.base import Rig
from sim2real.robots.messages import pose_of, sectors_of
from sim2real.robots.settings import Topics
from sim2real.robots.tracking import PoseTrack
from sim2real.ros import session

_POSE_MESSAGES = {kind._type: kind for kind in (Odometry, PoseStamped, PoseWithCovarianceStamped)}
_TOUCHING = 0.02  # metres between a return and the footprint


class Sensors:
    """Keeps the newest of each. Samples are timed as they arrive, since the robot's clock may differ."""

    def __init__(
        self, rig: Rig, topics: Topics, on_pose: Callable[[np.ndarray], None] = lambda row: None
    ) -> None:
        self._rig, self._on_pose = rig, on_pose
        self.track = PoseTrack(rig.period)
        self.ranges = np.full(len(rig.ray_angles), rig.spec.lidar.max_range)
        self.pose_heard = self.scan_heard = -math.inf  # on the monotonic clock
        self._subscribers = [session.subscriber(topics.pose, rospy.AnyMsg, self._take_pose)]
        if topics.scan:
            self._subscribers.append(session.subscriber(topics.scan, LaserScan, self._take_scan))
        else:
            self.scan_heard = math.inf  # never overdue

    def heard_since(self, moment: float) -> bool:
        return min(self.pose_heard, self.scan_heard) > moment

    def close(self) -> None:
        for subscriber in self._subscribers:
            subscriber.unregister()

    def _take_pose(self, raw: Any) -> None:
        kind = _POSE_MESSAGES.get(raw._connection_header["type"])
        if kind is None:
            return
        message = kind().deserialize(raw._buff)
        row = (
            message.header.stamp.to_sec() if session.simulated_time() else session.now(),
            *pose_of(message),
        )
        if all(map(math.isfinite, row)):  # anything else counts as silence
            self.track.add(*row)
            self.pose_heard = time.monotonic()
            self._on_pose(np.array(row))

    def _take_scan(self, message: LaserScan) -> None:
        self.ranges = sectors_of(message, self._rig)
        self.scan_heard = time.monotonic()


def touching(ranges: np.ndarray, rig: Rig) -> Array:
    """Contact, for a robot with no bumper: a return at the edge of its footprint."""
    return (ranges < rig.spec.footprint_radius + _TOUCHING).any(axis=-1)
