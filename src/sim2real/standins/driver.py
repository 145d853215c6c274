"""One simulated robot, as a driver."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.robot import Robot, Start, State


class SimulatedDriver(ABC):
    """A driver of one simulated robot. It holds its last command for ever, as some firmware does."""

    def __init__(self, robot: Robot, start: Start, seed: int) -> None:
        """`robot` is a batch of one, and moves in ticks of its rig's period."""
        self._robot = robot
        self._start = start
        robot.arrays.seed(seed)
        self.reset()

    def reset(self) -> None:
        """Put the robot back where it began, at rest."""
        self._state: State = self._robot.start(self._start)
        self._command = self._robot.rig.safe_command(self._state)
        self._ticks = 0
        self._seconds = 0.0

    def send(self, command: np.ndarray) -> None:
        """Follow `command` until the next. It is in SI units, in the order of the command channels."""
        rig = self._robot.rig
        numbers = np.array(command, np.float32)
        if numbers.shape != (len(rig.channels),) or not np.isfinite(numbers).all():
            names = ", ".join(channel.name for channel in rig.channels)
            raise InputError(f"a command is a finite number for each of {names}; this one is {command}")
        self._command = rig.clamp(numbers[None])

    def advance(self, seconds: float) -> None:
        """Let time pass. What is left over of a tick counts towards the next."""
        if not 0 <= seconds < np.inf:
            raise InputError(f"seconds must be a number from 0 up, not {seconds}")
        self._seconds += seconds
        while (self._ticks + 1 - 1e-6) * self._robot.rig.period <= self._seconds:
            self._ticks += 1
            self._tick()

    @abstractmethod
    def read(self) -> dict[str, Any]:
        """The newest of each stream, as the robot's own sensors would give it."""

    def close(self) -> None:
        self._robot.close()

    @property
    def state(self) -> State:
        """The robot's true state."""
        return self._state

    @property
    def _now(self) -> float:
        return self._ticks * self._robot.rig.period

    def _tick(self) -> None:
        self._state = self._robot.step(self._command)
