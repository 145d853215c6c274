"""The `train` section."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sim2real.core.section import Section


class NetworkSettings(Section):
    """The policy's network, and each critic's."""

    hidden: tuple[PositiveInt, ...] = (64, 64)
    """Widths of the hidden layers."""
    activation: Literal["relu", "tanh"] = "relu"
    """Between the layers."""
    initial_std: PositiveFloat = 0.6
    """Exploration noise at the start, in actions that run from -1 to 1."""


class MultiplierSettings(Section):
    """The PID controller of the Lagrange multiplier. Its error is (cost - aim) / limit."""

    margin: float = Field(default=0.35, ge=0, lt=1)
    """Training aims this share under the limit. Aimed at the limit, it would end above it half the time."""
    proportional: NonNegativeFloat = 0.1
    """Gain on the error."""
    integral: NonNegativeFloat = 0.02
    """Gain on the error's sum over epochs."""
    derivative: NonNegativeFloat = 0.1
    """Gain on the error's rise since the last epoch."""
    smoothing: float = Field(default=0.7, ge=0, lt=1)
    """The share of the old error that each epoch keeps."""


class PretrainSettings(Section):
    """The first part of training, on the planar simulator. It applies when `sim.backend` is another."""

    share: float = Field(default=0.0, ge=0, lt=1)
    """Of `train.steps`."""
    envs: PositiveInt = 1024
    """Planar robots that run at once."""


class TrainSettings(Section):
    """The learner."""

    algorithm: Literal["ppo_lagrangian", "ppo"] = "ppo_lagrangian"
    """PPO under the cost limit, or without one."""
    target: Literal["sim", "real"] = "sim"
    """Where it trains. `real` fine-tunes on the robot itself, from the policy that `--start-from` names."""
    steps: PositiveInt = 3_000_000
    """Environment steps in all, rounded up to a whole epoch."""
    cost_limit: NonNegativeFloat | None = None
    """On the mean, per episode, of the undiscounted `info["cost"]`."""
    envs: PositiveInt | None = None
    """Environments that run at once. Unset: 64 on PyBullet, `train.pretrain.envs` on planar,
    1 over ROS, 8 for `env`."""
    epoch_steps: PositiveInt = 16384
    """Steps collected between updates, over all environments."""
    passes: PositiveInt = 1
    """Times that an update goes through its steps."""
    minibatch: PositiveInt = 1024
    """Steps for each gradient step."""
    learning_rate: PositiveFloat = 2e-3
    """At the start. It falls in a straight line."""
    final_learning_rate: NonNegativeFloat = 1e-4
    """At `train.steps`."""
    discount: float = Field(default=0.98, gt=0, le=1)
    """Of reward and of cost."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    """Of generalised advantage estimation."""
    reward_scale: PositiveFloat = 1.0
    """Multiplies rewards for the learner, which does best where they are about 0.1 a step."""
    clip: PositiveFloat = 0.2
    """How far the probability ratio may usefully move from 1."""
    max_kl: PositiveFloat | None = 0.05
    """An update ends early once it has moved the policy further than this."""
    entropy_bonus: NonNegativeFloat = 0.0
    """Weight of the policy's entropy in the objective."""
    max_gradient_norm: PositiveFloat = 0.5
    """For the policy, and apart from it for the critics."""
    evaluations: PositiveInt = 2
    """Times that the policy is evaluated on each simulator, the last at its end. The best is kept."""
    evaluation_episodes: PositiveInt = 64
    """Episodes in each evaluation."""
    ray_address: str | None = None
    """Runs the PyBullet workers on Ray: `local`, or a cluster's address."""
    network: NetworkSettings = NetworkSettings()
    multiplier: MultiplierSettings = MultiplierSettings()
    pretrain: PretrainSettings = PretrainSettings()

    @model_validator(mode="after")
    def _limit_is_honoured(self) -> Self:
        if self.cost_limit is not None and self.algorithm != "ppo_lagrangian":
            raise ValueError(f"{self.algorithm} cannot honour a cost limit; set train.cost_limit to null")
        return self
