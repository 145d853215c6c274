"""Other people's environments, as a batch of episodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.batch import Batch, NotRepeatable, Transition
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint

Score = tuple[float, float, float, bool, bool]
"""Reward, cost, continuous cost, terminated and truncated."""


class Game(ABC):
    """A foreign environment. It has a seat for each agent, or for each copy if it is vectorised."""

    may_idle = True

    def __init__(self, spaces: Spaces, seats: int) -> None:
        self.spaces = spaces
        self.observations = np.zeros((seats, spaces.observation_size), np.float32)
        """What each seat acts on next."""
        self.idle = np.zeros(seats, bool)

    @abstractmethod
    def begin(self, seed: int) -> None: ...

    @abstractmethod
    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, Sequence[Score] | np.ndarray]:
        """The observation that each seat's action led to, and its score."""

    @abstractmethod
    def close(self) -> None: ...


class ForeignBatch(Batch):
    """A game's insides are out of reach, so it is saved as its seed and the actions since."""

    saved = ("arrays", "seeds")

    def __init__(self, games: Sequence[Game]) -> None:
        self._games, self._seats = games, len(games[0].idle)
        self.count, self.arrays, self.spaces = len(games) * self._seats, Arrays(), games[0].spaces
        self.seeds = [0] * len(games)
        self._journals: list[list[np.ndarray]] = [[] for _ in games]

    @property
    def idle(self) -> Array | None:
        return np.concatenate([game.idle for game in self._games]) if self._games[0].may_idle else None

    def reset(self, seed: int) -> Array:
        self.arrays.seed(seed)
        return self.restart(self.arrays.flags(self.count, True))

    def restart(self, mask: Array) -> Array:
        if mask.any():
            for i, ended in enumerate(mask.reshape(-1, self._seats)):
                if (ended | self._games[i].idle).all():
                    self.seeds[i], self._journals[i] = int(self.arrays.generator.integers(2**31)), []
                    self._games[i].begin(self.seeds[i])
        return self._observations()

    def step(self, action: Array) -> Transition:
        observations, scores = [], []
        by_game = np.array(action, np.float32).reshape(len(self._games), self._seats, -1)
        for game, journal, actions in zip(self._games, self._journals, by_game, strict=True):
            journal.append(actions)
            observation, score = game.advance(actions)
            observations.append(observation)
            scores.append(score)
        reward, cost, smooth_cost, terminated, truncated = np.array(scores, np.float32).reshape(-1, 5).T
        return Transition(
            np.concatenate(observations), reward, cost, smooth_cost, terminated > 0, truncated > 0
        )

    def checkpoint(self) -> Checkpoint:
        actions = [np.array(journal) for journal in self._journals]
        return super().checkpoint() | {"actions": actions, "observations": self._observations()}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._journals = [list(actions) for actions in checkpoint["actions"]]
        for game, seed, journal in zip(self._games, self.seeds, self._journals, strict=True):
            game.begin(seed)
            for actions in journal:
                _, scores = game.advance(actions)
                if (np.array(scores)[:, 3:].any(axis=1) | game.idle).all():  # over, as it was not then
                    raise NotRepeatable
        if not np.array_equal(self._observations(), checkpoint["observations"]):
            raise NotRepeatable

    def close(self) -> None:
        for game in self._games:
            game.close()

    def _observations(self) -> np.ndarray:
        return np.concatenate([game.observations for game in self._games])
