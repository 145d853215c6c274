"""Several batches of simulated robots, as one."""

from collections.abc import Sequence

import numpy as np

from sim2real.core.arrays import Array, join, take
from sim2real.core.robot import Robot, Start, State


class SideBySide(Robot):
    """A robot whose rows are those of each batch in turn, so that one task and guard serve an ensemble."""

    def __init__(self, batches: Sequence[Robot]) -> None:
        """They have one rig and one size, and NumPy's arrays."""
        size = batches[0].count
        super().__init__(batches[0].rig, size * len(batches))
        self._batches = [
            (batch, np.s_[size * place : size * (place + 1)]) for place, batch in enumerate(batches)
        ]
        self._states = [batch.blank_state() for batch in batches]
        self._sensed = self.blank_state()

    @property
    def resumable(self) -> bool:
        return False

    def reset(self, mask: Array, placement: Start) -> State:
        for place, (batch, rows) in enumerate(self._batches):
            if mask.all():
                batch.arrays.seed(int(self.arrays.generator.integers(2**63)))
            if mask[rows].any():
                self._states[place] = batch.reset(mask[rows], take(placement, rows))
        return self._joined()

    def step(self, command: Array) -> State:
        self._states = [batch.step(command[rows]) for batch, rows in self._batches]
        return self._joined()

    def sensed(self, state: State) -> State:
        return self._sensed

    def rearrange(self, obstacles: Array) -> None:
        for batch, rows in self._batches:
            batch.rearrange(obstacles[rows])

    def close(self) -> None:
        for batch, _ in self._batches:
            batch.close()

    def _joined(self) -> State:
        self._sensed = join(
            [batch.sensed(state) for (batch, _), state in zip(self._batches, self._states, strict=True)]
        )
        return join(self._states)
