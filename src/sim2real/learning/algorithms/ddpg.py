"""Deep deterministic policy gradient (Lillicrap et al., 2016)."""

import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import step_by_step
from sim2real.learning.algorithms.off_policy import OffPolicy, target_of
from sim2real.learning.networks.heads import Squashed
from sim2real.learning.networks.layers import ActionValues
from sim2real.learning.networks.policy import Actor, PolicyStep, TorchPolicy
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.replay import ReplayBatch
from sim2real.learning.settings import TrainSettings


class Ddpg(OffPolicy):
    saved = (
        *OffPolicy.saved,
        "critic",
        "target_policy",
        "target_critic",
        "policy_optimiser",
        "critic_optimiser",
    )
    stat_names = ("critic_loss", "policy_loss")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.memory_size = len(spaces.low)  # the noise, which so begins each episode at zero
        self.critic = ActionValues(1, spaces.observation_size + len(spaces.low), settings.network).to(device)
        self.target_policy, self._target_policy_weights = target_of(self.policy)
        self.target_critic, self._target_critic_weights = target_of(self.critic)
        self.policy_optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self.critic_optimiser = ClippedAdam(self.critic, settings.max_gradient_norm)
        self._policy_parameters = list(self.policy.parameters())

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy:
        return TorchPolicy(spaces, Squashed(spaces), settings.network)

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        """The policy, with Ornstein-Uhlenbeck noise on its actions."""
        actor = self.warming_up(arrays, shape, random)
        if actor:
            return actor
        settings = self.settings.ddpg
        head = self.policy.head
        kicks = step_by_step(settings.noise * random.normal(*shape, head.action_size), arrays)
        drift: Array = None  # `act` sets it before each use
        noisy = self.policy.actor(arrays, lambda output: (head.mode(output) + drift).clip(-1, 1))

        def act(observation: Array, memory: Array) -> PolicyStep:
            nonlocal drift
            drift = (1 - settings.reversion) * memory + next(kicks)
            return noisy(observation, drift)  # which hands the drift on, as the next memory

        return act

    def gradient_step(self, batch: ReplayBatch, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        with torch.no_grad():
            action = self.target_policy.network.dense.forward(batch.next_observation).tanh()
            next_values = self.target_critic(batch.next_observation, action)
            target_values = batch.reward + self.settings.discount * ~batch.terminated * next_values
        critic_loss = nn.functional.mse_loss(self.critic(batch.observation, batch.action), target_values)
        critic_loss.backward()
        self.critic_optimiser.step(rate)

        action = self.policy.network.dense.forward(batch.observation).tanh()
        policy_loss = -self.critic(batch.observation, action).mean()
        policy_loss.backward(inputs=self._policy_parameters)
        self.policy_optimiser.step(rate)

        self._target_critic_weights.lerp_(self.critic_optimiser.weights, self.settings.replay.target_rate)
        self._target_policy_weights.lerp_(self.policy_optimiser.weights, self.settings.replay.target_rate)
        return critic_loss.detach(), policy_loss.detach()
