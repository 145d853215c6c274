"""Takes one robot to its goals in turn, or says why not. Evaluation and deployment share it."""

import cmath
import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.planner import Planner, TooFar, check_map_fits
from sim2real.tasks.navigate.route import points_along, rest_of
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.spec import RobotSpec

_PATIENCE = 4.0  # seconds to wait for a way to clear, or for a robot that has one to move
_TURN = 0.5  # rad towards its route, which count as moving on
_TRIES = 8  # at other routes, where a robot will not take the one that it has


class Status(str, Enum):
    IDLE = "idle"
    UNDER_WAY = "under way"
    ARRIVED = "arrived"
    NO_WAY = "no way through"
    STUCK = "stuck"
    TOO_FAR = "too far to plan"
    COLLIDED = "collided"


class Navigator:
    """Keeps one robot's goals, route and status. Points are x + i · y (m), in the frame of its poses."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, known: np.ndarray) -> None:
        """`known` are points on the obstacles of a map, if it is given one."""
        self._settings = settings
        self._spec = spec
        self._known = known
        self._body = Body.of(spec)
        check_map_fits(known, self._body)
        self.planner: Planner | None = None
        self.status = Status.IDLE
        self.goals: list[complex] = []
        """The goals that it has yet to reach."""
        self.route: np.ndarray | None = None
        """None while the robot is to stand still."""
        self._given: np.ndarray | None = None
        self._waited = 0.0

    def visit(self, goals: Sequence[complex], position: complex) -> None:
        """Plan its own way to each of `goals` in turn."""
        self.goals = list(goals)
        self._given = None
        self.status = Status.UNDER_WAY
        self._set_out(position)
        self._aim(position)

    def follow(self, route: np.ndarray, position: complex) -> None:
        """Take another planner's route, which may replace an earlier one to the same goal."""
        if not (self.goals and abs(self.goals[0] - route[-1]) < self._settings.goal_radius):
            self._set_out(position)
        self.goals = [route[-1]]
        self._given = route
        self.status = Status.UNDER_WAY

    def stop(self, status: Status) -> None:
        self.status = status
        self.goals = []
        self.route = None

    def reaches_a_goal(self, position: complex) -> bool:
        """Whether `position` is at the present goal. If so, go on to the next, or end the trip."""
        radius = self._settings.goal_radius
        if not self.goals or abs(self.goals[0] - position) >= radius:
            return False
        if self._given is not None and (abs(self._given - position) > radius + self._body.reach).any():
            return False  # a round trip has only begun
        if len(self.goals) > 1:
            self.visit(self.goals[1:], position)
        else:
            self.stop(Status.ARRIVED)
        return True

    def update(self, pose: Sequence[float], scan: np.ndarray) -> None:
        """Bring `route` up to date, and recover or give up if the robot has stalled.

        Call it once a period.
        """
        if self.status is not Status.UNDER_WAY:
            return
        position = complex(*pose[:2])
        if self._given is not None:
            self._given = rest_of(self._given, position)
            self.route = self._given
        else:
            assert self.planner
            self.route = self.planner.plan(pose, scan)
        self._waited = (
            0.0 if self._makes_progress(position, pose[2]) else self._waited + 1 / self._settings.rate
        )
        if self._waited > _PATIENCE:
            self._recover(position)

    def _set_out(self, position: complex) -> None:
        self._moved_to = position
        self._bearing = math.inf
        self._waited = 0.0
        self._tries = 0
        self._has_forgotten = False

    def _makes_progress(self, position: complex, yaw: float) -> bool:
        """Whether it has moved by its own reach, or turned towards its route, since it last made progress."""
        if abs(position - self._moved_to) > self._body.reach:
            self._moved_to = position
            self._bearing = math.inf
            return True
        if self.route is None:
            return False
        bearing = abs(cmath.phase((self._just_ahead(self.route) - position) * cmath.rect(1, -yaw)))
        has_turned = bearing < self._bearing - _TURN
        if has_turned:
            self._bearing = bearing
        return has_turned

    def _just_ahead(self, route: np.ndarray) -> complex:
        return complex(points_along(route, np.array([2 * self._body.reach]))[0])

    def _aim(self, position: complex) -> None:
        self.planner = self.planner or Planner(self._spec, position, self._known)
        try:
            self.planner.aim(position, self.goals[0], self._settings.goal_radius)
        except TooFar:
            self.stop(Status.TOO_FAR)

    def _recover(self, position: complex) -> None:
        """Block a route that the robot will not take, or forget a costmap with no way through; or give up."""
        planner = self.planner if self._given is None else None
        if self.route is not None:
            self._waited = 0.0
            self._tries = self._tries + 1
            if self._tries > _TRIES:
                self.stop(Status.STUCK)
            elif planner:
                planner.costmap.block(self._just_ahead(self.route))
        elif planner and planner.is_blocked and self._has_forgotten:
            self.stop(Status.NO_WAY)
        elif planner and planner.is_blocked:  # a door may have opened out of sight, or the odometry drifted
            self.planner = None
            self._has_forgotten = True
            self._waited = 0.0
            self._aim(position)
