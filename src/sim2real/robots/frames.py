"""The tree of frames that ROS's tf describes, from its messages, live or in a bag."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sim2real.robots.geometry import wrap

TYPES = ("tf2_msgs/TFMessage", "tf/tfMessage")


class FrameTree:
    """Keeps each frame's newest place in its parent. A place is a 4 × 4 matrix."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Any]] = {}  # by child: the parent, and the message's transform

    def add(self, transforms: Iterable[Any]) -> None:
        for each in transforms:
            self._links[plain(each.child_frame_id)] = plain(each.header.frame_id), each.transform

    def place(self, frame: str, within: str) -> np.ndarray | None:
        """None unless the tree joins the two, by finite transforms."""
        ours, theirs = self.ancestry(frame), self.ancestry(within)
        if not (shared := next((name for name in ours if name in theirs), None)):
            return None
        place = np.linalg.solve(self._below(theirs, shared), self._below(ours, shared))
        return place if np.isfinite(place).all() else None

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on."""
        names = [plain(frame)]
        while names[-1] in self._links and (parent := self._links[names[-1]][0]) not in names:
            names.append(parent)
        return names

    def _below(self, ancestry: list[str], ancestor: str) -> np.ndarray:
        place = np.eye(4)
        for name in ancestry[: ancestry.index(ancestor)]:
            place = matrix_of(self._links[name][1]) @ place
        return place


def plain(frame: str) -> str:
    """Older programs begin a frame's name with a slash."""
    return frame.strip("/")


def matrix_of(transform: Any) -> np.ndarray:
    shift, turn = transform.translation, transform.rotation
    cross = np.array([[0, -turn.z, turn.y], [turn.z, 0, -turn.x], [-turn.y, turn.x, 0]])
    size = turn.x**2 + turn.y**2 + turn.z**2 + turn.w**2
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (turn.w * cross + cross @ cross) / (size or math.nan)
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def on_floor(place: np.ndarray) -> tuple[float, float, float]:
    """Its x, y and yaw."""
    return float(place[0, 3]), float(place[1, 3]), wrap(math.atan2(place[1, 0], place[0, 0]))
