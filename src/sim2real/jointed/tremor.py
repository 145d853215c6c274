"""How much joints shake: the part of their speed that is too quick to be of any gait."""

import numpy as np
from scipy.signal import butter, lfilter

_CUTOFF = 10.0  # Hz
_ORDER = 4


class Tremor:
    """A high-pass filter on the (batch, joint) speeds of one step after another."""

    def __init__(self, period: float, shape: tuple[int, int]) -> None:
        rate = 1 / period
        self._filter = butter(_ORDER, min(_CUTOFF, 0.3 * rate), "highpass", fs=rate)
        self._memory = np.zeros((*shape, _ORDER))

    def begin(self, mask: np.ndarray) -> None:
        self._memory[mask] = 0

    def power(self, speeds: np.ndarray) -> np.ndarray:
        """(batch,): the mean square of what passes (rad²/s²)."""
        passed, self._memory = lfilter(*self._filter, speeds[..., None], zi=self._memory)
        return (passed**2).mean(axis=(1, 2))
