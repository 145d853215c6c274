"""Play an environment, for a log of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.vec_env import VecEnv
from sim2real.integrations.gym.logs import Transitions
from sim2real.runs.policy import Policy


def explore(env: VecEnv, seed: int, policy: Policy | None) -> Iterator[tuple[Any, ...]]:
    """Rows of `Transitions`, from following `policy`, or from holding random actions for random spells."""
    spaces = env.spaces
    generator = np.random.default_rng(seed)
    episode = 0
    if spaces.choices or spaces.team > 1:
        raise InputError("grounding an `env` needs one agent, with continuous actions")
    if policy:
        policy.check_spaces(spaces)
    observation = env.reset(seed)
    action = np.array(spaces.low, np.float32)
    while True:
        if policy:
            action = policy.player.act(observation)[0]
        elif generator.random() < 0.3:
            action = spaces.random_actions(1, generator)[0].astype(np.float32)
        step = env.step(action[None])
        yield episode, observation[0], action, step.observation[0]
        observation = env.restart(step.ended)
        episode += int(step.ended[0])
        if policy and step.ended[0]:
            policy.reset()


def as_log(rows: list[tuple[Any, ...]]) -> Transitions:
    return Transitions(*map(np.array, zip(*rows, strict=True)))
