"""Which commands a recording holds, and so where its grounding can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from typing_extensions import Self

from sim2real.core.arrays import Arrays, push
from sim2real.logs.recording import Recording
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.rig import Rig, RobotState

ENOUGH_SECONDS = 60.0
_CELLS = 225  # about so many in all, so that a few minutes can fill them
_SEEN = 0.5  # seconds in and around a cell
_DISAGREEMENT = 0.015  # of a large velocity


@dataclass(frozen=True)
class Coverage:
    """A histogram of the recorded commands."""

    drive: Drive
    seconds: np.ndarray
    """Time spent in each cell of a grid over the hardware's range, with an axis for each channel."""

    @classmethod
    def of(cls, recordings: list[Recording], drive: Drive, period: float) -> Self:
        axes = len(drive.channels)
        side = round(_CELLS ** (1 / axes)) | 1  # odd, so that zero is inside a cell
        coverage = cls(drive, np.zeros((side,) * axes))
        for recording in recordings:
            commands = recording.commands.held_mean(recording.window_starts(period, period, period), period)
            np.add.at(coverage.seconds, coverage._cells(commands), period)
        return coverage

    def outside(self, commands: np.ndarray) -> float:
        """The share of (n, channels) commands that are like none recorded."""
        return float((self.novelty(commands) > 0).mean())

    def novelty(self, commands: np.ndarray) -> np.ndarray:
        """Score each command from 0, beside a recorded one, to 1, a quarter of the range from any."""
        return self._novelty_by_cell[self._cells(commands)]

    @cached_property
    def _novelty_by_cell(self) -> np.ndarray:
        axes = self.seconds.ndim
        is_unseen = []
        for reach in range(1, max(2, round(len(self.seconds) / 4))):
            around = sliding_window_view(np.pad(self.seconds, reach), (2 * reach + 1,) * axes)
            is_unseen.append(around.sum(axis=tuple(range(-axes, 0))) < _SEEN)
        return np.mean(is_unseen, axis=0)

    def advice(self, low: np.ndarray, high: np.ndarray) -> list[str]:
        """What to drive next, for a policy whose commands run from `low` to `high`."""
        advice = []
        total = self.seconds.sum()
        if total < 0.9 * ENOUGH_SECONDS:
            advice.append(
                f"Only {total:.0f} s were recorded. Record {ENOUGH_SECONDS:.0f} s at least; 300 s is better."
            )
        manoeuvres = self.drive.manoeuvres(low, high).items()
        missing = [name for name, motion in manoeuvres if self.outside(np.array([motion[self.drive.axes]]))]
        if missing:
            advice.append(
                f"The task allows driving that was never recorded. Drive next: {'; '.join(missing)}."
            )
        return advice

    def _cells(self, commands: np.ndarray) -> tuple[np.ndarray, ...]:
        side = len(self.seconds)
        return tuple(((commands / self.drive.limits + 1) / 2 * side).astype(int).clip(0, side - 1).T)


class Novelty:
    """Follows a batch's commands, and gives the share that go beyond the log in each step.

    The grid shows those that do so in size. The ensemble's members, which remember, disagree about those that
    do so in how long they last. They also disagree about a log that is hard to fit, so only more than that
    counts.
    """

    def __init__(self, coverage: Coverage, fit: EnsembleFit, rig: Rig, count: int) -> None:
        self._coverage = coverage
        self._model = fit.model(WheeledModel(rig), count, Arrays(), stochastic=True)
        self._most_disagreement = max(_DISAGREEMENT, fit.usual_disagreement)
        self._history = np.zeros((count, fit.history_length, len(rig.channels)), np.float32)

    def __call__(self, state: RobotState, commands: np.ndarray) -> float:
        self._history = push(self._history, commands.astype(np.float32))
        _, disagreement = self._model.predict(self._history, None)
        is_unsure = disagreement > self._most_disagreement
        return float(np.maximum(self._coverage.novelty(commands), is_unsure).mean())
