"""The Lagrange multiplier, as a PID controller (Stooke et al., 2020)."""

from sim2real.core.state import Stateful
from sim2real.learning.settings import TrainSettings


class PidMultiplier(Stateful):
    saved = ("error", "integral", "value")

    def __init__(self, settings: TrainSettings, name: str | None = None) -> None:
        """It follows `train.cost_limit`, or with a `name` that cost's limit."""
        self._settings = settings
        self._limit = settings.limits[name] if name else settings.cost_limit
        self.error = 0.0
        self.integral = 0.0
        self.value = 0.0

    def update(self, episode_cost: float) -> float:
        """The multiplier, given the latest estimate of an episode's true cost."""
        limit = self._limit
        gains = self._settings.multiplier
        if limit is None:
            return 0.0
        aim = (1 - self._settings.cost_margin) * limit
        measured = min((episode_cost - aim) / (limit or 1), gains.largest_error)
        rise = (1 - gains.smoothing) * (measured - self.error)
        self.error += rise
        self.integral = max(0.0, self.integral + gains.integral * measured)
        derivative = gains.derivative * max(0.0, rise)  # resists a rising cost, and lets a falling one fall
        self.value = max(0.0, gains.proportional * self.error + self.integral + derivative)
        return self.value
