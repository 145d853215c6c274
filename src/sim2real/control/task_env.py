"""A robot doing a task: the one control loop of training, forecasts, evaluation, recording and deployment.

streams ─▶ observation ─▶ policy ─▶ action ─▶ guard ─▶ robot
"""

from typing import Any

import numpy as np

from sim2real.control.conforming import simulated_streams
from sim2real.control.observer import Observer
from sim2real.control.operator import Operator
from sim2real.control.scorer import Scorer
from sim2real.control.shaping import Shaping
from sim2real.control.starts import Starts
from sim2real.control.task import BaseTask
from sim2real.core.arrays import Array, push, select
from sim2real.core.errors import InputError
from sim2real.core.fusion import fused
from sim2real.core.robot import BaseRig, Robot, State
from sim2real.core.seeds import derive
from sim2real.core.spaces import Codec, Part, Spaces
from sim2real.core.state import Checkpoint, to_plain
from sim2real.core.vec_env import EpisodeMetrics, Transition, VecEnv


class TaskEnv(VecEnv):
    """Joins a task to a batch of robots.

    Actions run from -1 to 1, and stand for the task's range of commands.
    """

    saved = ("robot", "task", "observer", "state", "actions", "age")

    def __init__(self, robot: Robot, task: BaseTask) -> None:
        self.robot = robot
        self.task = task
        self.count = robot.count
        self.arrays = task.arrays
        self.resumable = robot.resumable
        self.operator = Operator()
        self.starts = Starts(robot, task)
        self.shaping = Shaping()
        self.state = robot.blank_state()
        self._before = self.state
        self.observer = _observer(task, self.state)
        self.action_term = task.action_term(robot.rig)
        self._scorer = Scorer(task)
        self.spaces = _spaces(task, self.observer)
        self._centre = self.arrays.asarray((task.command_high + task.command_low) / 2)
        self._reach = self.arrays.asarray((task.command_high - task.command_low) / 2)
        shares = (task.command_bounds - task.command_low) / (task.command_high - task.command_low).clip(1e-9)
        self._least, self._most = self.arrays.asarray(2 * shares - 1)
        self.actions = self.arrays.zeros(self.count, task.settings.action_history, len(task.command_high))
        self.age = self.arrays.zeros(self.count)
        self._observation: Array = None
        self._success: Array = None
        self._terminated = self.arrays.flags(self.count, False)

    def reset(self, seed: int) -> Array:
        self.arrays.seed(derive(seed, "task"))
        self.robot.arrays.seed(derive(seed, "robot"))
        if self.resumable or not self.task.runs_on:  # no seed begins a live robot anew
            self.age = self.arrays.zeros(self.count)
        return self.restart(self.arrays.flags(self.count, True))

    def restart(self, mask: Array) -> Array:
        if not self.arrays.may_hold(mask):
            return self._observation
        age = self.age
        self.age = select(mask, 0, age)
        if self.task.runs_on:
            mask = mask & (self._terminated | (age < self.task.settings.steps))
        if self.operator.carries_on() or not self.arrays.may_hold(mask):
            return self._observation
        self.state = self.starts.begin(mask, self.state, age)
        self.task.begin(mask, self.state)
        self._read_streams()
        self.actions = select(mask, 0, self.actions)
        self.observer.forget(mask)
        return self.observe()

    def step(self, action: Array) -> Transition:
        obstacles = self.task.moved(self.state)
        if obstacles is not None:
            self.robot.rearrange(obstacles)
        self.observer.remember()
        last_action = self.actions[:, 0]
        self.actions, value = self._taken(self.actions, self._unless_resting(self._bounded(action)))
        sensed = self.robot.sensed(self.state)
        command = self.action_term.command(self.task.allowed(value, sensed), sensed)
        self._before = self.state
        self.state = self.robot.step(self.shaping.allowed(command, sensed))
        self._read_streams()
        self.age = self.age + 1
        reward, cost, smooth_cost, terminated, success = self._scorer.score(self._before, self.state)
        reward = self.shaping.reward(reward, self.actions[:, 0], last_action)
        # So the policy is careful where data is thin.
        smooth_cost = self.shaping.smooth_cost(smooth_cost + self.robot.uncertainty(), self.state)
        guarding = self.robot.guarding()
        if guarding:
            terminated = terminated | guarding.stopped
        self._terminated = terminated
        truncated = self.age >= self.task.settings.steps
        self._success = None if success is None else success & (terminated | truncated)
        return Transition(self.observe(), reward, cost, smooth_cost, terminated, truncated)

    def observe(self) -> Array:
        self.operator.update(self.state)
        recent_actions = self.actions.reshape(self.count, -1)
        self._observation = self.observer.observe(self.robot.sensed(self.state), recent_actions)
        return self._observation

    def _read_streams(self) -> None:
        if not self.task.streams:
            return
        heard = self.robot.own_streams()
        if heard is None:
            self.task.streams = simulated_streams(self.task, self.state)
            return
        for name, like in self.task.streams.items():
            width = heard[name].shape[1]
            if width != like.shape[1]:
                raise InputError(
                    f"the stream '{name}' has {width} numbers, and the task simulates {like.shape[1]}"
                )
        self.task.streams = {name: heard[name] + 0 * like for name, like in self.task.streams.items()}

    def _unless_resting(self, action: Array) -> Array:
        if self.operator.wants_rest:
            return self.safe_action()
        resting = self.task.resting()
        return action if resting is None else select(resting, self.safe_action(), action)

    @fused
    def _bounded(self, action: Array) -> Array:
        """Clip an action. An infinite one becomes NaN, since it is a fault for the guard to see."""
        return self.arrays.xp.where(abs(action) == np.inf, np.nan, action.clip(self._least, self._most))

    @fused
    def _taken(self, actions: Array, action: Array) -> tuple[Array, Array]:
        """The last actions with this one, and the value that it stands for."""
        return push(actions, action), self.action_term.bounded(self.command_for(action))

    def command_for(self, action: Array) -> Array:
        return self._centre + self._reach * action

    def action_for(self, command: Array) -> Array:
        return (command - self._centre) / self._reach

    def safe_action(self) -> Array:
        return self.action_for(self.action_term.at_rest(self.state))

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {"streams": to_plain(self.task.streams)}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self.task.streams |= {
            name: self.arrays.asarray(each) for name, each in checkpoint.get("streams", {}).items()
        }
        self.observe()

    def named_costs(self) -> dict[str, Array]:
        return self._scorer.named_costs(self._before, self.state)

    def terms(self) -> dict[str, Array]:
        terms = self._scorer.terms() | self.shaping.terms
        if self._success is not None:
            terms["success"] = self._success
        guarding = self.robot.guarding()
        if guarding:
            terms |= {"guard/changed": guarding.changed, "guard/stopped": guarding.stopped}
        return terms

    def counts(self) -> dict[str, Array]:
        """The task's counts, and the share of an episode's last second in which the guard held it back."""
        guarding = self.robot.guarding()
        self.task.witness(self.state, guarding)
        counts = self.task.counts(self._before, self.state)
        if not guarding:
            return counts
        period = self.robot.rig.period
        is_ending = (self.task.settings.steps - self.age) * period < 1
        return counts | {"held_at_the_end": (guarding.changed & is_ending) * period}

    def privileged_observation(self) -> Array | None:
        return self.observer.privileged(self.state)

    def pause(self) -> None:
        self.robot.pause()

    def unpause(self, observation: Array) -> Array:
        state = self.robot.unpause()
        if state is None:
            return observation
        self.state = state
        self.actions = self.arrays.xp.zeros_like(self.actions) + self.safe_action()[:, None]
        return self.observe()

    def episode_metrics(self) -> EpisodeMetrics | None:
        return self.task.episode_metrics()

    def close(self) -> None:
        self.robot.close()


