"""The robot's command topic, in whichever message type it takes."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import Twist, TwistStamped

from sim2real.core.errors import InputError
from sim2real.robots.messages import command_of
from sim2real.robots.settings import Topics
from sim2real.robots.spec import RobotSpec
from sim2real.ros import messages, session


def message_class(topics: Topics) -> Any:
    if topics.command_type != "AckermannDriveStamped":
        return {"Twist": Twist, "TwistStamped": TwistStamped}[topics.command_type]
    try:
        from ackermann_msgs.msg import AckermannDriveStamped
    except ImportError as error:
        raise InputError("real.topics.command_type needs the ROS package ackermann_msgs") from error
    return AckermannDriveStamped


def listen(topics: Topics, spec: RobotSpec, callback: Callable[[np.ndarray], None]) -> rospy.Subscriber:
    """Call back with each command on the topic."""

    def take(message: Any) -> None:
        callback(topics.from_twist(np.array(command_of(message)), spec))

    return session.subscriber(topics.command, message_class(topics), take)


class Brake:
    """A publisher that can say only one thing."""

    def __init__(self, topics: Topics) -> None:
        self._kind = message_class(topics)
        self._publisher = session.publisher(topics.command, self._kind)

    def stop(self) -> None:
        """Several times, with time to leave: it may be this process's last act."""
        for _ in range(5):
            self._publish(self._blank())
            time.sleep(0.01)

    def close(self) -> None:
        self._publisher.unregister()

    def _publish(self, message: Any) -> None:
        with contextlib.suppress(rospy.ROSException):  # already shut down, after a stop of its own
            self._publisher.publish(message)

    def _blank(self) -> Any:
        message = self._kind()
        if hasattr(message, "header"):
            message.header.stamp, message.header.frame_id = rospy.Time.now(), "base_link"
        return message


class Motors(Brake):
    def __init__(self, topics: Topics, spec: RobotSpec) -> None:
        super().__init__(topics)
        self._topics, self._spec = topics, spec

    def send(self, command: tuple[float, float]) -> None:
        message, values = self._blank(), self._topics.to_twist(np.array(command), self._spec).tolist()
        if isinstance(message, Twist):
            message = messages.twist(*values)
        elif isinstance(message, TwistStamped):
            message.twist = messages.twist(*values)
        else:
            message.drive.speed, message.drive.steering_angle = values
        self._publish(message)
