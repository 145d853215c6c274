"""A robot's pose and scan topics."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from sim2real.core.arrays import Array
from sim2real.robots import geometry
from sim2real.robots.base import Rig
from sim2real.robots.messages import pose_of, returns_of
from sim2real.robots.settings import Topics
from sim2real.robots.tracking import Freshness, PoseTrack, Stitcher
from sim2real.ros import session

POSE_MESSAGES = {kind._type: kind for kind in (Odometry, PoseStamped, PoseWithCovarianceStamped)}
_TOUCHING = 0.02  # metres between a return and the footprint
_TF_POLL, _TYPE_POLL = 0.01, 0.1


class Sensors:
    """Keeps the newest of each. Samples are timed as they arrive, since the robot's clock may differ."""

    def __init__(
        self, rig: Rig, topics: Topics, on_pose: Callable[[np.ndarray], None] = lambda row: None
    ) -> None:
        self._rig, self._on_pose, self._closed = rig, on_pose, threading.Event()
        self.track, self.stitcher = PoseTrack(rig.period), Stitcher(rig.spec)
        self.frame = ""
        self.returns = self.last_returns = np.zeros((0, 2))  # of the last scan; of the last that had any
        self._poses, self._scans = (Freshness(session.simulated_time()) for _ in range(2))
        # On the monotonic clock. A robot with no lidar is never overdue.
        self.pose_heard = -math.inf
        self.scan_heard = self.return_heard = -math.inf if topics.scan else math.inf
        self._subscribers = (
            [session.subscriber(topics.scan, LaserScan, self._take_scan)] if topics.scan else []
        )
        follow = (
            partial(self._follow_tf, *topics.pose_frames)
            if topics.pose_frames
            else partial(self._follow, topics.pose)
        )
        threading.Thread(target=follow, daemon=True).start()

    def heard_since(self, moment: float) -> bool:
        return min(self.pose_heard, self.scan_heard) > moment

    def close(self) -> None:
        self._closed.set()
        for subscriber in self._subscribers:
            subscriber.unregister()

    def _follow(self, topic: str) -> None:
        """Subscribe once the master knows the topic's type."""
        while not self._closed.is_set():
            with contextlib.suppress(OSError):  # no master, which counts as silence
                if kind := POSE_MESSAGES.get(session.topic_types().get(rospy.resolve_name(topic))):
                    self._subscribers.append(session.subscriber(topic, kind, self._take_pose))
                    return
            time.sleep(_TYPE_POLL)

    def _take_pose(self, message: Any) -> None:
        self._add_pose(message.header, pose_of(message))

    def _follow_tf(self, fixed: str, base: str) -> None:
        import tf2_ros

        buffer, newest = tf2_ros.Buffer(debug=False), None
        listener = tf2_ros.TransformListener(buffer, tcp_nodelay=True)
        while not self._closed.wait(_TF_POLL):
            with contextlib.suppress(tf2_ros.TransformException):  # counts as silence
                found = buffer.lookup_transform(fixed, base, rospy.Time())
                if found.header.stamp != newest:
                    newest, at, q = found.header.stamp, found.transform.translation, found.transform.rotation
                    self._add_pose(found.header, (at.x, at.y, geometry.yaw_of(q.x, q.y, q.z, q.w)))
        listener.unregister()

    def _add_pose(self, header: Any, pose: tuple[float, float, float]) -> None:
        moment = header.stamp.to_sec() if session.simulated_time() else session.now()
        # Anything else counts as silence.
        if self._poses.is_news(header.stamp.to_sec(), session.now()) and all(map(math.isfinite, pose)):
            self.track.add(moment, *self.stitcher.follow(moment, np.array(pose)))
            self.frame, self.pose_heard = header.frame_id, time.monotonic()
            self._on_pose(np.array([moment, *pose]))

    def _take_scan(self, message: LaserScan) -> None:
        if not self._scans.is_news(message.header.stamp.to_sec(), session.now()):
            return
        self.returns, self.scan_heard = returns_of(message, self._rig.spec.lidar), time.monotonic()
        if len(self.returns):
            self.last_returns, self.return_heard = self.returns, self.scan_heard


def touching(ranges: np.ndarray, rig: Rig) -> Array:
    """Contact, for a robot with no bumper: a return at the edge of its footprint."""
    return (ranges < rig.spec.footprint_radius + _TOUCHING).any(axis=-1)
