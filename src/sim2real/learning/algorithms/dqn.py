"""Deep Q-learning (Mnih et al., 2015). A recurrent network learns from stored sequences and states."""

import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays, namespace
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import TrainingStatus, step_by_step
from sim2real.learning.algorithms.off_policy import OffPolicy, target_of
from sim2real.learning.networks.heads import Categorical, Grid
from sim2real.learning.networks.network import NetworkInput
from sim2real.learning.networks.policy import Actor, TorchPolicy
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.replay import ReplayBatch
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats


class Dqn(OffPolicy):
    """The policy's outputs are the actions' values."""

    saved = (*OffPolicy.saved, "target", "optimiser", "initial_epsilon")
    stat_names = ("critic_loss", "value")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.target, self._target_weights = target_of(self.policy.network)
        self.optimiser = ClippedAdam(self.policy.network, settings.max_gradient_norm)
        self.initial_epsilon = settings.dqn.initial_epsilon

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy:
        head = Categorical(spaces) if spaces.choices else Grid(spaces, settings.dqn.grid)
        return TorchPolicy(spaces, head, settings.network)

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        chance = (random.uniform(*shape, 1) + 1) / 2  # from 0 to 1
        random_actions = random.integers(self.policy.head.output_size, *shape, 1)
        explores = chance < self._epsilon(progress)
        draws = step_by_step(torch.where(explores, random_actions, -1), arrays)  # -1 is the greedy action

        def choose(values: Array) -> Array:
            drawn = next(draws)
            return namespace(drawn).where(drawn < 0, self.policy.head.mode(values), drawn)

        return self.policy.actor(arrays, choose)

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        return super().update(experience, status, random) | {"epsilon": self._epsilon(status.progress)}

    def warm_start(self, checkpoint: Checkpoint) -> None:
        """Start at the final epsilon: a trained policy must not act at random, perhaps on a robot."""
        super().warm_start(checkpoint | {"initial_epsilon": self.settings.dqn.final_epsilon})

    def gradient_step(self, batch: ReplayBatch, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        is_due = self.optimiser.steps % self.settings.dqn.target_interval == 0
        self._target_weights.copy_(torch.where(is_due, self.optimiser.weights, self._target_weights))
        network_input = NetworkInput(batch.observation, batch.memory, batch.follows)
        with torch.no_grad():
            next_memory = batch.memory
            if self.memory_size:
                _, state = self.target(*network_input)
                next_memory = self.policy.next_memory(state, batch.action)
            next_q, _ = self.target.forward(batch.next_observation, next_memory)
            target_values = batch.reward + self.settings.discount * ~batch.terminated * next_q.amax(dim=1)
        q, _ = self.policy.network.forward(*network_input)
        values = q.gather(1, batch.action.long())[:, 0]
        loss = nn.functional.smooth_l1_loss(values, target_values)
        loss.backward()
        self.optimiser.step(rate)
        return loss.detach(), target_values.mean()

    def _epsilon(self, progress: float) -> float:
        settings = self.settings.dqn
        fallen = min(1.0, progress / settings.exploration_share)
        return self.initial_epsilon + fallen * (settings.final_epsilon - self.initial_epsilon)
