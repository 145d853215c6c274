"""A batch of episodes, as learners and evaluation see any environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful


class Transition(NamedTuple):
    """What one step led to. `observation` is the true last one where an episode ended."""

    observation: Array
    reward: Array
    cost: Array
    continuous_cost: Array
    terminated: Array
    truncated: Array


class Batch(Stateful, ABC):
    """`count` episodes that advance together. None restarts until it is told to."""

    count: int
    resumable = True
    """Whether a checkpoint holds the episodes in flight."""
    arrays: Arrays
    observation_size: int
    action_low: np.ndarray
    action_high: np.ndarray

    @abstractmethod
    def reset(self, seed: int) -> Array:
        """Begin every episode from `seed`, and return the observations."""

    @abstractmethod
    def step(self, action: Array) -> Transition: ...

    @abstractmethod
    def restart(self, mask: Array) -> Array:
        """Begin new episodes under `mask`, and return the observations of all."""

    def pause(self) -> None:
        """The next step will be a while."""

    @abstractmethod
    def close(self) -> None: ...


def play(
    batch: Batch, act: Callable[[Array], Array], episodes: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The return and the cost of each of `episodes` episodes.

    Every slot plays a set number of whole episodes. Taking the first to finish would favour short
    ones.
    """
    totals = []
    observation = batch.reset(seed)
    while True:
        total, running = batch.arrays.zeros(2, batch.count), batch.arrays.flags(batch.count, True)
        while running.any():
            step = batch.step(act(observation))
            total[0] += step.reward * running
            total[1] += step.cost * running
            ended = step.terminated | step.truncated
            running = running & ~ended
            observation = batch.restart(ended) if running.any() else step.observation
        totals.append(np.array(total.tolist()))
        if len(totals) * batch.count >= episodes:
            returns, costs = np.concatenate(totals, axis=1)[:, :episodes]
            return returns, costs
        observation = batch.restart(~running)
