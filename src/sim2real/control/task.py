"""The interface of every task."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.robot import Start, State
from sim2real.core.state import Stateful
from sim2real.core.vec_env import Account


class Outcome(NamedTuple):
    """What one step brought, with a row for each robot."""

    reward: Array
    cost: Array
    """What the cost limit counts."""
    continuous_cost: Array
    """A smooth version of it, which only shapes the gradient."""
    terminated: Array
    """Whether it ended the episode, as a crash does."""


class BaseTask(Stateful, ABC):
    """One implementation serves the simulators and the robot, so it sees only the robot's state."""

    saved: ClassVar[tuple[str, ...]] = ("arrays",)
    arrays: Arrays
    features: dict[str, int]
    """The name and width of each part of `observe`'s result, in order."""
    truth_size = 0
    command_low: np.ndarray
    command_high: np.ndarray
    """The commands that the actions -1 and 1 stand for."""

    @property
    def command_bounds(self) -> np.ndarray:
        """The least and the greatest command. Narrower ones clip, so that each action keeps its meaning."""
        return np.array([self.command_low, self.command_high], float)

    @abstractmethod
    def place(self, mask: Array) -> Start:
        """Where a simulator should begin the episodes under `mask`."""

    def begin(self, mask: Array, state: State) -> None:
        """Set up the episodes under `mask`, around wherever their robots turned out to be."""

    def allowed(self, command: Array, state: State) -> Array:
        """What the robot is given in place of `command`. `state` is as it was sensed."""
        return command

    def named_costs(self, before: State, after: State) -> dict[str, Array]:
        """Of the step that was just scored. `train.cost_limits` may give each a limit of its own."""
        return {}

    def truth(self, state: State) -> Array | None:
        """(batch, `truth_size`) numbers near 1 that no sensor gives, for the critics."""
        return None

    def account(self) -> Account | None:
        """What it adds to an evaluation of the episodes that it has begun."""
        return None

    @abstractmethod
    def score(self, before: State, after: State) -> Outcome:
        """The step from `before` to `after`. A simulator gives the true states, and not the sensed ones."""

    @abstractmethod
    def observe(self, state: State) -> list[Array]:
        """One (batch, width) array for each of `features`."""
