"""Where the episodes of a live arm with objects begin."""

import logging
from collections import deque

import numpy as np

from sim2real.control.starts import FairStarts, Homing
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array
from sim2real.core.robot import State
from sim2real.jointed.live.robot import LiveArm
from sim2real.tasks.arm_operator import ArmOperator

log = logging.getLogger(__name__)

_STILL = 0.01  # metres
_WATCHING = 0.8  # seconds
_PATIENCE = 10.0  # seconds
_PATIENCE_IN_REAL_TIME = 120.0  # since a person can then step in


class ClearStarts(FairStarts):
    """The arm withdraws before anyone puts the objects back, and sets off once it sees them lie still."""

    def __init__(self, env: TaskEnv, live: LiveArm, homing: Homing, operator: ArmOperator) -> None:
        super().__init__(env.robot, env.task, homing, lambda: live.was_put_back)
        self._live = live
        self._withdrawal = homing
        self._operator = operator

    def begin(self, mask: Array, last: State, age: Array) -> State:
        robot = self._robot
        start = self._placed(mask)
        guarding = robot.guarding()
        if guarding and not guarding.stopped.any():
            self._move(self._withdrawal, last, start, settling=0)
        state = self._move(self._withdrawal, robot.reset(mask, start), start, settling=0)
        self._task.begin(mask, state)  # so that it holds nothing from its last episode
        period = robot.rig.period
        recent = deque[np.ndarray](maxlen=max(2, round(_WATCHING / period)))
        patience = _PATIENCE_IN_REAL_TIME if self._live.transport.real_time else _PATIENCE
        for _ in range(round(patience / period)):
            state = robot.step(robot.rig.safe_command(state))
            self._operator.update(state)
            recent.append(state.objects[0, :, :3])
            if self._operator.hindrance:
                recent.clear()
            elif len(recent) == recent.maxlen and _lie_still(np.array(recent)):
                return state
        self._live.halt(
            f"no episode could begin, since {self._operator.hindrance or 'the objects keep moving'}"
        )


def _lie_still(places: np.ndarray) -> bool:
    earlier, later = (half.mean(axis=0) for half in np.array_split(places, 2))
    return bool(np.linalg.norm(later - earlier, axis=1).max() < _STILL)
