"""The outline of a base, seen from above. A point is a complex number: ahead + i · left (m)."""

from abc import ABC, abstractmethod

import numpy as np

from sim2real.wheeled.spec import RobotSpec


class Footprint(ABC):
    reach: float
    """From the centre to its furthest point."""
    swing: float
    """How fast its outline moves into new space, for each rad/s of turning on the spot."""
    outline: np.ndarray
    """A few points all round it."""

    @abstractmethod
    def distance(self, points: np.ndarray, exact_within: float | np.ndarray = np.inf) -> np.ndarray:
        """From its edge; negative inside. Beyond `exact_within` it may be too low, but is still beyond."""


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
        self.reach = self.swing = float(abs(corners).max())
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
    if spec.footprint:
        return Polygon(np.array([complex(*corner) for corner in spec.footprint]))
    return Disc(spec.footprint_radius)
