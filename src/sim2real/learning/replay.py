"""The replay buffer."""

from typing import NamedTuple

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays
from sim2real.core.state import Checkpoint, Stateful, to_plain
from sim2real.learning.minibatches import sequences
from sim2real.learning.rollout import Rollout


class ReplayBatch(NamedTuple):
    """Stored steps, with a row for each. The fields' names are stored in backups."""

    observation: Tensor
    memory: Tensor
    follows: Tensor
    action: Tensor
    reward: Tensor
    continuous_cost: Tensor
    terminated: Tensor
    next_observation: Tensor

    @classmethod
    def of(cls, rollout: Rollout) -> "ReplayBatch":
        result = rollout.result
        flat = rollout.flat
        return cls(
            observation=flat(rollout.observation),
            memory=flat(rollout.memory),
            follows=rollout.follows(),
            action=flat(rollout.policy_step.action),
            reward=flat(result.reward),
            continuous_cost=flat(result.continuous_cost),
            terminated=flat(result.terminated),
            next_observation=flat(result.observation),
        )


class ReplayBuffer(Stateful):
    """The newest `capacity` steps, in a ring."""

    def __init__(self, capacity: int, device: str) -> None:
        self._capacity = capacity
        self._device = device
        self._ring: list[Tensor] = []  # a tensor for each field, once the first steps show their shapes
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def add(self, steps: ReplayBatch) -> None:
        if not self._ring:
            self._ring = [part.new_empty(self._capacity, *part.shape[1:]) for part in steps]
        count = len(steps.action)
        kept = min(count, self._capacity)
        self.added += count
        rows = torch.arange(self.added - kept, self.added, device=self._device) % self._capacity
        for stored, part in zip(self._ring, steps, strict=True):
            stored[rows] = part[-kept:]
        oldest = self.added % self._capacity
        ReplayBatch(*self._ring).follows[oldest] = False  # the step before it has been overwritten

    def sample(self, size: int, sequence_length: int, random: DeviceArrays) -> ReplayBatch:
        """About `size` steps, in sequences of `sequence_length` as they were stored."""
        rows = random.integers(len(self), max(1, size // sequence_length))
        if sequence_length > 1:
            rows = sequences(rows, sequence_length, len(self))
        return ReplayBatch(*(part.index_select(0, rows) for part in self._ring))

    def checkpoint(self) -> Checkpoint:
        steps = {name: part[: len(self)] for name, part in zip(ReplayBatch._fields, self._ring, strict=False)}
        return {"added": self.added, "steps": to_plain(steps)}

    def restore(self, checkpoint: Checkpoint) -> None:
        self.added = checkpoint["added"]
        self._ring = []
        if not self.added:
            return
        for name in ReplayBatch._fields:
            part = torch.tensor(checkpoint["steps"][name], device=self._device)
            self._ring.append(part.new_empty(self._capacity, *part.shape[1:]))
            self._ring[-1][: len(part)] = part
