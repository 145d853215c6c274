"""ROS 1 and ROS 2 bags, read with no ROS installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from sim2real.core.errors import InputError
from sim2real.robots.messages import COMMAND_TYPES, POSE_TYPES, command_of, pose_of

SUFFIXES = (".bag", ".db3", ".mcap")
_UNFINISHED = ".active"
_ACKERMANN = {
    "AckermannDrive": [
        f"float32 {name}"
        for name in ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
    ],
    "AckermannDriveStamped": ["std_msgs/Header header", "AckermannDrive drive"],
}

Bag = rosbag1.Reader | rosbag2.Reader


def bag_parts(path: Path) -> list[Path]:
    """The bag at `path`, or the parts of a split one in that folder; or nothing, if it is no bag."""
    if (path / "metadata.yaml").exists():  # which a crash leaves unwritten
        return [path]
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [
        file for file in files if file.suffix in (*SUFFIXES, _UNFINISHED) and ".orig" not in file.suffixes
    ]


def read_bag(path: Path, command_topic: str, pose_topic: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (t, speed, turn) and of (t, x, y, yaw), by receive time. Other topics stay undecoded."""
    part = path
    try:
        with ExitStack() as opened:
            bags: list[Bag] = []
            for part in bag_parts(path):
                if part.suffix == _UNFINISHED:
                    raise InputError(
                        f"it was cut short; run `rosbag reindex` on {part.name}, and rename it to .bag"
                    )
                bags.append(
                    opened.enter_context((rosbag1 if part.suffix == ".bag" else rosbag2).Reader(part))
                )
            part = path
            commands = _rows(bags, _topic(bags, command_topic, COMMAND_TYPES, "command"), command_of, 3)
            return commands, _rows(bags, _topic(bags, pose_topic, POSE_TYPES, "pose"), pose_of, 4)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # a damaged bag fails in whichever decoder meets the damage
        repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(part.suffix)
        hint = f" If its recording was cut short, `{repair}` may mend it." if repair else ""
        raise InputError(f"{part} is not a readable bag: {str(error).rstrip('.')}.{hint}") from error


@cache
def message_types(distribution: Stores) -> Typestore:
    """Used in place of a bag's own definitions, which older ROS 2 bags and rosserial's topics lack."""
    store = get_typestore(distribution)
    for name, fields in _ACKERMANN.items():
        store.register(get_types_from_msg("\n".join(fields), f"ackermann_msgs/msg/{name}"))
    return store


def _topic(bags: list[Bag], wanted: str, types: tuple[str, ...], role: str) -> str:
    topics = sorted(
        {c.topic for bag in bags for c in bag.connections if c.msgtype.replace("/msg/", "/") in types}
    )
    exact = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    matches = exact or [topic for topic in topics if topic.endswith(f"/{wanted}")]  # in a namespace
    if len(matches) != 1:
        problem = "several topics match" if matches else f"no {role} topic matches"
        candidates = ", ".join(matches or topics) or f"none, of type {' or '.join(types)}"
        raise InputError(f"{problem} '{wanted}'; set real.topics.{role}. Candidates: {candidates}")
    return matches[0]


def _rows(bags: list[Bag], topic: str, values: Callable[[Any], tuple[float, ...]], width: int) -> np.ndarray:
    rows = ((time, *values(message)) for bag in bags for time, message in _messages(bag, topic))
    return np.fromiter(rows, (float, width))


def _messages(bag: Bag, topic: str) -> Iterator[tuple[float, Any]]:
    if isinstance(bag, rosbag1.Reader):
        decode = message_types(Stores.ROS1_NOETIC).deserialize_ros1
    else:
        decode = message_types(Stores.ROS2_HUMBLE).deserialize_cdr
    if connections := [c for c in bag.connections if c.topic == topic]:  # none would mean all
        for connection, nanoseconds, raw in bag.messages(connections):
            yield nanoseconds / 1e9, decode(raw, connection.msgtype)
