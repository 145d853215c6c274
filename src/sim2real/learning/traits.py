"""What each algorithm can do, and its defaults. Loading a config reads this, so it imports no torch."""

from dataclasses import dataclass, replace
from typing import Literal

from sim2real.core.spaces import Spaces

AlgorithmName = Literal["ppo_lagrangian", "ppo", "cpo", "trpo", "vpg", "sac", "ddpg", "dqn", "es"]


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """An algorithm's defaults for the `train` keys with these names."""

    steps: int
    epoch_steps: int
    passes: int
    minibatch: int
    learning_rate: float
    max_gradient_norm: float | None


@dataclass(frozen=True, kw_only=True)
class Traits:
    """All that code outside an algorithm's own file may know of it."""

    defaults: Defaults
    planar_robots: int
    """Robots that the planar simulator runs at once, unless the config says."""
    honours_cost_limit: bool = False
    optional_cost_critic: bool = False
    """Whether it has one more critic under a cost limit, and so weights of another shape."""
    off_policy: bool = False
    """Whether it learns from a replay buffer, in bursts within an epoch."""
    mlp_only: bool = False
    continuous_only: bool = False
    """Whether it refuses discrete actions."""
    one_choice_only: bool = False
    """Whether it refuses a discrete action of several columns."""
    scores_episodes: bool = False
    """Whether it learns from whole episodes' returns, which cannot tell a team's agents apart."""
    own_workers: bool = False
    """Whether `train.ray_address` is for workers of its own, which use no GPU, and not the simulator's."""

    def why_unsupported(self, spaces: Spaces) -> str | None:
        """Why it cannot learn in `spaces`, if it cannot."""
        if self.continuous_only and spaces.choices:
            return "needs continuous actions, and these are discrete"
        if self.one_choice_only and spaces.choices and len(spaces.low) > 1:
            return "makes one choice a step, so it cannot take joint or MultiDiscrete actions"
        if self.scores_episodes and spaces.team > 1:
            return "scores whole episodes, so a team needs agents.control: centralized"
        return None


_ON_POLICY = Defaults(
    steps=3_000_000,
    epoch_steps=16384,
    passes=1,
    minibatch=1024,
    learning_rate=2e-3,
    max_gradient_norm=0.5,
)
_OFF_POLICY = Defaults(
    steps=100_000,
    epoch_steps=2048,
    passes=1,
    minibatch=256,
    learning_rate=1e-3,
    max_gradient_norm=10.0,
)

TRAITS: dict[AlgorithmName, Traits] = {
    "ppo_lagrangian": Traits(defaults=_ON_POLICY, planar_robots=1024, honours_cost_limit=True),
    "ppo": Traits(defaults=_ON_POLICY, planar_robots=1024),
    "cpo": Traits(
        defaults=replace(_ON_POLICY, passes=2, epoch_steps=32768),  # a cost's gradient needs a large sample
        planar_robots=256,
        honours_cost_limit=True,
    ),
    "trpo": Traits(defaults=replace(_ON_POLICY, passes=2), planar_robots=256),
    "vpg": Traits(defaults=replace(_ON_POLICY, passes=2, learning_rate=1e-2), planar_robots=256),
    "sac": Traits(
        defaults=_OFF_POLICY,
        planar_robots=16,
        honours_cost_limit=True,
        optional_cost_critic=True,
        off_policy=True,
        mlp_only=True,
        continuous_only=True,
    ),
    "ddpg": Traits(
        defaults=_OFF_POLICY,
        planar_robots=16,
        off_policy=True,
        mlp_only=True,
        continuous_only=True,
    ),
    "dqn": Traits(defaults=_OFF_POLICY, planar_robots=16, off_policy=True, one_choice_only=True),
    "es": Traits(
        defaults=replace(_ON_POLICY, steps=10_000_000, learning_rate=2e-2, max_gradient_norm=None),
        planar_robots=64,
        mlp_only=True,
        scores_episodes=True,
        own_workers=True,
    ),
}
