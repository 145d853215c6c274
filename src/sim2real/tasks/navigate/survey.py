"""A world as it truly is: where a robot may start, what it can reach, and where people may walk."""

import numpy as np
from scipy import ndimage

from sim2real.core.errors import InputError
from sim2real.tasks.navigate import crowd
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.costmap import Costmap, Window
from sim2real.tasks.navigate.search import search
from sim2real.tasks.navigate.worlds import Patch, World

_CANDIDATES = 8


class Survey:
    """A costmap of a true world, for drawing its trips. Points are complex numbers, x + i · y (m)."""

    def __init__(self, world: World, body: Body) -> None:
        self._world = world
        self._body = body
        surface = world.surface(body.surface_spacing)
        if world.patch:
            self._costmap, self._window = _of_patch(world.patch, body, surface)
        else:
            self._costmap, self._window = _of_all(world.floor.corners(), body, surface)
        costmap = self._costmap
        self.centres = costmap.centres(self._window)
        self.cell = costmap.cell
        self._clearance = costmap.clearance(self._window)
        self._on_floor = world.floor.is_free(self.centres)

    def spots(self, linked_to: complex | None = None) -> np.ndarray:
        """Give the points where the robot has room to turn, all in one area that wide ways join.

        That is the largest area, or the one nearest to `linked_to`.
        """
        is_wide = self._on_floor & (self._clearance + self.cell / 2 >= self._world.gap / 2)
        areas, _ = ndimage.label(is_wide, np.ones((3, 3)))
        is_roomy = is_wide & (self._clearance >= self._body.turning_room)
        if not is_roomy.any():
            raise InputError(
                f"the world '{self._world.name}' has no room for this robot; see task.arena or task.map"
            )
        if linked_to is None and self._world.patch:
            linked_to = self._world.patch.place
        if linked_to is None:
            area = np.bincount(areas[is_roomy]).argmax()
        else:
            area = areas[is_roomy][abs(self.centres[is_roomy] - linked_to).argmin()]
        return self.centres[is_roomy & (areas == area)]

    def lanes(self, random: np.random.Generator) -> np.ndarray:
        """For each person, the ends of a straight walk and a speed (m/s), which is 0 if they are absent."""
        lanes = np.zeros((crowd.PEOPLE, 5))
        has_room = self._on_floor & (self._clearance > crowd.RADIUS)
        if not (self._world.has_people and has_room.any()):
            return lanes
        for lane in lanes:
            starts, ends = random.choice(self.centres[has_room], (2, 32 * _CANDIDATES, 1))
            ways = starts + np.linspace(0, 1, 64) * (ends - starts)
            x, y = self._costmap.index(ways)
            is_clear = has_room[x - self._window[0].start, y - self._window[1].start].all(axis=1)
            longest = (abs(ends - starts)[:, 0] * is_clear).argmax()
            if is_clear[longest] and starts[longest] != ends[longest]:
                lane[:] = (
                    *np.append(starts[longest], ends[longest]).view(float),
                    random.uniform(*crowd.SPEEDS),
                )
        return lanes

    def routes_to(self, goal: complex, distances: np.ndarray) -> np.ndarray:
        """Give, by [x, y, distance], the points that lie so far along the best route from each cell."""
        self._costmap.inflate(self._window)
        at_goal = abs(self.centres - goal) < self.cell / 2
        field = search(self._costmap.costs[self._window], np.where(at_goal, 0, np.inf))
        nearest = ndimage.distance_transform_edt(
            np.isinf(field.values), return_distances=False, return_indices=True
        )
        cells = np.ravel_multi_index(nearest, at_goal.shape).ravel()
        moves = field.moves.ravel()
        hops = (moves.real * at_goal.shape[1] + moves.imag).astype(int)
        lengths = abs(moves) * self.cell
        ways = moves / abs(moves).clip(min=1)

        # All cells walk their routes at once.
        points = np.tile(self.centres.ravel()[cells].astype(np.complex64), (len(distances), 1))
        left = np.tile(distances.astype(np.float32)[:, None], len(cells))
        for _ in range(1 + int(distances.max() / self.cell)):
            stride = np.minimum(left, lengths[cells])
            points += stride * ways[cells]
            left = left - stride
            cells = cells + hops[cells]
        return points.T.reshape(*at_goal.shape, -1)


def _of_all(corners: np.ndarray, body: Body, surface: np.ndarray) -> tuple[Costmap, Window]:
    """A costmap of the surface, and its cells that cover that and the floor's corners."""
    points = np.append(surface, corners)
    costmap = Costmap(body, points, body.reach)
    costmap.mark(surface)
    x, y = (int(each.max()) + 3 for each in costmap.index(points))
    return costmap, np.s_[0 : min(x, costmap.costs.shape[0]), 0 : min(y, costmap.costs.shape[1])]


def _of_patch(patch: Patch, body: Body, surface: np.ndarray) -> tuple[Costmap, Window]:
    """A costmap of the surface that is near enough to bend a route, and its cells that cover the patch."""
    corners = np.array([patch.low, patch.high])
    costmap = Costmap(body, corners, body.comfortable + 2 * body.cell)
    costmap.mark(surface[patch.holds(surface, body.comfortable)])
    x, y = costmap.index(corners)
    return costmap, np.s_[x[0] : x[1] + 1, y[0] : y[1] + 1]


def far_from(
    point: complex, spots: np.ndarray, random: np.random.Generator, among: int = _CANDIDATES
) -> complex:
    """Draw `among` of the spots, and give the one that is furthest from `point`."""
    candidates = random.choice(spots, among)
    return complex(candidates[abs(candidates - point).argmax()])
