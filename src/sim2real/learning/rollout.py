"""Experience, as it was collected."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sim2real.core.errors import Diverged
from sim2real.core.vec_env import Transition
from sim2real.learning.networks.policy import PolicyStep

RETURN, COST, LENGTH = range(3)
"""The columns of an episode's totals."""


class RolloutSummary(NamedTuple):
    """What the log and the cost limit need to know of some experience."""

    steps: int
    cost: float
    """Of all those steps."""
    episodes: np.ndarray
    """A row of return, cost and length for each that ended."""
    longest: float
    """The most steps that any episode has had so far."""
    named_costs: tuple[float, ...] = ()


class Rollout(NamedTuple):
    """Collected steps, as tensors of (step, row, …)."""

    observation: Tensor
    memory: Tensor
    policy_step: PolicyStep
    result: Transition
    totals: Tensor
    """The episode's return, cost and length, after each step."""
    idle: Tensor | None
    named_costs: Tensor | None = None
    privileged: Tensor | None = None
    """(step, row, 2, …): what only a critic sees, before the step and after it."""

    @property
    def parts(self) -> tuple[Tensor, ...]:
        optional = (part for part in (self.idle, self.named_costs, self.privileged) if part is not None)
        return self.observation, self.memory, *self.policy_step, *self.result, self.totals, *optional

    def map(self, change: Callable[[Tensor], Tensor]) -> "Rollout":
        observation, memory, policy_step, result, totals, *optional = self
        return Rollout(
            change(observation),
            change(memory),
            PolicyStep(*map(change, policy_step)),
            Transition(*map(change, result)),
            change(totals),
            *(None if part is None else change(part) for part in optional),
        )

    def flat(self, values: Tensor) -> Tensor:
        """A sample for each real step. Where there is memory, each row's steps lie in order."""
        if self.idle is not None:
            return values.transpose(0, 1)[~self.idle.T]
        return (values.transpose(0, 1) if self.memory.shape[-1] else values).flatten(0, 1)

    def follows(self) -> Tensor:
        """For each sample, whether it is the step after the sample before it."""
        goes_on = ~self.result.ended if self.idle is None else ~(self.result.ended | self.idle)
        goes_on[-1] = False  # rolled round to the first step, which follows nothing
        return self.flat(goes_on.roll(1, dims=0))

    def summary(self) -> RolloutSummary:
        ended = self.result.ended
        steps = ended.numel()
        if self.idle is not None:
            ended = ended & ~self.idle
            steps -= int(self.idle.sum())
        return RolloutSummary(
            steps=steps,
            cost=self.result.cost.sum().item(),
            episodes=self.totals[ended].cpu().numpy(),
            longest=self.totals[..., LENGTH].max().item(),
            named_costs=() if self.named_costs is None else tuple(self.named_costs.sum((0, 1)).tolist()),
        )

    def check_finite(self) -> None:
        """Name the first NaN or infinity, since all later ones may follow from it."""
        named = {
            "observation": self.observation,
            "action": self.policy_step.action,
            "next observation": self.result.observation,
            "reward": self.result.reward,
            "cost": self.result.cost,
            "continuous cost": self.result.continuous_cost,
        }
        if torch.stack([values.sum() for values in named.values()]).isfinite().all():
            return
        for step in range(len(self.observation)):
            for name, values in named.items():
                found = (~values[step].isfinite()).nonzero()
                if len(found):
                    env, *entry = found[0].tolist()
                    value = values[step][(env, *entry)].item()
                    where = f"the {name}{entry or ''} of environment {env}, at step {step} of the epoch"
                    raise Diverged(f"{value} first appeared in {where}")
