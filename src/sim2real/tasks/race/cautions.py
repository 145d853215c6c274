"""Yellow flags for a learner. One that only ever drove flat out would forget how to set off."""

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful

_EVERY = 30.0  # seconds, on average
_LONGEST = 3.0  # seconds
_EASING = 0.7  # m/s under its present speed, so that no flag spins a car


class Cautions(Stateful):
    """Now and then, each car is slowed towards a halt for a moment."""

    saved = ("left",)

    def __init__(self, count: int, period: float, arrays: Arrays) -> None:
        self._period = period
        self._arrays = arrays
        self.left = arrays.zeros(count)
        """Seconds until each car may go again."""

    def slowed(self, asked: Array, speed: Array) -> Array:
        """The speeds that the cars may be asked for in this step."""
        xp = self._arrays.xp
        chance, length = abs(self._arrays.uniform(2, len(asked)))
        is_flagged = (chance < self._period / _EVERY) & (self.left <= 0) & (speed > 1)
        self.left = xp.where(is_flagged, _LONGEST * length, (self.left - self._period).clip(min=0))
        return xp.where(self.left > 0, xp.minimum(asked, (speed - _EASING).clip(min=0)), asked)
