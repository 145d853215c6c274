"""Proximal policy optimisation (Schulman et al., 2017), clipped or with an adaptive KL penalty."""

from typing import ClassVar

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import Standing
from sim2real.learning.algorithms.on_policy import Lesson, OnPolicy, standardised
from sim2real.learning.figures import Figures, means
from sim2real.learning.minibatches import minibatches
from sim2real.learning.networks.network import Seen
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.settings import TrainSettings


class Ppo(OnPolicy):
    saved: ClassVar[tuple[str, ...]] = (*OnPolicy.saved, "optimiser", "kl_penalty")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self.kl_penalty = 1.0

    def objective(self, advantages: Tensor, standing: Standing) -> tuple[Tensor, Figures]:
        """The one advantage that the policy follows, from one for each signal; and figures to log."""
        return advantages[:, 0], {}

    def improve(self, lesson: Lesson, standing: Standing, random: DeviceArrays) -> Figures:
        settings, rate = self.settings, self.settings.rate_at(standing.progress)
        advantage, figures = self.objective(lesson.advantages, standing)
        old_log_probability = self.head.log_probability(lesson.output, lesson.action)
        samples = [*lesson.seen, lesson.output, lesson.action, old_log_probability, standardised(advantage)]

        steps = []
        for minibatch in minibatches(
            samples, settings.minibatch, settings.passes, random, settings.network.run
        ):
            steps.append(self._descend(rate, Seen(*minibatch[:3]), *minibatch[3:]))
            if settings.ppo.max_kl and steps[-1]["kl"] > settings.ppo.max_kl:
                break
        if settings.ppo.objective == "adaptive_kl":
            figures["kl_penalty"] = self._adapt_penalty(lesson)
        return figures | means(steps)

    def _descend(
        self,
        rate: float,
        seen: Seen,
        old: Tensor,
        action: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
    ) -> dict[str, Tensor]:
        """One gradient step."""
        settings, output = self.settings, self.policy.forward(seen)
        clipped, clip = settings.ppo.objective == "clipped", settings.ppo.clip
        log_probability = self.head.log_probability(output, action)
        with torch.no_grad():
            log_ratio = log_probability - old_log_probability
            ratio = log_ratio.exp()
            gain = ratio * advantage
            objective = torch.min(gain, ratio.clamp(1 - clip, 1 + clip) * advantage) if clipped else gain
            # The objective's slope in the log-probability is the gain, or where it is clipped nothing.
            slope = gain * (objective == gain) / len(gain)
        loss = log_probability @ -slope
        if not clipped:
            loss = loss + self.kl_penalty * self.head.kl(old, output).mean()
        if settings.entropy_bonus:
            loss = loss - settings.entropy_bonus * self.head.entropy(output).mean()
        loss.backward()
        return {
            "policy_loss": -objective.mean(),
            "kl": (ratio - 1 - log_ratio).mean(),
            "policy_gradient": self.optimiser.step(rate),
        }

    @torch.no_grad()
    def _adapt_penalty(self, lesson: Lesson) -> float:
        kl, target = self.head.kl(lesson.output, self.policy(lesson.seen)).mean(), self.settings.ppo.target_kl
        factor = 2 if kl > 1.5 * target else 0.5 if kl < target / 1.5 else 1
        self.kl_penalty = min(max(self.kl_penalty * factor, 1e-3), 1e3)
        return self.kl_penalty
