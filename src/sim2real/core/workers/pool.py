"""One batch of robots, spread over workers that may die.

Workers hold only physics, so they need no torch and serve any algorithm.
"""

import logging
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from sim2real.core.arrays import Array, join, take
from sim2real.core.errors import Sim2RealError
from sim2real.core.robot import BaseRig, Simulator, Start, State
from sim2real.core.state import Checkpoint

log = logging.getLogger(__name__)

_LONGEST_JOURNAL = 5000
_REPLACEMENTS = 3


class WorkerDied(Exception):
    pass


class Worker(Protocol):
    """A robot that lives elsewhere."""

    def send(self, method: str, *arguments: Any) -> None:
        """Begin a call of one of the robot's methods."""

    def receive(self) -> Any:
        """Wait for the result of the call that was begun. Raises `WorkerDied`."""

    def close(self) -> None: ...


class RobotPool(Simulator):
    """Steps its workers side by side.

    A dead worker's replacement repeats the calls made since the last checkpoint, so the death
    changes no result.
    """

    def __init__(self, rig: BaseRig, count: int, workers: int, hire: Callable[[int], Worker]) -> None:
        """`hire(n)` starts a worker with n robots."""
        super().__init__(rig, count)
        self._hire = hire
        self._rows = np.array_split(np.arange(count), min(workers, count))
        self.workers = [hire(len(rows)) for rows in self._rows]
        self._journals: list[list[tuple[Any, ...]]] = [[] for _ in self._rows]

    def reset(self, mask: Array, placement: Start) -> State:
        return self._gather([("reset", mask[rows], take(placement, rows)) for rows in self._rows])

    def step(self, command: Array, slip: Array | None = None) -> State:
        return self._gather(
            [("step", command[rows], None if slip is None else slip[rows]) for rows in self._rows]
        )

    def follow(self, command: Array, velocity: Array) -> State:
        return self._gather([("follow", command[rows], velocity[rows]) for rows in self._rows])

    def rearrange(self, obstacles: Array) -> None:
        self._call([("rearrange", obstacles[rows]) for rows in self._rows])

    def checkpoint(self) -> Checkpoint:
        worlds = self._call([("checkpoint",)] * len(self.workers))
        self._journals = [[("restore", world)] for world in worlds]
        return {"worlds": worlds}

    def restore(self, checkpoint: Checkpoint) -> None:
        self._journals = [[] for _ in self._rows]
        self._call([("restore", world) for world in checkpoint["worlds"]])

    def close(self) -> None:
        for worker in self.workers:
            worker.close()

    def _gather(self, calls: list[tuple[Any, ...]]) -> State:
        if len(self._journals[0]) > _LONGEST_JOURNAL:
            self.checkpoint()
        return join(self._call(calls))

    def _call(self, calls: list[tuple[Any, ...]]) -> list[Any]:
        for worker, journal, call in zip(self.workers, self._journals, calls, strict=True):
            journal.append(call)
            worker.send(*call)
        return [self._result(index) for index in range(len(calls))]

    def _result(self, index: int) -> Any:
        try:
            return self.workers[index].receive()
        except WorkerDied:
            return self._replace(index)

    def _replace(self, index: int) -> Any:
        for _ in range(_REPLACEMENTS):
            log.warning("Simulator worker %d died; starting another", index)
            self.workers[index].close()
            worker = self.workers[index] = self._hire(len(self._rows[index]))
            try:
                for call in self._journals[index]:
                    worker.send(*call)
                    result = worker.receive()
            except WorkerDied:
                continue
            return result
        raise Sim2RealError(f"simulator worker {index} and {_REPLACEMENTS} replacements all died")
