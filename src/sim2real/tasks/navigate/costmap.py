"""What is known to stand on a floor, and what each metre of route costs near it.

A point is a complex number, x + i · y (m).
"""

import numpy as np
from scipy import ndimage

from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.search import STRIDE, TILE

Window = tuple[slice, slice]

_FINER = 2  # obstacles are kept on a grid this much finer than the cells that routes pass through
_SCANS_TO_CLEAR = 3  # scans that must see through an obstacle before it is gone, since one may merely miss it
_CLOSE = 3.0  # the extra cost of a metre at the least clearance, from a wide term
_TIGHT = 12.0  # the same, from a narrow one


class Costmap:
    """A grid of obstacles and costs, by [x, y], that grows a tile at a time. Unseen space is free."""

    def __init__(self, body: Body, points: np.ndarray, margin: float = 0.0) -> None:
        """Make an empty one that reaches `margin` beyond `points`."""
        self._body = body
        self.cell = body.cell
        self.corner = complex(points.real.min() - margin, points.imag.min() - margin)
        """The centre of the first cell."""
        self.costs = np.ones((TILE, TILE))
        self._evidence = np.zeros((_FINER * TILE, _FINER * TILE), np.int8)
        self._blocked = np.zeros(0, complex)
        self.cover(points, margin)

    @property
    def is_empty(self) -> bool:
        return not self._evidence.any()

    @property
    def everywhere(self) -> Window:
        return np.s_[0 : self.costs.shape[0], 0 : self.costs.shape[1]]

    def cover(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Grow to reach `margin` beyond `points`. Gives the cells added, as `np.pad` takes them."""
        cells = np.array(self.index(points))
        spare = int(margin / self.cell)
        lacking = np.column_stack(
            [spare - cells.min(axis=1), cells.max(axis=1) + 1 + spare - self.costs.shape]
        )
        added = STRIDE * np.ceil(lacking.clip(min=0) / STRIDE).astype(int)
        if added.any():
            self.corner -= self.cell * complex(*added[:, 0])
            self.costs = np.pad(self.costs, added, constant_values=1)
            self._evidence = np.pad(self._evidence, _FINER * added)
        return added

    def index(self, points: np.ndarray | complex, finer: int = 1) -> tuple[np.ndarray, np.ndarray]:
        cells = np.round((points - self.corner) * finer / self.cell)
        return cells.real.astype(int), cells.imag.astype(int)

    def centres(self, window: Window) -> np.ndarray:
        x, y = np.ogrid[window]
        return self.corner + self.cell * (x + 1j * y)

    def around(self, point: complex) -> Window:
        """Give the window of one tile that is centred on `point`."""
        x, y = (int(each) - TILE // 2 for each in self.index(point))
        return np.s_[x : x + TILE, y : y + TILE]

    def obstacles(self, window: Window) -> np.ndarray:
        fine = _finer(window)
        x, y = self._evidence[fine].nonzero()
        return self.corner + self.cell / _FINER * (x + fine[0].start + 1j * (y + fine[1].start))

    def mark(self, points: np.ndarray) -> None:
        """Record obstacles at `points`."""
        self._evidence[self.index(points, _FINER)] = _SCANS_TO_CLEAR

    def clear(self, points: np.ndarray) -> None:
        """Count a scan that has seen through these of its `obstacles`. After a few, they are gone."""
        self._evidence[self.index(points, _FINER)] -= 1

    def block(self, point: complex) -> None:
        """Keep routes from a spot, whatever scans show there."""
        self._blocked = np.append(self._blocked, point)

    def clearance(self, window: Window) -> np.ndarray:
        """Give each cell's distance to the nearest obstacle (m). It is exact up to `Body.comfortable`."""
        spare = int(self._body.comfortable / self.cell) + 1
        wider = tuple(slice(max(0, each.start - spare), each.stop + spare) for each in window)
        free = self._evidence[_finer(wider)] == 0
        if free.all():
            return np.full(self.costs[window].shape, np.inf)
        distances = ndimage.distance_transform_edt(free)[::_FINER, ::_FINER] * (self.cell / _FINER)
        inner = (
            slice(w.start - outer.start, w.stop - outer.start) for w, outer in zip(window, wider, strict=True)
        )
        return distances[tuple(inner)]

    def inflate(self, window: Window) -> None:
        """Recompute a window's costs from its obstacles."""
        body = self._body
        clearance = self.clearance(window)
        spare = clearance - body.tightest
        closeness = (1 - spare / (body.comfortable - body.tightest)).clip(0, 1)
        tightness = (1 - spare / (body.reach / 2)).clip(0, 1)
        costs = np.where(spare < 0, np.inf, 1 + _CLOSE * closeness**2 + _TIGHT * tightness**2)
        for spot in self._blocked:
            costs[abs(self.centres(window) - spot) < body.half_width] = np.inf
        self.costs[window] = costs


def _finer(window: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(_FINER * each.start, _FINER * each.stop) for each in window)
