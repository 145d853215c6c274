"""The `train` section."""

import math
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

from sim2real.core.section import Section
from sim2real.learning.algorithm_settings import (
    DdpgSettings,
    DqnSettings,
    EsSettings,
    MultiplierSettings,
    PpoSettings,
    ReplaySettings,
    SacSettings,
    TrustRegionSettings,
)
from sim2real.learning.traits import TRAITS, AlgorithmName, Traits


def _by_algorithm(key: str) -> Any:
    """A field whose default follows `train.algorithm`."""
    return Field(default_factory=lambda train: getattr(TRAITS[train["algorithm"]].defaults, key))


class NetworkSettings(Section):
    """The policy's network. A critic is the same without memory, and sees the policy's."""

    kind: Literal["mlp", "conv", "gru", "lstm"] = "mlp"
    """What comes before the hidden layers: nothing, convolutions, or a recurrent cell."""
    hidden: tuple[PositiveInt, ...] = (64, 64)
    """Widths of the hidden layers."""
    activation: Literal["relu", "tanh", "elu", "silu"] = "relu"
    """Between the hidden layers."""
    output: Literal["clipped", "tanh", "linear"] = "clipped"
    """How a Gaussian policy's draws become actions. The last two are those of imported policies."""
    initial_std: PositiveFloat = 0.6
    """A Gaussian policy's exploration noise at the start, in actions that run from -1 to 1."""
    convolutions: tuple[tuple[PositiveInt, PositiveInt, PositiveInt], ...] = ((16, 3, 1), (16, 3, 1))
    """Each layer's filters, kernel size and stride. They take the observation's first Box of two or
    three dimensions, whose channels are its first dimension if that is the smallest, and else its last."""
    memory: PositiveInt = 64
    """Width of the recurrent cell."""
    features: Literal["none", "mlp", "conv"] = "none"
    """A network in front of the recurrent cell."""
    feature_widths: tuple[PositiveInt, ...] = Field(default=(64,), min_length=1)
    """The widths of the layers of `features: mlp`."""
    last_action: bool = False
    """Whether the recurrent cell also sees the last action."""
    layer_norm: bool = False
    """Whether the recurrent cell normalises its gates' inputs."""
    truncation: PositiveInt = 16
    """Steps that a gradient goes back through time."""

    @model_validator(mode="after")
    def _only_a_cell_has_a_cells_options(self) -> Self:
        if not self.recurrent and (self.features != "none" or self.last_action or self.layer_norm):
            raise ValueError("features, last_action and layer_norm are for kind: gru or lstm")
        return self

    @property
    def recurrent(self) -> bool:
        return self.kind in ("gru", "lstm")

    @property
    def convolutional(self) -> bool:
        return "conv" in (self.kind, self.features)

    @property
    def sequence_length(self) -> int:
        """Consecutive steps that a minibatch must keep together."""
        return self.truncation if self.recurrent else 1

    def without_memory(self) -> "NetworkSettings":
        plain = {"features": "none", "last_action": False, "layer_norm": False}
        return self.model_copy(update=plain | {"kind": "conv" if self.convolutional else "mlp"})


class PretrainSettings(Section):
    """The first part of training, on the planar simulator. It applies when `sim.backend` is another."""

    share: float = Field(default=0.0, ge=0, lt=1)
    """The share of `train.steps` that is taken on the planar simulator."""
    envs: PositiveInt | None = None
    """Planar episodes that run at once. Unset, enough for 1024 robots with PPO; 256 with `cpo`, `trpo` and
    `vpg`; 64 with `es`; and 16 with the others."""


class Stage(Section):
    """A list of stages with other settings, to begin with. After the last, the config's own hold."""

    until: PositiveInt
    """The step at which it ends."""
    set: dict[str, Any]
    """Keys under `env_options` or `task`, dotted, with their values meanwhile."""

    @model_validator(mode="after")
    def _changes_only_the_environment(self) -> Self:
        others = [key for key in self.set if key.split(".")[0] not in ("env_options", "task")]
        if others:
            raise ValueError(f"a stage may set keys under env_options or task, not {', '.join(others)}")
        return self


