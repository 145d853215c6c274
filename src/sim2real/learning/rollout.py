"""An epoch of experience: collected into buffers that are made once, and turned into advantages."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sim2real.core.arrays import Array, DeviceArrays
from sim2real.core.batch import Batch, Transition
from sim2real.core.errors import Diverged
from sim2real.core.state import Stateful
from sim2real.learning.networks import GaussianPolicy


class Rollout(NamedTuple):
    """Arrays of (step, environment, …), in the order in which a step produces them."""

    observation: Array
    mean_action: Array
    action: Array
    result: Transition

    @classmethod
    def empty(cls, steps: int, batch: Batch) -> Self:
        zeros = partial(batch.arrays.zeros, steps, batch.count)
        seen, done = batch.observation_size, len(batch.action_low)
        result = Transition(zeros(seen), zeros(), zeros(), zeros(), zeros() > 0, zeros() > 0)
        return cls(zeros(seen), zeros(done), zeros(done), result)

    def on(self, device: str) -> "Rollout":
        """As torch tensors, which share its memory where they can."""
        tensor = partial(torch.as_tensor, device=device)
        result = Transition(*map(tensor, self.result))
        return Rollout(tensor(self.observation), tensor(self.mean_action), tensor(self.action), result)

    @property
    def ended(self) -> Tensor:
        return self.result.terminated | self.result.truncated

    def check_finite(self) -> None:
        """Name the first NaN or infinity, since all later ones may follow from it."""
        named = {"observation": self.observation, "action": self.action}
        named |= dict(
            zip(["next observation", "reward", "cost", "continuous cost"], self.result, strict=False)
        )
        if torch.stack([values.sum() for values in named.values()]).isfinite().all():
            return
        for step in range(len(self.action)):
            for name, values in named.items():
                if len(found := (~values[step].isfinite()).nonzero()):
                    env, *entry = found[0].tolist()
                    where = f"the {name}{entry or ''} of environment {env}, at step {step} of the epoch"
                    raise Diverged(f"{values[step][tuple(found[0])].item()} first appeared in {where}")


class Collector(Stateful):
    """Keeps a batch of episodes going from epoch to epoch."""

    saved = ("batch", "observation", "totals")

    def __init__(self, batch: Batch, epoch_steps: int, seed: int, device: str) -> None:
        self.batch, self._device = batch, device
        self._buffers = Rollout.empty(math.ceil(epoch_steps / batch.count), batch)
        self.begin(seed)

    def begin(self, seed: int) -> None:
        """Abandon the episodes in flight for new ones."""
        self.observation = self.batch.reset(seed)
        self.batch.pause()
        self.totals = torch.zeros(3, self.batch.count, device=self._device)  # return, cost and length so far

    def collect(self, policy: GaussianPolicy, random: DeviceArrays) -> Rollout:
        """Fill the buffers. Where the environment is on the GPU, nothing here waits for it."""
        rollout, arrays = self._buffers, self.batch.arrays
        actor = policy.actor(arrays)
        noise = actor.std * arrays.asarray(random.normal(*rollout.action.shape).to(arrays.device))
        for step in range(len(noise)):
            rollout.observation[step] = self.observation
            rollout.mean_action[step] = mean = actor.mean(self.observation)
            rollout.action[step] = action = mean + noise[step]
            result = self.batch.step(actor.for_environment(action))
            for buffer, values in zip(rollout.result, result, strict=True):
                buffer[step] = values
            self.observation = self.batch.restart(result.terminated | result.truncated)
        self.batch.pause()
        return rollout.on(self._device)

    def finished_episodes(self, rollout: Rollout) -> np.ndarray:
        """A row of return, cost and length for each episode that ended in the newest rollout."""
        result, ended = rollout.result, rollout.ended
        gains = torch.stack([result.reward, result.cost, torch.ones_like(result.cost)], dim=1)
        running = torch.empty_like(gains)
        for step, continues in enumerate(~ended):
            running[step] = self.totals + gains[step]
            self.totals = running[step] * continues
        return running.permute(0, 2, 1)[ended].cpu().numpy()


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
