"""Notice a sensor that repeats its last reading, as a driver may once it has lost its robot."""

import math

import numpy as np

_MOVE = 0.1  # rad by which a target changes; no leg takes that without stirring
_PATIENCE = 0.25  # seconds; longer than a walking robot's delay


class FreezeWatch:
    def __init__(self) -> None:
        self._reading = np.zeros(0)
        self._command = np.zeros(0)
        self._told_at = math.inf

    def is_frozen(self, reading: np.ndarray, command: np.ndarray, now: float) -> bool:
        """`command` is the newest. It stays frozen until the reading changes."""
        if not np.array_equal(reading, self._reading):
            self._reading = reading
            self._command = command
            self._told_at = math.inf
        elif abs(command - self._command).max() > _MOVE:
            self._told_at = min(self._told_at, now)
        return now - self._told_at > _PATIENCE
