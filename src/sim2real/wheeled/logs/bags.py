"""Commands and poses from a bag."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.frames import TYPES, FrameFollower, FrameTree
from sim2real.logs import bags
from sim2real.logs.clocks import on_one_clock
from sim2real.logs.layouts import stamp_of
from sim2real.wheeled.messages import COMMAND_TYPES, NOT_ITS_POSE, POSE_TYPES, command_of, pose_of
from sim2real.wheeled.pose_source import PoseSource
from sim2real.wheeled.settings import LogSettings, Topics
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)

_USUAL_FRAMES = (("odom", "base_link"), ("odom", "base_footprint"))


def read_bag(
    path: Path, spec: RobotSpec, topics: Topics, names: LogSettings, source: PoseSource
) -> tuple[np.ndarray, np.ndarray]:
    """Read rows of (t, each channel) and of the centre's (t, x, y, yaw). Other topics stay undecoded."""
    drive = spec.kinematics
    with bags.opened(path) as parts:
        command_topic, kind = bags.find_topic(parts, topics.command, COMMAND_TYPES, "command")
        width = 1 + len(drive.channels)
        commands = bags.rows_of(parts, command_topic, lambda message: command_of(message)[drive.axes], width)
        pose_topic, received = _poses(path, parts, topics)
        rows = ((time, *pose_of(message, source), stamp_of(message)) for time, message in received)
        poses = np.fromiter(rows, (float, 5))
    if (command_topic, pose_topic) != (f"/{topics.command.lstrip('/')}", f"/{topics.pose.lstrip('/')}"):
        log.info("%s: reading %s and %s", path, command_topic, pose_topic)
    commands[:, 1:] *= names.command_factors(drive.channels)
    if topics.holds_yaw_rate(kind):
        commands[:, 1:] = drive.from_yaw_rate(commands[:, 1:])
    on_one_clock(path, received=poses[:, 0], stamped=poses[:, 4], streams=[commands, poses])
    commands[:, 0] += names.command_offset
    return commands, np.column_stack([poses[:, 0], *source.of_centre(list(poses.T[1:4]))])


def _poses(path: Path, parts: list[bags.Bag], topics: Topics) -> tuple[str, Iterator[bags.Received]]:
    """Give the name of the poses' source, and its messages.

    It is tf if the config says so, or no topic can be.
    """
    others = [name for name, kind in bags.topic_types(parts).items() if kind in POSE_TYPES]
    is_named = bags.matching_topics(parts, topics.pose, POSE_TYPES)
    has_no_others = not is_named and all(name.endswith(NOT_ITS_POSE) for name in others)
    usual_frames = _USUAL_FRAMES if has_no_others else ()
    for frames in [topics.pose_frames] if topics.pose_frames else usual_frames:
        if next(_in_tf(parts, *frames), None):
            return "tf from {} to {}".format(*frames), _in_tf(parts, *frames)
    if topics.pose_frames:
        missing = "tf does not join real.topics.pose_frames, {} and {}".format(*topics.pose_frames)
        if not is_named:
            raise InputError(missing)
        log.warning("%s: %s, so real.topics.pose is read", path, missing)
    try:
        topic, _ = bags.find_topic(parts, topics.pose, POSE_TYPES, "pose")
    except InputError as error:
        has_tf = bags.matching_topics(parts, "tf", TYPES)
        raise InputError(
            f"{error}{'. For poses in tf, set real.topics.pose_frames' if has_tf else ''}"
        ) from None
    return topic, bags.messages(parts, topic)


def _in_tf(parts: list[bags.Bag], fixed: str, moving: str) -> Iterator[bags.Received]:
    tree = FrameTree()
    for topic in bags.matching_topics(parts, "tf_static", TYPES):
        for _, message in bags.messages(parts, topic):
            tree.add(message.transforms)
    follower = FrameFollower(tree, fixed, moving)
    topics = bags.matching_topics(parts, "tf", TYPES)
    if len(topics) > 1:
        raise InputError(f"it has several trees of frames: {', '.join(topics)}. Filter it down to one")
    for time, message in bags.messages(parts, topics[0]) if topics else ():
        pose = follower.take(message.transforms, time)
        if pose:
            yield time, pose
