"""Yellow flags for a learner. One that only ever drove flat out would forget how to set off."""

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful

_EVERY = 30.0  # seconds, on average
_LONGEST = 3.0  # seconds
_EASING = 0.7  # m/s under its present speed
_GENTLE = 2.0  # m/s²; in a harder turn, braking would spin it


class YellowFlags(Stateful):
    """Slows each car towards a halt for a moment, now and then."""

    saved = ("left",)

    def __init__(self, count: int, period: float, arrays: Arrays) -> None:
        self._period = period
        self._arrays = arrays
        self.left = arrays.zeros(count)
        """Seconds until each car may go again."""

    def slowed(self, asked: Array, velocity: Array) -> Array:
        """The speeds that the cars may be asked for in this step."""
        xp = self._arrays.xp
        speed, _, yaw_rate = velocity.T
        chance, length = abs(self._arrays.uniform(2, len(asked)))
        is_flagged = (chance < self._period / _EVERY) & (self.left <= 0) & (speed > 1)
        self.left = xp.where(is_flagged, _LONGEST * length, (self.left - self._period).clip(min=0))
        is_slowed = (self.left > 0) & (abs(speed * yaw_rate) < _GENTLE)
        return xp.where(is_slowed, xp.minimum(asked, (speed - _EASING).clip(min=0)), asked)
