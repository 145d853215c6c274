"""Where the arena and the geofence lie, among a live robot's stitched poses."""

import math
from collections.abc import Sequence

from sim2real.core.frames import on_floor, plain
from sim2real.transports.frames import LiveFrames
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.tracking import ZERO, Stitcher, Triple, compose

_STRIDE = 0.1  # metres; a path is summed in steps too long for the pose's noise to add up


class TaskFrame:
    """Places the task's origin: where the robot started, in the poses' own frame, or in one that tf gives."""

    def __init__(self, setup: Setup, stitcher: Stitcher, frames: LiveFrames | None) -> None:
        self._setup = setup
        self._stitcher = stitcher
        self._frames = frames
        self.name = plain(setup.frame or "")
        self._is_fixed = bool(setup.frame or setup.shared_frame)
        self.of_poses = ""
        """The frame that the poses come in. A driver's have none, and are taken to be in `task.frame`."""
        self._start: Triple | None = None
        self._last: Sequence[float] | None = None  # of the path since the last correction
        self._gone = 0.0
        self._is_corrected = False
        if frames:
            frames.on_moved = self._note_correction

    @property
    def is_anchored(self) -> bool:
        return self._is_fixed or self._start is not None

    def anchor(self, pose: Triple) -> None:
        self._start = pose

    @property
    def is_known(self) -> bool:
        return self.in_frame_of_poses(ZERO, self.name) is not None

    @property
    def origin(self) -> Triple:
        """The pose of the arena's centre, among the stitched poses."""
        if not self._is_fixed:
            return self._start or ZERO
        return self._stitcher.stitched(self.in_frame_of_poses((*self._setup.centre, 0), self.name) or ZERO)

    def in_frame_of_poses(self, pose: Triple, frame: str) -> Triple | None:
        """Move a pose from `frame` to the poses' frame. Gives None if tf does not relate the two."""
        if not (frame and self.of_poses) or plain(frame) == plain(self.of_poses):
            return pose
        place = self._frames.place(frame, within=self.of_poses) if self._frames else None
        return None if place is None else compose(on_floor(place), pose)

    def lost(self, pose: Sequence[float]) -> str:
        """Add a stitched pose to the path, and say why it cannot be trusted in this frame; or give "".

        A localiser may be silent while the robot rests, so it is distance that counts, and not time.
        """
        if not self.is_known:
            return f"tf does not relate task.frame '{self.name}' to the poses' frame '{self.of_poses}'"
        if self._is_corrected:
            self._is_corrected = False
            self._last = pose
            self._gone = 0.0
        stride = math.dist(pose[:2], self._last[:2]) if self._last else 0.0
        if stride > _STRIDE:
            self._last = pose
            self._gone = self._gone + stride
        gone = self._gone
        limit = self._setup.guard.localiser_distance
        if gone > limit:
            return f"the localiser is silent after {gone:.1f} m (real.guard.localiser_distance is {limit:g})"
        return ""

    def _note_correction(self, child: str) -> None:
        """Note a localiser's transform, which moves the poses' frame, or one above, in the task's."""
        frames = self._frames
        if frames and self.name and child in frames.ancestry(self.of_poses):
            self._is_corrected |= child not in frames.ancestry(self.name)