def spaces_of(task: BaseTask, rig: BaseRig) -> Spaces:
    """The spaces of a task's environment, with no robot opened."""
    return _spaces(task, _observer(task, rig.blank_state(task.settings.robots, task.arrays)))


def interface_of(task: BaseTask, rig: BaseRig) -> dict[str, Any]:
    """The meaning of a policy's inputs and outputs, as plain data."""
    observer = _observer(task, rig.blank_state(task.settings.robots, task.arrays))
    action_term = task.action_term(rig)
    return {
        "observation": [list(part) for part in observer.parts.items()],
        "observation_terms": observer.layout,
        "action_term": action_term.name,
        "channels": [[channel.name, channel.unit] for channel in action_term.channels],
        "command_range": [task.command_low.tolist(), task.command_high.tolist()],
    }


def _observer(task: BaseTask, blank: State) -> Observer:
    """The task's observer. A term may read the task's own streams, so those are first given their shapes."""
    with np.errstate(all="ignore"):
        task.streams = {
            name: task.arrays.zeros(*each.shape) for name, each in simulated_streams(task, blank).items()
        }
    return Observer(task, blank)


def _spaces(task: BaseTask, observer: Observer) -> Spaces:
    width = len(task.command_high)
    size = sum(observer.parts.values())
    low = (-1,) * width
    high = (1,) * width
    largest = task.largest_action
    codec = Codec(
        parts=(Part(shape=(size,)),),
        action_shape=(width,),
        low=(-largest,) * width,
        high=(largest,) * width,
        discrete=False,
    )
    team = task.settings.robots
    names = [f"robot_{number}" for number in range(team)] if team > 1 else [""]
    return Spaces(
        observation_size=size,
        truth_size=observer.privileged_size,
        low=low,
        high=high,
        team=team,
        codecs=dict.fromkeys(names, codec),
    )
