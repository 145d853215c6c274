"""Numbers from ROS messages, whether rospy or a bag reader decoded them."""

from typing import Any

import numpy as np

from sim2real.robots import geometry
from sim2real.robots.base import Rig
from sim2real.robots.spec import Lidar

COMMAND_TYPES = ("geometry_msgs/Twist", "geometry_msgs/TwistStamped", "ackermann_msgs/AckermannDriveStamped")
POSE_TYPES = ("nav_msgs/Odometry", "geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped")


def command_of(message: Any) -> tuple[float, float]:
    if hasattr(message, "drive"):
        return message.drive.speed, message.drive.steering_angle
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def pose_of(message: Any) -> tuple[float, float, float]:
    pose = getattr(message.pose, "pose", message.pose)  # a covariance adds a level
    q = pose.orientation
    return pose.position.x, pose.position.y, float(geometry.yaw_of(q.x, q.y, q.z, q.w))


def returns_of(scan: Any, lidar: Lidar) -> np.ndarray:
    """A LaserScan's returns, as (n, 2) points in the body frame.

    Beams go by angle, so their count, origin and direction are free. As in REP 117, -inf is
    something too near to measure. NaN, +inf, and 0 or any other reading out of range, are no return.
    """
    ranges = np.asarray(scan.ranges, dtype=float)
    angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    nearest = max(scan.range_min, lidar.min_range, 1e-3)
    ranges = np.where(ranges == -np.inf, nearest, ranges)
    returned = np.isfinite(ranges + angles) & (ranges >= nearest) & (ranges <= scan.range_max)
    angles = lidar.mount[2] + (-angles if lidar.upside_down else angles)[returned]
    return lidar.mount[:2] + ranges[returned, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def sectors_of(returns: np.ndarray, rig: Rig) -> np.ndarray:
    """The range of the nearest return in the sector around each of the rig's rays."""
    centres = np.array(rig.ray_angles)
    width = centres[1] - centres[0] if len(centres) > 1 else 2 * np.pi
    angles = np.arctan2(returns[:, 1], returns[:, 0])
    sector = ((angles - centres[0] + width / 2) % (2 * np.pi) // width).astype(int)
    seen, ranges = sector < len(centres), np.full(len(centres), rig.spec.lidar.max_range)
    np.minimum.at(ranges, sector[seen], np.hypot(*returns[seen].T))
    return ranges
