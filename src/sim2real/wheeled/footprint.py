"""The outline of a base, seen from above. A point is a complex number: ahead + i · left (m)."""

from abc import ABC, abstractmethod

import numpy as np

from sim2real.wheeled.spec import RobotSpec

_ROUNDING = 1e-12


class Footprint(ABC):
    reach: float
    """From the centre to its furthest point."""
    swing: float
    """How fast its outline moves into new space, for each rad/s of turning on the spot."""
    outline: np.ndarray
    """A few points all round it."""

    @abstractmethod
    def distance(self, points: np.ndarray, exact_within: float | np.ndarray = np.inf) -> np.ndarray:
        """Give each point's distance from the outline, which is negative inside (m).

        One that is beyond `exact_within` may be underestimated, but never to less than that.
        """


class Disc(Footprint):
    def __init__(self, radius: float) -> None:
        self.reach = radius
        self.swing = 0.0
        self.outline = radius * np.exp(2j * np.pi * np.arange(12) / 12)

    def distance(self, points: np.ndarray, exact_within: float | np.ndarray = np.inf) -> np.ndarray:
        return abs(points) - self.reach


class Polygon(Footprint):
    def __init__(self, corners: np.ndarray) -> None:
        sides = np.roll(corners, -1) - corners
        self._corners = corners[:, None]
        self._sides = sides[:, None]
        self._per_side = 1 / sides[:, None]
        self.reach = float(abs(corners).max())
        self.swing = self.reach
        self.outline = np.concatenate([corners + share * sides for share in (0, 1 / 3, 2 / 3)])

    def distance(self, points: np.ndarray, exact_within: float | np.ndarray = np.inf) -> np.ndarray:
        distances = abs(points) - self.reach
        near = distances <= exact_within
        distances[near] = self._exact(points[near])
        return distances

    def _exact(self, points: np.ndarray) -> np.ndarray:
        from_corners = points - self._corners
        in_sides = from_corners * self._per_side  # along each side, and to its left, in its own lengths
        nearest = abs(from_corners - in_sides.real.clip(0, 1) * self._sides).min(axis=0)
        # From inside, a ray straight ahead crosses an odd number of sides.
        spanned = (from_corners.imag > 0) != (from_corners.imag > self._sides.imag)
        crossed = spanned & ((in_sides.imag > 0) == (self._sides.imag > 0))
        return np.where(crossed.sum(axis=0) % 2, -nearest, nearest)


def footprint_of(spec: RobotSpec) -> Footprint:
    """Give the outline that the guard keeps clear.

    Corners that are out of order would leave parts of the body outside it, so their convex hull is taken.
    """
    if not spec.footprint:
        return Disc(spec.footprint_radius)
    corners = np.array([complex(*corner) for corner in spec.footprint])
    if _crosses_itself(corners):
        corners = convex_hull(spec) @ (1, 1j)
    return Polygon(corners)


def convex_hull(spec: RobotSpec) -> np.ndarray:
    """Give the (k, 2) corners of the convex hull of `robot.footprint`, anticlockwise."""
    from scipy.spatial import ConvexHull

    return np.array(spec.footprint)[ConvexHull(spec.footprint).vertices]


def _crosses_itself(corners: np.ndarray) -> bool:
    """Whether two sides of a polygon cross, so that each has its ends on both sides of the other."""
    sides = np.roll(corners, -1) - corners
    leftwards = ((corners - corners[:, None]) / sides[:, None]).imag  # by (side, corner)
    straddles = leftwards * np.roll(leftwards, -1, axis=1) < -_ROUNDING
    return bool((straddles & straddles.T).any())
