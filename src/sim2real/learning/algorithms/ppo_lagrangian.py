"""PPO under a cost limit."""

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.ppo import Ppo
from sim2real.learning.multiplier import PidMultiplier
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats


class PpoLagrangian(Ppo):
    """The true cost sets the multiplier, and the smooth cost gives the direction."""

    saved = (*Ppo.saved, "multiplier")
    signals = ("reward", "continuous_cost")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.multiplier = PidMultiplier(settings)
        self._cost_weight = torch.zeros((), device=device)

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        multiplier = self.multiplier.update(status.episode_cost)
        self._cost_weight.fill_(multiplier)
        return {"multiplier": multiplier, **super().update(experience, status, random)}

    def objective(self, advantages: Tensor) -> Tensor:
        reward, cost = advantages.T
        return reward - self._cost_weight * cost
