"""The tree of frames that ROS's tf describes, from its messages, live or in a bag."""

import math
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from sim2real.core.geometry import wrap

TYPES = ("tf2_msgs/TFMessage", "tf/tfMessage")
_STALE = 2.0  # seconds of silence, after which a localiser's correction no longer counts


class FrameTree:
    """Keeps each frame's newest place in its parent. A place is a 4 × 4 matrix."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Any]] = {}  # by child: the parent, and the message's transform

    def add(self, transforms: Iterable[Any]) -> None:
        for each in transforms:
            self._links[plain(each.child_frame_id)] = plain(each.header.frame_id), each.transform

    @property
    def children(self) -> list[str]:
        """Every frame that has a parent."""
        return list(self._links)

    def place(self, frame: str, within: str) -> np.ndarray | None:
        """The matrix of `frame` in the frame `within`; or None, unless finite transforms join the two."""
        ours = self.ancestry(frame)
        theirs = self.ancestry(within)
        shared = next((name for name in ours if name in theirs), None)
        if not shared:
            return None
        place = np.linalg.solve(self._below(theirs, shared), self._below(ours, shared))
        return place if np.isfinite(place).all() else None

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on."""
        names = [plain(frame)]
        while names[-1] in self._links:
            parent, _ = self._links[names[-1]]
            if parent in names:  # a loop
                break
            names.append(parent)
        return names

    def _below(self, ancestry: list[str], ancestor: str) -> np.ndarray:
        place = np.eye(4)
        for name in ancestry[: ancestry.index(ancestor)]:
            place = matrix_of(self._links[name][1]) @ place
        return place


class FrameFollower:
    """Where one frame is in another, each time that odometry moves it."""

    def __init__(self, tree: FrameTree, fixed: str, moving: str) -> None:
        self._tree = tree
        self._fixed = fixed
        self._moving = moving
        self._heard: dict[str, float] = {}  # when each child that is not static was last placed

    def take(self, transforms: Sequence[Any], now: float) -> Any:
        """Add transforms that are not static. Gives a TransformStamped, if they make a new one."""
        self._tree.add(transforms)
        news = {plain(each.child_frame_id): each for each in transforms}
        self._heard |= dict.fromkeys(news, now)
        ours = self._tree.ancestry(self._moving)
        theirs = self._tree.ancestry(self._fixed)
        links = [name for name in ours + theirs if name in self._heard and (name in ours) != (name in theirs)]
        if not links or links[0] not in news or now - min(map(self._heard.__getitem__, links)) > _STALE:
            return None
        place = self._tree.place(self._moving, within=self._fixed)
        if place is None:
            return None
        header = SimpleNamespace(stamp=news[links[0]].header.stamp, frame_id=self._fixed)
        return SimpleNamespace(header=header, child_frame_id=self._moving, transform=transform_of(place))


def plain(frame: str) -> str:
    """A frame's name, without the slash that older programs begin it with."""
    return frame.strip("/")


def matrix_of(transform: Any) -> np.ndarray:
    shift = transform.translation
    turn = transform.rotation
    cross = np.array([[0, -turn.z, turn.y], [turn.z, 0, -turn.x], [-turn.y, turn.x, 0]])
    size = turn.x**2 + turn.y**2 + turn.z**2 + turn.w**2
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (turn.w * cross + cross @ cross) / (size or math.nan)
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def on_floor(place: np.ndarray) -> tuple[float, float, float]:
    """The x, y and yaw of a 4 × 4 matrix."""
    return float(place[0, 3]), float(place[1, 3]), wrap(math.atan2(place[1, 0], place[0, 0]))


def transform_of(place: np.ndarray) -> Any:
    """A 4 × 4 matrix as an object with the attributes of ROS's Transform."""
    turn = place[:3, :3]
    x, y, z = place[:3, 3].tolist()
    twisted = (turn - turn.T)[(2, 0, 1), (1, 2, 0)]
    # Four times the quaternion's outer product with itself. Its largest row is the most exact.
    outer = np.block(
        [[turn + turn.T + (1 - turn.trace()) * np.eye(3), twisted[:, None]], [twisted, 1 + turn.trace()]]
    )
    row = outer[outer.diagonal().argmax()]
    rotation = dict(zip("xyzw", (row / np.linalg.norm(row)).tolist(), strict=True))
    return SimpleNamespace(translation=SimpleNamespace(x=x, y=y, z=z), rotation=SimpleNamespace(**rotation))
