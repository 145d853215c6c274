"""ROS messages from numbers."""

import contextlib
import math
import time

import numpy as np
import rospy
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from sim2real.robots.base import Rig


def twist(forward: float, turn: float, sideways: float = 0.0) -> Twist:
    return Twist(Vector3(forward, sideways, 0), Vector3(0, 0, turn))


def odometry(stamp: rospy.Time, pose: np.ndarray, velocity: np.ndarray) -> Odometry:
    message = Odometry(child_frame_id="base_link")
    message.header.stamp, message.header.frame_id = stamp, "odom"
    position, orientation = message.pose.pose.position, message.pose.pose.orientation
    position.x, position.y, yaw = pose.tolist()
    orientation.z, orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    forward, sideways, yaw_rate = velocity.tolist()
    message.twist.twist = twist(forward, yaw_rate, sideways)
    return message


def laser_scan(stamp: rospy.Time, ranges: np.ndarray, rig: Rig) -> LaserScan:
    lidar = rig.spec.lidar
    message = LaserScan(
        angle_min=rig.ray_angles[0],
        angle_max=rig.ray_angles[-1],
        angle_increment=lidar.field_of_view / lidar.beams,
        range_min=lidar.min_range,
        range_max=lidar.max_range,
    )
    message.header.stamp, message.header.frame_id = stamp, "base_link"
    beyond = [ranges < lidar.min_range, ranges >= np.float32(lidar.max_range)]
    message.ranges = np.select(beyond, [-np.inf, np.inf], ranges).tolist()  # as REP 117 says
    return message


def insist_on_zero(*publishers: rospy.Publisher) -> None:
    """Send a stop several times, with time to leave: it may be this process's last act."""
    with contextlib.suppress(rospy.ROSException):  # already shut down, after its own last stop
        for _ in range(5):
            for publisher in publishers:
                publisher.publish(Twist())
            time.sleep(0.01)
