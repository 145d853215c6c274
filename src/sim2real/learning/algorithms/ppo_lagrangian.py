"""PPO under cost limits."""

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint, to_plain
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.ppo import Ppo
from sim2real.learning.multiplier import PidMultiplier
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats


class PpoLagrangian(Ppo):
    """PPO with a Lagrange multiplier, which the true cost sets. The smooth cost gives the direction."""

    saved = (*Ppo.saved, "multiplier")
    signals = ("reward", "continuous_cost")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.multiplier = PidMultiplier(settings)
        self._named = {name: PidMultiplier(settings, name) for name in settings.limits}
        self._cost_weights = torch.zeros(1 + len(self._named), device=device)

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        weights = [self.multiplier.update(status.episode_cost)]
        stats: Stats = {"multiplier": weights[0]}
        for (name, multiplier), cost in zip(self._named.items(), status.named_costs, strict=True):
            weights.append(multiplier.update(cost))
            stats |= {f"estimated_cost_{name}": cost, f"multiplier_{name}": weights[-1]}
        for column, weight in enumerate(weights):
            self._cost_weights[column].fill_(weight)
        return stats | super().update(experience, status, random)

    def objective(self, advantages: Tensor) -> Tensor:
        return advantages[:, 0] - (self._cost_weights * advantages[:, 1:]).sum(dim=1)

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {"named_multipliers": to_plain(self._named)}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        for name, multiplier in self._named.items():
            multiplier.restore(checkpoint["named_multipliers"][name])
