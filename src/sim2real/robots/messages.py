"""Numbers from ROS messages, whether rospy or a bag reader decoded them."""

from typing import Any

import numpy as np

from sim2real.robots import geometry
from sim2real.robots.base import Rig

COMMAND_TYPES = ("geometry_msgs/Twist", "geometry_msgs/TwistStamped")
POSE_TYPES = (
    "nav_msgs/Odometry",
    "geometry_msgs/PoseStamped",
    "geometry_msgs/PoseWithCovarianceStamped",
)


def command_of(message: Any) -> tuple[float, float]:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def pose_of(message: Any) -> tuple[float, float, float]:
    pose = getattr(message.pose, "pose", message.pose)  # a covariance adds a level
    q = pose.orientation
    return pose.position.x, pose.position.y, float(geometry.yaw_of(q.x, q.y, q.z, q.w))


def sectors_of(scan: Any, rig: Rig) -> np.ndarray:
    """The nearest return of a LaserScan in the sector around each of the rig's rays.

    Beams go by angle, so their count, origin and direction are free. As in REP 117, -inf is
    something too near to measure. NaN, +inf, and 0 or any other reading out of range, are no return.
    """
    lidar, centres = rig.spec.lidar, np.array(rig.ray_angles)
    ranges = np.asarray(scan.ranges, dtype=float)
    nearest = max(scan.range_min, lidar.min_range)
    returned = (ranges > 0) & (ranges >= nearest) & (ranges <= scan.range_max)
    ranges = np.where(returned, ranges, np.where(ranges == -np.inf, nearest, np.inf))

    angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    width = centres[1] - centres[0] if len(centres) > 1 else 2 * np.pi
    sector = ((angles - centres[0] + width / 2) % (2 * np.pi) // width).astype(int)
    result = np.full(len(centres), lidar.max_range)
    np.minimum.at(result, sector[sector < len(centres)], ranges[sector < len(centres)])
    return result
