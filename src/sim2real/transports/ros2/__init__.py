"""ROS 2, through rclpy or straight over DDS."""

import sys
from typing import TYPE_CHECKING

from sim2real.transports.ros2.arguments import Arguments
from sim2real.transports.ros2.settings import Ros2Settings

if TYPE_CHECKING:
    from sim2real.transports.ros2.transport import Ros2


def was_launched() -> bool:
    return "--ros-args" in sys.argv


def join(settings: Ros2Settings, name: str = "") -> "Ros2":
    """Become a ROS 2 node. With no `name`, it makes one up."""
    from sim2real.transports.ros2.transport import Ros2

    return Ros2(settings, Arguments.parse(sys.argv), name)
