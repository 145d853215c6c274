"""Deep Q-learning (Mnih et al., 2015). A recurrent network learns from stored sequences and states."""

import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays, namespace
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import Standing, step_by_step
from sim2real.learning.algorithms.off_policy import OffPolicy, target_of
from sim2real.learning.figures import Figures
from sim2real.learning.networks.heads import Categorical, Grid
from sim2real.learning.networks.policy import Actor, Policy
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.replay import Steps
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings


class Dqn(OffPolicy):
    """The policy's outputs are the actions' values."""

    saved = (*OffPolicy.saved, "target", "optimiser", "initial_epsilon")
    figures = ("critic_loss", "value")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.target, self._target_weights = target_of(self.policy.network)
        self.optimiser = ClippedAdam(self.policy.network, settings.max_gradient_norm)
        self.initial_epsilon = settings.dqn.initial_epsilon

    @staticmethod
    def objection(spaces: Spaces) -> str | None:
        several = spaces.choices and len(spaces.low) > 1
        return (
            "makes one choice a step, so it cannot take joint or MultiDiscrete actions" if several else None
        )

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> Policy:
        head = Categorical(spaces) if spaces.choices else Grid(spaces, settings.dqn.grid)
        return Policy(spaces, head, settings.network)

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        explores = (random.uniform(*shape, 1) + 1) / 2 < self._epsilon(progress)
        draws = step_by_step(
            torch.where(explores, random.integers(self.policy.head.outputs, *shape, 1), -1), arrays
        )

        def choose(values: Array) -> Array:
            drawn = next(draws)
            return namespace(drawn).where(drawn < 0, self.policy.head.best(values), drawn)

        return self.policy.actor(arrays, choose)

    def update(self, experience: Rollout, standing: Standing, random: DeviceArrays) -> Figures:
        return super().update(experience, standing, random) | {"epsilon": self._epsilon(standing.progress)}

    def inherit(self, checkpoint: Checkpoint) -> None:
        """A policy that has learned does not go back to acting at random, perhaps on a robot."""
        super().inherit(checkpoint | {"initial_epsilon": self.settings.dqn.final_epsilon})

    def descend(self, steps: Steps, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        if int(self.optimiser.steps) % self.settings.dqn.target_interval == 0:
            self._target_weights.copy_(self.optimiser.weights)
        seen, memory = (steps.observation, steps.memory, steps.follows), steps.memory
        with torch.no_grad():
            if self.memory_size:
                memory = self.policy.remember(self.target(*seen)[1], steps.action)
            ahead = self.target.forward(steps.next_observation, memory)[0].amax(dim=1)
            wanted = steps.reward + self.settings.discount * ~steps.terminated * ahead
        values = self.policy.network.forward(*seen)[0].gather(1, steps.action.long())[:, 0]
        loss = nn.functional.smooth_l1_loss(values, wanted)
        loss.backward()
        self.optimiser.step(rate)
        return loss.detach(), wanted.mean()

    def _epsilon(self, progress: float) -> float:
        settings = self.settings.dqn
        fallen = min(1.0, progress / settings.exploration_share)
        return self.initial_epsilon + fallen * (settings.final_epsilon - self.initial_epsilon)
