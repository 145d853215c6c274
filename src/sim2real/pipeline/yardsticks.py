"""What a task gives to players that have learned nothing."""

import itertools
import math
from contextlib import closing, suppress

import numpy as np

from sim2real.config import Config
from sim2real.control.task_env import TaskEnv
from sim2real.control.teams import controlled
from sim2real.core.arrays import Array
from sim2real.core.playing import Player
from sim2real.core.seeds import derive
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.learning.algorithms import make_algorithm
from sim2real.learning.selection import Score, deterministic, score

STILL = "standing still"
UNTRAINED = "the untrained policy"
RANDOM = "acting at random"

_LONGEST = 5000  # steps; in an environment with no time limit, such a player may never finish


class _Endless(Exception):
    pass


def yardsticks(config: Config, grounding: Grounding | None, episodes: int) -> dict[str, Score]:
    """Each one's score by name, on the episodes that policies are chosen on, in the cheapest simulator."""
    embodiment = embodiment_of(config).in_training
    bare = embodiment.learners_env(
        embodiment.fast_simulator or embodiment.simulation.local_backend, episodes, grounding
    )
    with closing(controlled(bare, config.agents)) as env:
        untrained = make_algorithm(env.spaces, config.train, "cpu", config.seed)
        players = {UNTRAINED: deterministic(untrained, env), RANDOM: _random(env, config.seed)}
        if isinstance(bare, TaskEnv):  # only a robot has a way to stop
            players[STILL] = Player(lambda _: bare.safe_action().reshape(env.count, -1), lambda rows: None)
        scores = {}
        for name, player in players.items():
            with suppress(_Endless):
                scores[name] = score(env, _giving_up(player), episodes, config.seed)
    return {name: scored for name, scored in scores.items() if math.isfinite(scored.mean_return)}


def _random(env: VecEnv, seed: int) -> Player:
    generator = np.random.default_rng(derive(seed, "acting at random"))

    def act(observation: Array) -> Array:
        return env.arrays.asarray(env.spaces.random_actions(env.count, generator))

    return Player(act, lambda rows: None)


def _giving_up(player: Player) -> Player:
    steps = itertools.count()

    def act(observation: Array) -> Array:
        if next(steps) == _LONGEST:
            raise _Endless
        return player.act(observation)

    return player._replace(act=act)
