"""A batch of episodes behind Gymnasium's two interfaces."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import Transition, VecEnv

Info = dict[str, Any]


class RobotEnv(gym.Env[np.ndarray, np.ndarray]):
    """One robot. Each step's info holds `cost` and `continuous_cost`."""

    def __init__(self, env: VecEnv) -> None:
        self.env = env
        self.observation_space, self.action_space = gym_spaces(env.spaces)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        return self.env.reset(_episode_seed(self.np_random))[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, Info]:
        step = self.env.step(checked(action, self.action_space).reshape(1, -1))
        info = {name: float(values[0]) for name, values in costs(step).items()}
        return (
            step.observation[0],
            float(step.reward[0]),
            bool(step.terminated[0]),
            bool(step.truncated[0]),
            info,
        )

    def close(self) -> None:
        self.env.close()


class RobotVectorEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Many robots. An episode restarts in the step that ends it; `info["final_obs"]` is its end."""

    def __init__(self, env: VecEnv) -> None:
        self.env = env
        self.num_envs = env.count
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = gym_spaces(env.spaces)
        self.observation_space = batch_space(self.single_observation_space, env.count)
        self.action_space = batch_space(self.single_action_space, env.count)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if options and "reset_mask" in options:
            return self.env.restart(np.asarray(options["reset_mask"], bool)), {}
        super().reset(seed=seed)
        return self.env.reset(_episode_seed(self.np_random)), {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        step = self.env.step(checked(actions, self.action_space).reshape(self.num_envs, -1))
        ended = step.ended
        info = _masked(costs(step), np.ones_like(ended))
        if ended.any():
            final = np.full(self.num_envs, None)
            for i in np.flatnonzero(ended):
                final[i] = step.observation[i]
            info |= _masked({"final_obs": final, "final_info": _masked(costs(step), ended)}, ended)
        return self.env.restart(ended), step.reward, step.terminated, step.truncated, info

    def close_extras(self, **_: Any) -> None:
        self.env.close()


def gym_spaces(spaces: Spaces) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """Gymnasium's spaces for one row's observation and action."""
    largest = np.finfo(np.float32).max
    low, high = np.array([spaces.low, spaces.high], np.float32)
    observations = gym.spaces.Box(-largest, largest, (spaces.observation_size,))
    if not spaces.choices:
        return observations, gym.spaces.Box(low, high)
    first = int(spaces.low[0])
    columns = len(spaces.low)
    if columns == 1:
        return observations, gym.spaces.Discrete(spaces.choices, start=first)
    return observations, gym.spaces.MultiDiscrete([spaces.choices] * columns, start=[first] * columns)


def _episode_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**32))


def checked(action: Any, space: gym.Space[Any]) -> np.ndarray:
    array = np.asarray(action, dtype=np.float32)
    if array.shape != space.shape:
        raise InputError(f"an action must have shape {space.shape}, not {array.shape}")
    return array


def costs(step: Transition) -> Info:
    return {"cost": step.cost, "continuous_cost": step.continuous_cost}


def _masked(info: Info, mask: np.ndarray) -> Info:
    """A vector info pairs each key with `_key`, the slots for which it holds."""
    return info | {f"_{key}": mask for key in info}
