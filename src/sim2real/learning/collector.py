"""Keeps a batch of episodes going, and collects their steps into buffers that are made once."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from sim2real.core.arrays import Array, select
from sim2real.core.batch import Batch, Transition
from sim2real.core.state import Stateful
from sim2real.learning.networks.policy import Actor
from sim2real.learning.rollout import Rollout


class Collector(Stateful):
    saved = ("batch", "observation", "memory", "totals")

    def __init__(
        self, open_batch: Callable[[], Batch], least_steps: int, device: str, least_length: int = 1
    ) -> None:
        self.open_batch, self.batch, self._device = open_batch, open_batch(), device
        self.length = max(least_length, math.ceil(least_steps / self.batch.count))
        """The steps that each row takes in a rollout."""
        self._buffers: Rollout | None = None

    def begin(self, seed: int, memory_size: int) -> None:
        """Abandon the episodes in flight for new ones."""
        self.observation = self.batch.reset(seed)
        self.batch.pause()
        self.memory = self.batch.arrays.zeros(self.batch.count, memory_size)
        self.totals = self.batch.arrays.zeros(self.batch.count, 3)  # return, cost and length so far

    def collect(self, actor: Actor) -> Rollout:
        """Where the environment is on the GPU, nothing here waits for it."""
        batch = self.batch
        self.observation = batch.unpause(self.observation)
        for step in range(self.length):
            idle = batch.idle
            choice = actor(self.observation, self.memory)
            result = batch.step(choice.for_environment)
            rollout = self._store(
                step, Rollout(self.observation, self.memory, choice, result, self.totals, idle)
            )
            ended = result.ended
            self.observation = batch.restart(ended)
            if self.memory.shape[1]:
                self.memory = select(ended if idle is None else ended | idle, 0, choice.memory)
        batch.pause()
        return rollout._replace(totals=self._totals(rollout.result, rollout.idle)).map(self._tensor)

    def _store(self, step: int, taken: Rollout) -> Rollout:
        if self._buffers is None:
            self._buffers = taken.map(self._buffer_for)
        for buffer, part in zip(self._buffers.parts, taken.parts, strict=True):
            buffer[step] = part
        return self._buffers

    def _buffer_for(self, part: Array) -> Array:
        xp, device = self.batch.arrays.xp, self.batch.arrays.device
        kind = xp.bool if part.dtype == xp.bool else xp.float32
        return xp.zeros((self.length, *part.shape), dtype=kind, device=device)

    def _totals(self, result: Transition, idle: Array | None) -> Array:
        xp = self.batch.arrays.xp
        real = xp.ones_like(result.cost) if idle is None else self.batch.arrays.asarray(~idle)
        totals, goes_on = xp.stack([result.reward, result.cost, real], axis=2), ~result.ended[..., None]
        for step in range(self.length):
            totals[step] += self.totals
            self.totals = totals[step] * goes_on[step]
        return totals

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)
