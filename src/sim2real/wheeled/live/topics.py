"""A base's topics: how its commands, poses and scans are said in ROS's messages."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.topics import Fields, Sample, Topic
from sim2real.safety.rules import Command
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.messages import COMMAND_TYPES, POSE_TYPES, command_of, pose_of
from sim2real.wheeled.pose_source import PLAIN, PoseSource
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.settings import Topics
from sim2real.wheeled.spec import RobotSpec
from sim2real.wheeled.tracking import relative

TWIST = "geometry_msgs/Twist"
FIXED_FRAME = "odom"
BODY_FRAME = "base_link"
LIDAR_FRAME = "laser"


def twists(name: str, drive: Drive) -> Topic:
    """Commands between our own nodes, whose `angular.z` is the drive's turn as it is."""
    return Topic(
        name,
        (TWIST,),
        lambda command: twist(drive.on_axes(np.array(command)).tolist()),
        lambda message: command_of(message)[drive.axes],
    )


def commands(topics: Topics, drive: Drive) -> Topic:
    """Commands as the robot takes them.

    A stamp is left at zero, which ros2_control takes for the time of arrival. It ages a command by any other,
    so ours would keep the robot driving, after the link is lost, for as long as our clock is ahead.
    """
    (kind,) = (kind for kind in COMMAND_TYPES if kind.endswith(f"/{topics.command_type}"))
    if "Ackermann" in kind and drive.on_axes(drive.limits)[1]:
        raise InputError(f"real.topics.command_type: {topics.command_type} cannot say a sideways speed")
    converted = topics.holds_yaw_rate(kind)

    def encode(command: Command) -> Fields:
        said = drive.with_yaw_rate(np.array(command)) if converted else np.array(command)
        forward, sideways, turn = drive.on_axes(said).tolist()
        if "Twist" in kind:
            part = "twist"
            fields = twist((forward, sideways, turn))
        else:
            part = "drive"
            fields = {"speed": forward, "steering_angle": turn}
        if not kind.endswith("Stamped"):
            return fields
        return {"header": {"frame_id": BODY_FRAME}, part: fields}

    def decode(message: Any) -> Command:
        said = np.array(command_of(message)[drive.axes])
        return tuple((drive.from_yaw_rate(said) if converted else said).tolist())

    return Topic(topics.command, (kind,), encode, decode)


def poses(name: str, source: PoseSource = PLAIN) -> Topic:
    """Give the topic of poses. A sample's value is (x, y, yaw), on the source's floor."""
    return Topic(name, POSE_TYPES, decode=lambda message: Sample.of(message, pose_of(message, source)))


def odometry(name: str) -> Topic:
    """Give the topic of odometry. A sample's value is a pose and a body velocity."""

    def encode(sample: Sample) -> Fields:
        pose, velocity = sample.value
        position, orientation = _placed(pose)
        return {
            "header": sample.header,
            "child_frame_id": BODY_FRAME,
            "pose": {"pose": {"position": position, "orientation": orientation}},
            "twist": {"twist": twist(velocity)},
        }

    def decode(message: Any) -> Sample:
        return Sample.of(message, (pose_of(message), command_of(message.twist)))

    return Topic(name, ("nav_msgs/Odometry",), encode, decode)


def scans(name: str) -> Topic:
    """Give the topic of scans. A sample's value is a `Scan`."""

    def encode(sample: Sample) -> Fields:
        scan = sample.value
        last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
        return scan._asdict() | {"header": sample.header, "angle_max": last, "ranges": scan.ranges.tolist()}

    def decode(message: Any) -> Sample:
        return Sample.of(message, Scan.of(message))

    return Topic(name, ("sensor_msgs/LaserScan",), encode, decode)


def twist(velocity: Sequence[float]) -> Fields:
    forward, sideways, turn = velocity
    return {"linear": {"x": forward, "y": sideways}, "angular": {"z": turn}}


def _placed(pose: Sequence[float]) -> tuple[Fields, Fields]:
    """Give a pose as the fields of a point and of a quaternion."""
    x, y, yaw = pose
    return {"x": x, "y": y}, {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def _transforms(sample: Sample) -> Fields:
    translation, rotation = _placed(sample.value)
    transform = {"translation": translation, "rotation": rotation}
    return {"transforms": [{"header": sample.header, "child_frame_id": BODY_FRAME, "transform": transform}]}


def _mount(spec: RobotSpec) -> Fields:
    x, y, yaw = relative(spec.lidar.mount, spec.base_link)
    translation, rotation = _placed((x, y, yaw))
    if spec.lidar.upside_down:  # half a turn about its own x
        rotation = {"x": rotation["w"], "y": rotation["z"]}
    transform = {"translation": translation, "rotation": rotation}
    header = {"frame_id": BODY_FRAME}
    return {"transforms": [{"header": header, "child_frame_id": LIDAR_FRAME, "transform": transform}]}


TF = Topic("/tf", ("tf2_msgs/TFMessage",), _transforms)
MOUNT = Topic("/tf_static", TF.types, _mount, latched=True)
