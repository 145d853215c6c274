"""A pose and a velocity at any moment, from poses that arrive late, unevenly or not at all.

This is the geometry of one pose, in plain floats. With arrays of three, NumPy's overhead would be most of
a control step.
"""

import cmath
import math
from collections.abc import Sequence

from sim2real.core.geometry import wrap
from sim2real.core.state import Stateful
from sim2real.wheeled.spec import RobotSpec

Triple = tuple[float, float, float]
"""A pose, or a body velocity."""

ZERO: Triple = (0.0, 0.0, 0.0)


def relative(pose: Sequence[float], origin: Sequence[float]) -> Triple:
    """`pose` as seen from `origin`."""
    seen = complex(pose[0] - origin[0], pose[1] - origin[1]) * cmath.rect(1, -origin[2])
    return seen.real, seen.imag, pose[2] - origin[2]


def compose(origin: Sequence[float], pose: Sequence[float]) -> Triple:
    """The pose that is seen from `origin` as `pose`."""
    offset = complex(pose[0], pose[1]) * cmath.rect(1, origin[2])
    return origin[0] + offset.real, origin[1] + offset.imag, origin[2] + pose[2]


class PoseTrack(Stateful):
    """Keeps the last period's poses, and extrapolates them.

    The velocity comes from the poses, since a driver's own figure may spike or echo the command. It is the
    mean over the last period, so a model that matches it also matches the path.
    """

    saved = ("samples",)

    def __init__(self, period: float) -> None:
        self._span = 0.9 * period
        self.samples: list[tuple[float, ...]] = []  # (t, x, y, yaw), covering about one period

    def add(self, time: float, x: float, y: float, yaw: float) -> None:
        samples = [*self.samples, (time, x, y, yaw)]
        if time < samples[0][0]:  # the clock was set back; until it caught up, the robot would seem at rest
            del samples[:-1]
        while len(samples) > 2 and time - samples[1][0] >= self._span:
            del samples[0]
        self.samples = samples  # one assignment, so that another thread may read at any time

    def forget(self) -> None:
        self.samples = []

    def at(self, time: float) -> tuple[Triple, Triple]:
        """The newest pose carried forward to `time`, and the body velocity that carried it."""
        samples = self.samples
        first_time, *first = samples[0]
        last_time, x, y, yaw = samples[-1]
        duration = last_time - first_time
        if duration < self._span / 2:  # too short to tell motion from noise
            return (x, y, yaw), ZERO
        # As in `geometry`, a robot moves along its heading of half-way.
        yaw_rate = wrap(yaw - first[2]) / duration
        halfway = first[2] + yaw_rate * duration / 2
        velocity = complex(x - first[0], y - first[1]) * cmath.rect(1 / duration, -halfway)
        ahead = time - last_time
        moved = velocity * cmath.rect(ahead, yaw + yaw_rate * ahead / 2)
        pose = x + moved.real, y + moved.imag, yaw + yaw_rate * ahead
        return pose, (velocity.real, velocity.imag, yaw_rate)


class Stitcher:
    """Joins poses into one unbroken path, taking each jump for a move of the frame, not of the robot.

    A spike is two jumps, which cancel.
    """

    def __init__(self, spec: RobotSpec) -> None:
        self._drive = spec.kinematics
        self._frame = ZERO  # where the reported frame lies in ours
        self._last: tuple[float, Sequence[float]] | None = None

    def follow(self, time: float, reported: Sequence[float]) -> Triple:
        """Take the next reported pose, and give it on the unbroken path."""
        if self._last:
            then, before = self._last
            x, y, turn = relative(reported, before)
            if self._drive.is_jump(math.hypot(x, y), turn, time - then):
                self._frame = compose(self.stitched(before), relative(ZERO, reported))
        self._last = time, reported
        return self.stitched(reported)

    def stitched(self, reported: Sequence[float]) -> Triple:
        """Move a pose from the reported frame to the unbroken path's."""
        return compose(self._frame, reported)

    def reported(self, stitched: Sequence[float]) -> Triple:
        """Move a pose from the unbroken path's frame to the reported one."""
        return relative(stitched, self._frame)
