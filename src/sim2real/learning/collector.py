"""Keeps a VecEnv's episodes going, and collects their steps into buffers that are made once."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor

from sim2real.core.arrays import Array, DeviceArrays, select
from sim2real.core.state import Checkpoint, Stateful
from sim2real.core.vec_env import Transition, VecEnv, costs_named
from sim2real.learning.capture import Captured
from sim2real.learning.networks.policy import Actor
from sim2real.learning.rollout import Rollout


class Collector(Stateful):
    saved = ("env", "observation", "memory", "totals")
    stored_as: ClassVar[dict[str, str]] = {"env": "batch"}

    def __init__(
        self,
        open_env: Callable[[], VecEnv],
        least_steps: int,
        device: str,
        least_length: int = 1,
        named_costs: Sequence[str] = (),
    ) -> None:
        self.open_env = open_env
        self.env = open_env()
        self._device = device
        self._names = named_costs
        self.length = max(least_length, math.ceil(least_steps / self.env.count))
        """The steps that each row takes in a rollout."""
        self._buffers: Rollout | None = None
        self.is_on_gpu = self.env.arrays.device != "cpu"
        self._graph: Captured[Rollout] | None = None
        self.terms: dict[str, Array] = {}
        """Each row's total of each reward and cost term, over the last rollout."""

    def begin(self, seed: int, memory_size: int) -> None:
        """Abandon the episodes in flight for new ones."""
        self._graph = None
        self.observation = self.env.reset(seed)
        self.env.pause()
        self.memory = self.env.arrays.zeros(self.env.count, memory_size)
        self.totals = self.env.arrays.zeros(self.env.count, 3)  # return, cost and length so far

    def restore(self, checkpoint: Checkpoint) -> None:
        self._graph = None
        super().restore(checkpoint)

    def collect_captured(self, explorer: Callable[[], Actor], random: DeviceArrays) -> Rollout:
        """As `collect`, in a CUDA graph. That calls `explorer` too, which draws from `random`."""
        self._graph = self._graph or Captured("Collection", self, random)
        return self._graph(lambda: self.collect(explorer()))

    def collect(self, actor: Actor) -> Rollout:
        """Take `length` steps in every row, without ever waiting for a GPU."""
        env = self.env
        stack = self.env.arrays.xp.stack
        self.observation = env.unpause(self.observation)
        terms: dict[str, Array] = {}
        for step in range(self.length):
            idle = env.idle
            privileged = env.privileged_observation()
            policy_step = actor(self.observation, self.memory)
            result = env.step(policy_step.for_environment)
            terms = {name: terms.get(name, 0) + value for name, value in env.terms().items()}
            costs = stack(costs_named(env, self._names), axis=1) if self._names else None
            privileged = (
                None if privileged is None else stack([privileged, env.privileged_observation()], axis=1)
            )
            taken = Rollout(
                self.observation, self.memory, policy_step, result, self.totals, idle, costs, privileged
            )
            rollout = self._store(step, taken)
            ended = result.ended
            self.observation = env.restart(ended)
            if self.memory.shape[1]:
                forgets = ended if idle is None else ended | idle
                self.memory = select(forgets, 0, policy_step.memory)
        env.pause()
        self.terms = terms
        totals = self._totals(rollout.result, rollout.idle)
        return rollout._replace(totals=totals).map(self._tensor)

    def _store(self, step: int, taken: Rollout) -> Rollout:
        if self._buffers is None:
            self._buffers = taken.map(self._buffer_for)
        for buffer, part in zip(self._buffers.parts, taken.parts, strict=True):
            buffer[step] = part
        return self._buffers

    def _buffer_for(self, part: Array) -> Array:
        xp = self.env.arrays.xp
        device = self.env.arrays.device
        kind = xp.bool if part.dtype == xp.bool else xp.float32
        return xp.zeros((self.length, *part.shape), dtype=kind, device=device)

    def _totals(self, result: Transition, idle: Array | None) -> Array:
        """Each episode's return, cost and length after each step. `self.totals` moves on to the last."""
        xp = self.env.arrays.xp
        counts = xp.ones_like(result.cost) if idle is None else self.env.arrays.asarray(~idle)
        totals = xp.stack([result.reward, result.cost, counts], axis=2)
        goes_on = ~result.ended[..., None]
        for step in range(self.length):
            totals[step] += self.totals
            self.totals = totals[step] * goes_on[step]
        return totals

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)
