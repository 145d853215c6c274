"""The transformer the other way round: make the robot move as the simulator would."""

import math
from typing import Any

import numpy as np

from sim2real.core.arrays import Array, push, select
from sim2real.grounding.physical import STATE_SIZE, Physics, as_arrays
from sim2real.robots.base import Placement, Robot, RobotState

_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), axis=-1).reshape(-1, 2)
_ZOOMS = (1, 1 / 4, 1 / 16)
_SETTLING = 0.15  # seconds that a command has, after it arrives, to give the wanted motion


class CorrectedRobot(Robot):
    """Sends the command that, by the physical fit, soonest gives the motion that was asked for.

    It undoes gains, dead band and much of the lag. Nothing can undo delay.
    """

    def __init__(self, robot: Robot, fit: dict[str, Any]) -> None:
        super().__init__(robot.rig, robot.count, robot.arrays)
        self._robot = robot
        self._physics = Physics(as_arrays(fit["physical"]), self.rig.spec, self.rig.period, fit["ages"])
        self._horizon = math.ceil((fit["physical"]["delay"] + _SETTLING) / self.rig.period)
        self._state = np.zeros((self.count, STATE_SIZE))
        self._history = np.zeros((self.count, fit["ages"], 2))

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self._state, self._history = select(mask, 0, self._state), select(mask, 0, self._history)
        return self._robot.reset(mask, placement)

    def step(self, command: Array) -> RobotState:
        spec, best = self.rig.spec, np.zeros((self.count, 2))
        for zoom in _ZOOMS:
            candidates = spec.clamp(best[:, None] + zoom * _GRID * spec.limits)
            miss = (self._outcome(candidates) - command[:, None]) / spec.limits
            best = candidates[np.arange(self.count), (miss**2).sum(axis=-1).argmin(axis=1)]
        # A stop stays a stop, and a NaN must reach the guard as one.
        best = select(np.isfinite(command).all(axis=1) & command.any(axis=1), best, command)
        self._history = push(self._history, best)
        self._state, _ = self._physics.step(self._state, self._history)
        return self._robot.step(best)

    def pause(self) -> None:
        self._robot.pause()

    def close(self) -> None:
        self._robot.close()

    def _outcome(self, candidates: np.ndarray) -> np.ndarray:
        """The motion after holding each (robot, candidate) command, as the simulator's command for it."""
        state, history = (part.repeat(len(_GRID), axis=0) for part in (self._state, self._history))
        for _ in range(self._horizon):
            history = push(history, candidates.reshape(-1, 2))
            state, velocity = self._physics.step(state, history)
        return self.rig.spec.command_for(velocity).reshape(candidates.shape)
