"""What the algorithms with a replay buffer share."""

import copy
from abc import abstractmethod
from typing import ClassVar, TypeVar

from torch import Tensor, nn

from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import Algorithm, Standing, step_by_step
from sim2real.learning.figures import Figures, means
from sim2real.learning.networks.policy import Actor
from sim2real.learning.optimiser import flattened
from sim2real.learning.replay import Replay, Steps
from sim2real.learning.rollout import Rollout
from sim2real.learning.settings import TrainSettings

Part = TypeVar("Part", bound=nn.Module)


class OffPolicy(Algorithm):
    saved: ClassVar[tuple[str, ...]] = ("policy", "replay", "owed")
    figures: tuple[str, ...]
    """The names of what `descend` gives."""

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.replay = Replay(settings.replay.capacity, device)
        self.owed = 0.0  # gradient steps

    @abstractmethod
    def descend(self, steps: Steps, rate: float, random: DeviceArrays) -> tuple[Tensor, ...]:
        """One gradient step, on steps whose observations are normalised and whose rewards are scaled."""

    def update(self, experience: Rollout, standing: Standing, random: DeviceArrays) -> Figures:
        """Store a burst of steps, and make up the gradient steps that are due."""
        settings, normaliser, new = self.settings, self.policy.normaliser, Steps.of(experience)
        self.replay.add(new)
        normaliser.update(new.observation)
        if self.replay.added >= settings.replay.warm_up:
            self.owed += settings.replay.updates_per_step * len(new.action)
        rate, reports = settings.rate_at(standing.progress), []
        while self.owed >= 1:
            self.owed -= 1
            steps = self.replay.sample(settings.minibatch, settings.network.run, random)
            steps = steps._replace(
                observation=normaliser(steps.observation),
                next_observation=normaliser(steps.next_observation),
                reward=settings.reward_scale * steps.reward,
            )
            reports.append(dict(zip(self.figures, self.descend(steps, rate, random), strict=True)))
        return (means(reports) if reports else dict.fromkeys(self.figures)) | {"learning_rate": rate}

    def inherit(self, checkpoint: Checkpoint) -> None:
        self.restore(checkpoint | {"replay": self.replay.checkpoint()})

    def warming_up(self, arrays: Arrays, shape: tuple[int, int], random: DeviceArrays) -> Actor | None:
        """Evenly random continuous actions, for as long as a new policy has nothing to go on."""
        if self.policy.normaliser.count >= self.settings.replay.warm_up:
            return None
        actions = step_by_step(random.uniform(*shape, self.policy.head.columns), arrays)
        return self.policy.actor(arrays, lambda _: next(actions))


def target_of(part: Part) -> tuple[Part, Tensor]:
    """A copy that gradients do not reach, and its weights as one vector."""
    target = copy.deepcopy(part).requires_grad_(False)
    return target, flattened(target)


def needs_continuous_actions(spaces: Spaces) -> str | None:
    return "needs continuous actions, and these are discrete" if spaces.choices else None
