"""A lidar's scan, and what it says of the space around a base."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.tracking import Triple, relative


class Scan(NamedTuple):
    """The fields of a LaserScan, under their names there."""

    ranges: Any
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float

    @classmethod
    def of(cls, message: Any) -> "Scan":
        return cls(np.asarray(message.ranges, float), *(getattr(message, name) for name in cls._fields[1:]))

    @classmethod
    def spread(cls, ranges: np.ndarray, lidar: Lidar) -> "Scan":
        """Make a scan whose beams run anticlockwise over the field of view, one of them straight ahead."""
        step = lidar.field_of_view / len(ranges)
        return cls(ranges, -(len(ranges) // 2) * step, step, lidar.min_range, lidar.max_range)

    @classmethod
    def from_row(cls, row: np.ndarray) -> "Scan":
        return cls(row[5:], *row[1:5].tolist())

    def as_row(self, time: float) -> np.ndarray:
        """Give a log's row: the time, the other fields, and then the ranges."""
        return np.concatenate([[time, *self[1:]], self.ranges])

    @property
    def field_of_view(self) -> float:
        return min(2 * math.pi, abs(self.angle_increment) * len(self.ranges))


class Beams(NamedTuple):
    """A scan in the body frame. A point is a complex number: ahead + i · left (m)."""

    origin: complex
    first: float
    step: float
    """The first beam's direction, and the turn from each to the next (rad)."""
    least_range: float
    ranges: np.ndarray
    """Infinite where a beam met nothing, NaN where it failed, and 0 where it met something too near."""

    @classmethod
    def of(cls, scan: Scan, lidar: Lidar) -> "Beams":
        """Clean a scan's ranges, and place its beams by the lidar's mount.

        As in REP 117, -inf is something at the least range. A reading of 0 is many drivers' way to say +inf.
        """
        ranges = np.asarray(scan.ranges, float)
        way = -1 if lidar.upside_down else 1
        origin = complex(*lidar.mount[:2])
        least = max(1e-3, lidar.min_range, scan.range_min)  # in this order, a NaN is passed over
        if not (
            math.isfinite(scan.angle_min + scan.angle_increment) and scan.angle_increment and len(ranges)
        ):
            return cls(origin, 0.0, 1.0, least, np.array([np.nan]))
        ranges = np.where(ranges == -np.inf, least, ranges)
        ranges[(ranges <= 0) | (ranges > scan.range_max)] = np.inf
        ranges[ranges < least] = 0
        return cls(origin, lidar.mount[2] + way * scan.angle_min, way * scan.angle_increment, least, ranges)

    @property
    def directions(self) -> np.ndarray:
        return _directions(self.first, self.step, len(self.ranges))

    @property
    def returned(self) -> np.ndarray:
        """Whether each beam met something at a usable range."""
        return (self.ranges > 0) & (self.ranges < np.inf)

    @property
    def returns(self) -> np.ndarray:
        """The points that the beams met."""
        returned = self.returned
        return self.origin + self.ranges[returned] * self.directions[returned]

    @property
    def is_all_round(self) -> bool:
        return abs(self.step) * (len(self.ranges) + 2) >= 2 * math.pi

    def towards(self, offsets: np.ndarray) -> np.ndarray:
        """Give the index of the beam nearest to each offset from the lidar; or their count, out of view."""
        count = len(self.ranges)
        a_turn = 2 * math.pi / abs(self.step)
        beams = (((np.angle(offsets) - self.first) / self.step + 0.5) % a_turn).astype(int)
        return np.minimum(beams, count - 1 if self.is_all_round else count)


@lru_cache(maxsize=4)
def _directions(first: float, step: float, count: int) -> np.ndarray:
    """Give each beam's unit vector. It is cached, since most lidars have the same in every scan."""
    return np.exp(1j * (first + step * np.arange(count)))


def returns_of(scan: Scan, lidar: Lidar) -> np.ndarray:
    """Give a scan's returns as (n, 2) points in the body frame."""
    return Beams.of(scan, lidar).returns.view(float).reshape(-1, 2)


def moved(returns: np.ndarray, taken_at: Triple, pose: Triple) -> np.ndarray:
    """Move (n, 2) returns from the body frame of `taken_at` to that of `pose`."""
    x, y, yaw = relative(taken_at, pose)
    return returns @ [[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]] + (x, y)


def sectors_of(returns: np.ndarray, rig: Rig) -> np.ndarray:
    """The range of the nearest return in the sector around each of the rig's rays."""
    if not len(returns):
        return np.full(len(rig.ray_angles), rig.spec.lidar.max_range)
    centres = rig.ray_angles
    x, y = returns.T
    width = centres[1] - centres[0] if len(centres) > 1 else 2 * np.pi
    turns = (np.arctan2(y, x) - (centres[0] - width / 2)) / (2 * np.pi)  # from the first sector's edge
    sector = ((turns - np.floor(turns)) * (2 * np.pi / width)).astype(int)
    squares = np.full(len(centres) + 1, rig.spec.lidar.max_range**2)  # the last takes what no sector covers
    np.minimum.at(squares, np.minimum(sector, len(centres)), x * x + y * y)
    return np.sqrt(squares[:-1])
