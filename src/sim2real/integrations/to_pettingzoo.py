"""A team's episode behind PettingZoo's parallel interface."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from sim2real.core.vec_env import VecEnv
from sim2real.integrations.to_gymnasium import Info, checked, costs, gym_spaces


class TeamEnv(ParallelEnv):  # type: ignore[misc]
    """One team. Each agent's info holds its `cost` and `continuous_cost`."""

    def __init__(self, env: VecEnv) -> None:
        self.env = env
        self.metadata = {"name": "sim2real"}
        self.render_mode = None
        self.possible_agents = list(env.spaces.codecs)
        self.agents: list[str] = []
        self._spaces = {agent: gym_spaces(env.spaces) for agent in self.possible_agents}
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        observations = self.env.reset(int(self._random.integers(2**32)))
        self.agents = self._playing(np.zeros(self.env.count, bool))
        return self._by_agent(observations, self.agents), {agent: {} for agent in self.agents}

    def step(self, actions: Info) -> tuple[Info, ...]:
        rows = np.zeros((self.env.count, len(self.env.spaces.low)), np.float32)
        for agent in self.agents:
            rows[self.possible_agents.index(agent)] = checked(actions[agent], self.action_space(agent))
        step = self.env.step(rows)
        acted = self.agents
        self.agents = self._playing(step.ended)
        infos = [
            {name: float(values[index]) for name, values in costs(step).items()} for index in range(len(rows))
        ]
        parts = (
            step.observation,
            step.reward.tolist(),
            step.terminated.tolist(),
            step.truncated.tolist(),
            infos,
        )
        return tuple(self._by_agent(part, acted + self.agents) for part in parts)

    def close(self) -> None:
        self.env.close()

    def _playing(self, ended: np.ndarray) -> list[str]:
        out = ended if self.env.idle is None else ended | self.env.idle
        return [agent for agent, gone in zip(self.possible_agents, out, strict=True) if not gone]

    def _by_agent(self, values: Any, agents: list[str]) -> Info:
        return {
            agent: value for agent, value in zip(self.possible_agents, values, strict=True) if agent in agents
        }
