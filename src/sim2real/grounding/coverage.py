"""Which commands a recording holds, and so where its grounding can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sim2real.recordings.recording import Recording
from sim2real.robots.spec import RobotSpec

ENOUGH_SECONDS = 60.0
_CELLS = 15  # along each axis of the hardware's range; odd, so that zero is inside one
_SEEN = 0.5  # seconds in and around a cell


@dataclass(frozen=True)
class Coverage:
    spec: RobotSpec
    seconds: np.ndarray
    """Time spent in each (speed, turn) cell."""

    @classmethod
    def of(cls, recordings: list[Recording], spec: RobotSpec, period: float) -> Self:
        seconds = np.zeros((_CELLS, _CELLS))
        for recording in recordings:
            commands = recording.mean_command(recording.window_starts(period, period, period), period)
            np.add.at(seconds, _cells(commands, spec), period)
        return cls(spec, seconds)

    def outside(self, commands: np.ndarray) -> float:
        """The share of (n, 2) commands that are like none recorded."""
        around = np.lib.stride_tricks.sliding_window_view(np.pad(self.seconds, 1), (3, 3)).sum(axis=(2, 3))
        return float((around[_cells(commands, self.spec)] < _SEEN).mean())

    def advice(self, low: np.ndarray, high: np.ndarray) -> list[str]:
        """What to drive next, for a policy whose commands run from `low` to `high`."""
        advice = []
        if (total := self.seconds.sum()) < 0.9 * ENOUGH_SECONDS:
            advice.append(
                f"Only {total:.0f} s were recorded. Record {ENOUGH_SECONDS:.0f} s at least; 300 s is better."
            )
        top, sharp = 0.9 * high
        manoeuvres = {
            f"straight ahead at {top:.2g} m/s": (top, 0),
            f"in reverse at {-0.9 * low[0]:.2g} m/s": (0.9 * low[0], 0),
            "sharply left at speed": (top, sharp),
            "sharply right at speed": (top, -sharp),
            "sharply left, slowly": (top / 5, sharp),
            "sharply right, slowly": (top / 5, -sharp),
        }
        if missing := [name for name, command in manoeuvres.items() if self.outside(np.array([command]))]:
            advice.append(
                f"The task allows driving that was never recorded. Drive next: {'; '.join(missing)}."
            )
        return advice


def _cells(commands: np.ndarray, spec: RobotSpec) -> tuple[np.ndarray, ...]:
    return tuple(((commands / spec.limits + 1) / 2 * _CELLS).astype(int).clip(0, _CELLS - 1).T)
