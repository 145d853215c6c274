"""The task that a config names, and the environment that it makes with a robot."""

from sim2real.control.task_env import TaskEnv
from sim2real.core import plugins
from sim2real.core.arrays import Array, Arrays, DeviceArrays, select
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.core.vec_env import Transition
from sim2real.tasks.drive import DriveTask
from sim2real.tasks.fleet import FleetTask
from sim2real.tasks.goal import GoalTask
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Rig

_TASKS: dict[str, type[Task]] = {"goal": GoalTask, "drive": DriveTask}


def task_class(settings: TaskSettings) -> type[Task]:
    """For any but `navigate`, which has several forms."""
    if settings.name in _TASKS:
        return FleetTask if settings.robots > 1 else _TASKS[settings.name]
    kind = plugins.load(settings.name, "task.name", settings.folder)
    if not (isinstance(kind, type) and issubclass(kind, Task)):
        raise InputError(f"task.name: {settings.name} is not a sim2real.Task")
    return kind


class WheeledEnv(TaskEnv):
    task: Task

    def __init__(self, robot: Robot, settings: TaskSettings, kind: type[Task] | None = None) -> None:
        """`kind` is the task, unless its name in `settings` is enough."""
        assert isinstance(robot.rig, Rig)
        # The task draws from a generator of its own, on the robot's device.
        arrays = DeviceArrays(robot.arrays.device) if isinstance(robot.arrays, DeviceArrays) else Arrays()
        task = (kind or task_class(settings))(settings, robot.rig.spec, robot.count, arrays)
        super().__init__(robot, task, settings.steps, settings.action_history, settings.robots)

    def step(self, action: Array) -> Transition:
        if (obstacles := self.task.moved(self.state)) is not None:
            self.robot.rearrange(obstacles)
        resting = self.task.resting()
        return super().step(action if resting is None else select(resting, self.safe_action(), action))
