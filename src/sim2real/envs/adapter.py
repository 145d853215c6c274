"""Any Gymnasium environment with continuous actions, as a batch of episodes."""

import logging

import gymnasium as gym
import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.batch import Batch, Transition
from sim2real.core.errors import InputError
from sim2real.core.state import Checkpoint

log = logging.getLogger(__name__)


class GymBatch(Batch):
    """An environment's insides are out of reach, so an episode is saved as its seed and actions."""

    saved = ("arrays", "seeds", "observations")

    def __init__(self, env_id: str, count: int) -> None:
        try:
            self._envs = [gym.make(env_id, disable_env_checker=True) for _ in range(count)]
        except (gym.error.Error, ImportError, ValueError) as error:
            raise InputError(f"env: cannot make '{env_id}': {error}") from error
        self._seen, actions = self._envs[0].observation_space, self._envs[0].action_space
        if not (isinstance(actions, gym.spaces.Box) and actions.is_bounded() and len(actions.shape) == 1):
            raise InputError(f"env: '{env_id}' acts in {actions}; a bounded, flat Box is needed")
        self.count, self.arrays = count, Arrays()
        self.observation_size = gym.spaces.flatdim(self._seen)
        self.action_low, self.action_high = actions.low, actions.high
        self.observations = self.arrays.zeros(count, self.observation_size)
        self.seeds = [0] * count
        self._actions: list[list[np.ndarray]] = [[] for _ in range(count)]

    def reset(self, seed: int) -> Array:
        self.arrays.seed(seed)
        return self.restart(self.arrays.flags(self.count, True))

    def restart(self, mask: Array) -> Array:
        for i in np.flatnonzero(mask).tolist():
            self._begin(i, int(self.arrays.generator.integers(2**32)))
        return self.observations.copy()

    def step(self, action: Array) -> Transition:
        results = np.array([self._advance(i, action[i].copy()) for i in range(self.count)], np.float32).T
        reward, cost, smooth_cost, terminated, truncated = results
        return Transition(self.observations.copy(), reward, cost, smooth_cost, terminated > 0, truncated > 0)

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {"actions": [np.array(actions) for actions in self._actions]}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        for i, actions in enumerate(checkpoint["actions"]):
            self._begin(i, self.seeds[i])
            for action in actions:
                self._advance(i, action)
        if not np.array_equal(self.observations, checkpoint["observations"]):
            log.warning("The environment does not repeat itself from a seed, so its episodes restart")
            self.restart(self.arrays.flags(self.count, True))

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _begin(self, i: int, seed: int) -> None:
        self.seeds[i], self._actions[i] = seed, []
        self.observations[i] = gym.spaces.flatten(self._seen, self._envs[i].reset(seed=seed)[0])

    def _advance(self, i: int, action: np.ndarray) -> tuple[float, ...]:
        self._actions[i].append(action)
        observation, reward, terminated, truncated, info = self._envs[i].step(action)
        self.observations[i] = gym.spaces.flatten(self._seen, observation)
        cost = info.get("cost", 0.0)
        return float(reward), cost, info.get("continuous_cost", cost), terminated, truncated
