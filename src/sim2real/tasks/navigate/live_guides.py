"""Trips of a live robot, in its own surroundings.

Its poses are measured from `settings.live_origin`, and so its goals and its map must be.
"""

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.navigator import Navigator, Status
from sim2real.tasks.navigate.planned_guide import NOTHING, PlannedGuide, position_of
from sim2real.tasks.navigate.worlds import mapped
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.points import to_body
from sim2real.wheeled.rig import RobotState
from sim2real.wheeled.spec import RobotSpec


class RepeatingGuide(PlannedGuide):
    """Each episode visits `task.goals`. With only one goal, they go there and back in turn."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        if not settings.goals or settings.route == "topic":
            raise InputError(
                "to evaluate `navigate` on a live robot, list task.goals, with task.route scans or map. "
                "`deploy` also takes goals from RViz, or routes from your own planner"
            )
        super().__init__(settings, spec, count, arrays)
        self._goals = _goals_of(settings)
        self.navigator = _navigator_for(settings, spec)

    def begin(self, mask: Array, state: RobotState) -> None:
        position = position_of(state)
        goals = self._goals
        if len(goals) == 1 and self.trips and self.trips[-1]["outcome"] == Status.ARRIVED.value:
            was_out = complex(*self.trips[-1]["goals"][0]) == goals[0]
            goals = [complex(*self.trips[0]["path"][0])] if was_out else goals
        self.navigator.visit(goals, position)
        self.set_out(state, None)


class DeployedGuide(PlannedGuide):
    """A deployment: `task.goals` once, and then whatever it is given. Between those, it rests.

    A trip outlasts an episode that runs out of steps.
    """

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self._goals = _goals_of(settings)
        self.navigator = _navigator_for(settings, spec)

    def begin(self, mask: Array, state: RobotState) -> None:
        if self._goals and not self.trips and self.settings.route != "topic":
            self.navigator.visit(self._goals, position_of(state))
        self.trips.clear()
        self.set_out(state, None)

    def after_scoring(self, after: RobotState) -> None:
        if self.navigator.status is not Status.UNDER_WAY:
            self.navigator.stop(Status.IDLE)


def _goals_of(settings: TaskSettings) -> list[complex]:
    return to_body(np.array(settings.goals).reshape(-1, 2) @ (1, 1j), settings.live_origin).tolist()


def _navigator_for(settings: TaskSettings, spec: RobotSpec) -> Navigator:
    """Make a navigator, which knows `task.map` if `task.route` says so."""
    if settings.route != "map":
        return Navigator(settings, spec, NOTHING)
    worlds = mapped(settings.map) if settings.map else []
    if len(worlds) != 1:
        raise InputError("task.route is map, so a live robot needs one map in task.map")
    if not (settings.frame or settings.start):
        raise InputError(
            "task.route is map, so say where the robot is on it: task.frame for a localiser's frame, "
            "or task.start for the pose that it starts in"
        )
    surface = worlds[0].surface(Body.of(spec).surface_spacing)
    return Navigator(settings, spec, to_body(surface, settings.live_origin))
