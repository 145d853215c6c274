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
from sim2real.learning.networks import GaussianPolicy, Mlp
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.rollout import Rollout, generalised_advantages
from sim2real.learning.settings import TrainSettings


class Ppo(Stateful):
    saved: ClassVar[tuple[str, ...]] = ("policy", "critics", "policy_optimiser", "critic_optimiser")
    signals: tuple[str, ...] = ("reward",)
    """The fields of a transition that have a critic each."""

    def __init__(self, policy: GaussianPolicy, settings: TrainSettings, device: str) -> None:
        self.settings, self.policy = settings, policy.to(device)
        size = len(policy.normaliser.mean)
        self.critics = nn.ModuleList(Mlp(size, 1, settings.network, 1.0) for _ in self.signals).to(device)
        self.policy_optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self.critic_optimiser = ClippedAdam(self.critics, settings.max_gradient_norm)

    def objective(self, advantages: Tensor, episode_cost: float) -> tuple[Tensor, dict[str, float]]:
        """The one advantage that the policy follows, from one for each signal; and figures to log."""
        return advantages[:, 0], {}

    def update(
        self, rollout: Rollout, episode_cost: float, progress: float, random: DeviceArrays
    ) -> dict[str, float]:
        """Learn from an epoch. `progress` runs from 0 to 1 over the whole training."""
        settings, policy = self.settings, self.policy
        rate = settings.learning_rate + progress * (settings.final_learning_rate - settings.learning_rate)

        with torch.no_grad():
            inputs = policy.normaliser(rollout.observation).flatten(0, 1)
            advantages, returns = self._advantages(rollout, inputs)
            advantage, figures = self.objective(advantages, episode_cost)
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
            action = rollout.action.flatten(0, 1)
            old_log_probability = policy.log_probability(rollout.mean_action.flatten(0, 1), action)

        steps = []
        for minibatch in self._minibatches([inputs, action, old_log_probability, advantage, returns], random):
            steps.append(self._descend(rate, *minibatch))
            if settings.max_kl and steps[-1]["kl"] > settings.max_kl:
                break

        # Last, so that the update saw the same inputs as the policy that acted.
        policy.normaliser.update(rollout.observation.flatten(0, 1))
        std = policy.log_std.detach().exp().mean().item()
        figures |= {name: fmean(step[name] for step in steps) for name in steps[0]}
        return figures | {"learning_rate": rate, "action_std": std}

    def _minibatches(self, samples: list[Tensor], random: DeviceArrays) -> Iterator[tuple[Tensor, ...]]:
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
        rate: float,
        inputs: Tensor,
        action: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
        returns: Tensor,
    ) -> dict[str, float]:
        """One gradient step."""
        settings, policy = self.settings, self.policy
        log_probability = policy.log_probability(policy.mean(inputs), action)
        with torch.no_grad():
            log_ratio = log_probability - old_log_probability
            ratio = log_ratio.exp()
            gain = ratio * advantage
            objective = torch.min(gain, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantage)
            # The objective's slope in the log-probability is the gain, or where it is clipped nothing.
            slope = gain * (objective == gain) / len(gain)
        policy_loss = log_probability @ -slope
        if settings.entropy_bonus:
            policy_loss = policy_loss - settings.entropy_bonus * policy.log_std.sum()
        critic_loss = nn.functional.mse_loss(self._values(inputs), returns)

        (policy_loss + critic_loss).backward()
        with torch.no_grad():
            return _finite(
                policy_loss=-objective.mean(),
                critic_loss=critic_loss,
                kl=(ratio - 1 - log_ratio).mean(),
                policy_gradient=self.policy_optimiser.step(rate),
                critic_gradient=self.critic_optimiser.step(rate),
            )


def _finite(**figures: Tensor) -> dict[str, float]:
    numbers = {name: value.item() for name, value in figures.items()}
    for name, number in numbers.items():
        if not math.isfinite(number):
            raise Diverged(f"{number} first appeared in the {name.replace('_', ' ')}")
    return numbers
