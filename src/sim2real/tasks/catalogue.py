"""The task that a config names."""

import pkgutil
from typing import TypeVar

from sim2real.control.task import BaseTask
from sim2real.core import plugins
from sim2real.core.errors import InputError
from sim2real.tasks import jointed_settings, wheeled_settings

AnyTask = TypeVar("AnyTask", bound=BaseTask)

_BUILT_IN = {
    "goal": "sim2real.tasks.goal:GoalTask",
    "fleet": "sim2real.tasks.fleet:FleetTask",
    "drive": "sim2real.tasks.drive:DriveTask",
    "race": "sim2real.tasks.race.task:RaceTask",
    "navigate": "sim2real.tasks.navigate.task:NavigateTask",
    "reach": "sim2real.tasks.reach:ReachTask",
    "reach, round a sphere": "sim2real.tasks.dodge:DodgeTask",
    "push": "sim2real.tasks.push:PushTask",
    "pick_place": "sim2real.tasks.pick_place:PickPlaceTask",
    "swing_up": "sim2real.tasks.swing_up:SwingUpTask",
    "walk": "sim2real.tasks.walk:WalkTask",
    "walk, by a layout": "sim2real.tasks.layout_walk:LayoutWalkTask",
}


def task_class(
    settings: wheeled_settings.TaskSettings | jointed_settings.TaskSettings, base: type[AnyTask]
) -> type[AnyTask]:
    """Load it, and see that it is a subclass of `base`."""
    name = "fleet" if settings.name == "goal" and settings.robots > 1 else settings.name
    if isinstance(settings, jointed_settings.TaskSettings) and settings.layout:
        name = "walk, by a layout"
    if name == "reach" and settings.keep_out is not None:
        name = "reach, round a sphere"
    kind = (
        pkgutil.resolve_name(_BUILT_IN[name])
        if name in _BUILT_IN
        else plugins.load(name, "task.name", settings.folder)
    )
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"task.name: {settings.name} is not a sim2real.{base.__name__}")
    return kind
