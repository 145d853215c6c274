"""PettingZoo's Pursuit, with a pool of maps and with evaders that learn.

`env: sim2real.envs.pursuit` takes every option of `sisl/pursuit-v6`, and the two of `parallel_env`.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from pettingzoo.sisl.pursuit.utils.two_d_maps import rectangle_map
from pettingzoo.utils import BaseParallelWrapper

Agents = dict[str, Any]


def parallel_env(maps: Sequence[str] = (), train_evaders: bool = False, **options: Any) -> Any:
    """Each episode draws one of `maps`: lines of `.` for floor and `#` for wall, all of one size.

    With `train_evaders`, the evaders are agents too, and lose `catch_reward` when caught. Then avoid
    `agents.control: centralized` and `agents.reward: team`, or the two sides learn to cooperate. Also set
    `train.evaluations: 1`, since a return that averages both sides cannot pick the best policy.
    """
    pool = [_parse(text) for text in maps]
    if len({grid.shape for grid in pool}) > 1:
        raise ValueError("the maps differ in size")
    if pool:
        options |= {"x_size": pool[0].shape[0], "y_size": pool[0].shape[1], "center_box_size": (0, 0)}
    size = options.get("x_size", 16), options.get("y_size", 16)
    for grid in pool or [rectangle_map(*size, center_box_size=options.get("center_box_size"))]:
        _check_room(grid, options)
    env = pettingzoo.make("parallel", "sisl/pursuit-v6", **options)
    env = MapPool(env, pool) if pool else env
    return LearningEvaders(env) if train_evaders else env


def _check_room(grid: np.ndarray, options: dict[str, Any]) -> None:
    """Pursuit starts each side in a window, so that none touch, and searches for ever if there is no room."""
    window = [int(side * options.get("constraint_window", 1.0)) for side in grid.shape]
    floor = np.lib.stride_tricks.sliding_window_view(grid == 0, window).sum(axis=(2, 3)).min()
    if floor <= 5 * (max(options.get("n_pursuers", 8), options.get("n_evaders", 30)) - 1):
        raise ValueError(
            f"too little floor to start on ({floor} cells), as a pursuer or evader may need five; "
            "have fewer, or a larger grid or constraint_window"
        )


def _parse(text: str) -> np.ndarray:
    lines = text.split()
    if len(set(map(len, lines))) != 1 or not {"."} <= set("".join(lines)) <= set(".#"):
        raise ValueError("a map is lines of one length, of . for floor and # for wall")
    return np.array([[-(cell == "#") for cell in line] for line in lines], np.int32).T


class MapPool(BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, pool: list[np.ndarray]) -> None:
        super().__init__(env)
        self._pool = pool
        self._random = np.random.default_rng()

    def reset(self, seed: int | None = None, options: Agents | None = None) -> Any:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.unwrapped.env.map_matrix = self._pool[self._random.integers(len(self._pool))]
        return self.env.reset(seed=seed, options=options)


class LearningEvaders(BaseParallelWrapper):  # type: ignore[misc]
    """Makes agents of the evaders. One that is caught loses the catch's reward, and leaves.

    Observations get a fourth channel, which is 1 for evaders, so that one policy may play both sides.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._world = env.unwrapped.env
        self._moves = dict[str, Any]()
        self._world.evader_controller = self
        self._evaders = [f"evader_{number}" for number in range(self._world.n_evaders)]
        self.possible_agents = [*env.possible_agents, *self._evaders]
        pursuer = env.possible_agents[0]
        seen = env.observation_space(pursuer)
        choices = env.action_space(pursuer).n
        self._seen = gym.spaces.Box(0, seen.high.max(), (*seen.shape[:2], 4))
        self._choices = {agent: gym.spaces.Discrete(choices) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self._seen

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self._choices[agent]

    def reset(self, seed: int | None = None, options: Agents | None = None) -> tuple[Agents, Agents]:
        observations, _ = self.env.reset(seed=seed, options=options)
        self.agents = self.possible_agents[:]
        return self._observe(observations, self._evaders), {agent: {} for agent in self.agents}

    def step(self, actions: Agents) -> tuple[Agents, ...]:
        before = self._free()
        self._moves = {evader: actions[evader] for evader in before}
        observations, rewards, terminated, truncated, infos = self.env.step(
            {pursuer: actions[pursuer] for pursuer in self.env.agents}
        )
        free = self._free()
        self.agents = [*self.env.agents, *free] if self.env.agents else []
        return (
            self._observe(observations, before),
            {**rewards, **{evader: -self._world.catch_reward * (evader not in free) for evader in before}},
            terminated | {evader: evader not in free for evader in before},
            truncated | {evader: evader in free and not self.agents for evader in before},
            infos | {evader: {} for evader in before},
        )

    def act(self, state: np.ndarray) -> Any:
        """As the evaders' controller: Pursuit asks once for each that is still free, in order."""
        return self._moves.pop(next(evader for evader in self._free() if evader in self._moves))

    def _free(self) -> list[str]:
        return [
            evader for evader, gone in zip(self._evaders, self._world.evaders_gone, strict=True) if not gone
        ]

    def _observe(self, pursuers: Agents, evaders: list[str]) -> Agents:
        views = dict.fromkeys(evaders, np.zeros((*self._seen.shape[:2], 3), np.float32))
        for index, evader in enumerate(self._free()):
            views[evader] = self._world.collect_obs_by_idx(self._world.evader_layer, index).swapaxes(2, 0)
        return {
            agent: np.pad(view, [(0, 0), (0, 0), (0, 1)], constant_values=agent in views)
            for agent, view in (pursuers | views).items()
        }
