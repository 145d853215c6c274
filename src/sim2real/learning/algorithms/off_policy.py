"""What the algorithms with a replay buffer share."""

import copy
from abc import abstractmethod
from typing import ClassVar, TypeVar

from torch import Tensor, nn

from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import SinglePolicy, TrainingStatus, step_by_step
from sim2real.learning.networks.policy import Actor
from sim2real.learning.optimiser import flattened
from sim2real.learning.replay import ReplayBatch, ReplayBuffer
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats, mean_stats

Part = TypeVar("Part", bound=nn.Module)


class OffPolicy(SinglePolicy):
    saved: ClassVar[tuple[str, ...]] = ("policy", "replay", "updates_due")
    stored_as: ClassVar[dict[str, str]] = {"updates_due": "owed"}
    stat_names: tuple[str, ...]
    """The names of what `gradient_step` gives."""

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.replay = ReplayBuffer(settings.replay.capacity, device)
        self.updates_due = 0.0  # gradient steps

    @abstractmethod
    def gradient_step(self, batch: ReplayBatch, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        """One gradient step, on steps whose observations are normalised and whose rewards are scaled."""

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        """Store a burst of steps, and make up the gradient steps that are due."""
        settings = self.settings
        new = ReplayBatch.of(experience)
        self.replay.add(new)
        self.policy.normaliser.update(new.observation)
        if self.replay.added >= settings.replay.warm_up:
            self.updates_due += settings.replay.updates_per_step * len(new.action)

        rate = settings.rate_at(status.progress)
        reports = []
        while self.updates_due >= 1:
            self.updates_due -= 1
            values = self.gradient_step(self._sample_batch(random), rate, random)
            reports.append(dict(zip(self.stat_names, values, strict=True)))
        stats = mean_stats(reports) if reports else dict.fromkeys(self.stat_names)
        return stats | {"learning_rate": rate}

    def _sample_batch(self, random: DeviceArrays) -> ReplayBatch:
        settings = self.settings
        normaliser = self.policy.normaliser
        batch = self.replay.sample(settings.minibatch, settings.network.sequence_length, random)
        return batch._replace(
            observation=normaliser(batch.observation),
            next_observation=normaliser(batch.next_observation),
            reward=settings.reward_scale * batch.reward,
        )

    def warm_start(self, checkpoint: Checkpoint) -> None:
        self.restore(checkpoint | {"replay": self.replay.checkpoint()})

    def warming_up(self, arrays: Arrays, shape: tuple[int, int], random: DeviceArrays) -> Actor | None:
        """An actor that draws uniformly, until the policy has seen `replay.warm_up` steps; and then None."""
        if self.policy.normaliser.count >= self.settings.replay.warm_up:
            return None
        actions = step_by_step(random.uniform(*shape, self.policy.head.action_size), arrays)
        return self.policy.actor(arrays, lambda _: next(actions))


def target_of(part: Part) -> tuple[Part, Tensor]:
    """A copy that gradients do not reach, and its weights as one vector."""
    target = copy.deepcopy(part).requires_grad_(False)
    return target, flattened(target)
