"""Routes for training, looked up in a table that was planned on the true worlds.

A planner for each of a thousand robots would be too slow.
"""

import logging
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.crowd import PEOPLE, Crowd
from sim2real.tasks.navigate.guide import Guide
from sim2real.tasks.navigate.headway import HeadwayLimiter
from sim2real.tasks.navigate.patches import training_patches
from sim2real.tasks.navigate.survey import Survey, far_from
from sim2real.tasks.navigate.worlds import World, digest_of, nth_world, scenery_needed
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)

_STARTS = 32  # for each goal
_MOST_CELLS = 8e6  # of all routes together, at 24 bytes each
_BETWEEN_GOAL_CHANGES = 15.0  # mean seconds between changes of goal, as a route changes when more is seen
_STALLED = 5.0  # seconds in which it has not moved by its own reach


class TripTable(NamedTuple):
    """The trips of a training, a row each. Each pair of rows are two goals in one world."""

    posts: Array
    walls: Array
    lanes: Array
    goals: Array
    starts: Array
    """(trips, starts, 2)."""
    corners: Array
    """The centre of the first cell of its routes."""
    sizes: Array
    """Their cells along x and along y."""
    firsts: Array
    """Their first row in `routes`."""
    routes: Array
    """For each cell of each trip in turn, (3, 2) points along the route from there."""


class TableGuide(Guide):
    saved = ("trip", "ahead", "crowd", "moved_to", "waited")

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        digest = digest_of(settings.map) if settings.map else None
        table = _table(settings.model_dump_json(), self.body, tuple(self.distances), digest)
        self._table = TripTable(*(arrays.xp.asarray(part, device=arrays.device) for part in table))
        self.trip = 0 * arrays.arange(count)
        self.crowd = Crowd(count, arrays, self.body.reach, 1 / settings.rate)
        self.moved_to = arrays.zeros(count, 2)
        self.waited = arrays.zeros(count)
        self._headway = HeadwayLimiter(settings, spec, arrays)
        self._is_guarded = arrays.arange(count) % 2 == 0

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """Give a rig with room for any world's scenery, whose lidar stops where the policy's sight does."""
        angles = tuple(geometry.fan(settings.sectors).tolist())
        spec = spec.with_lidar_range(settings.sight)
        return Rig(spec, 1 / settings.rate, angles, *_scenery(settings, Body.of(spec)), navigates=True)

    def place(self, mask: Array) -> Placement:
        table = self._table
        arrays = self.arrays
        count = len(mask)
        self.trip = select(mask, self._any_below(len(table.goals)), self.trip)
        start = table.starts[self.trip, self._any_below(_STARTS)]
        pose = arrays.xp.concatenate([start, math.pi * arrays.uniform(count, 1)], axis=1)
        self.crowd.place(mask, table.lanes[self.trip], pose)
        walls = arrays.zeros(count, *table.walls.shape[1:])
        walls = arrays.overwrite(mask, walls, lambda rows: table.walls[self.trip[rows]])
        return Placement(pose, arrays.zeros(count, 3), self._circles(), walls)

    def begin(self, mask: Array, state: RobotState) -> None:
        self.moved_to = select(mask, state.pose[:, :2], self.moved_to)
        self.waited = select(mask, 0, self.waited)
        self._look_up(state.pose)

    def moved(self, state: RobotState) -> Array | None:
        if not self.settings.people:
            return None
        self.crowd.walk(state)
        return self._circles()

    def allowed(self, command: Array, state: RobotState) -> Array:
        """Slow every other robot, so that a policy learns both to need no guard and to bear one."""
        allowed = self._headway.allowed(command, state.velocity, state.scan)
        self.held_back = abs(command - allowed)[:, :-1].sum(axis=1) / self.settings.rate
        return select(self._is_guarded, allowed, command)

    def before_scoring(self, after: RobotState) -> None:
        has_moved = geometry.distance(self.moved_to, after.pose) > self.body.reach
        self.moved_to = select(has_moved, after.pose[:, :2], self.moved_to)
        self.waited = select(has_moved, 0, self.waited + 1 / self.settings.rate)
        self.reached = geometry.distance(self._table.goals[self.trip], after.pose) < self.settings.goal_radius
        self.is_over = self.reached | (self.waited > _STALLED)

    def after_scoring(self, after: RobotState) -> None:
        draws = abs(self.arrays.uniform(len(self.trip)))
        changes_goal = draws < 1 / (_BETWEEN_GOAL_CHANGES * self.settings.rate)
        self.trip = select(changes_goal, self.trip ^ 1, self.trip)
        self._look_up(after.pose)

    def _look_up(self, pose: Array) -> None:
        table = self._table
        xp = self.arrays.xp
        sizes = table.sizes[self.trip]
        cells = ((pose[:, :2] - table.corners[self.trip]) / self.body.cell + 0.5).clip(min=0)
        x, y = xp.minimum(xp.asarray(cells, dtype=sizes.dtype), sizes - 1).T
        self.ahead = table.routes[table.firsts[self.trip] + x * sizes[:, 1] + y]

    def _circles(self) -> Array:
        return self.arrays.xp.concatenate([self.crowd.circles, self._table.posts[self.trip]], axis=1)

    def _any_below(self, bound: int) -> Array:
        drawn = abs(self.arrays.uniform(len(self.trip))) * bound
        return self.arrays.xp.asarray(drawn, dtype=self.trip.dtype) % bound


