"""The whole config, put together from every part's section."""

from collections.abc import Mapping
from typing import Any, Literal

import yaml
from pydantic import NonNegativeInt, PositiveInt, model_validator
from typing_extensions import Self

from sim2real.control.team_settings import AgentSettings
from sim2real.core import migrations
from sim2real.core.errors import InputError
from sim2real.core.section import Section
from sim2real.grounding.settings import GroundingSettings
from sim2real.jointed import settings as jointed
from sim2real.jointed.spec import JointedSpec
from sim2real.learning.settings import TrainSettings
from sim2real.logs.settings import RecordSettings
from sim2real.safety.settings import GuardSettings
from sim2real.tasks import jointed_settings
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.transports.settings import LinkSettings
from sim2real.wheeled.pose_source import PoseSource
from sim2real.wheeled.settings import LogSettings, SimSettings, StandinSettings, Topics
from sim2real.wheeled.spec import RobotSpec


class RealSettings(LinkSettings):
    """The robot that is recorded and driven."""

    env: str | None = None
    """With `env`, the Gymnasium id of the target that it is grounded on."""
    between_episodes: Literal["go_on", "back_away", "wait"] = "go_on"
    """A live robot stops, and then goes on; first backs away from what is near; or waits to be enabled."""
    goals: Literal["random", "rviz"] = "random"
    """In deployment, RViz's 2D Nav Goal always counts. Between those, draw goals, or rest."""
    fleet: tuple[str, ...] = ()
    """To deploy a fleet on ROS, the namespace of each of its `task.robots`."""
    topics: Topics = Topics()
    pose: PoseSource = PoseSource()
    guard: GuardSettings = GuardSettings()
    standin: StandinSettings = StandinSettings()


class JointedRealSettings(LinkSettings):
    """The robot that is recorded and moved."""

    between_episodes: Literal["go_on", "wait"] = "go_on"
    """A live robot stops, and then goes on; or waits to be enabled."""
    goals: Literal["random", "given"] = "random"
    """A target that is given to a live arm always counts. Until then, it draws its own, or holds still."""
    camera: jointed.CameraSettings | None = None
    topics: jointed.Topics = jointed.Topics()
    guard: jointed.GuardSettings = jointed.GuardSettings()
    standin: jointed.StandinSettings = jointed.StandinSettings()


class RunSettings(Section):
    """The stages of `sim2real run`."""

    episodes: NonNegativeInt = 5
    """Episodes on the real robot, to evaluate each policy. 0 leaves the robot alone."""
    rounds: PositiveInt = 1
    """At most. Each later round records with the last policy, grounds on all the data, and trains
    on from that policy. They end when the result on the real robot stops improving. The last then
    stands, unless it is worse by more than chance."""
    further_rounds: NonNegativeInt = 1
    """It takes up to so many more by itself, if the policy goes beyond the recording, or a wrong model makes
    it miss its forecast."""
    compare: bool = False
    """Also train and evaluate a policy without grounding."""


class Config(Section):
    """Top level."""

    read_elsewhere = ("extends",)

    version: Literal[2] = 2
    """The version of the config format."""
    seed: NonNegativeInt = 0
    """Decides every random draw."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the learner and the planar simulator run."""
    env: str | None = None
    """A Gymnasium id, in place of `robot` and `task`. `module:Id` imports the module first, which may
    lie beside the config."""
    env_options: dict[str, Any] = {}  # noqa: RUF012
    """Keyword arguments for that environment."""
    env_vectorized: bool = False
    """Use the environment's own vector form, if it has one, in whichever autoreset mode."""
    agents: AgentSettings = AgentSettings()
    robot: RobotSpec | None = None
    task: TaskSettings = TaskSettings()
    sim: SimSettings = SimSettings()
    real: RealSettings = RealSettings()
    record: RecordSettings = RecordSettings()
    log: LogSettings = LogSettings()
    grounding: GroundingSettings = GroundingSettings()
    train: TrainSettings = TrainSettings()
    run: RunSettings = RunSettings()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.robot is None and self.env is None:
            raise ValueError("give `robot`, or `env`, or begin with `extends: PRESET`")
        fleet = self.task.robots > 1
        zoo = self.env and self.agents.control
        staged = {key.split(".")[0] for stage in self.train.curriculum for key in stage.set}
        if fleet and (
            self.task.name in ("drive", "race", "navigate")
            or self.run.rounds > 1
            or self.sim.backend == "ros"
        ):
            raise ValueError("a fleet does only `goal`, in one round, and not on sim.backend: ros")
        if self.agents != AgentSettings() and not (fleet or zoo):
            raise ValueError("`agents` needs several: task.robots, or agents.control with a PettingZoo `env`")
        if self.env and (fleet or "task" in staged):
            raise ValueError("task.robots, and stages that set `task`, do nothing with `env`")
        if not self.env and (self.env_options or "env_options" in staged):
            raise ValueError("env_options do nothing without `env`")
        if self.env and self.real.backend == "driver":
            raise ValueError("a driver is for a `robot`; with `env`, the real side is real.env")
        if self.env_vectorized and (zoo or not self.env):
            raise ValueError("env_vectorized needs a Gymnasium `env`")
        if self.env and self.train.ray_address and not self.train.traits.own_workers:
            raise ValueError("with `env`, only es has workers for train.ray_address")
        return self

    @property
    def kind(self) -> str:
        return "gym" if self.env else "wheeled"

    @property
    def spec(self) -> RobotSpec:
        """The robot, for the commands that need one."""
        if self.robot is None or self.env:
            raise InputError(f"this needs a robot, and the config has `env: {self.env}` in its place")
        return self.robot

    @property
    def is_blind_behind(self) -> bool:
        """Whether it is a base whose guard and policy go by a lidar that does not see straight back."""
        if self.kind != "wheeled" or self.task.sensors == "ideal" or not self.real.topics.scan:
            return False
        return not self.spec.lidar.sees_behind

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False)


class JointedConfig(Config):
    """With `robot.kind: jointed`, these sections take the place of a wheeled robot's."""

    env: None = None
    robot: JointedSpec  # type: ignore[assignment]
    task: jointed_settings.TaskSettings = jointed_settings.TaskSettings()  # type: ignore[assignment]
    sim: jointed.SimSettings = jointed.SimSettings()  # type: ignore[assignment]
    real: JointedRealSettings = JointedRealSettings()  # type: ignore[assignment]
    record: jointed.RecordSettings = jointed.RecordSettings()  # type: ignore[assignment]
    log: jointed.LogSettings = jointed.LogSettings()  # type: ignore[assignment]

    @property
    def kind(self) -> str:
        return "jointed.legged" if self.robot.base == "floating" else "jointed"


def config_of(tree: Mapping[str, Any]) -> Config:
    """From plain data. Raises pydantic's errors."""
    robot = tree.get("robot")
    is_jointed = isinstance(robot, dict) and robot.get("kind") == "jointed"
    return (JointedConfig if is_jointed else Config).model_validate(tree)


def stored_config(tree: dict[str, Any]) -> Config:
    """From the plain data that a backup of any release holds."""
    return config_of(migrations.config(tree))
