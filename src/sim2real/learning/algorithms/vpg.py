"""The vanilla policy gradient (Williams, 1992): one gradient step on each epoch."""

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import Standing
from sim2real.learning.algorithms.on_policy import Lesson, OnPolicy, standardised
from sim2real.learning.figures import Figures, means
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.settings import TrainSettings


class Vpg(OnPolicy):
    saved = (*OnPolicy.saved, "optimiser")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)

    def improve(self, lesson: Lesson, standing: Standing, random: DeviceArrays) -> Figures:
        output = self.policy(lesson.seen)
        gain = self.head.log_probability(output, lesson.action) * standardised(lesson.advantages[:, 0])
        loss = -(gain + self.settings.entropy_bonus * self.head.entropy(output)).mean()
        loss.backward()
        norm = self.optimiser.step(self.settings.rate_at(standing.progress))
        return means([{"policy_loss": loss.detach(), "policy_gradient": norm}])
