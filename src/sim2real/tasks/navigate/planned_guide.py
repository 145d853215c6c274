"""Routes after training: one robot's, planned as it goes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.vec_env import EpisodeMetrics
from sim2real.tasks.navigate.guide import Guide
from sim2real.tasks.navigate.navigator import Navigator, Status
from sim2real.tasks.navigate.route import points_along
from sim2real.tasks.navigate.trips import OUT_OF_TIME, Trip, metrics_of
from sim2real.tasks.navigate.worlds import World
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

NOTHING = np.zeros(0, complex)

_RAYS = 360  # about; a costmap needs finer ones than a policy does


class PlannedGuide(Guide):
    """Guides one robot by a `navigator`, and records its trips.

    A subclass sets goals, and calls `set_out`.
    """

    navigator: Navigator

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        if count != 1:
            raise InputError(f"`navigate` plans for one robot at a time, not {count}")
        super().__init__(settings, spec, count, arrays)
        self.trips: list[Trip] = []
        self.tell: Callable[[Status, complex], None] = lambda status, position: None
        """Is given the end of each trip, and where the robot then is."""
        self._is_planned = False  # for this step

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        a_sector = _RAYS // settings.sectors | 1  # odd, so that one runs along its middle
        angles = geometry.fan(settings.sectors * a_sector)
        return Rig(spec, 1 / settings.rate, tuple(angles.tolist()), navigates=True)

    def set_out(self, state: RobotState, world: World | None) -> None:
        """Begin a new trip."""
        self._is_planned = False
        trip: Trip = {
            "world": world.name if world else "the robot's own",
            "outcome": OUT_OF_TIME,
            "seconds": 0.0,
            "path": [_rounded(state.pose[0, :2])],
            "goals": self.goals_shown(),
            "posts": _rounded(world.posts) if world else [],
            "walls": _rounded(world.walls) if world else [],
        }
        self.trips.append(trip)

    def goals_shown(self) -> list[list[float]]:
        return [[goal.real, goal.imag] for goal in self.navigator.goals]

    def counts(self) -> dict[str, Array]:
        trip = self.trips[-1]
        arrived = self.is_over & (trip["outcome"] == Status.ARRIVED.value)
        collided = self.is_over & (trip["outcome"] == Status.COLLIDED.value)
        return {"arrived": arrived, "collided": collided, "seconds_if_arrived": arrived * trip["seconds"]}

    def episode_metrics(self) -> EpisodeMetrics | None:
        return metrics_of(self.trips)

    def resting(self) -> Array | None:
        return np.array([self.navigator.route is None])

    def before_scoring(self, after: RobotState) -> None:
        navigator = self.navigator
        trip = self.trips[-1]
        self._is_planned = False
        if navigator.goals and after.contact[0]:
            navigator.stop(Status.COLLIDED)
        self.reached = np.array([navigator.reaches_a_goal(position_of(after))])
        trip["path"].append(_rounded(after.pose[0, :2]))
        trip["seconds"] = round((len(trip["path"]) - 1) / self.settings.rate, 3)
        self.is_over = np.array([navigator.status not in (Status.IDLE, Status.UNDER_WAY)])
        if self.is_over:
            trip["outcome"] = navigator.status.value
            self.tell(navigator.status, position_of(after))

    def before_observing(self, state: RobotState) -> None:
        if not self._is_planned:
            self.navigator.update(state.pose[0].tolist(), state.scan[0])
            self._is_planned = True
        route = np.array([position_of(state)]) if self.navigator.route is None else self.navigator.route
        self.ahead = self.arrays.asarray(points_along(route, self.distances).view(float).reshape(1, -1, 2))


def position_of(state: RobotState) -> complex:
    return complex(*state.pose[0, :2].tolist())


def _rounded(metres: np.ndarray) -> list[Any]:
    return metres.astype(float).round(3).tolist()
