"""A robot doing a task: the one control loop of training, evaluation, recording and deployment."""

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.core.arrays import Array, push, select
from sim2real.core.fusion import fused
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.core.spaces import Codec, Part, Spaces
from sim2real.core.state import Checkpoint
from sim2real.core.vec_env import Account, Transition, VecEnv


class TaskEnv(VecEnv):
    """Actions run from -1 to 1, and stand for the task's range of commands."""

    saved = ("robot", "task", "state", "actions", "age")

    def __init__(self, robot: Robot, task: BaseTask, steps: int, action_history: int, team: int) -> None:
        """An episode has `steps` steps and `team` robots. Observations end with the last few actions."""
        self.robot, self.task, self._steps = robot, task, steps
        self.count, self.arrays = robot.count, task.arrays
        self.resumable = robot.resumable
        width = len(robot.rig.channels)
        self.spaces = spaces_of(task, action_history, team)
        self._centre = self.arrays.asarray((task.command_high + task.command_low) / 2)
        self._reach = self.arrays.asarray((task.command_high - task.command_low) / 2)
        shares = (task.command_bounds - task.command_low) / (task.command_high - task.command_low).clip(1e-9)
        self._least, self._most = self.arrays.asarray(2 * shares - 1)
        self._before = self.state = robot.blank_state()
        self.actions = self.arrays.zeros(self.count, action_history, width)
        self.age = self.arrays.zeros(self.count)
        self._observation: Array = None

    def reset(self, seed: int) -> Array:
        self.arrays.seed(derive(seed, "task"))
        self.robot.arrays.seed(derive(seed, "robot"))
        return self.restart(self.arrays.flags(self.count, True))

    def restart(self, mask: Array) -> Array:
        if not self.arrays.may_hold(mask):
            return self._observation
        self.state = self.robot.reset(mask, self.task.place(mask))
        self.task.begin(mask, self.state)
        self.actions = select(mask, 0, self.actions)
        self.age = select(mask, 0, self.age)
        return self.observe()

    def step(self, action: Array) -> Transition:
        self.actions, command = self._taken(self.actions, action)
        command = self.task.allowed(command, self.robot.sensed(self.state))
        self._before, self.state = self.state, self.robot.step(command)
        self.age = self.age + 1
        reward, cost, smooth_cost, terminated = self.task.score(self._before, self.state)
        smooth_cost = smooth_cost + self.robot.uncertainty()  # so the policy is careful where data is thin
        return Transition(self.observe(), reward, cost, smooth_cost, terminated, self.age >= self._steps)

    @fused
    def _taken(self, actions: Array, action: Array) -> tuple[Array, Array]:
        """The last actions with this one, and its command."""
        # An infinite action is a fault for the guard to see, not a large one to clip.
        action = self.arrays.xp.where(abs(action) == np.inf, np.nan, action.clip(self._least, self._most))
        return push(actions, action), self.robot.rig.clamp(self.command_for(action))

    def command_for(self, action: Array) -> Array:
        return self._centre + self._reach * action

    def action_for(self, command: Array) -> Array:
        return (command - self._centre) / self._reach

    def safe_action(self) -> Array:
        return self.action_for(self.robot.rig.safe_command(self.state))

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self.observe()

    def named_costs(self) -> dict[str, Array]:
        return self.task.named_costs(self._before, self.state)

    def truth(self) -> Array | None:
        return self.task.truth(self.state)

    def pause(self) -> None:
        self.robot.pause()

    def unpause(self, observation: Array) -> Array:
        if (state := self.robot.unpause()) is None:
            return observation
        self.state = state
        self.actions = self.arrays.xp.zeros_like(self.actions) + self.safe_action()[:, None]
        return self.observe()

    def account(self) -> Account | None:
        return self.task.account()

    def close(self) -> None:
        self.robot.close()

    def observe(self) -> Array:
        parts = [*self.task.observe(self.robot.sensed(self.state)), self.actions.reshape(self.count, -1)]
        self._observation = self.arrays.xp.concatenate(parts, axis=1)
        return self._observation


def spaces_of(task: BaseTask, action_history: int, team: int) -> Spaces:
    width = len(task.command_high)
    observation_size = sum(task.features.values()) + action_history * width
    low, high = (-1,) * width, (1,) * width
    parts = (Part(shape=(observation_size,)),)
    codec = Codec(parts=parts, action_shape=(width,), low=low, high=high, discrete=False)
    names = [f"robot_{number}" for number in range(team)] if team > 1 else [""]
    codecs = dict.fromkeys(names, codec)
    return Spaces(
        observation_size=observation_size,
        truth_size=task.truth_size,
        low=low,
        high=high,
        team=team,
        codecs=codecs,
    )
