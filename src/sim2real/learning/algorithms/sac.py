"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018), under a cost limit if one is set."""

import math

import torch
from torch import Tensor, distributions, nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays, namespace
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus, step_by_step
from sim2real.learning.algorithms.off_policy import OffPolicy, target_of
from sim2real.learning.multiplier import PidMultiplier
from sim2real.learning.networks.heads import Squashed
from sim2real.learning.networks.layers import ActionValues
from sim2real.learning.networks.policy import Actor, TorchPolicy
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.replay import ReplayBatch
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats

_LOG_STD_RANGE = (-10, 2)


class Sac(OffPolicy):
    """Two critics estimate reward. With a cost limit, a third estimates the smooth cost."""

    saved = (
        *OffPolicy.saved,
        "critics",
        "targets",
        "log_temperature",
        "multiplier",
        "policy_optimiser",
        "critic_optimiser",
        "temperature_optimiser",
    )
    stat_names = ("critic_loss", "policy_loss", "entropy", "temperature")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self._limited = settings.cost_limit is not None
        columns = len(spaces.low)
        critics = 3 if self._limited else 2
        self.critics = ActionValues(critics, spaces.observation_size + columns, settings.network).to(device)
        self.targets, self._target_weights = target_of(self.critics)
        start = torch.tensor(math.log(settings.sac.initial_temperature), device=device)
        self.log_temperature = nn.ParameterList([start])
        self._target_entropy = settings.sac.entropy_per_action * columns
        self.policy_optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self.critic_optimiser = ClippedAdam(self.critics, settings.max_gradient_norm)
        self.temperature_optimiser = ClippedAdam(self.log_temperature, None)
        self._policy_parameters = list(self.policy.parameters())
        self.multiplier = PidMultiplier(settings)

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy:
        return TorchPolicy(spaces, Squashed(spaces, outputs_per_column=2), settings.network)

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        actor = self.warming_up(arrays, shape, random)
        if actor:
            return actor
        noise = step_by_step(random.normal(*shape, self.policy.head.action_size), arrays)

        def choose(output: Array) -> Array:
            mean, std = _mean_and_std(output)
            return namespace(output).tanh(mean + std * next(noise))

        return self.policy.actor(arrays, choose)

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        if status.ends_epoch:  # a single burst says little about the cost
            self.multiplier.update(status.episode_cost)
        return super().update(experience, status, random) | {"multiplier": self.multiplier.value}

    def gradient_step(self, batch: ReplayBatch, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        temperature = self.temperature_optimiser.weights[0].exp()
        target_values = self._target_values(batch, temperature, random)
        critic_loss = nn.functional.mse_loss(self.critics(batch.observation, batch.action), target_values)
        critic_loss.backward()
        self.critic_optimiser.step(rate)
        self._target_weights.lerp_(self.critic_optimiser.weights, self.settings.replay.target_rate)

        action, log_probability = self._sample(batch.observation, random)
        values = self.critics(batch.observation, action)
        value = values[:2].amin(dim=0)
        if self._limited:
            value = value - self.multiplier.value * values[2]
        policy_loss = (temperature * log_probability - value).mean()
        policy_loss.backward(inputs=self._policy_parameters)
        self.policy_optimiser.step(rate)

        entropy = -log_probability.detach().mean()
        # The gradient of log_temperature * (entropy - target).
        self.temperature_optimiser.gradient += entropy - self._target_entropy
        self.temperature_optimiser.step(rate)
        return critic_loss.detach(), policy_loss.detach(), entropy, temperature

    @torch.no_grad()
    def _target_values(self, batch: ReplayBatch, temperature: Tensor, random: DeviceArrays) -> Tensor:
        """(critic, sample) values for the critics to learn."""
        action, log_probability = self._sample(batch.next_observation, random)
        next_values = self.targets(batch.next_observation, action)
        discount = self.settings.discount * ~batch.terminated
        # The lesser of two critics, since the policy exploits whatever one of them overrates.
        soft_value = next_values[:2].amin(dim=0) - temperature * log_probability
        targets = 2 * [batch.reward + discount * soft_value]
        if self._limited:
            targets.append(batch.continuous_cost + discount * next_values[2])
        return torch.stack(targets)

    def _sample(self, inputs: Tensor, random: DeviceArrays) -> tuple[Tensor, Tensor]:
        noise = random.normal(len(inputs), self.policy.head.action_size)
        return squashed_sample(self.policy.network.dense.forward(inputs), noise)


def squashed_sample(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Actions, and their log-probabilities."""
    mean, std = _mean_and_std(output)
    raw = mean + std * noise
    action = raw.tanh()
    normal = distributions.Normal(mean, std, validate_args=False)
    log_slope = distributions.TanhTransform().log_abs_det_jacobian(raw, action)
    return action, (normal.log_prob(raw) - log_slope).sum(dim=1)


def _mean_and_std(output: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of the action before its tanh."""
    columns = output.shape[1] // 2
    log_std = output[:, columns:].clip(*_LOG_STD_RANGE)
    return output[:, :columns], namespace(output).exp(log_std)
