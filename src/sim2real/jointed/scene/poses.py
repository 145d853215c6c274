"""Poses as drivers and ROS give them: x, y, z, and then a quaternion x, y, z, w."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.topics import Fields, Sample, Topic
from sim2real.jointed.model.places import place_of

COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
TO_OURS = [0, 1, 2, 6, 3, 4, 5]
FROM_OURS = [0, 1, 2, 4, 5, 6, 3]
"""The columns that turn one into a pose of ours, whose quaternion begins with w; and back."""
TARGET = -1
"""The target's number, among those of the objects."""

IN_TF = "tf:"
"""What comes before a frame's name, where a config gives that in place of a topic."""


def topic(name: str) -> Topic:
    """A sample's value is rows of poses, of which a message holds one."""

    def encode(sample: Sample) -> Fields:
        (pose,) = sample.value.tolist()
        position = dict(zip("xyz", pose[:3], strict=True))
        orientation = dict(zip("xyzw", pose[3:], strict=True))
        return {"header": sample.header, "pose": {"position": position, "orientation": orientation}}

    def decode(message: Any) -> Sample:
        point = message.pose.position
        turn = message.pose.orientation
        return Sample.of(
            message, from_driver(np.array([point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w]), 1)
        )

    return Topic(name, ("geometry_msgs/PoseStamped",), encode, decode)


def from_driver(numbers: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows. One with no quaternion, or one of zeros, is upright."""
    rows = np.atleast_2d(numbers)
    if rows.ndim > 2 or rows.shape[1] not in (3, 7) or len(rows) < count:
        raise ValueError(
            f"it has the shape {numbers.shape}, and should be {count} × 7 or {count} × 3 numbers"
        )
    poses = np.zeros((count, 7))
    poses[:, : rows.shape[1]] = rows[:count]
    poses[~poses[:, 3:].any(axis=1), 6] = 1
    poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return poses


def as_place(pose: np.ndarray) -> np.ndarray:
    return place_of(pose[:3], Rotation.from_quat(pose[3:]).as_matrix())


def of_place(place: np.ndarray) -> np.ndarray:
    return np.append(place[:3, 3], Rotation.from_matrix(place[:3, :3]).as_quat())
