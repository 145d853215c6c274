"""Proximal policy optimisation (Schulman et al., 2017), clipped or with an adaptive KL penalty."""

from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.mirror import Mirror, Symmetry
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.on_policy import OnPolicy, Samples, standardised
from sim2real.learning.capture import Captured
from sim2real.learning.minibatches import minibatches
from sim2real.learning.networks.network import NetworkInput
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures, Stats, means


class Ppo(OnPolicy):
    saved: ClassVar[tuple[str, ...]] = (*OnPolicy.saved, "optimiser", "kl_penalty")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self.kl_penalty = 1.0
        self._policy_rate = torch.zeros((), device=device)
        self._kl_weight = torch.ones((), device=device)
        self._graph: Captured[Measures] | None = None

    def use_symmetry(self, symmetry: Symmetry | None) -> None:
        """Tie the weights of plain networks, so that whatever they learn of one side holds for the other."""
        self._graph = None
        if not (symmetry and self.policy.network.is_mlp):
            self.optimiser.tie(None)
            self.baseline.tie(None)
            return
        seen, action, privileged = symmetry
        of_noise = action._replace(signs=abs(action.signs))
        self.optimiser.tie(
            Mirror.side_by_side([self.policy.network.dense.weight_mirror(seen, action), of_noise])
        )
        self.baseline.tie(Mirror.side_by_side([seen, privileged]))
        self._seen = seen.on(self.rate)

    def to_normalise_by(self, observations: Tensor) -> Tensor:
        return torch.cat([observations, self._seen(observations)]) if self.optimiser.mirror else observations

    def objective(self, advantages: Tensor) -> Tensor:
        """The one advantage that the policy follows, from one for each signal."""
        return advantages[:, 0]

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        settings = self.settings
        share = settings.policy_rate_share if status.progress >= settings.critics_first else 0.0
        self._policy_rate.fill_(share * settings.rate_at(status.progress))
        self._kl_weight.fill_(self.kl_penalty)
        stats = super().update(experience, status, random)
        kl = stats.pop("final_kl", None)
        if kl is not None:
            stats["kl_penalty"] = self._adapt_penalty(kl)
        return stats

    def learn(self, rollout: Rollout, status: TrainingStatus, random: DeviceArrays) -> Measures:
        learn = partial(super().learn, rollout, status, random)
        # Idle rows leave another number of samples each time, and least squares waits for its solver.
        if not self.on_gpu or rollout.idle is not None or self.settings.baseline == "linear":
            return learn()
        self._graph = self._graph or Captured("The update", self, random)
        return self._graph(learn, rollout)

    def update_policy(self, samples: Samples, status: TrainingStatus, random: DeviceArrays) -> Measures:
        settings = self.settings
        advantage = self.objective(samples.advantages)
        old_log_probability = self.head.log_probability(samples.output, samples.action)
        parts = [
            *samples.network_input,
            samples.output,
            samples.action,
            old_log_probability,
            standardised(advantage),
        ]
        batches = minibatches(
            parts, settings.minibatch, settings.passes, random, settings.network.sequence_length
        )

        steps = []
        too_far = None
        for inputs, memory, follows, *rest in batches:
            steps.append(self._gradient_step(too_far, NetworkInput(inputs, memory, follows), *rest))
            if settings.ppo.max_kl:
                beyond = (steps[-1]["kl"] > settings.ppo.max_kl).float()
                too_far = beyond if too_far is None else torch.maximum(too_far, beyond)
                if not self.on_gpu and too_far:  # a GPU goes on, and skips each step
                    break
        measures = means(steps)
        if settings.ppo.objective == "adaptive_kl":
            with torch.no_grad():
                measures["final_kl"] = self.head.kl(samples.output, self.policy(samples.network_input)).mean()
        return measures

    def _gradient_step(
        self,
        skip: Tensor | None,
        network_input: NetworkInput,
        old: Tensor,
        action: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
    ) -> dict[str, Tensor]:
        settings = self.settings
        from_network, backward = self.policy.network.differentiable(*network_input)
        output = self.head.complete(from_network.requires_grad_(), lambda parameter: parameter)
        log_ratio = self.head.log_probability(output, action) - old_log_probability
        ratio = log_ratio.exp()

        if settings.ppo.objective == "clipped":
            clipped_ratio = ratio.clamp(1 - settings.ppo.clip, 1 + settings.ppo.clip)
            policy_loss = -torch.min(ratio * advantage, clipped_ratio * advantage).mean()
            loss = policy_loss
        else:
            policy_loss = -(ratio * advantage).mean()
            loss = policy_loss + self._kl_weight * self.head.kl(old, output).mean()
        if settings.entropy_bonus:
            loss = loss - settings.entropy_bonus * self.head.entropy(output).mean()
        loss.backward()
        assert from_network.grad is not None
        backward(from_network.grad)
        norm = self.optimiser.step(self._policy_rate, skip)

        with torch.no_grad():
            kl = (ratio - 1 - log_ratio).mean()  # an estimate that is never negative
        return {"policy_loss": policy_loss.detach(), "kl": kl, "policy_gradient": norm}

    def _adapt_penalty(self, kl: float) -> float:
        target = self.settings.ppo.target_kl
        if kl > 1.5 * target:
            self.kl_penalty *= 2
        elif kl < target / 1.5:
            self.kl_penalty /= 2
        self.kl_penalty = min(max(self.kl_penalty, 1e-3), 1e3)
        return self.kl_penalty
