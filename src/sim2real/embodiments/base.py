"""All that the pipeline may ask of a kind of robot."""

from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Protocol

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import Player, VecEnv
from sim2real.grounding.grounder import Grounder
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.logs.marker import Source
from sim2real.safety.link import Findings, Link
from sim2real.transports import backends
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.config import Config, JointedRealSettings, RealSettings
    from sim2real.jointed.grounding.export import ExportedModel
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

_SOURCE_KEYS = (
    *("robot.name", "robot.drive", "robot.control"),
    *("real.backend", "real.driver", "real.env", "real.ros2.namespace"),
)


class RealSide(NamedTuple):
    """What `on="real"` means for a config."""

    name: str
    """As results call it."""
    address: str | None = None
    """Where the one robot is, to ask before moving it. None for a stand-in, which comes in any number."""
    real_time: bool = False
    """Whether its time passes with the wall's, as that of anything physical does."""
    needs_trained_policy: bool = False
    """Whether training on it must start from one. An environment is made to be explored."""

    @classmethod
    def of(cls, real: "RealSettings | JointedRealSettings") -> "RealSide":
        """For a robot."""
        if real.backend == "standin":
            return cls("stand-in")
        address = backends.address(real, real.topics.command)
        if backends.is_simulated(real):
            return cls("simulated robot", address)
        return cls("robot", address, real_time=True, needs_trained_policy=True)

    @property
    def is_live(self) -> bool:
        return self.address is not None


@dataclass
class Deployment:
    """What watches over a policy on the real side, and what that comes to."""

    training: Path
    grounding: Grounding | None
    """The one that says how the robot should move."""
    log: Path | None = None
    warnings: list[str] = field(default_factory=list)
    outcome: str | None = None
    """How its last trip ended, for a task that has trips."""
    is_over: bool = False
    """Whether it has nothing left to do, and no way to be given more."""

    def what_is_saved(self) -> str:
        return f"What it drove is saved in {self.log}." if self.log else "No log of it is saved."


class Node(Protocol):
    def spin(self) -> None: ...


class Embodiment(ABC):
    """A kind of robot, under one config. Each method imports its heavy libraries only when it runs."""

    fast_simulator: ClassVar[str | None] = None
    """A back end that is cheap enough to do most of a training on."""

    def __init__(self, config: "Config") -> None:
        self.config = config

    # Policies

    @abstractmethod
    def interface(self) -> dict[str, Any]:
        """What a policy relies on: its robot, its rate, and the meaning of its inputs and outputs."""

    def spaces(self) -> Spaces:
        """Of its observations and actions."""
        with closing(self.sim_env(self.fast_simulator or self.local_simulator, 1, None)) as env:
            return env.spaces

    def command_bounds(self) -> np.ndarray | None:
        """The least and the greatest command that a policy's actions come to, if they stand for any."""
        return None

    def gives_cost(self) -> bool:
        """Whether its simulator gives a cost at all. A robot's task always does."""
        return True

    def file_digests(self) -> dict[str, str]:
        """Of each file that the config names, by key. Its path may change, and what it says may not."""
        return {}

    # Simulation

    @property
    def in_training(self) -> "Embodiment":
        """The same, with any cheaper form of its task that serves for learning."""
        return self

    @property
    def episodes_at_once(self) -> int:
        """The most that an evaluation plays side by side."""
        return 100

    @property
    @abstractmethod
    def simulator(self) -> str:
        """The back end that training ends on."""

    @property
    def local_simulator(self) -> str:
        """The same, as it runs in this process and in any number."""
        return self.simulator

    @abstractmethod
    def robots_at_once(self, backend: str) -> int:
        """In training, unless the config says. `backend` is not the fast one, and may be "real"."""

    @abstractmethod
    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> VecEnv:
        """`count` episodes at once."""

    def single_env(self, on: str, deployment: Deployment) -> VecEnv:
        """One episode at a time, on "sim" or "real". A live robot is logged."""
        if on == "sim":
            return self.sim_env(self.simulator, 1, deployment.grounding)
        return self.logged_env(deployment) if self.real.is_live else self.real_env(1)

    @abstractmethod
    def watched(self, on: str, deployment: Deployment, show: bool, video: Path | None) -> VecEnv:
        """The same, in a window, or filmed into a file once it is closed."""

    # The real side

    @property
    @abstractmethod
    def real(self) -> RealSide: ...

    @property
    def may_be_slowed(self) -> bool:
        """Whether the guard can slow its motion, with no harm to its balance."""
        return False

    @property
    def source(self) -> Source:
        """What a log remembers of the real side, so that no other robot's rows are added to it."""
        keys = self.config.dotted()
        if self.config.real.backend != "driver":
            del keys["real.driver"]
        return {key: keys[key] for key in _SOURCE_KEYS if keys.get(key) is not None}

    @abstractmethod
    def real_env(self, count: int) -> VecEnv: ...

    def logged_env(self, deployment: Deployment) -> VecEnv:
        """One real robot, whose motion is kept as a deployment's is, where this kind has such logs."""
        return self.real_env(1)

    @abstractmethod
    def check(self) -> Findings:
        """About the real side, without moving it."""

    @abstractmethod
    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        """Append to the log `out`, following test signals or `policy`. A `graph` has its own guard node."""

    @abstractmethod
    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        """The real side, and what drives it. `correction` makes up for a training that was not grounded."""

    # Grounding

    @property
    @abstractmethod
    def grounder(self) -> Grounder: ...

    def exported_model(self, grounding: Grounding) -> "ExportedModel":
        raise InputError("only a jointed robot's grounding can be exported as a model")

    def forecasts_from(self, grounding: Grounding) -> bool:
        """Whether a grounding is of a method, and the task of a kind, that can give a forecast."""
        return False

    def forecast(self, player: Player, grounding: Grounding, episodes: int) -> Forecast:
        """Of that many real episodes, from a grounding that it `forecasts_from`."""
        raise NotImplementedError

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        """For the report."""
        return []

    def plot_of(self, examples: list[Any], played_on: str) -> "Plot | None":
        """For the report: those of an `Account`."""
        return None

    # ROS nodes

    def link(self) -> Link:
        self._has_no_nodes()

    def simulator_node(self, graph: Graph) -> Node:
        self._has_no_nodes()

    def standin_node(self, graph: Graph) -> Node:
        self._has_no_nodes()

    def _has_no_nodes(self) -> NoReturn:
        raise InputError("this node needs a config with a `robot`")
