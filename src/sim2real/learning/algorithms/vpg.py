"""The vanilla policy gradient (Williams, 1992): one gradient step on each epoch."""

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.on_policy import OnPolicy, Samples, standardised
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures


class Vpg(OnPolicy):
    saved = (*OnPolicy.saved, "optimiser")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)

    def update_policy(self, samples: Samples, status: TrainingStatus, random: DeviceArrays) -> Measures:
        output = self.policy(samples.network_input)
        advantage = standardised(samples.advantages[:, 0])
        objective = self.head.log_probability(output, samples.action) * advantage
        bonus = self.settings.entropy_bonus * self.head.entropy(output)
        loss = -(objective + bonus).mean()
        loss.backward()
        norm = self.optimiser.step(self.rate)
        return {"policy_loss": loss.detach(), "policy_gradient": norm}
