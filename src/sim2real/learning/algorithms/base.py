"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays
from sim2real.core.mirror import Symmetry
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint, Stateful
from sim2real.learning.collector import Collector
from sim2real.learning.networks.policy import Actor, TorchPolicy
from sim2real.learning.rollout import RolloutSummary
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats


class TrainingStatus(NamedTuple):
    """Where training stands, at an update."""

    progress: float
    """From 0 to 1 over the whole training."""
    episode_cost: float
    """The latest estimate of an episode's true cost."""
    episode_length: float
    ends_epoch: bool
    named_costs: tuple[float, ...] = ()
    """As `episode_cost`."""


class Algorithm(Stateful, ABC):
    """Collects experience and learns from it, in turns."""

    policy: nn.Module
    memory_size: int
    """Of what an explorer carries from step to step."""
    is_capturable = False
    """Whether an explorer depends only on its policy's weights and its draws, and so can be captured."""

    @abstractmethod
    def actor(self, arrays: Arrays) -> Actor:
        """The deterministic policy, as it is evaluated and exported."""

    @abstractmethod
    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        """The policy as it acts for a rollout of `shape` (steps, rows)."""

    def collect(
        self, collector: Collector, progress: float, random: DeviceArrays
    ) -> tuple[Any, RolloutSummary]:
        """Collect the experience that `update` takes, and summarise it."""
        shape = collector.length, collector.env.count
        explorer = partial(self.explorer, collector.env.arrays, shape, progress, random)
        if self.is_capturable and collector.is_on_gpu:
            rollout = collector.collect_captured(explorer, random)
        else:
            rollout = collector.collect(explorer())
        rollout.check_finite()
        return rollout, rollout.summary()

    @abstractmethod
    def update(self, experience: Any, status: TrainingStatus, random: DeviceArrays) -> Stats: ...

    @abstractmethod
    def warm_start(self, checkpoint: Checkpoint) -> None:
        """Take what the same algorithm learned in another training, but none of its experience."""

    def use_symmetry(self, symmetry: Symmetry | None) -> None:
        """Take note of the symmetry of the environment that it is about to learn in."""

    def close(self) -> None:
        """Release any workers. They start again when they are needed."""


class SinglePolicy(Algorithm):
    """An algorithm that trains one policy. `Concurrent` holds several."""

    policy: TorchPolicy

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        self.settings = settings
        self.policy = self.make_policy(spaces, settings).to(device)
        self.memory_size = self.policy.network.memory_size

    @staticmethod
    @abstractmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy: ...

    def actor(self, arrays: Arrays) -> Actor:
        return self.policy.actor(arrays)

    def warm_start(self, checkpoint: Checkpoint) -> None:
        self.restore(checkpoint)


def step_by_step(noise: Tensor, arrays: Arrays) -> Iterator[Array]:
    """Iterate over the steps of a rollout's noise, in the environment's arrays."""
    return iter(arrays.asarray(noise.to(arrays.device)))
