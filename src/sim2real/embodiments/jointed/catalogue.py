"""The task that a config names, and the environment that it makes with a robot."""

from dataclasses import dataclass
from functools import cached_property

from sim2real.control.task_env import TaskEnv
from sim2real.core import plugins
from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Channel, Robot, RobotWrapper
from sim2real.jointed.rig import JointRig, JointStart, JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.reach import ReachTask
from sim2real.tasks.swing_up import SwingUpPractice, SwingUpTask
from sim2real.tasks.walk import WalkTask


def task_class(settings: TaskSettings, in_training: bool) -> type[JointTask]:
    ours = {"reach": ReachTask, "swing_up": SwingUpPractice if in_training else SwingUpTask, "walk": WalkTask}
    kind = ours.get(settings.name) or plugins.load(settings.name, "task.name", settings.folder)
    if not (isinstance(kind, type) and issubclass(kind, JointTask)):
        raise InputError(f"task.name: {settings.name} is not a sim2real.JointTask")
    return kind


@dataclass(frozen=True)
class _InSteps(BaseRig):
    rig: JointRig
    period: float

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel._replace(name=f"{channel.name}.step") for channel in self.rig.channels)

    def clamp(self, command: Array) -> Array:
        return command

    def safe_command(self, state: JointState) -> Array:
        return 0 * state.commands

    def blank_state(self, count: int, arrays: Arrays) -> JointState:
        return self.rig.blank_state(count, arrays)

    def home(self, count: int, arrays: Arrays) -> JointStart:
        return self.rig.home(count, arrays)


class _Stepped(RobotWrapper):
    """Takes each position as a step from the last that the robot was given, whatever a guard made of that."""

    saved = ("robot", "last")

    def __init__(self, robot: Robot, rig: JointRig) -> None:
        super().__init__(robot)
        self.rig, self.last = _InSteps(rig, rig.period), robot.blank_state()

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        self.last = self.robot.reset(mask, placement)
        return self.last

    def step(self, command: Array) -> JointState:
        self.last = self.robot.step(self.robot.rig.clamp(self.last.commands + command))
        return self.last

    def unpause(self) -> JointState | None:
        state = self.robot.unpause()
        self.last = self.last if state is None else state
        return state


def commanded(task: JointTask) -> BaseRig:
    """The rig whose channels a policy's actions stand for."""
    rig = task.rig
    return _InSteps(rig, rig.period) if rig.spec.control == "position" and task.moves_in_steps else rig


class JointedEnv(TaskEnv):
    task: JointTask

    def __init__(self, robot: Robot, settings: TaskSettings, kind: type[JointTask]) -> None:
        rig = robot.rig
        assert isinstance(rig, JointRig)
        task = kind(settings, rig, robot.count, Arrays())
        robot = robot if commanded(task) is rig else _Stepped(robot, rig)
        super().__init__(robot, task, settings.steps, settings.action_history, 1)

    def observe(self) -> Array:
        self._observation = self.arrays.asarray(super().observe())
        return self._observation
