"""Playing whole episodes of a vectorised environment, and totalling them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.vec_env import VecEnv, costs_named, episodes_over


class Player(NamedTuple):
    act: Callable[[Array], Array]
    reset: Callable[[Array], None]
    """Forget the episodes so far, in the rows under a mask."""


class Tally(NamedTuple):
    """Totals, with a number for each episode. A team's is the mean of its agents'."""

    returns: np.ndarray
    costs: np.ndarray
    lengths: np.ndarray
    named_costs: dict[str, np.ndarray]
    terms: dict[str, np.ndarray]
    counts: dict[str, np.ndarray]


def play(env: VecEnv, player: Player, episodes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The return and the cost of each of `episodes` episodes."""
    return tally(env, player, episodes, seed)[:2]


def tally(env: VecEnv, player: Player, episodes: int, seed: int, names: Sequence[str] = ()) -> Tally:
    """Play `episodes` episodes, and total their rewards, their terms, and the costs with those `names`.

    Every row plays a set number of whole episodes. Taking the first to finish would favour short ones.
    """
    rounds = []
    observation = env.reset(seed)
    for number in range(math.ceil(episodes * env.spaces.team / env.count)):
        if number:
            observation = env.restart(env.arrays.flags(env.count, True))
        rounds.append(_one_episode_each(env, player, observation, names))
    return joined(rounds, episodes)


def joined(tallies: Sequence[Tally], most: int | None = None) -> Tally:
    """The episodes of each in turn, up to the `most`."""

    def join(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {name: join([part[name] for part in parts]) for name in parts[0]}
        return np.concatenate(parts)[:most]

    return Tally._make(map(join, zip(*tallies, strict=True)))


def _one_episode_each(env: VecEnv, player: Player, observation: Array, names: Sequence[str]) -> Tally:
    team = env.spaces.team
    totals: Array = 0
    running = env.arrays.flags(env.count, True)
    player.reset(running)
    while True:
        idle = env.idle
        step = env.step(player.act(observation))
        if idle is not None:
            player.reset(idle)
        groups = dict(zip(names, costs_named(env, names), strict=True)), env.terms(), env.counts()
        scores = [step.reward, step.cost, running, *(each for group in groups for each in group.values())]
        totals = totals + env.arrays.xp.stack([env.arrays.asarray(each) for each in scores]) * running
        running = (running.reshape(-1, team) & ~episodes_over(env, step)[:, None]).reshape(-1)
        if not running.any():
            break
        observation = env.restart(step.ended)
    returns, costs, lengths, *rest = np.reshape(totals.tolist(), (len(totals), -1, team)).mean(axis=2)
    named = iter(rest)
    return Tally(returns, costs, lengths, *({name: next(named) for name in group} for group in groups))
