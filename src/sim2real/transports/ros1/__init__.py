"""ROS 1: the only part that imports rospy."""

import importlib.util
from typing import TYPE_CHECKING

from sim2real.core.errors import InputError

if TYPE_CHECKING:
    from sim2real.transports.ros1.transport import Ros1


def join(name: str = "sim2real", anonymous: bool = True) -> "Ros1":
    if importlib.util.find_spec("rospy") is None:
        raise InputError(
            "the `ros` back end needs rospy, which this Python cannot import. "
            "For ROS 2, set real.backend=ros2; and see docs/ros.md"
        )
    from sim2real.transports.ros1.transport import Ros1

    return Ros1(name, anonymous)
