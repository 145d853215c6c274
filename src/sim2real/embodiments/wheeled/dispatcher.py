"""What a deployed robot is told to do, and tells in return: in the log, and on ROS."""

import logging
import math
import time
from typing import Any

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.core.topics import Sample, Topic, plain
from sim2real.embodiments.plan import Deployment
from sim2real.embodiments.wheeled.display import Display
from sim2real.tasks.navigate.goal_status import GoalStatus
from sim2real.tasks.navigate.live_guides import DeployedGuide
from sim2real.tasks.navigate.navigator import Status
from sim2real.tasks.navigate.planned_guide import NOTHING, position_of
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.wheeled.messages import pose_of
from sim2real.wheeled.points import to_world
from sim2real.wheeled.rig import RobotState
from sim2real.wheeled.settings import Topics
from sim2real.wheeled.tracking import ZERO, Triple, relative

log = logging.getLogger(__name__)

STATUS = plain("sim2real/navigation", "String")._replace(latched=True)

_SENTENCES = {
    Status.ARRIVED: "The robot has arrived, at {place}.",
    Status.NO_WAY: "There is no way through to the goal. The robot has stopped at {place}.",
    Status.STUCK: "The robot is stuck at {place}: it has a route that it, or the guard, will not take.",
    Status.TOO_FAR: "The goal is too far from {place} to plan for. Give waypoints on the way to it.",
    Status.COLLIDED: "The robot has touched something at {place}, and has given up its goal.",
}
_DRIFT = 0.5  # of the goal's radius: how far a localiser may move a goal before it is aimed at again
_STATUS_LAG = 1.0  # seconds by which a route may come before the news that its goal is under way
_SHOWN_EVERY = 0.5  # seconds between drawings of the route


def tell(deployment: Deployment, origin: Triple, status: Status, position: complex) -> None:
    """Log how a trip ended. `position` is measured from `origin`, which is in the frame of `task.goals`."""
    place = to_world(np.array(position), origin)
    sentence = _SENTENCES[status].format(place=f"({place.real:.1f}, {place.imag:.1f})")
    deployment.outcome = status.value
    log.log(logging.INFO if status is Status.ARRIVED else logging.WARNING, "%s", sentence)
    if status is not Status.ARRIVED:
        deployment.warnings.append(sentence)


def routes(name: str) -> Topic:
    """A topic of routes, whose samples hold the points as complex numbers."""

    def decode(message: Any) -> Sample:
        return Sample.of(message, np.array([complex(*pose_of(each)[:2]) for each in message.poses], complex))

    return Topic(name, ("nav_msgs/Path",), decode=decode)


class Dispatcher(Display):
    """Takes goals from RViz, or routes from the user's planner. Shows the route, and publishes `STATUS`."""

    def __init__(
        self, robot: LiveRobot, task: NavigateTask, deployment: Deployment, topics: Topics, is_ros_2: bool
    ) -> None:
        super().__init__(robot, task, row=None, only_given_goals=True)
        assert isinstance(task.guide, DeployedGuide)
        task.guide.tell = self._tell
        self._navigator = task.guide.navigator
        self._deployment = deployment
        self._status = robot.transport.publisher(STATUS)
        self._told = Status.IDLE
        self._status(Status.IDLE.value)
        self._aimed_at: complex | None = None
        self._new_route: Sample | None = None
        self._route_heard = -math.inf
        self._steps = 0
        if self._task.settings.route == "topic":
            self._goal_status = GoalStatus(robot.transport, is_ros_2, topics.route_actions)
            robot.transport.subscribe(routes(topics.route), self._take_route)

    def update(self, state: RobotState) -> None:
        navigator = self._navigator
        settings = self._task.settings
        position = position_of(state)
        if settings.route == "topic":  # RViz's goals are then for the user's planner
            self._follow_new_route(position)
        else:
            self._visit_new_goal(position)
        if navigator.status is Status.UNDER_WAY:
            self._publish_status(Status.UNDER_WAY)
        if self._steps % math.ceil(_SHOWN_EVERY * settings.rate) == 0:
            route = (
                NOTHING if navigator.route is None else navigator.route[:: 1 + len(navigator.route) // 100]
            )
            self._show(_xy(navigator.goals), _xy(route))
        self._steps += 1

    def _visit_new_goal(self, position: complex) -> None:
        goal = self._given_goal()
        if goal and self._is_new(complex(*goal)):
            self._aimed_at = complex(*goal)
            self._navigator.visit([self._aimed_at], position)

    def _follow_new_route(self, position: complex) -> None:
        if self._goal_status.is_withdrawn and self._navigator.status is Status.UNDER_WAY:
            log.info("The planner's goal was cancelled or aborted, so the robot stops.")
            self._rest()
        if not self._goal_status.wants_a_route and time.monotonic() - self._route_heard > _STATUS_LAG:
            self._new_route = None
        if self._new_route is None or not self._goal_status.wants_a_route:
            return
        route = self._new_route
        self._new_route = None
        frame = self._sensors.frame
        place = frame.in_frame_of_poses(ZERO, route.frame)
        if place is None:
            log.warning(
                "A route in '%s' is refused: tf does not relate it to '%s'", route.frame, frame.of_poses
            )
        if place is None or not len(route.value) or not np.isfinite(route.value).all():
            self._rest()
        else:
            in_arena = relative(self._sensors.stitcher.stitched(place), self._origin)
            self._navigator.follow(to_world(route.value, in_arena), position)

    def _rest(self) -> None:
        self._navigator.stop(Status.IDLE)
        self._publish_status(Status.IDLE)

    def _take_route(self, route: Sample) -> None:
        self._route_heard = time.monotonic()
        self._new_route = route

    def _tell(self, status: Status, position: complex) -> None:
        tell(self._deployment, self._task.settings.live_origin, status, position)
        self._publish_status(status)
        goal = self._given_goal()
        if goal and not self._is_new(complex(*goal)):
            self._given = None
        self._aimed_at = None

    def _is_new(self, goal: complex) -> bool:
        return self._aimed_at is None or abs(goal - self._aimed_at) > _DRIFT * self._task.settings.goal_radius

    def _publish_status(self, status: Status) -> None:
        if status is not self._told:
            self._told = status
            self._status(status.value)


def _xy(points: list[complex] | np.ndarray) -> np.ndarray:
    return np.column_stack([np.real(points), np.imag(points)])
