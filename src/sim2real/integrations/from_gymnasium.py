"""Gymnasium's environments, one at a time or vectorised."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from sim2real.core.errors import InputError
from sim2real.integrations.external import EnvAdapter, StepScore, costs_in
from sim2real.integrations.spaces import codec_for, spaces_for

_LONGEST_JOURNAL = 20_000
"""Steps after which an episode with no time limit is truncated; and all those of a vector environment,
which can be repeated only from a reset of all."""


def gymnasium_adapters(name: str, options: dict[str, Any], count: int, vectorized: bool) -> list[EnvAdapter]:
    """Make `count` environments. `name` is an id, with `module:` before it if importing that registers it."""
    with making(name):
        spec = gym.spec(registered(name))
        # Gymnasium's generic vector form is no faster, and rounds all costs if the first is a whole number.
        if spec.vector_entry_point and (vectorized or not spec.entry_point):
            return [VectorAdapter(gym.make_vec(spec, count, **options))]
        # Gymnasium's TimeLimit cannot pass on a step of six values, so the adapter keeps the time.
        limit = options.get("max_episode_steps", spec.max_episode_steps)
        limit = _LONGEST_JOURNAL if limit in (None, -1) else limit
        options = options | {"max_episode_steps": -1, "disable_env_checker": True}
        return [SingleAdapter(gym.make(spec.id, **options), limit) for _ in range(count)]


def registered(name: str) -> str:
    """The id in `module:id`, once the module is imported."""
    module, _, env_id = name.rpartition(":")
    if module:
        importlib.import_module(module)
    return env_id


@contextmanager
def making(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a constructor may raise anything, at an option that it does not like
        raise InputError(f"env: cannot make '{name}': {error}") from error


class SingleAdapter(EnvAdapter):
    may_idle = False

    def __init__(self, env: gym.Env[Any, Any], time_limit: float) -> None:
        self._time_limit = time_limit
        self._age = 0
        self._codec = codec_for(env.observation_space, env.action_space)
        super().__init__(env, spaces_for({"": self._codec}), rows=1)

    def begin(self, seed: int) -> None:
        self._codec.encode(self.env.reset(seed=seed)[0], self.observations[0])
        self._age = 0

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, list[StepScore]]:
        step: tuple[Any, ...] = self.env.step(self._codec.decode(actions[0]))
        observation, reward, *safety_gymnasium_cost, terminated, truncated, info = step
        self._codec.encode(observation, self.observations[0])
        self._age += 1
        self.named_costs = costs_in(info)
        cost = self.cost_in({"cost": safety_gymnasium_cost[0]} if safety_gymnasium_cost else info)
        truncated = truncated or self._age >= self._time_limit
        return self.observations, [(reward, cost, info.get("continuous_cost", cost), terminated, truncated)]


class VectorAdapter(EnvAdapter):
    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any]) -> None:
        self._age = 0
        self._mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._codec = codec_for(envs.single_observation_space, envs.single_action_space)
        super().__init__(envs, spaces_for({"": self._codec}), envs.num_envs)

    def begin(self, seed: int) -> None:
        self._see(self.env.reset(seed=seed)[0])
        self._age = 0
        self.idle[:] = False

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        observation, reward, terminated, truncated, info = self.env.step(self._codec.decode(actions))
        self._see(observation)
        reached = self.observations.copy()
        ended = terminated | truncated
        real = ~self.idle
        costs = self._costs(info)
        named = costs_in(info)
        if self._mode is AutoresetMode.NEXT_STEP:
            self.idle = ended
        elif ended.any() and self._mode is AutoresetMode.DISABLED:
            self._see(self.env.reset(options={"reset_mask": ended.copy()})[0])
        elif ended.any():
            costs = np.where(ended, self._costs(info.get("final_info", {})), costs)
            for name, last in costs_in(info.get("final_info", {})).items():
                named[name] = np.where(ended, last, named.get(name, 0))
            for row in np.flatnonzero(ended):
                self._codec.encode(info["final_obs"][row], reached[row])
        self._age += 1
        self.named_costs = {name: named.get(name, 0) * real for name in {*named, *self.named_costs}}
        cut = truncated | (self._age >= _LONGEST_JOURNAL)
        return reached, np.column_stack([reward * real, *(costs * real), terminated, cut])

    def _see(self, observations: Any) -> None:
        if isinstance(self.env.single_observation_space, gym.spaces.Box):
            self.observations[:] = observations.reshape(self.observations.shape)
            return
        for row, one in zip(
            self.observations, iterate(self.env.observation_space, observations), strict=True
        ):
            self._codec.encode(one, row)

    def _costs(self, info: dict[str, Any]) -> np.ndarray:
        cost = self.cost_in(info, np.zeros(len(self.idle)))
        return np.array([cost, info.get("continuous_cost", cost)], np.float32)