class TrainSettings(Section):
    """The learner."""

    algorithm: AlgorithmName = "ppo_lagrangian"
    """Of these, `ppo_lagrangian`, `cpo` and `sac` honour a cost limit."""
    target: Literal["sim", "real"] = "sim"
    """Where it trains. `real` fine-tunes on the robot itself, from the policy that `--start-from` names."""
    steps: PositiveInt = _by_algorithm("steps")
    """Environment steps in all, rounded up to a whole epoch. Each agent's count, unless `centralized`.
    The presets `so101` and `a1` triple theirs for another `robot.model` or `task.name`."""
    cost_limit: NonNegativeFloat | None = None
    """On the mean, per episode, of the undiscounted `info["cost"]`."""
    cost_limits: dict[str, NonNegativeFloat | None] = {}  # noqa: RUF012
    """The same for any of the task's named costs, each with a multiplier of its own. Null lifts one."""
    cost_margin: float = Field(default=0.35, ge=0, lt=1)
    """Training aims this share under the limit. Aimed at the limit, it would end above it half the time.
    A grounding widens it, the more so if it leaves much unexplained."""
    envs: PositiveInt | None = None
    """Environments that run at once. Unset: 64 robots on PyBullet, `train.pretrain.envs` on planar,
    1 over ROS, 8 for `env`."""
    epoch_steps: PositiveInt = _by_algorithm("epoch_steps")
    """The least steps, over all environments, between backups; and with no replay, between updates."""
    passes: PositiveInt = _by_algorithm("passes")
    """Times that PPO, and any network baseline, goes through an epoch's steps."""
    minibatch: PositiveInt = _by_algorithm("minibatch")
    """Steps for each gradient step."""
    mirror: bool = True
    """Whether PPO keeps the policy symmetric between left and right, where the robot and the task are."""
    learning_rate: PositiveFloat = _by_algorithm("learning_rate")
    """At the start. It falls in a straight line."""
    policy_rate_share: float = Field(default=1.0, gt=0, le=1)
    """PPO's policy learns at this share of the rate, and its critics at the whole."""
    critics_first: float = Field(default=0.0, ge=0, lt=1)
    """The share of `train.steps` in which PPO leaves the policy alone, while new critics learn its worth."""
    final_learning_rate: NonNegativeFloat = Field(default_factory=lambda train: train["learning_rate"] / 20)
    """At `train.steps`. Unset, a twentieth of the first."""
    discount: float = Field(default=0.98, gt=0, le=1)
    """Of reward and of cost."""
    baseline: Literal["network", "linear", "zero"] = "network"
    """What a policy gradient's returns are measured against."""
    gae_lambda: float = Field(
        default_factory=lambda train: 1.0 if train["baseline"] == "zero" else 0.9, ge=0, le=1
    )
    """Of GAE; 1 gives Monte Carlo returns. Unset, 0.9, or 1 with no baseline."""
    reward_scale: PositiveFloat = 1.0
    """Multiplies rewards for the learner, which does best where they are about 0.1 a step."""
    entropy_bonus: NonNegativeFloat = 0.0
    """Weight of the policy's entropy in a policy gradient's objective."""
    max_gradient_norm: PositiveFloat | None = _by_algorithm("max_gradient_norm")
    """For the policy, and apart from it for the critics."""
    evaluations: PositiveInt = 2
    """Times that the policy is evaluated on each simulator, the last at its end. The best is kept."""
    patience: PositiveInt | None = None
    """Training ends early, once this many evaluations in a row have not beaten the best."""
    evaluation_episodes: PositiveInt = 64
    """Episodes in each evaluation."""
    snapshots: Literal["none", "last", "all"] | PositiveInt = "none"
    """Epochs to keep in `snapshots/`, as training folders: `none`, `last`, `all`, or N for every Nth."""
    wandb: str | None = None
    """A Weights & Biases project to log to."""
    ray_address: str | None = None
    """Runs the workers of PyBullet, or of `es`, on Ray: `local`, or a cluster's address."""
    curriculum: tuple[Stage, ...] = ()
    network: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()
    multiplier: MultiplierSettings = MultiplierSettings()
    ppo: PpoSettings = PpoSettings()
    trust_region: TrustRegionSettings = TrustRegionSettings()
    replay: ReplaySettings = ReplaySettings()
    sac: SacSettings = SacSettings()
    ddpg: DdpgSettings = DdpgSettings()
    dqn: DqnSettings = DqnSettings()
    es: EsSettings = EsSettings()

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.cost_limit is not None and not self.traits.honours_cost_limit:
            raise ValueError(f"{self.algorithm} cannot honour a cost limit; set train.cost_limit to null")
        if self.limits and self.algorithm != "ppo_lagrangian":
            raise ValueError("only ppo_lagrangian honours train.cost_limits; set each of them to null")
        if self.network.kind != "mlp" and self.traits.mlp_only:
            raise ValueError(f"{self.algorithm} takes only train.network.kind: mlp")
        if self.baseline == "zero" and self.gae_lambda < 1:
            raise ValueError("with baseline: zero there is nothing to estimate from, so gae_lambda must be 1")
        ends = [*(stage.until for stage in self.curriculum), self.steps]
        if ends != sorted(set(ends)):
            raise ValueError("each stage of the curriculum must end after the last, and before train.steps")
        return self

    @property
    def traits(self) -> Traits:
        return TRAITS[self.algorithm]

    @property
    def limits(self) -> dict[str, float]:
        """Those of `cost_limits` that hold, in the one order that critics and multipliers have."""
        return {name: limit for name, limit in sorted(self.cost_limits.items()) if limit is not None}

    @property
    def cost_aim(self) -> float:
        return math.inf if self.cost_limit is None else (1 - self.cost_margin) * self.cost_limit

    @property
    def update_steps(self) -> int:
        """The least steps between updates."""
        if self.traits.off_policy:
            return min(self.replay.burst_steps, self.epoch_steps)
        return self.epoch_steps

    @property
    def update_length(self) -> int:
        """The least steps of each row between updates: a replay buffer stores no sequence across them."""
        return self.network.sequence_length if self.traits.off_policy else 1

    @property
    def planar_robots(self) -> int:
        return self.traits.planar_robots

    def rate_at(self, progress: float) -> float:
        return self.learning_rate + progress * (self.final_learning_rate - self.learning_rate)
