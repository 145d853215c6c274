"""Playing a policy for steps, and not for scores."""

import itertools
from collections.abc import Iterator

from sim2real.control.task_env import TaskEnv
from sim2real.core.playing import Player
from sim2real.core.vec_env import VecEnv


def endless_steps(env: VecEnv, player: Player, seed: int, last: int | None = None) -> Iterator[None]:
    """Play one episode after another, a step for each item. It winds down after the `last`."""
    observation = env.reset(seed)
    for number in itertools.count(1):
        step = env.step(player.act(observation))
        if number == last:
            wind_down(env, player)
        yield
        observation = env.restart(step.ended)
        player.reset(step.ended)


def wind_down(env: VecEnv, player: Player) -> None:
    """After the last episode, let the policy bring the robot to a halt, if its operator asks for that."""
    if not isinstance(env, TaskEnv):
        return
    for _ in range(env.operator.wind_down()):
        if env.step(player.act(env.observe())).terminated.any():
            return
