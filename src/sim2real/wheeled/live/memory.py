"""What the guard remembers of its scans: where obstacles were, and which space was seen to be free.

It is kept in the frame of the stitched poses, so it moves as odometry says. A point is a complex number (m).
"""

import cmath
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sim2real.wheeled.footprint import Footprint
from sim2real.wheeled.points import to_body, to_world
from sim2real.wheeled.scans import Beams
from sim2real.wheeled.tracking import Triple

_FREE_FOR = 5.0  # seconds that seen space counts as free: people move
_DROPOUT = 1.0  # seconds that an obstacle in plain view may give no return
_DRIFT = 30.0  # seconds after which odometry no longer says where an obstacle is, unless it is _BESIDE
_BESIDE = 0.5  # metres from the footprint
_CELL = 0.02  # metres; one return is kept in each
_SLACK = 0.05  # metres, for the errors of ranges and poses
_NEW_VIEW = 0.1  # metres, or twice as many radians, from the last view that was kept
_NARROW = math.radians(3)  # failed beams over no more than this hide nothing that their neighbours miss
_WALL_SEEN = math.radians(20)  # at each edge of the view, in which a wall is looked for
_WALL_GOES_ON = 1.5  # metres beyond that edge


@dataclass(frozen=True)
class View:
    """One scan, and the pose that it was taken from."""

    beams: Beams
    max_range: float
    pose: Triple
    time: float

    @cached_property
    def free(self) -> np.ndarray:
        """How far each beam saw free space (m), and then a 0 for the directions that have no beam."""
        ranges = self.beams.ranges
        failed = np.isnan(self.beams.ranges)
        if failed.any():
            reach = max(1, round(_NARROW / 2 / abs(self.beams.step)))
            around = np.arange(len(ranges))[:, None] + np.arange(-reach, reach + 1)
            ranges = np.where(failed, np.fmin.reduce(ranges.take(around, mode="clip"), axis=1), ranges)
        return np.append(np.fmax(ranges, 0).clip(max=self.max_range), 0)

    def look_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's range from the lidar, and how far the lidar saw in its direction."""
        offsets = to_body(points, self.pose) - self.beams.origin
        return abs(offsets), self.free[self.beams.towards(offsets)]

    def is_far_from(self, other: "View") -> bool:
        turned = abs(cmath.rect(1, self.pose[2]) - cmath.rect(1, other.pose[2]))
        return max(math.dist(self.pose[:2], other.pose[:2]), turned / 2) > _NEW_VIEW


@dataclass(frozen=True)
class Memory:
    """Recent views, and the returns that are still believed. It is immutable, so any thread may read it."""

    footprint: Footprint
    horizon: float
    """Nothing further from the centre can matter to a stop."""
    views: tuple[View, ...] = ()
    """Newest first."""
    points: np.ndarray = field(default_factory=lambda: np.zeros(0, complex))
    times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Returns, and when each was seen."""

    def with_view(self, view: View) -> "Memory":
        """Give the memory after one more scan."""
        returns = view.beams.returns
        returns = to_world(returns[abs(returns) < self._worth_keeping(view)], view.pose)
        kept = self._still_there(view) if len(self.points) else slice(None)
        points = np.concatenate([returns, self.points[kept]])
        times = np.concatenate([np.full(len(returns), view.time), self.times[kept]])
        _, newest_in_cell = np.unique((points / _CELL).round(), return_index=True)

        older = self.views
        if len(older) > 1 and not older[0].is_far_from(older[1]):
            older = older[1:]
        views = view, *(each for each in older if view.time - each.time < _FREE_FOR)
        return Memory(self.footprint, self.horizon, views, points[newest_in_cell], times[newest_in_cell])

    @cached_property
    def obstacles(self) -> np.ndarray:
        """The returns, and the parts of walls that must lie out of sight."""
        if not self.views or self.views[0].beams.is_all_round:
            return self.points
        guessed = to_world(_walls_beyond_the_edges(self.views[0].beams, self.horizon), self.views[0].pose)
        return np.concatenate([self.points, guessed[self.unseen(guessed)]])

    def in_plain_view(self, blind_allowed: float) -> float:
        """Give the radius about the centre that the last scan saw to be free (m).

        It is 0 unless the lidar sees all round, and its blind spot lies within `blind_allowed` of the centre.
        """
        if not self.views:
            return 0.0
        beams = self.views[0].beams
        if not beams.is_all_round or beams.least_range + abs(beams.origin) > blind_allowed:
            return 0.0
        return float(self.views[0].free[:-1].min()) - abs(beams.origin)

    def unseen(self, points: np.ndarray) -> np.ndarray:
        """Give, for each point, whether no recent scan has shown it to be free."""
        unseen = np.ones(len(points), bool)
        for view in self.views:
            if not unseen.any():
                break
            distance, free = view.look_at(points[unseen])
            unseen[unseen] = (distance < view.beams.least_range) | (distance > free)
        return unseen

    def _worth_keeping(self, view: View) -> float:
        """Give the range within which returns are kept (m).

        With a blind side, a far one may come near unseen.
        """
        return self.horizon if view.beams.is_all_round else max(self.horizon, view.max_range)

    def _still_there(self, view: View) -> np.ndarray:
        """Give which remembered returns to keep. One goes when a scan sees it again, or sees through it."""
        distance, free = view.look_at(self.points)
        age = view.time - self.times
        in_body = to_body(self.points, view.pose)
        looked_at = (distance > view.beams.least_range + _SLACK) & (distance < free + _SLACK) & (free > 0)
        gone = looked_at & ((free < view.max_range) | (age > _DROPOUT))
        gap = self.footprint.distance(in_body, _BESIDE)
        of_the_robot = gap < -_CELL  # a mast or a cable
        stale = (abs(in_body) > self._worth_keeping(view)) | ((age > _DRIFT) & (gap > _BESIDE))
        return ~(gone | of_the_robot | stale)


class LastScanMemory(Memory):
    """A memory that holds only the last scan."""

    def with_view(self, view: View) -> "LastScanMemory":
        return LastScanMemory(self.footprint, self.horizon, (view,), to_world(view.beams.returns, view.pose))

    @cached_property
    def obstacles(self) -> np.ndarray:
        return self.points


def _walls_beyond_the_edges(beams: Beams, horizon: float) -> np.ndarray:
    """Give points in the body frame that extend any straight wall which runs out of the field of view."""
    count = max(4, round(_WALL_SEEN / abs(beams.step)))
    walls = [np.zeros(0, complex)]
    for outwards in (np.s_[-count:], np.s_[count - 1 :: -1]):
        seen = beams.returned[outwards]
        if seen.sum() < max(4, count / 2):
            continue
        points = beams.origin + beams.ranges[outwards][seen] * beams.directions[outwards][seen]
        middle = points.mean()
        half = len(points) // 2
        way = cmath.rect(1, cmath.phase(points[half:].mean() - points[:half].mean()))
        along = (points - middle) / way
        if abs(points[-1]) < horizon and along.imag.std() < _CELL:
            walls.append(middle + way * (along.real[-1] + np.arange(0, _WALL_GOES_ON, _CELL)))
    return np.concatenate(walls)
