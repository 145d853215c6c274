"""Trust region policy optimisation (Schulman et al., 2015)."""

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import Standing
from sim2real.learning.algorithms.on_policy import Lesson, OnPolicy, standardised
from sim2real.learning.figures import Figures, means
from sim2real.learning.optimiser import flattened
from sim2real.learning.settings import TrainSettings
from sim2real.learning.trust_region import TrustRegion


class Trpo(OnPolicy):
    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.weights = flattened(self.policy)

    def improve(self, lesson: Lesson, standing: Standing, random: DeviceArrays) -> Figures:
        max_kl = self.settings.trust_region.max_kl
        lesson = lesson._replace(advantages=standardised(lesson.advantages[:, :1]))
        lesson, region, (before,) = self.linearise(lesson)
        gradient = region.gradient(before)
        direction = region.natural(gradient)
        step = direction * (2 * max_kl / (gradient @ direction + 1e-12)).sqrt()

        def acceptable() -> bool:
            (gain,), kl = self.surrogates(lesson)
            return bool(kl <= max_kl and gain > before)

        return self.report(lesson, gradient, region.search(step, acceptable))

    def linearise(self, lesson: Lesson) -> tuple[Lesson, TrustRegion, Tensor]:
        """The lesson with torch's own outputs, the region around the policy, and the surrogates there."""
        with torch.no_grad():
            lesson = lesson._replace(output=self.policy(lesson.seen))
        gains, kl = self.surrogates(lesson)
        return lesson, TrustRegion(self.policy, self.weights, kl, self.settings.trust_region), gains

    def surrogates(self, lesson: Lesson) -> tuple[Tensor, Tensor]:
        """Each signal's mean advantage under the policy as it is now, and its KL from the one that acted."""
        head, output = self.head, self.policy(lesson.seen)
        now, then = (head.log_probability(each, lesson.action) for each in (output, lesson.output))
        gains = (now - then).exp() @ lesson.advantages / len(output)
        bonus = self.settings.entropy_bonus * head.entropy(output).mean()
        return torch.cat([gains[:1] + bonus, gains[1:]]), head.kl(lesson.output, output).mean()

    @torch.no_grad()
    def report(self, lesson: Lesson, gradient: Tensor, share: float) -> Figures:
        gains, kl = self.surrogates(lesson)
        figures = means([{"policy_gradient": gradient.norm(), "policy_loss": -gains[0], "kl": kl}])
        return figures | {"step_share": share}
