"""What stands in each kind of generated world: posts, as (k, 3) circles, and walls, as (k, 4) segments."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sim2real.tasks.worlds.grids import Grid, outline_of

MOST_POSTS = 120
MOST_WALLS = 240

Layout = tuple[np.ndarray, np.ndarray]

_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])


@dataclass(frozen=True)
class Builder:
    """Generates a square world about the origin. It has a method for each of `task.worlds`."""

    side: float
    gap: float
    """How wide its ways through are (m)."""
    reach: float
    """The robot's, which sets the size of things (m)."""
    random: np.random.Generator

    def build(self, kind: str) -> Layout:
        posts, walls = getattr(self, kind)()
        if kind in ("rooms", "doors") or self.random.random() < 0.5:
            walls = np.vstack([_box(0, self.side, self.side), walls])
        return posts[:MOST_POSTS], walls[:MOST_WALLS]

    def clutter(self) -> Layout:
        """Posts and boxes, a little fewer than would close every way through."""
        radius = self.reach * self.random.uniform(0.15, 0.7)
        boxes = self._up_to(8)
        crowding = self.random.uniform(0.5, 1.0)  # at 1.13, discs that are dropped at random form a barrier
        count = round(crowding * self.side**2 / (math.pi * (radius + self.gap / 2) ** 2)) - 2 * boxes
        return self._posts(max(count, 0), radius), self._boxes(boxes)

    def caves(self) -> Layout:
        """Ragged islands: the peaks of smoothed noise."""
        cell = self.gap * self.random.uniform(0.2, 0.3)
        noise = self.random.standard_normal((round(self.side / cell),) * 2)
        height = ndimage.gaussian_filter(noise, self.random.uniform(1.2, 2.5), mode="wrap")
        free = np.pad(height < np.quantile(height, self.random.uniform(0.72, 0.88)), 1, constant_values=True)
        corner = -cell * len(free) / 2
        islands = outline_of(Grid(free, cell, np.array([corner, corner, 0])), tolerance=0.5)
        counts = np.cumsum([len(island) for island in islands])
        whole = [island for island, count in zip(islands, counts, strict=True) if count <= MOST_WALLS - 4]
        return self._posts(self._up_to(16), self.reach / 4), np.vstack([np.zeros((0, 4)), *whole])

    def rooms(self) -> Layout:
        """Rooms and corridors, with a little furniture."""
        walls = self._partitions(0j, self.side, self.side, 1j ** self.random.integers(2))
        furniture = self._boxes(self._up_to(4))
        return self._posts(self._up_to(10), self.reach / 6), np.vstack([furniture, *walls])

    def doors(self) -> Layout:
        """Walls from side to side, each with one narrow door."""
        count = max(1, round(self.side / (self.gap + self.reach * self.random.uniform(2, 6))) - 1)
        places = np.linspace(-self.side / 2, self.side / 2, count + 2)[1:-1]
        return np.zeros((0, 3)), np.vstack([self._wall_with_a_door(x, self.side, 1j) for x in places])

    def _partitions(self, centre: complex, length: float, width: float, way: complex) -> Iterator[np.ndarray]:
        """Cuts a room across its `length`, which runs along `way`, and then each part the other way."""
        smallest = self.gap + 3 * self.reach
        has_corridor = self.random.random() < 0.4 and length > 3 * smallest
        corridor = self.gap + self.reach if has_corridor else 0.0
        if length < 2 * smallest + corridor:
            return
        cut = self.random.uniform(-1, 1) * (length / 2 - smallest - corridor / 2)
        for edge in {cut - corridor / 2, cut + corridor / 2}:
            yield self._wall_with_a_door(centre + way * edge, width, 1j * way)
        for near, far in ((cut - corridor / 2, -length / 2), (cut + corridor / 2, length / 2)):
            yield from self._partitions(centre + way * (near + far) / 2, width, abs(far - near), 1j * way)

    def _wall_with_a_door(self, centre: complex, length: float, way: complex) -> np.ndarray:
        door = self.gap * self.random.uniform(1.1, 1.3)
        thickness = self.reach * self.random.uniform(0.2, 0.8)
        first = self.random.uniform(0.05, 0.95) * max(length - door, 0.01)
        second = max(length - door - first, 0.01)
        pieces = (first, (first - length) / 2), (second, (length - second) / 2)
        return np.vstack([_box(centre + way * middle, piece, thickness, way) for piece, middle in pieces])

    def _up_to(self, bound: int) -> int:
        return int(self.random.integers(bound))

    def _posts(self, count: int, radius: float) -> np.ndarray:
        radii = radius * self.random.uniform(0.7, 1.3, count)
        return np.column_stack([self.random.uniform(-0.5, 0.5, (count, 2)) * self.side, radii])

    def _boxes(self, count: int) -> np.ndarray:
        boxes = [np.zeros((0, 4))]
        for x, y, turn in self.random.uniform(-0.5, 0.5, (count, 3)):
            length, width = self.reach * self.random.uniform(0.5, (5, 2.5))
            boxes.append(_box(self.side * complex(x, y), length, width, np.exp(2j * np.pi * turn)))
        return np.vstack(boxes)


def _box(centre: complex, length: float, width: float, way: complex = 1) -> np.ndarray:
    corners = centre + way * (length * _CORNERS.real + 1j * width * _CORNERS.imag) / 2
    return np.column_stack([corners, np.roll(corners, 1)]).view(float)
