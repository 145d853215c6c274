"""Where a task's episodes begin. Nothing teleports a real robot, so a forecast's are not teleported
either."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sim2real.control.conforming import conformed_start
from sim2real.control.task import BaseTask
from sim2real.core.arrays import Array, take
from sim2real.core.robot import Robot, Start, State

log = logging.getLogger(__name__)

_SETTLING = 1.0  # seconds at rest, after a move


class Starts:
    """Begins each episode where the task places it. A live robot stays where it is."""

    def __init__(self, robot: Robot, task: BaseTask) -> None:
        self._robot = robot
        self._task = task

    def begin(self, mask: Array, last: State, age: Array) -> State:
        """Reset the robots under `mask`, whose last episodes ended in `last` after `age` steps."""
        return self._robot.reset(mask, self._placed(mask))

    def _placed(self, mask: Array) -> Start:
        return conformed_start(self._task, mask, self._robot.rig)


class LearnersStarts(Starts):
    """Begins some episodes where the last ran out of steps, as a deployment will."""

    def begin(self, mask: Array, last: State, age: Array) -> State:
        task = self._task
        start = self._placed(mask)
        ran_out = age >= task.settings.steps
        if task.carried_share and task.arrays.may_hold(ran_out):
            stays = ran_out & (abs(task.arrays.uniform(task.count)) < task.carried_share)
            start = task.carried_over(start, last, stays)
        return self._robot.reset(mask, start)


class Homing(ABC):
    """Drives a batch of robots to where a task would have placed them."""

    seconds: float
    """After which it gives up."""

    def begin(self, count: int) -> None:
        """Forget the last move."""

    @abstractmethod
    def command(self, sensed: State, start: Start) -> tuple[Array, Array]:
        """The next commands, and which robots have arrived and are told to rest."""


class FairStarts(Starts):
    """Begins each episode where the last ended; or if the task has a start of its own, after a move there."""

    def __init__(
        self, robot: Robot, task: BaseTask, homing: Homing | None, was_put_back: Callable[[], bool] | None
    ) -> None:
        """`was_put_back` says of a live robot whether its driver's `reset` has just moved it."""
        super().__init__(robot, task)
        self._homing = None if task.starts_anywhere else homing
        self._was_put_back = was_put_back
        self.begun: list[State] = []
        """The first states of each round of episodes."""

    def begin(self, mask: Array, last: State, age: Array) -> State:
        task = self._task
        start = self._placed(mask)
        if not mask.all():  # these only fill in, until the others have finished
            return self._robot.reset(mask, start)
        # Without a move, a person puts back a robot that has crashed or fallen.
        stays = age > 0 if self._homing else age >= task.settings.steps
        state = self._robot.reset(mask, task.carried_over(start, last, stays))
        if self._homing and stays.any() and not (self._was_put_back and self._was_put_back()):
            state = self._move(self._homing, state, start)
        self.begun.append(state)
        return state

    def _move(self, homing: Homing, state: State, start: Start, settling: float = _SETTLING) -> State:
        robot = self._robot
        is_live = self._was_put_back is not None
        homing.begin(robot.count)
        for _ in range(round(homing.seconds / robot.rig.period)):
            command, has_arrived = homing.command(robot.sensed(state), start)
            if has_arrived.all():
                break
            state = robot.step(robot.arrays.asarray(command))
            guarding = robot.guarding()
            if is_live and guarding and guarding.stopped.any():
                return robot.start(start)
        else:
            if is_live:
                log.warning("The robot did not reach its start in %.0f s, so it begins here", homing.seconds)
        for _ in range(round(settling / robot.rig.period)):
            state = robot.step(robot.rig.safe_command(robot.sensed(state)))
        return state


class GivenStarts(Starts):
    """Begins episodes in the states that a real robot's began in, in turn."""

    def __init__(self, robot: Robot, task: BaseTask, states: State) -> None:
        super().__init__(robot, task)
        self._states = states
        self._used = 0

    def begin(self, mask: Array, last: State, age: Array) -> State:
        rows = (self._used + np.arange(len(mask))) % len(self._states[0])
        self._used += len(mask)
        start = self._task.carried_over(self._placed(mask), take(self._states, rows), mask)
        return self._robot.reset(mask, start)
