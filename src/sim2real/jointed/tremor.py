"""How much joints shake: the part of their speed that is too quick to be of any gait."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

TREMBLING = 1.5
"""The root mean square beyond which a robot trembles (rad/s). Published trots that walk well reach 1.25."""

_CUTOFF = 10.0  # Hz
_ORDER = 4


class Tremor:
    """A high-pass filter on the (batch, joint) speeds of one step after another."""

    def __init__(self, period: float, shape: tuple[int, int]) -> None:
        self._filter = _high_pass(period)
        self._memory = np.zeros((*shape, _ORDER))

    def begin(self, mask: np.ndarray) -> None:
        self._memory[mask] = 0

    def power(self, speeds: np.ndarray) -> np.ndarray:
        """(batch,): the mean square of what passes (rad²/s²)."""
        passed, self._memory = self._filter(speeds[..., None], zi=self._memory)
        return (passed**2).mean(axis=(1, 2))


def tremor_along(speeds: np.ndarray, period: float) -> float:
    """The root mean square of what passes, for one robot's (step, joint) speeds."""
    return float(np.sqrt((_high_pass(period)(speeds, axis=0) ** 2).mean()))


def _high_pass(period: float) -> Callable[..., Any]:
    from scipy.signal import butter, lfilter  # which takes half a second, and only legs need

    return partial(lfilter, *butter(_ORDER, min(_CUTOFF, 0.3 / period), "highpass", fs=1 / period))
