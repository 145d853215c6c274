"""Other people's environments, as a `VecEnv`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint
from sim2real.core.vec_env import NotRepeatable, Transition, VecEnv

StepScore = tuple[float, float, float, bool, bool]
"""Reward, cost, continuous cost, terminated and truncated."""


def costs_in(info: Mapping[str, Any]) -> dict[str, Any]:
    """The named costs in an info. As in Safety-Gymnasium, `cost_hazards` is the cost `hazards`."""
    return {key.removeprefix("cost_"): value for key, value in info.items() if str(key).startswith("cost_")}


class EnvAdapter(ABC):
    """Someone else's environment, as rows: one for each agent, or for each copy if it is vectorised."""

    may_idle = True

    def __init__(self, env: Any, spaces: Spaces, rows: int) -> None:
        self.env = env
        self.spaces = spaces
        self.observations = np.zeros((rows, spaces.observation_size), np.float32)
        """What each row acts on next."""
        self.idle = np.zeros(rows, bool)
        self.named_costs: Mapping[str, Any] = {}
        """Of the last step: a number, or one for each row."""
        self.has_given_cost = False

    def cost_in(self, info: Mapping[str, Any], otherwise: Any = 0.0) -> Any:
        self.has_given_cost |= "cost" in info
        return info.get("cost", otherwise)

    @abstractmethod
    def begin(self, seed: int) -> None: ...

    @abstractmethod
    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, Sequence[StepScore] | np.ndarray]:
        """The observation that each row's action led to, and its score."""


class ExternalVecEnv(VecEnv):
    """A batch of environments. Their insides are out of reach, so each is saved as its seed and actions."""

    saved = ("arrays", "seeds")

    def __init__(self, adapters: Sequence[EnvAdapter]) -> None:
        self._adapters = adapters
        self._rows = len(adapters[0].idle)
        self.count = len(adapters) * self._rows
        self.arrays = Arrays()
        self.spaces = adapters[0].spaces
        self.seeds = [0] * len(adapters)
        self._journals: list[list[np.ndarray]] = [[] for _ in adapters]

    @property
    def idle(self) -> Array | None:
        return (
            np.concatenate([adapter.idle for adapter in self._adapters])
            if self._adapters[0].may_idle
            else None
        )

    @property
    def has_given_cost(self) -> bool:
        return any(adapter.has_given_cost for adapter in self._adapters)

    def reset(self, seed: int) -> Array:
        self.arrays.seed(seed)
        return self.restart(self.arrays.flags(self.count, True))

    def restart(self, mask: Array) -> Array:
        if mask.any():
            for i, ended in enumerate(mask.reshape(-1, self._rows)):
                if (ended | self._adapters[i].idle).all():
                    self.seeds[i] = int(self.arrays.generator.integers(2**31))
                    self._journals[i] = []
                    self._adapters[i].begin(self.seeds[i])
        return self._observations()

    def step(self, action: Array) -> Transition:
        observations = []
        scores = []
        by_adapter = np.array(action, np.float32).reshape(len(self._adapters), self._rows, -1)
        for adapter, journal, actions in zip(self._adapters, self._journals, by_adapter, strict=True):
            journal.append(actions)
            observation, score = adapter.advance(actions)
            observations.append(observation)
            scores.append(score)
        reward, cost, smooth_cost, terminated, truncated = np.array(scores, np.float32).reshape(-1, 5).T
        return Transition(
            np.concatenate(observations), reward, cost, smooth_cost, terminated > 0, truncated > 0
        )

    def named_costs(self) -> dict[str, Array]:
        costs = [adapter.named_costs for adapter in self._adapters]
        return {
            name: np.concatenate([np.broadcast_to(own.get(name, 0.0), self._rows) for own in costs])
            for name in sorted({name for own in costs for name in own})
        }

    def checkpoint(self) -> Checkpoint:
        actions = [np.array(journal) for journal in self._journals]
        return super().checkpoint() | {"actions": actions, "observations": self._observations()}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._journals = [list(actions) for actions in checkpoint["actions"]]
        for adapter, seed, journal in zip(self._adapters, self.seeds, self._journals, strict=True):
            adapter.begin(seed)
            for actions in journal:
                _, scores = adapter.advance(actions)
                if (np.array(scores)[:, 3:].any(axis=1) | adapter.idle).all():  # over, as it was not then
                    raise NotRepeatable
        if not np.array_equal(self._observations(), checkpoint["observations"]):
            raise NotRepeatable

    def close(self) -> None:
        for adapter in self._adapters:
            adapter.env.close()

    def picture(self) -> np.ndarray:
        """Render the first environment, which must have been made with the render_mode `rgb_array`."""
        picture = self._adapters[0].env.render()
        if picture is None:
            raise InputError("this environment gives no picture in the render_mode rgb_array")
        return np.reshape(picture, np.shape(picture)[-3:])  # a vector environment gives one for each copy

    @property
    def frame_period(self) -> float:
        return 1 / self._adapters[0].env.metadata.get("render_fps", 30)

    def _observations(self) -> np.ndarray:
        return np.concatenate([adapter.observations for adapter in self._adapters])
