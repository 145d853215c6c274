"""Plans a route on a costmap that grows from scans, in about the same time at every step.

Near the robot the search is made anew from each scan. It ends at the edge of that window, on values from
a sweep of the whole floor, which goes on a little at each step and then begins again.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.costmap import Costmap, Window
from sim2real.tasks.navigate.search import TILE, Field, search, sweep
from sim2real.wheeled.points import to_body
from sim2real.wheeled.spec import RobotSpec

_MOST_CELLS = 4e6  # between the robot and its goal
_MOST_MAPPED_CELLS = 16e6
_HYSTERESIS = 0.85  # the last route's share of its cost, or it would flicker between two as good
_FIRST_STEP = 3.5  # cells to where a route may begin: too few to be beyond a wall
_SHORT = 6.0  # the cost of each cell by which a route ends short of its goal
_EDGE_OF_VIEW = 0.3  # rad; a scan was taken a little before the pose that it comes with


class TooFar(Exception):
    """No costmap of a reasonable size holds both the robot and its goal."""


def check_map_fits(known: np.ndarray, body: Body) -> None:
    """Refuse a map whose obstacles, `known`, span more cells than a planner can hold."""
    cells = np.ptp(known.real) * np.ptp(known.imag) / body.cell**2 if len(known) else 0
    if cells > _MOST_MAPPED_CELLS:
        raise InputError(
            f"task.map covers {cells:,.0f} of the planner's cells, and the limit is "
            f"{_MOST_MAPPED_CELLS:,.0f}; crop it, or set task.route to scans"
        )


class Planner:
    """Plans one robot's route to one goal at a time. Points are complex numbers, x + i · y (m)."""

    def __init__(self, spec: RobotSpec, position: complex, known: np.ndarray) -> None:
        """`known` are points on the obstacles of a map, if there is one."""
        self._lidar = spec.lidar
        self._body = Body.of(spec)
        # Whatever has been seen, there is a ring of open floor beyond it.
        self._margin = (TILE // 2 + 3) * self._body.cell + self._body.comfortable
        self.costmap = Costmap(self._body, np.append(known, position), self._margin)
        self.costmap.mark(known)
        self.costmap.inflate(self.costmap.everywhere)
        self._field: Field | None = None
        self._route = np.zeros(0, complex)
        self.is_blocked = False
        """Whether a whole sweep has found no way from where the robot is."""

    def aim(self, position: complex, goal: complex, tolerance: float) -> None:
        """Set the goal, or raise `TooFar`.

        If it is too near an obstacle, a route may end within `tolerance`.
        """
        span = (goal - position) / self.costmap.cell
        if (abs(span.real) + TILE) * (abs(span.imag) + TILE) > _MOST_CELLS:
            raise TooFar
        self._goal = goal
        self._tolerance = max(tolerance, self.costmap.cell)
        self.costmap.cover(np.array([position, goal]), self._margin)
        self._field = None
        self._route = np.zeros(0, complex)
        self.is_blocked = False
        if self.costmap.is_empty:  # the answer is a straight line, so there is no sweep to wait for
            self._field = Field.of(
                abs(self.costmap.centres(self.costmap.everywhere) - goal) / self.costmap.cell
            )
        self._begin_sweep()

    def plan(self, pose: Sequence[float], scan: np.ndarray) -> np.ndarray | None:
        """The route's points; or None, while there is none. `scan` is ranges all round, as `fan` has them."""
        position = complex(*pose[:2])
        self._make_room(position)
        window = self.costmap.around(position)
        self._look(window, position, pose[2], scan)
        self._sweep_on(position)
        if not self._field:  # there is no search near the robot to make yet, and it is waiting
            self._sweep_on(position)
        route = self._search(window, position, self._field) if self._field else None
        self._route = np.zeros(0, complex) if route is None else route
        return route

    def _make_room(self, position: complex) -> None:
        """Grow the costmap, and the last sweep's field, to cover the robot's surroundings."""
        added = self.costmap.cover(np.array([position]), self._margin)
        if not added.any():
            return
        field = self._field
        if field:
            self._field = Field(
                np.pad(field.values, added, constant_values=np.inf), np.pad(field.moves, added)
            )
        self._begin_sweep()

    def _look(self, window: Window, position: complex, yaw: float, scan: np.ndarray) -> None:
        """Clear what a scan sees through, mark its returns, and inflate the window."""
        costmap = self.costmap
        lidar = self._lidar
        step = 2 * math.pi / len(scan)
        obstacles = costmap.obstacles(window)
        in_body = to_body(obstacles, (position.real, position.imag, yaw))
        from_lidar = to_body(in_body, lidar.mount)
        in_view = (abs(from_lidar) > lidar.min_range + costmap.cell) & (abs(from_lidar) < lidar.max_range)
        if not lidar.is_all_round:
            in_view &= abs(np.angle(from_lidar)) < lidar.field_of_view / 2 - _EDGE_OF_VIEW
        # Between a coarse lidar's beams there are rays with no return.
        width = 1 + 2 * math.ceil(lidar.field_of_view / lidar.beams / step)
        free = ndimage.minimum_filter1d(scan, width, mode="wrap")
        rays = (np.round(np.angle(in_body) / step).astype(int) + len(scan) // 2) % len(scan)
        costmap.clear(obstacles[in_view & (abs(in_body) + costmap.cell < free[rays])])

        is_near = scan < min(np.float32(lidar.max_range), TILE // 2 * costmap.cell)
        costmap.mark((position + scan * np.exp(1j * (yaw + geometry.fan(len(scan)))))[is_near])
        costmap.inflate(window)

    def _begin_sweep(self) -> None:
        ends = np.full(self.costmap.costs.shape, np.inf)
        near = self.costmap.around(self._goal)
        ends[near] = self._ends(near)
        self._sweep = sweep(self.costmap.costs, ends)

    def _ends(self, window: Window) -> np.ndarray:
        """Give the cost of ending a route at each cell of a window. It is infinite beyond the tolerance."""
        short = abs(self.costmap.centres(window) - self._goal)
        return np.where(short <= self._tolerance, _SHORT * short / self.costmap.cell, np.inf)

    def _sweep_on(self, position: complex) -> None:
        """Search one more tile of the floor. When all are done, keep the field and begin again."""
        try:
            next(self._sweep)
        except StopIteration as done:
            self._field = done.value
            window = self.costmap.around(position)
            self.is_blocked = self._first_cell(done.value.values[window], window, position) is None
            self._begin_sweep()

    def _search(self, window: Window, position: complex, beyond: Field) -> np.ndarray | None:
        """Find a route within the window, which goes on along the field `beyond`; or None."""
        costmap = self.costmap
        corner = complex(window[0].start, window[1].start)
        costs = costmap.costs[window].copy()
        ends = beyond.values[window].copy()
        x, y = np.subtract(costmap.index(self._route), [[window[0].start], [window[1].start]])
        is_inside = (x >= 0) & (x < TILE) & (y >= 0) & (y < TILE)
        costs[x[is_inside], y[is_inside]] *= _HYSTERESIS
        ends[2:-2, 2:-2] = np.inf
        near = search(costs, np.minimum(ends, self._ends(window)))
        first = self._first_cell(near.values, window, position)
        if first is None:
            return None
        *way, last = (corner + cell for cell in near.way_from(first))
        is_there = abs(costmap.corner + costmap.cell * last - self._goal) <= self._tolerance
        route = costmap.corner + costmap.cell * np.array(
            way + ([last] if is_there else beyond.way_from(last))
        )
        return np.append(route, self._goal) if abs(route[-1] - self._goal) <= self._tolerance else route

    def _first_cell(self, values: np.ndarray, window: Window, position: complex) -> complex | None:
        """Give the cell where a route begins: the nearest to the robot that has a way, if any is near."""
        distances = abs(self.costmap.centres(window) - position) / self.costmap.cell
        distances[np.isinf(values)] = np.inf
        nearest = np.unravel_index(distances.argmin(), distances.shape)
        return complex(*nearest) if distances[nearest] <= _FIRST_STEP else None
