"""The parts of the `train` section that only some algorithms read."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sim2real.core.section import Section


class MultiplierSettings(Section):
    """For `ppo_lagrangian` and `sac`: the PID controller of the Lagrange multiplier. Its error is
    (cost - aim) / limit."""

    proportional: NonNegativeFloat = 0.1
    """The gain on the error, which is how far the cost lies above its aim."""
    integral: NonNegativeFloat = 0.02
    """Gain on the error's sum over epochs."""
    derivative: NonNegativeFloat = 0.1
    """Gain on the error's rise since the last epoch."""
    largest_error: PositiveFloat = 3.0
    """The error counts up to this, so that an untrained policy's cost does not wind the sum up for good."""
    smoothing: float = Field(default=0.7, ge=0, lt=1)
    """The share of the old error that each epoch keeps."""


class PpoSettings(Section):
    """For `ppo` and `ppo_lagrangian`."""

    objective: Literal["clipped", "adaptive_kl"] = "clipped"
    """What holds the policy near the one that acted."""
    clip: PositiveFloat = 0.2
    """How far the probability ratio may usefully move from 1."""
    target_kl: PositiveFloat = 0.01
    """The adaptive penalty doubles or halves, to keep each update's KL divergence near this."""
    max_kl: PositiveFloat | None = 0.05
    """An update ends early once it has moved the policy further than this."""


class TrustRegionSettings(Section):
    """For `trpo` and `cpo`."""

    max_kl: PositiveFloat = 0.01
    """The most that an update moves the policy."""
    iterations: PositiveInt = 10
    """Iterations of conjugate gradient, in finding a step's direction."""
    damping: PositiveFloat = 0.1
    """Added to the Fisher matrix's diagonal."""
    backtracks: PositiveInt = 10
    """Steps that the line search tries."""
    shrink: float = Field(default=0.8, gt=0, lt=1)
    """Each one's length, over the last one's."""


class ReplaySettings(Section):
    """For `sac`, `ddpg` and `dqn`."""

    capacity: PositiveInt = 200_000
    """Steps that are kept. Every backup holds them."""
    warm_up: NonNegativeInt = 1000
    """Steps before learning begins."""
    burst_steps: PositiveInt = 64
    """Steps between bursts of gradient steps. For a recurrent `dqn`, at least a sequence for each row."""
    updates_per_step: PositiveFloat = 0.25
    """Gradient steps for each environment step."""
    target_rate: float = Field(default=0.005, gt=0, le=1)
    """For `sac` and `ddpg`, how far the target networks follow at each gradient step."""


class SacSettings(Section):
    """For `sac`."""

    initial_temperature: PositiveFloat = 0.1
    """The weight of entropy at the start."""
    entropy_per_action: float = -1.0
    """What the temperature steers the entropy to, for each dimension of the action (nats)."""


class DdpgSettings(Section):
    """For `ddpg`: its Ornstein-Uhlenbeck noise."""

    noise: NonNegativeFloat = 0.2
    """The standard deviation of each step's kick, in actions that run from -1 to 1."""
    reversion: float = Field(default=0.15, ge=0, le=1)
    """The share of the noise that each step forgets."""


class DqnSettings(Section):
    """For `dqn`."""

    grid: int = Field(default=5, ge=2)
    """Values that each dimension of a continuous action may take."""
    initial_epsilon: float = Field(default=1.0, ge=0, le=1)
    """The share of random actions at the start."""
    final_epsilon: float = Field(default=0.05, ge=0, le=1)
    """What it falls to, in a straight line."""
    exploration_share: float = Field(default=0.2, gt=0, le=1)
    """The share of `train.steps` that the fall takes."""
    target_interval: PositiveInt = 128
    """Gradient steps between copies to the target network."""


class EsSettings(Section):
    """For `es`. A generation has at least `train.epoch_steps` steps."""

    noise: PositiveFloat = 0.05
    """The standard deviation of each weight's perturbation."""
    episodes: PositiveInt = 64
    """The least in a generation."""
    workers: PositiveInt = 2
    """Each plays `train.envs` pairs at a time. Without `train.ray_address` they take turns in one process."""
    weight_decay: NonNegativeFloat = 0.005
    """Times the weights, this is added to the gradient."""