def _scenery(settings: TaskSettings, body: Body) -> tuple[int, int]:
    """The most circles, and the most walls, that any of a training's worlds has."""
    if not settings.map:
        return scenery_needed(settings)
    return PEOPLE, max(1, *(len(patch.walls) for patch in training_patches(settings, body)))


@lru_cache(maxsize=1)
def _table(settings_json: str, body: Body, distances: tuple[float, ...], digest: str | None) -> TripTable:
    """Plan the trips of a training. They are the same for every seed, so that no backup need hold them.

    `digest` is the map's, for the cache.
    """
    settings = TaskSettings.model_validate_json(settings_json)
    scenery = _scenery(settings, body)
    patches = training_patches(settings, body) if settings.map else None
    random = np.random.default_rng(0)
    rows: list[TripTable] = []
    cells = 0
    while len(rows) < 2 * settings.training_worlds and cells < _MOST_CELLS:
        number = len(rows) // 2
        world = patches[number] if patches else nth_world(settings, body, number, random)
        for row in _two_trips(world, body, np.array(distances), scenery, random):
            rows.append(row._replace(firsts=np.array([cells])))
            cells += len(row.routes)
    if len(rows) < settings.training_worlds:
        message = (
            "Training has routes for only %d of its %d worlds, since they are so large; lower task.arena"
        )
        log.warning(message, len(rows) // 2, settings.training_worlds)
    return TripTable(*map(np.concatenate, zip(*rows, strict=True)))


def _two_trips(
    world: World, body: Body, distances: np.ndarray, scenery: tuple[int, int], random: np.random.Generator
) -> list[TripTable]:
    survey = Survey(world, body)
    spots = survey.spots()
    posts, walls = world.padded(scenery[0] - PEOPLE, scenery[1])
    one = far_from(spots.mean(), spots, random, among=2)
    lanes = survey.lanes(random)

    def trip(goal: complex) -> TripTable:
        starts = [far_from(goal, spots, random, among=3) for _ in range(_STARTS)]
        parts = posts, walls, lanes, _xy(goal), _xy(starts), _xy(survey.centres[0, 0])
        routes = _xy(survey.routes_to(goal, distances)).reshape(-1, len(distances), 2)
        rows = [np.array([part], np.float32) for part in parts]
        return TripTable._make([*rows, np.array([survey.centres.shape]), np.zeros(1, int), routes])

    return [trip(one), trip(far_from(one, spots, random, among=2))]


def _xy(points: complex | list[complex] | np.ndarray) -> np.ndarray:
    return np.stack([np.real(points), np.imag(points)], axis=-1, dtype=np.float32)
