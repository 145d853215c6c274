"""RViz: goals from its 2D Nav Goal, and markers for goal, hazards and geofence."""

import logging
import math
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from sim2real.robots import geometry
from sim2real.robots.messages import pose_of
from sim2real.ros import session
from sim2real.ros.robot import RosRobot
from sim2real.tasks.episodes import Episodes
from sim2real.tasks.goal import GoalTask

log = logging.getLogger(__name__)

_GREEN, _RED, _YELLOW = ColorRGBA(0.1, 0.8, 0.2, 0.8), ColorRGBA(0.9, 0.2, 0.1, 0.5), ColorRGBA(1, 0.8, 0, 1)


class Display:
    def __init__(self, robot: RosRobot, seat: int, only_given_goals: bool) -> None:
        """With `only_given_goals` the robot rests between them. Otherwise it draws its own meanwhile.

        `seat` is the robot's row in a fleet.
        """
        self._seat = seat
        self._robot, self._only_given_goals = robot, only_given_goals
        self._given: np.ndarray | None = None  # in the frame of the robot's pose
        self._shown: list[object] = []
        self._markers = session.publisher("sim2real/markers", MarkerArray, latch=True)
        session.subscriber("move_base_simple/goal", PoseStamped, self._take_goal)

    def act(self, episodes: Episodes, policy: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The policy's action towards the goal that holds now."""
        task, goals = episodes.task, np.zeros((0, 2))
        if isinstance(task, GoalTask):
            self._aim_at_given_goal(task, episodes.state.pose[self._seat])
            if self._only_given_goals and self._given is None:
                self._show(goals, episodes)
                return episodes.action_for(np.zeros((episodes.count, 2), np.float32))
            goals = task.goal[[self._seat]]
        self._show(goals, episodes)
        return policy(episodes.observe())

    def _aim_at_given_goal(self, task: GoalTask, pose: np.ndarray) -> None:
        if (given := self._given) is None:
            return
        goal = geometry.relative(self._robot.sensors.stitcher.stitched(given), self._robot.origin)[:2]
        task.goal[self._seat] = goal
        if math.dist(goal, pose[:2]) < task.settings.goal_radius:
            self._given = None

    def _take_goal(self, goal: PoseStamped) -> None:
        frame = self._robot.sensors.frame
        if goal.header.frame_id.strip("/") != frame.strip("/"):
            log.warning(
                "A goal in '%s' is ignored: set RViz's fixed frame to '%s'", goal.header.frame_id, frame
            )
        elif np.isfinite(pose := np.array(pose_of(goal))).all():
            self._given = pose

    def _show(self, goals: np.ndarray, episodes: Episodes) -> None:
        scene = [goals.tolist(), episodes.task.hazards.tolist(), self._point(0, 0)]
        if scene == self._shown:
            return
        self._shown, radius = scene, episodes.task.settings.goal_radius
        markers = [self._disc("goal", _GREEN, x, y, radius) for x, y in goals.tolist()]
        markers += [self._disc("hazards", _RED, *circle) for circle in episodes.task.hazards[0].tolist()]
        if side := self._robot.link.guard.geofence:
            corners = side / 2 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])
            points = [self._point(x, y) for x, y in corners]
            fence = Marker(ns="geofence", type=Marker.LINE_STRIP, color=_YELLOW, points=points)
            fence.scale.x = side / 200
            markers.append(fence)
        for number, marker in enumerate(markers):
            marker.id, marker.header.frame_id = number, self._robot.sensors.frame
            marker.pose.orientation.w = 1
        self._markers.publish(MarkerArray([Marker(action=Marker.DELETEALL), *markers]))

    def _disc(self, name: str, colour: ColorRGBA, x: float, y: float, radius: float) -> Marker:
        marker = Marker(
            ns=name, type=Marker.CYLINDER, color=colour, scale=Vector3(2 * radius, 2 * radius, 0.02)
        )
        marker.pose.position = self._point(x, y)
        return marker

    def _point(self, x: float, y: float) -> Point:
        """From the task's frame to that of the robot's pose."""
        pose = geometry.compose(self._robot.origin, np.array([x, y, 0]))
        return Point(*self._robot.sensors.stitcher.reported(pose)[:2].round(3), 0)
