"""Settings that contradict each other, found before a live robot moves."""

import math
from collections.abc import Iterable, Iterator

from sim2real.config import Config
from sim2real.core.errors import InputError
from sim2real.tasks.goal import GoalTask
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.tasks.race.task import RaceTask
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.spec import RobotSpec
from sim2real.wheeled.tracking import relative

_OVERHANG = 1.25  # a model may have a little more than its outline, such as a bumper's travel
_CREEPING = 3  # times the guard's creep


def of_recording(config: Config) -> Iterator[str]:
    area = config.record.area
    geofence = config.real.guard.geofence or math.inf
    if area > geofence:
        yield f"record.area ({area:g} m) reaches beyond real.guard.geofence ({geofence:g} m)"


def live_centre(config: Config, played: Task) -> tuple[float, float, float]:
    """The pose of a live robot's geofence, in the frame of the config's places."""
    task = config.task
    return task.live_origin if isinstance(played, NavigateTask) and not task.frame else (*task.centre, 0.0)


def of_task(config: Config, played: Task) -> Iterator[str]:
    task = config.task
    width = 2 * config.spec.footprint_radius
    geofence = config.real.guard.geofence
    if isinstance(played, GoalTask) and task.arena < 2 * width and not task.goals:
        yield f"task.arena ({task.arena:g} m) is too small for a robot {width:g} m across: give it twice that"
    yield from _of_footprint(config.spec)
    if isinstance(played, NavigateTask) and not config.real.topics.scan:
        yield "`navigate` needs a lidar, and real.topics.scan is null"
    if isinstance(played, RaceTask) and not config.real.topics.scan:
        yield "`race` needs a lidar, and real.topics.scan is null"
    origin = live_centre(config, played)
    for goal in task.goals:
        x, y, _ = relative((*goal, 0), origin)
        if geofence and max(abs(x), abs(y)) > geofence / 2:
            yield f"task.goals: {list(goal)} lies outside real.guard.geofence ({geofence:g} m across)"


def _of_footprint(spec: RobotSpec) -> Iterator[str]:
    """A sentence if the URDF reaches beyond the footprint. One that is not on this computer is let be."""
    if not (spec.urdf and spec.urdf.file.is_file()):
        return
    try:
        body = spec.urdf.chassis().known_reach()
    except InputError:
        return
    reach = footprint_of(spec).reach
    if body > _OVERHANG * reach:
        key = "footprint" if spec.footprint else "footprint_radius"
        yield f"robot.{key} reaches {reach:.3g} m from the centre, and robot.urdf reaches {body:.3g} m"


def refuse(contradictions: Iterable[str]) -> None:
    found = list(contradictions)
    if found:
        raise InputError("\n- ".join(["nothing moved, since the settings contradict each other:", *found]))


def check_poses_are_plain(config: Config, robot: str) -> None:
    if config.real.pose != PLAIN:
        raise InputError(f"{robot} reports the pose of its centre, in our axes: set real.pose=null")


def check_fleet(config: Config) -> None:
    """Raise `InputError` unless each robot can be deployed as a node of its own."""
    if config.agents.control == "centralized":
        raise InputError(
            "a centralized policy drives all its robots at once, and on ROS each has its own runner"
        )
    if len(set(config.real.fleet)) != config.task.robots:
        raise InputError(f"real.fleet must name a namespace for each of the {config.task.robots} robots")


def warnings(config: Config, played: Task) -> Iterator[str]:
    fastest_reverse = -played.command_bounds[0, 0]
    task = config.task
    guard = config.real.guard
    if isinstance(played, GoalTask) and not task.goals and task.arena > (guard.geofence or math.inf):
        yield (
            f"task.arena ({task.arena:g} m) reaches beyond real.guard.geofence ({guard.geofence:g} m), "
            "so some goals cannot be reached."
        )
    if (
        config.real.topics.scan
        and not config.spec.lidar.sees_behind
        and fastest_reverse > _CREEPING * guard.creep
    ):
        yield (
            f"The policy may back up at {fastest_reverse:g} m/s, where the lidar is blind and the guard "
            f"allows only {guard.creep:g}. Train with task.max_reverse={guard.creep:g}."
        )
