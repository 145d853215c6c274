"""All that the pipeline may ask of a kind of robot."""

from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from typing_extensions import Self

from sim2real.config import Config
from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.interfaces import Importer, OwnCode, Pictures, Simulation, TaskMetrics
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounder import Grounder
from sim2real.grounding.grounding import Grounding
from sim2real.logs.marker import Source
from sim2real.safety.link import Findings
from sim2real.transports.graph import Graph

if TYPE_CHECKING:  # each is slow to import, or missing on a robot's computer
    from sim2real.jointed.grounding.export import ExportedModel
    from sim2real.runs.policy import Policy

NO_NODES = "this node needs a config with a `robot`"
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
    may_be_slowed: bool = False
    """Whether the guard can slow its motion, with no harm to its balance."""

    @property
    def is_live(self) -> bool:
        return self.address is not None


def log_source(config: Config) -> Source:
    """What a log remembers of the real side, so that no other robot's rows are added to it."""
    keys = config.dotted()
    if config.real.backend != "driver":
        del keys["real.driver"]
    return {key: keys[key] for key in _SOURCE_KEYS if keys.get(key) is not None}


class Embodiment(ABC):
    """A kind of robot, under one config. Each method imports its heavy libraries only when it runs."""

    fast_simulator: ClassVar[str | None] = None
    """A back end that is cheap enough to do most of a training on."""
    episodes_at_once: ClassVar[int] = 100
    """The most that an evaluation plays side by side."""
    speeds_up_in_rounds: ClassVar[bool] = False
    """Whether each round of `run` is faster than the last, and so needs the last one's forecast to hold."""

    def __init__(self, config: Config, is_training: bool = False) -> None:
        self.config = config
        self.is_training = is_training

    @property
    def in_training(self) -> Self:
        """This embodiment, with any cheaper or more varied form of its task that serves for learning."""
        return type(self)(self.config, is_training=True)

    @property
    def practice_config(self) -> Config:
        """The config that a learner practises under, which may be harder than the one it is judged by."""
        return self.config

    @property
    def for_forecast(self) -> Self:
        """This embodiment, with its simulator set up as the real side is known to be."""
        return self

    # The parts that it hands out

    @property
    @abstractmethod
    def simulation(self) -> Simulation: ...

    @property
    @abstractmethod
    def real(self) -> RealSide: ...

    @property
    @abstractmethod
    def grounder(self) -> Grounder: ...

    @property
    @abstractmethod
    def metrics(self) -> TaskMetrics: ...

    @property
    def own_code(self) -> OwnCode:
        return OwnCode()

    @property
    def importer(self) -> Importer:
        return Importer()

    @property
    def pictures(self) -> Pictures:
        return Pictures()

    # What is stored of it

    @abstractmethod
    def interface(self) -> dict[str, Any]:
        """What a policy relies on: its robot, its rate, and the meaning of its inputs and outputs."""

    def runtime_metadata(self) -> dict[str, Any]:
        """What else a policy's file carries, so that it can be run with nothing beside it."""
        return {}

    def onnx_properties(self) -> dict[str, str]:
        """What a policy's file tells other tools, in their own terms."""
        return {}

    def spaces(self) -> Spaces:
        """The spaces of a policy's observations and actions."""
        with closing(self.sim_env(self.simulation.local_backend, 1, None)) as env:
            return env.spaces

    def command_bounds(self) -> np.ndarray | None:
        """The least and the greatest command that a policy's actions come to, if they stand for any."""
        return None

    def map_digest(self) -> str | None:
        """A digest of the walls in `task.map`, if the task has a map."""
        return None

    def file_digests(self) -> dict[str, str]:
        """A digest of each file that the config names, by key. Its path may change, but not its content."""
        return {}

    def exported_model(self, grounding: Grounding) -> "ExportedModel":
        """The robot's own model, with that grounding's values."""
        raise InputError("only a jointed robot's grounding can be exported as a model")

    # Playing its task

    @abstractmethod
    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> VecEnv:
        """Open `count` simulated episodes at once, with no guard."""

    def learners_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> VecEnv:
        """Open a `sim_env`, with whatever prepares a policy for its deployment."""
        return self.sim_env(backend, count, grounding, device)

    @abstractmethod
    def loop(self, plan: Plan) -> VecEnv:
        """Assemble the control loop, with the guard, of a forecast, an evaluation or a deployment."""

    def check_plan(self, plan: Plan) -> None:
        """Refuse a loop that cannot be assembled, before any robot is opened or any time is spent."""

    def gives_cost(self) -> bool:
        """Whether its simulator gives a cost at all. A robot's task always does."""
        return True

    @property
    def has_unknown_world(self) -> bool:
        """Whether the simulator can only guess at the walls that a live robot is among."""
        return False

    # The real side, with no task

    @abstractmethod
    def check(self) -> Findings:
        """Test the real side, without moving it."""

    @abstractmethod
    def record(
        self,
        out: Path,
        steps: int,
        policy: "Policy | None",
        graph: Graph | None = None,
        grounding: Grounding | None = None,
    ) -> None:
        """Append to the log `out`, following test signals or `policy`. A `graph` has its own guard node.

        Test signals go where any `grounding` is unsure. With a policy, it is the one that was trained on.
        """

    def listen(self, out: Path, steps: int) -> None:
        """Append to the log `out` while someone else drives, and send nothing."""
        raise InputError("only a robot can be listened to, and not an environment")
