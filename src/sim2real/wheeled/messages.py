"""Numbers from ROS messages, whether a live link or a bag reader decoded them."""

from typing import Any

from sim2real.wheeled.pose_source import PLAIN, PoseSource

COMMAND_TYPES = (
    "geometry_msgs/Twist",
    "geometry_msgs/TwistStamped",
    "ackermann_msgs/AckermannDrive",
    "ackermann_msgs/AckermannDriveStamped",
)
POSE_TYPES = (
    "nav_msgs/Odometry",
    "geometry_msgs/PoseStamped",
    "geometry_msgs/PoseWithCovarianceStamped",
    "geometry_msgs/TransformStamped",
)
NOT_ITS_POSE = ("goal", "goal_pose", "initialpose", "amcl_pose")
"""How the names of other topics of those types end. AMCL's pose is silent at rest."""


def command_of(message: Any) -> tuple[float, ...]:
    """Give the forward speed, sideways speed and turn of a Twist or an AckermannDrive, stamped or not."""
    drive = getattr(message, "drive", message)
    if hasattr(drive, "steering_angle"):
        return drive.speed, 0.0, drive.steering_angle
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.linear.y, twist.angular.z


def pose_of(message: Any, source: PoseSource = PLAIN) -> tuple[float, float, float]:
    """Give the two level coordinates and the yaw of any of the `POSE_TYPES`."""
    transform = getattr(message, "transform", None)
    if transform:
        return source.on_floor(transform.translation, transform.rotation)
    pose = getattr(message.pose, "pose", message.pose)  # a covariance adds a level
    return source.on_floor(pose.position, pose.orientation)
