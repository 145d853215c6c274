"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import ClassVar

import torch
from torch import Tensor, nn

from sim2real.core.arrays import DeviceArrays
from sim2real.core.errors import Diverged
from sim2real.core.state import Stateful
from sim2real.learning.networks import GaussianPolicy, mlp
from sim2real.learning.rollout import Rollout, generalised_advantages
from sim2real.learning.settings import TrainSettings


class Ppo(Stateful):
    saved: ClassVar[tuple[str, ...]] = ("policy", "critics", "optimiser")
    signals: tuple[str, ...] = ("reward",)
    """The fields of a transition that have a critic each."""

    def __init__(self, policy: GaussianPolicy, settings: TrainSettings, device: str) -> None:
        self.settings, self.policy = settings, policy.to(device)
        size = len(policy.normaliser.mean)
        self.critics = nn.ModuleList(mlp(size, 1, settings.network, 1.0) for _ in self.signals).to(
            device
        )
        self._parts = {
            "policy": list(policy.parameters()),
            "critic": list(self.critics.parameters()),
        }
        self.optimiser = torch.optim.Adam(
            [*self._parts["policy"], *self._parts["critic"]], eps=1e-5, fused=True
        )

    def objective(self, advantages: Tensor, episode_cost: float) -> tuple[Tensor, dict[str, float]]:
        """The one advantage that the policy follows, from one for each signal; and figures to log."""
        return advantages[:, 0], {}

    def update(
        self, rollout: Rollout, episode_cost: float, progress: float, random: DeviceArrays
    ) -> dict[str, float]:
        """Learn from an epoch. `progress` runs from 0 to 1 over the whole training."""
        settings, policy = self.settings, self.policy
        rate = settings.learning_rate + progress * (
            settings.final_learning_rate - settings.learning_rate
        )
        self.optimiser.param_groups[0]["lr"] = rate

        with torch.no_grad():
            inputs = policy.normaliser(rollout.observation).flatten(0, 1)
            advantages, returns = self._advantages(rollout, inputs)
            advantage, figures = self.objective(advantages, episode_cost)
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
            action = rollout.action.flatten(0, 1)
            old_log_probability = policy.log_probability(rollout.mean_action.flatten(0, 1), action)

        steps = []
        for minibatch in self._minibatches(
            [inputs, action, old_log_probability, advantage, returns], random
        ):
            steps.append(self._descend(*minibatch))
            if settings.max_kl and steps[-1]["kl"] > settings.max_kl:
                break

        # Last, so that the update saw the same inputs as the policy that acted.
        policy.normaliser.update(rollout.observation.flatten(0, 1))
        std = policy.log_std.detach().exp().mean().item()
        figures |= {name: fmean(step[name] for step in steps) for name in steps[0]}
        return figures | {"learning_rate": rate, "action_std": std}

    def _minibatches(
        self, samples: list[Tensor], random: DeviceArrays
    ) -> Iterator[tuple[Tensor, ...]]:
        for _ in range(self.settings.passes):
            order = random.permutation(len(samples[0]))
            shuffled = (part.index_select(0, order) for part in samples)
            yield from zip(*(part.split(self.settings.minibatch) for part in shuffled), strict=True)

    def _values(self, inputs: Tensor) -> Tensor:
        return torch.cat([critic(inputs) for critic in self.critics], dim=-1)

    def _advantages(self, rollout: Rollout, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(sample, signal) advantages, and the returns that the critics should have predicted."""
        result, settings = rollout.result, self.settings
        gains = torch.stack([getattr(result, signal) for signal in self.signals], dim=-1)
        gains[..., 0] *= settings.reward_scale
        values = self._values(inputs).view_as(gains)
        # A step's next value is the next step's value, except where there is no such step.
        next_values, last = values.roll(-1, dims=0), rollout.ended
        last[-1] = True
        next_values[last] = self._values(self.policy.normaliser(result.observation[last]))
        advantages = generalised_advantages(
            gains,
            values,
            next_values,
            result.terminated,
            rollout.ended,
            settings.discount,
            settings.gae_lambda,
        )
        return advantages.flatten(0, 1), (advantages + values).flatten(0, 1)

    def _descend(
        self,
        inputs: Tensor,
        action: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
        returns: Tensor,
    ) -> dict[str, float]:
        """One gradient step."""
        settings, policy = self.settings, self.policy
        log_ratio = policy.log_probability(policy.mean(inputs), action) - old_log_probability
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
        if settings.entropy_bonus:
            policy_loss = policy_loss - settings.entropy_bonus * policy.log_std.sum()
        critic_loss = nn.functional.mse_loss(self._values(inputs), returns)

        self.optimiser.zero_grad()
        (policy_loss + critic_loss).backward()
        figures = {"policy_loss": policy_loss, "critic_loss": critic_loss}
        figures["kl"] = (ratio - 1 - log_ratio).mean()
        for name, part in self._parts.items():
            figures[f"{name}_gradient"] = nn.utils.clip_grad_norm_(
                part, settings.max_gradient_norm, foreach=True
            )
        self.optimiser.step()
        return _finite(figures)


def _finite(figures: dict[str, Tensor]) -> dict[str, float]:
    numbers = {name: value.item() for name, value in figures.items()}
    for name, number in numbers.items():
        if not math.isfinite(number):
            raise Diverged(f"{number} first appeared in the {name.replace('_', ' ')}")
    return numbers
