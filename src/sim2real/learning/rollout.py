"""An epoch of experience: collected into buffers that are made once, and turned into advantages."""

import math

import numpy as np
import torch
from torch import Tensor

from sim2real.core.arrays import Array, Arrays
from sim2real.core.batch import Batch, Transition
from sim2real.core.errors import Diverged
from sim2real.core.state import Stateful
from sim2real.learning.networks import GaussianPolicy


class Rollout:
    """Tensors of (step, environment, …), in the order in which a step produces them."""

    def __init__(
        self, steps: int, envs: int, observation_size: int, action_size: int, device: str
    ) -> None:
        def buffer(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(steps, envs, *shape, dtype=dtype, device=device)

        self.observation = buffer(observation_size)
        self.mean_action = buffer(action_size)
        self.action = buffer(action_size)
        self.result = Transition(
            buffer(observation_size),
            buffer(),
            buffer(),
            buffer(),
            buffer(dtype=torch.bool),
            buffer(dtype=torch.bool),
        )

    @property
    def ended(self) -> Tensor:
        return self.result.terminated | self.result.truncated

    def check_finite(self) -> None:
        """Name the first NaN or infinity, since all later ones may follow from it."""
        named = {"observation": self.observation, "action": self.action}
        named |= dict(
            zip(
                ["next observation", "reward", "cost", "continuous cost"], self.result, strict=False
            )
        )
        if torch.stack([values.sum() for values in named.values()]).isfinite().all():
            return
        for step in range(len(self.action)):
            for name, values in named.items():
                if len(found := (~values[step].isfinite()).nonzero()):
                    env, *entry = found[0].tolist()
                    where = (
                        f"the {name}{entry or ''} of environment {env}, at step {step} of the epoch"
                    )
                    raise Diverged(
                        f"{values[step][tuple(found[0])].item()} first appeared in {where}"
                    )


class Collector(Stateful):
    """Keeps a batch of episodes going from epoch to epoch."""

    saved = ("batch", "observation", "totals")

    def __init__(self, batch: Batch, epoch_steps: int, seed: int, device: str) -> None:
        self.batch, self._device = batch, device
        steps = math.ceil(epoch_steps / batch.count)
        self.rollout = Rollout(
            steps, batch.count, batch.observation_size, len(batch.action_low), device
        )
        self.observation = batch.reset(seed)
        self.totals = torch.zeros(3, batch.count, device=device)  # return, cost and length so far

    @torch.no_grad()
    def collect(self, policy: GaussianPolicy, random: Arrays) -> Rollout:
        """Fill the rollout. Where the environment is on the GPU, nothing here waits for it."""
        rollout = self.rollout
        noise = random.normal(*rollout.action.shape) * policy.log_std.exp()
        for step in range(len(noise)):
            rollout.observation[step] = observation = torch.as_tensor(
                self.observation, device=self._device
            )
            rollout.mean_action[step] = mean = policy.mean(policy.normaliser(observation))
            rollout.action[step] = action = mean + noise[step]
            result = self.batch.step(hand_over(policy.to_environment(action), self.batch))
            for buffer, values in zip(rollout.result, result, strict=True):
                buffer[step] = torch.as_tensor(values)
            self.observation = self.batch.restart(result.terminated | result.truncated)
        return rollout

    def finished_episodes(self) -> np.ndarray:
        """A row of return, cost and length for each episode that ended in the last rollout."""
        result, ended = self.rollout.result, self.rollout.ended
        gains = torch.stack([result.reward, result.cost, torch.ones_like(result.cost)], dim=1)
        running = torch.empty_like(gains)
        for step, continues in enumerate(~ended):
            running[step] = self.totals + gains[step]
            self.totals = running[step] * continues
        return running.permute(0, 2, 1)[ended].cpu().numpy()


def hand_over(action: Tensor, batch: Batch) -> Array:
    """`action` as the kind of array that `batch` works with."""
    return action.cpu().numpy() if batch.arrays.xp is np else action


def generalised_advantages(
    gains: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    ended: Tensor,
    discount: float,
    decay: float,
) -> Tensor:
    """GAE (Schulman et al., 2016) over (step, environment, signal) tensors.

    A truncated episode bootstraps from `next_values`, and a terminated one does not.
    """
    advantages = gains + discount * next_values * ~terminated[..., None] - values
    carry = discount * decay * ~ended[..., None]
    for step in reversed(range(len(advantages) - 1)):
        advantages[step].addcmul_(carry[step], advantages[step + 1])
    return advantages
