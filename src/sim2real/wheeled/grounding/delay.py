"""A transport delay that need not be a whole number of periods."""

from sim2real.core.arrays import Array, namespace


class Delay:
    """Picks the command that is arriving now from a (batch, age, channels) history, newest first."""

    def __init__(self, delays: Array, period: float, history_length: int) -> None:
        """`delays` are (1 or batch, channels) seconds."""
        age = namespace(delays).arange(history_length, dtype=delays.dtype, device=delays.device)
        self._periods_until_due = delays[:, None] / period - age[:, None]
        self._taps = _taps(self._periods_until_due)

    def __call__(self, history: Array, lateness: Array | None = None) -> Array:
        """The (batch, channels) command. `lateness` is (batch, 1) further periods."""
        taps = self._taps if lateness is None else _taps(self._periods_until_due + lateness[:, None])
        return (history * taps).sum(axis=-2)


def _taps(periods_until_due: Array) -> Array:
    """Weights that interpolate between the two commands that are nearest to being due."""
    return (1 - abs(periods_until_due)).clip(min=0)
