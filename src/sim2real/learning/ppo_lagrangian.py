"""PPO under a cost limit, with a PID controller for its multiplier (Stooke et al., 2020)."""

from torch import Tensor

from sim2real.core.state import Stateful
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.ppo import Ppo
from sim2real.learning.settings import MultiplierSettings, TrainSettings

_LARGEST_ERROR = 3.0  # limits; an untrained policy's cost must not wind the integral up for good


class PidMultiplier(Stateful):
    saved = ("error", "integral")

    def __init__(self, limit: float | None, settings: MultiplierSettings) -> None:
        self._limit, self._gains = limit, settings
        self.error = self.integral = 0.0

    def update(self, episode_cost: float) -> float:
        """The multiplier, given the latest estimate of an episode's true cost."""
        if self._limit is None:
            return 0.0
        gains = self._gains
        measured = min((episode_cost - (1 - gains.margin) * self._limit) / (self._limit or 1), _LARGEST_ERROR)
        rise = (1 - gains.smoothing) * (measured - self.error)
        self.error += rise
        self.integral = max(0.0, self.integral + gains.integral * measured)
        return max(0.0, gains.proportional * self.error + self.integral + gains.derivative * max(0.0, rise))


class PpoLagrangian(Ppo):
    """The true cost sets the multiplier, and the smooth cost gives the direction."""

    saved = (*Ppo.saved, "multiplier")
    signals = ("reward", "continuous_cost")

    def __init__(self, policy: GaussianPolicy, settings: TrainSettings, device: str) -> None:
        super().__init__(policy, settings, device)
        self.multiplier = PidMultiplier(settings.cost_limit, settings.multiplier)

    def objective(self, advantages: Tensor, episode_cost: float) -> tuple[Tensor, dict[str, float]]:
        multiplier = self.multiplier.update(episode_cost)
        reward, cost = advantages.T
        return reward - multiplier * cost, {"multiplier": multiplier}
