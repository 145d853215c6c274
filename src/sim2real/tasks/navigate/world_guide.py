"""Trips through one world after another, for a simulator or the stand-in."""

import math
from dataclasses import replace

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.tasks.navigate.crowd import PEOPLE, Crowd
from sim2real.tasks.navigate.navigator import Navigator
from sim2real.tasks.navigate.patches import patch_of, places_in
from sim2real.tasks.navigate.planned_guide import NOTHING, PlannedGuide, position_of
from sim2real.tasks.navigate.survey import Survey, far_from
from sim2real.tasks.navigate.worlds import World, nth_world, scenery_needed
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

_ROOM = 0.1  # metres that a generated world leaves around a start or a goal that the user chose
_DRAWS = 200  # of such a world
_TRIP_SHARE = 0.25  # of how far an episode goes at top speed, the side of the square that a trip is drawn in


class WorldGuide(PlannedGuide):
    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self._crowd = Crowd(count, arrays, self.body.reach, 1 / settings.rate)

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        obstacles, walls = scenery_needed(settings)
        return replace(PlannedGuide.rig(settings, spec), obstacles=obstacles, walls=walls)

    def place(self, mask: Array) -> Placement:
        settings = self.settings
        random = self.arrays.generator
        start = complex(*settings.start[:2]) if settings.start else None
        self._goals = [complex(*goal) for goal in settings.goals]
        world = self._next_world([*self._goals, *([] if start is None else [start])])
        self._world = world
        self._shown = world
        lanes = np.zeros((PEOPLE, 5))
        if start is None or not self._goals or world.has_people:
            chosen = self._goals[0] if start is None and self._goals else start
            near = self._within_reach(world, chosen)
            self._shown = world if self._goals else near
            survey = Survey(near, self.body)
            spots = survey.spots(linked_to=chosen)
            self._goals = self._goals or [far_from(spots.mean() if start is None else start, spots, random)]
            start = far_from(self._goals[0], spots, random) if start is None else start
            lanes = survey.lanes(random)
        yaw = (
            settings.start[2]
            if settings.start and len(settings.start) == 3
            else random.uniform(-math.pi, math.pi)
        )
        self._check_start(start, yaw)

        floats = self.arrays.asarray
        obstacles, walls = scenery_needed(settings)
        self._posts, walls = (floats(part[None]) for part in world.padded(obstacles - PEOPLE, walls))
        pose = floats([[start.real, start.imag, yaw]])
        self._crowd.place(mask, floats(lanes[None]), pose)
        return Placement(pose, self.arrays.zeros(1, 3), self._circles(), walls)

    def begin(self, mask: Array, state: RobotState) -> None:
        """Set out on a trip. Our planner, knowing the map, stands in for a user's own."""
        known = NOTHING if self.settings.route == "scans" else self._surface(self._world)
        self.navigator = Navigator(self.settings, self.spec, known)
        self.navigator.visit(self._goals, position_of(state))
        self.set_out(state, self._shown)

    def moved(self, state: RobotState) -> Array | None:
        if not self._world.has_people:
            return None
        self._crowd.walk(state)
        return self._circles()

    def _next_world(self, chosen: list[complex]) -> World:
        for _ in range(_DRAWS):
            world = nth_world(self.settings, self.body, len(self.trips), self.arrays.generator)
            gaps = abs(np.subtract.outer(chosen, self._surface(world)))
            if self.settings.map or gaps.min(initial=math.inf) > self.body.reach + _ROOM:
                return world
        raise InputError(
            "no generated world leaves room at task.start and all of task.goals; give a task.map"
        )

    def _within_reach(self, world: World, chosen: complex | None) -> World:
        """The world; or of a map too large to cross in an episode, a patch about `chosen`, or anywhere."""
        settings = self.settings
        top_speed = min(self.spec.max_speed, settings.max_speed or math.inf)
        side = max(settings.arena, _TRIP_SHARE * top_speed * settings.steps / settings.rate)
        least, most = world.extent()
        if not settings.map or max(most - least) <= side:
            return world
        place = places_in(world, self.body, 1, self.arrays.generator)[0] if chosen is None else chosen
        return patch_of(world, place, side, self.body.comfortable)

    def _check_start(self, start: complex, yaw: float) -> None:
        floor = self._world.floor
        in_body = (self._surface(self._world) - start) * np.exp(-1j * yaw)
        cell = floor.cell_at(start.real, start.imag)
        if (cell and not floor.free[cell]) or (footprint_of(self.spec).distance(in_body, 0.0) < 0).any():
            raise InputError(
                f"task.start: at [{start.real:g}, {start.imag:g}] the robot is not in the free space of "
                f"the map '{self._world.name}'"
            )

    def _surface(self, world: World) -> np.ndarray:
        return world.surface(self.body.surface_spacing)

    def _circles(self) -> np.ndarray:
        return np.concatenate([self._crowd.circles, self._posts], axis=1)
