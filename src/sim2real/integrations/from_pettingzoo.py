"""PettingZoo's parallel environments."""

import importlib
from typing import Any

import numpy as np

from sim2real.core.extras import import_extra
from sim2real.integrations.external import EnvAdapter, StepScore, costs_in
from sim2real.integrations.from_gymnasium import making, registered
from sim2real.integrations.spaces import codec_for, spaces_for


def pettingzoo_adapters(name: str, options: dict[str, Any], count: int) -> list[EnvAdapter]:
    """Make `count` environments.

    `name` is an id, perhaps after `module:`; or a module with a `parallel_env`.
    """
    pettingzoo = import_extra("pettingzoo", "agents.control with `env`")
    # YAML has no tuples, and some environments insist on them.
    options = {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}
    with making(name):
        if name.replace(".", "_").isidentifier():
            return [
                ParallelAdapter(importlib.import_module(name).parallel_env(**options)) for _ in range(count)
            ]
        return [
            ParallelAdapter(pettingzoo.make("parallel", registered(name), **options)) for _ in range(count)
        ]


class ParallelAdapter(EnvAdapter):
    """One environment, with a row for each agent. One that is not in the episode sees zeros."""

    def __init__(self, env: Any) -> None:
        self._agents = list(env.possible_agents)
        self._codecs = [
            codec_for(env.observation_space(agent), env.action_space(agent)) for agent in self._agents
        ]
        super().__init__(
            env, spaces_for(dict(zip(map(str, self._agents), self._codecs, strict=True))), len(self._agents)
        )

    def begin(self, seed: int) -> None:
        self._see(self.env.reset(seed=seed)[0])

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, list[StepScore]]:
        rows = np.flatnonzero(~self.idle).tolist()
        chosen = {self._agents[row]: self._codecs[row].decode(actions[row]) for row in rows}
        observations, rewards, terminated, truncated, infos = self.env.step(chosen)
        reached = self._see(observations)
        scores: list[StepScore] = [(0, 0, 0, False, False)] * len(self._agents)
        for row, agent in zip(rows, chosen, strict=True):
            info = infos.get(agent, {})
            cut = truncated.get(agent, False)
            cost = self.cost_in(info)
            gone = terminated.get(agent, False) or (self.idle[row] and not cut)
            scores[row] = rewards.get(agent, 0.0), cost, info.get("continuous_cost", cost), gone, cut
        named = [costs_in(infos.get(agent, {})) if agent in chosen else {} for agent in self._agents]
        names = {*self.named_costs, *(name for own in named for name in own)}
        self.named_costs = {name: [own.get(name, 0.0) for own in named] for name in names}
        return reached, scores

    def _see(self, observations: dict[Any, Any]) -> np.ndarray:
        """Keep the observations, and give them as rows, with the last ones of agents that have just left."""
        rows = np.zeros_like(self.observations)
        for agent, codec, row in zip(self._agents, self._codecs, rows, strict=True):
            if agent in observations:
                codec.encode(observations[agent], row)
        self.idle = np.array([agent not in self.env.agents for agent in self._agents])
        self.observations = rows * ~self.idle[:, None]
        return rows
