"""All that the pipeline may ask of a kind of robot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Protocol

import numpy as np
from typing_extensions import Self

from sim2real.config import Config
from sim2real.control.trace import Steps
from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.plan import Plan
from sim2real.grounding.findings import Diagnosis, Finding
from sim2real.grounding.grounder import Grounder
from sim2real.grounding.grounding import Grounding
from sim2real.logs.marker import Source
from sim2real.safety.link import Findings, Link
from sim2real.standins.driver import SimulatedDriver
from sim2real.transports.graph import Graph

if TYPE_CHECKING:  # each is slow to import, or missing on a robot's computer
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

    @property
    def is_live(self) -> bool:
        return self.address is not None


class Imported(NamedTuple):
    """Someone else's policy."""

    config: Config
    """Under which it sees and does what it was trained to."""
    graph: Callable[[Mapping[str, str]], bytes]
    """Gives its ONNX file, with those properties."""
    warnings: list[str]


class Node(Protocol):
    def spin(self) -> None: ...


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
        """The same, with any cheaper or more varied form of its task that serves for learning."""
        return type(self)(self.config, is_training=True)

    # Policies

    @abstractmethod
    def interface(self) -> dict[str, Any]:
        """What a policy relies on: its robot, its rate, and the meaning of its inputs and outputs."""

    def particulars(self) -> dict[str, Any]:
        """What else a policy's file carries, so that it can be run with nothing beside it."""
        return {}

    def properties(self) -> dict[str, str]:
        """What a policy's file tells other tools, in their own terms."""
        return {}

    def spaces(self) -> Spaces:
        """Of its observations and actions."""
        with closing(self.sim_env(self.local_simulator, 1, None)) as env:
            return env.spaces

    def command_bounds(self) -> np.ndarray | None:
        """The least and the greatest command that a policy's actions come to, if they stand for any."""
        return None

    def gives_cost(self) -> bool:
        """Whether its simulator gives a cost at all. A robot's task always does."""
        return True

    def map_digest(self) -> str | None:
        """A digest of the walls in `task.map`, if the task has a map."""
        return None

    def file_digests(self) -> dict[str, str]:
        """Of each file that the config names, by key. Its path may change, and what it says may not."""
        return {}

    # A policy from another tool

    def imported(self, file: Path, layout: Path | None) -> Imported:
        raise InputError(
            "only a policy that walks can be imported: set robot.base to floating, and task.name to walk"
        )

    def trial(self, player: Player, grounding: Grounding | None) -> list[Finding]:
        """What is wrong with an imported policy, as the simulator shows before the robot does."""
        return []

    def margins(self, player: Player, grounding: Grounding) -> dict[str, float]:
        """How much worse than its grounding the robot may be, for such a policy."""
        return {}

    def diagnosis(self, policy: "Policy", log: Path, grounding: Grounding | None) -> Diagnosis:
        raise InputError(
            "only a robot on legs can be diagnosed. For another, `ground` the log, and read its warnings"
        )

    # A task that has code of the user's own

    def own_files(self) -> list[Path]:
        """The files that its class and its terms come from."""
        return []

    def try_task(self) -> list[str]:
        """Raise `InputError` at a fault in that code, and give any warnings."""
        return []

    def steps_for_trace(self, grounding: Grounding | None, player: Player | None) -> Steps | None:
        """Those of a `player` in the simulator, or made-up ones. None, if there is no such code to trace."""
        return None

    def task_responses(self, steps: Steps) -> dict[str, list[Any]]:
        return {}

    # Simulation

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
        """`count` episodes at once, with no guard."""

    def learners_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> VecEnv:
        """The same, with whatever prepares a policy for its deployment."""
        return self.sim_env(backend, count, grounding, device)

    def simulated(self, grounding: Grounding | None, seed: int) -> SimulatedDriver:
        """One robot of its simulator, as a driver."""
        raise InputError("only a `robot` can be a driver; `make` gives the config's `env`")

    # The control loop, and the real side

    @abstractmethod
    def loop(self, plan: Plan) -> VecEnv:
        """Assemble the control loop, with the guard, of a forecast, an evaluation or a deployment."""

    def check_plan(self, plan: Plan) -> None:
        """Refuse a loop that cannot be assembled, before any robot is opened or any time is spent."""

    @property
    def forecast_episodes(self) -> int:
        """How many simulated episodes a forecast can afford. With none, the task has no forecast."""
        return 0

    @property
    def episodes_in_a_row(self) -> int:
        """How many each simulated robot of an evaluation plays, since one may begin where the last ended."""
        return 1

    @property
    def for_forecast(self) -> Self:
        """The same, with its simulator set up as the real side is known to be."""
        return self

    @property
    def has_unknown_world(self) -> bool:
        """Whether the simulator can only guess at the walls that a live robot is among."""
        return False

    @property
    def ends_with_success(self) -> bool:
        """Whether a deployment has done its job once an episode has succeeded."""
        return True

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Its task's own, from the means of what that counts."""
        return {}

    def faults(self, measures: Mapping[str, float]) -> list[str]:
        """What its task finds wrong with a policy that has those `measures`."""
        return []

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
    def check(self) -> Findings:
        """About the real side, without moving it."""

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

        Test signals go where any `grounding` is unsure. With a policy, that is the one which it was trained
        on.
        """

    def listen(self, out: Path, steps: int) -> None:
        """Append to the log `out` while someone else drives, and send nothing."""
        raise InputError("only a robot can be listened to, and not an environment")

    # Groundings, and the report

    @property
    @abstractmethod
    def grounder(self) -> Grounder: ...

    def exported_model(self, grounding: Grounding) -> "ExportedModel":
        raise InputError("only a jointed robot's grounding can be exported as a model")

    def marker_sheet(self) -> bytes:
        """A PDF of what a camera tracks."""
        raise InputError("only an arm's target and objects are tracked by markers")

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        """For the report."""
        return []

    def plot_of(self, examples: list[Any], played_on: str) -> "Plot | None":
        """For the report: those of an `EpisodeMetrics`."""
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
