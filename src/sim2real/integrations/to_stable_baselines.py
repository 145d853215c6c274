"""A batch of episodes behind Stable-Baselines3's own vector interface, which is not Gymnasium's."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from sim2real.integrations.to_gymnasium import RobotVectorEnv


class StableBaselinesEnv(VecEnv):
    """Many robots, whose reward is less `cost_weight` times the `cost` that each step's infos hold."""

    def __init__(self, robots: RobotVectorEnv, cost_weight: float) -> None:
        self._robots = robots
        self._cost_weight = cost_weight
        self._actions = np.zeros(0)
        self._totals = np.zeros((robots.num_envs, 3))
        super().__init__(robots.num_envs, robots.single_observation_space, robots.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self._robots.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._totals[:] = 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self._robots.step(self._actions)
        costs = info["cost"]
        ended = terminated | truncated
        self._totals += np.column_stack([rewards, np.ones_like(rewards), costs])
        infos: list[dict[str, Any]] = [{"cost": cost} for cost in costs.tolist()]
        for row in np.flatnonzero(ended):
            infos[row] |= {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": not terminated[row],
                "episode": dict(zip(("r", "l", "cost"), self._totals[row].tolist(), strict=True)),
            }
        self._totals[ended] = 0
        return observations, rewards - self._cost_weight * costs, ended, infos

    def close(self) -> None:
        self._robots.close()

    # The robots are one batch, so each of these is asked of it once.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._for_each(getattr(self._robots, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self._robots, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return self._for_each(getattr(self._robots, method_name)(*args, **kwargs), indices)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return self._for_each(False, indices)

    def _for_each(self, answer: Any, indices: VecEnvIndices) -> list[Any]:
        return [answer for _ in self._get_indices(indices)]
