"""ROS 1 and ROS 2 bags, read with no ROS installed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from sim2real.core.errors import InputError
from sim2real.robots.messages import COMMAND_TYPES, POSE_TYPES, command_of, pose_of

SUFFIXES = (".bag", ".db3", ".mcap")


def is_bag(path: Path) -> bool:
    return path.suffix in SUFFIXES or (path / "metadata.yaml").exists()


def read_bag(path: Path, command_topic: str, pose_topic: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (t, speed, turn) and of (t, x, y, yaw), by receive time. Other topics stay undecoded."""
    try:
        # Older ROS 2 bags do not carry their messages' definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
            commands = [
                (t, *command_of(m)) for t, m in _messages(bag, command_topic, COMMAND_TYPES, "command")
            ]
            poses = [(t, *pose_of(m)) for t, m in _messages(bag, pose_topic, POSE_TYPES, "pose")]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # a damaged bag fails in whichever decoder meets the damage
        raise InputError(f"{path} is not a readable bag: {error}") from error
    return np.array(commands).reshape(-1, 3), np.array(poses).reshape(-1, 4)


def _messages(bag: AnyReader, wanted: str, types: tuple[str, ...], role: str) -> Iterator[tuple[float, Any]]:
    usable = [c for c in bag.connections if c.msgtype.replace("/msg/", "/") in types]
    topics = sorted({c.topic for c in usable})
    exact = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    matches = exact or [topic for topic in topics if topic.endswith(f"/{wanted}")]  # in a namespace
    if len(matches) != 1:
        problem = "several topics match" if matches else f"no {role} topic matches"
        candidates = ", ".join(matches or topics) or f"none, of type {' or '.join(types)}"
        raise InputError(f"{problem} '{wanted}'; set real.topics.{role}. Candidates: {candidates}")
    for connection, nanoseconds, raw in bag.messages([c for c in usable if c.topic == matches[0]]):
        yield nanoseconds / 1e9, bag.deserialize(raw, connection.msgtype)
