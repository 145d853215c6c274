"""A Bernoulli bandit, as the assistant meets it: the person chooses an arm, and the assistant pulls one."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from people import PEOPLE, Experience

ARMS, ROUNDS = 4, 50


class AssistiveBandit(VectorEnv):
    """The assistant sees the person's choice, its own last pull, where the two agree, and the time.

    It never sees a win. Its reward in training is the pulled arm's chance less the best arm's, which
    ranks policies as wins do, without their noise. All games end together.
    """

    def __init__(self, num_envs: int, person: str = "epsilon-greedy", override_penalty: float = 0.0) -> None:
        self.num_envs, self._choose, self._penalty = num_envs, PEOPLE[person], override_penalty
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.single_observation_space = gym.spaces.Box(0, 1, (3 * ARMS + 1,))
        self.single_action_space = gym.spaces.Discrete(ARMS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.chances, self._round = self.np_random.random((self.num_envs, ARMS)), 0
        self._seen = Experience(*np.zeros((3, self.num_envs, ARMS)), np.zeros(self.num_envs, bool))
        return self._next_round(), {}

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        pulled, seen = np.eye(ARMS)[actions], self._seen
        chance = (self.chances * pulled).sum(axis=1)
        won = self.np_random.random(self.num_envs) < chance
        reward = chance - self.chances.max(axis=1) - self._penalty * (actions != self.choice)
        self._seen = Experience(seen.pulls + pulled, seen.wins + pulled * won[:, None], pulled, won)
        self._round += 1
        over = np.full(self.num_envs, self._round == ROUNDS)
        return self._next_round(), reward, over, np.zeros_like(over), {"won": won}

    def _next_round(self) -> np.ndarray:
        self.choice = self._choose(self._seen, self.np_random)
        choice, last_pull = np.eye(ARMS)[self.choice], self._seen.last_pull
        time = np.full((self.num_envs, 1), self._round / ROUNDS)
        return np.hstack([choice, last_pull, choice * last_pull, time], dtype=np.float32)


gym.register("AssistiveBandit-v0", vector_entry_point=AssistiveBandit)
