"""Episodes for a recording, which wants steps and not scores."""

from collections.abc import Iterator

from sim2real.core.vec_env import Player, VecEnv


def endless_steps(env: VecEnv, player: Player, seed: int) -> Iterator[None]:
    """Play one episode after another, a step for each item."""
    observation = env.reset(seed)
    while True:
        step = env.step(player.act(observation))
        yield
        observation = env.restart(step.ended)
        player.reset(step.ended)
