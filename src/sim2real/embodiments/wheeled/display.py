"""RViz: goals from its 2D Nav Goal, and markers for goal, route, hazards and geofence."""

import logging
import math

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.core.topics import Fields, Sample, Topic
from sim2real.safety.settings import GuardSettings
from sim2real.tasks.goal import GoalTask
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.live import topics
from sim2real.wheeled.live.sensors import WheeledSensors
from sim2real.wheeled.rig import RobotState
from sim2real.wheeled.tracking import Triple, compose, relative

log = logging.getLogger(__name__)

_GOALS = topics.poses("move_base_simple/goal")._replace(types=("geometry_msgs/PoseStamped",))
_MARKERS = Topic(
    "sim2real/markers",
    ("visualization_msgs/MarkerArray",),
    lambda markers: {"markers": markers},
    latched=True,
)
_CYLINDER = 3  # a Marker's type
_LINE_STRIP = 4
_DELETE_ALL = 3  # a Marker's action
_NO_ROUTE = np.zeros((0, 2))
_GREEN = {"r": 0.1, "g": 0.8, "b": 0.2, "a": 0.8}
_RED = {"r": 0.9, "g": 0.2, "b": 0.1, "a": 0.5}
_YELLOW = {"r": 1, "g": 0.8, "b": 0, "a": 1}


class Display(Operator):
    def __init__(self, robot: LiveRobot, task: Task, row: int | None, only_given_goals: bool) -> None:
        """With `only_given_goals` the robot rests between them. Otherwise it draws its own meanwhile.

        `row` is the robot's place in its fleet, if it is in one.
        """
        assert isinstance(robot.sensors, WheeledSensors)
        assert isinstance(robot.link.guard, GuardSettings)
        self._sensors = robot.sensors
        self._geofence = robot.link.guard.geofence
        self._task = task
        self.own_row = row
        self._row = row or 0
        self._only_given_goals = only_given_goals
        self._given: Sample | None = None
        self._shown: list[object] = []
        self._publish = robot.transport.publisher(_MARKERS)
        robot.transport.subscribe(_GOALS, self._take_goal)

    def update(self, state: RobotState) -> None:
        goals = np.zeros((0, 2))
        if isinstance(self._task, GoalTask):
            self._aim_at_given_goal(self._task, state.pose[self._row])
            self.wants_rest = self._only_given_goals and self._given is None
            if not self.wants_rest:
                goals = self._task.goal[[self._row]]
        else:
            goals = np.reshape(self._task.goals_shown(), (-1, 2))
        self._show(goals)

    def _aim_at_given_goal(self, task: GoalTask, pose: np.ndarray) -> None:
        goal = self._given_goal()
        if goal is None:
            return
        task.aim(self._row, goal)
        if math.dist(goal, pose[:2]) < task.settings.goal_radius:
            self._given = None

    def _given_goal(self) -> tuple[float, float] | None:
        """Where RViz's goal lies now. A localiser moves its frame as it corrects the odometry."""
        given = self._given
        if given is None:
            return None
        return self._in_tasks_frame(
            self._sensors.frame.in_frame_of_poses(given.value, given.frame) or given.value
        )

    def _take_goal(self, goal: Sample) -> None:
        if not np.isfinite(goal.value).all():
            return
        frame = self._sensors.frame
        given = frame.in_frame_of_poses(goal.value, goal.frame) if goal.frame and frame.of_poses else None
        if not given:
            log.warning(
                "A goal in '%s' is ignored: set RViz's fixed frame to '%s'", goal.frame, frame.of_poses
            )
            return
        out = abs(np.subtract(self._in_tasks_frame(given), self._task.settings.arena_centre)).max()
        side = self._geofence or math.inf
        if out > side / 2:
            log.warning(
                "A goal is refused: it is %.1f m out, and real.guard.geofence is %g m across", out, side
            )
            return
        self._given = goal

    def _in_tasks_frame(self, pose: Triple) -> tuple[float, float]:
        """The x and y in the task's frame, of a pose in the robot's fixed frame."""
        return relative(self._sensors.stitcher.stitched(pose), self._origin)[:2]

    @property
    def _origin(self) -> Triple:
        """The origin of the task's frame, among the stitched poses."""
        x, y = self._task.settings.arena_centre
        return compose(self._sensors.frame.origin, (-x, -y, 0))

    def _show(self, goals: np.ndarray, route: np.ndarray = _NO_ROUTE) -> None:
        hazards = self._task.hazards[0].tolist()
        scene = [goals.tolist(), route.tolist(), hazards, self._point(0, 0)]
        if scene == self._shown:
            return
        self._shown = scene
        radius = self._task.settings.goal_radius
        markers = [self._disc("goal", _GREEN, x, y, radius) for x, y in goals.tolist()]
        markers += [self._disc("hazards", _RED, *circle) for circle in hazards]
        side = self._geofence
        if side:
            corners = side / 2 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])
            markers.append(
                self._line("geofence", _YELLOW, corners + self._task.settings.arena_centre, side / 200)
            )
        if len(route) > 1:
            markers.append(self._line("route", _GREEN, route, radius / 8))
        self._publish([{"action": _DELETE_ALL}, *(marker | {"id": n} for n, marker in enumerate(markers))])

    def _line(self, name: str, colour: Fields, corners: np.ndarray, width: float) -> Fields:
        points = [self._point(x, y) for x, y in corners.tolist()]
        return self._marker(name, _LINE_STRIP, colour, position={}) | {
            "points": points,
            "scale": {"x": width},
        }

    def _disc(self, name: str, colour: Fields, x: float, y: float, radius: float) -> Fields:
        scale = {"x": 2 * radius, "y": 2 * radius, "z": 0.02}
        return self._marker(name, _CYLINDER, colour, self._point(x, y)) | {"scale": scale}

    def _marker(self, name: str, shape: int, colour: Fields, position: Fields) -> Fields:
        pose = {"position": position, "orientation": {"w": 1.0}}
        header = {"frame_id": self._sensors.frame.of_poses}
        return {"header": header, "ns": name, "type": shape, "color": colour, "pose": pose}

    def _point(self, x: float, y: float) -> Fields:
        """A point of the task's frame, as a message has it in the robot's fixed frame."""
        pose = compose(self._origin, (x, y, 0))
        x, y, _ = self._sensors.stitcher.reported(pose)
        return {"x": round(x, 3), "y": round(y, 3)}
