"""Observations and actions as rows of floats, which is all that learners and exported policies see."""

import math
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from sim2real.core.section import Section


class Part(Section):
    """One array of an observation."""

    path: tuple[str | int, ...] = ()
    """The keys that lead to it, in an observation of nested dicts and tuples."""
    shape: tuple[int, ...] = ()
    choices: tuple[int, ...] = ()
    """For a discrete one, the values that it takes. Each gets a column."""

    @property
    def size(self) -> int:
        return len(self.choices) or math.prod(self.shape)

    def columns(self, observation: Any) -> np.ndarray:
        value = reduce(getitem, self.path, observation)
        return np.equal(self.choices, value) if self.choices else np.asarray(value).reshape(self.size)


class Codec(Section):
    """Translates for one agent, with no need of Gymnasium."""

    parts: tuple[Part, ...]
    action_shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    discrete: bool
    dtype: str = "float32"
    """Of an action."""

    @property
    def is_flat(self) -> bool:
        return [(part.path, len(part.shape)) for part in self.parts] == [((), 1)]

    def encode(self, observation: Any, row: np.ndarray) -> None:
        """Write `observation` at the start of `row`, in the order of `gymnasium.spaces.flatten`."""
        start = 0
        for part in self.parts:
            columns = part.columns(observation)
            row[start : start + len(columns)] = columns
            start += len(columns)

    def decode(self, rows: np.ndarray) -> Any:
        """The action in a row, or in each of several. A team's rows are made for its largest action."""
        actions = np.minimum(np.maximum(rows[..., : len(self.low)], self.low), self.high)
        actions = (actions.round() if "int" in self.dtype else actions).astype(self.dtype)
        return actions.reshape(rows.shape[:-1] + self.action_shape)[()]


class Spaces(Section):
    """The rows of a batch."""

    observation_size: int
    low: tuple[float, ...]
    high: tuple[float, ...]
    """Of each column of an action."""
    choices: int = 0
    """For discrete actions, how many whole numbers each column may be."""
    picture: tuple[int, ...] = ()
    """The shape of an image in the observation."""
    picture_starts: tuple[int, ...] = ()
    """Where it begins; in a joint observation, where each agent's does."""
    truth_size: int = 0
    """Of what only a critic sees."""
    team: int = 1
    """Consecutive rows that are agents in one episode."""
    policies: int = 1
    """Policies that take turns at the rows: one, or one for each agent."""
    codecs: dict[str, Codec] = {}  # noqa: RUF012
    """By agent. A lone agent's name is empty."""

    def random_actions(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """A row for each of `count`, drawn evenly."""
        return generator.uniform(self.low, self.high, (count, len(self.low)))
