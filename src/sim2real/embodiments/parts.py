"""The parts that a kind of robot makes from a config, and that the loop is assembled from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from sim2real.config import Config
from sim2real.control.guarded import GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.own_sensors import log_name
from sim2real.control.shaping import GuardModel
from sim2real.control.side_by_side import SideBySide
from sim2real.control.starts import Homing, Starts
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.core.playing import Player
from sim2real.core.robot import RealRobot, Robot, State
from sim2real.embodiments.interfaces import Pictures, Simulation
from sim2real.embodiments.logged import LoggedRobot
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.logs.marker import Source
from sim2real.logs.writer import LogWriter
from sim2real.safety.batch import BatchRules
from sim2real.safety.link import Findings, Link
from sim2real.safety.transport import RobotTransport
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.faults import Fault
from sim2real.standins.node import Publisher
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.report.plots import Plot


NOT_AIMED = "only a jointed robot's test signals can be aimed by a grounding"
_IN_A_ROW = 3  # episodes; the last stands for all that would follow it


class Node(Protocol):
    def spin(self) -> None: ...


class RobotSimulation(Simulation):
    """A robot's simulators and its stand-in."""

    faults: ClassVar[Mapping[str, Fault]]
    """Those that the stand-in's node has on request."""
    node_period: ClassVar[float]
    """Seconds between that node's messages."""

    @property
    @abstractmethod
    def forecast_episodes(self) -> int: ...

    @property
    @abstractmethod
    def carries_over(self) -> bool:
        """Whether its robots can begin an episode where they ended the last."""

    @property
    def episodes_in_a_row(self) -> int:
        return _IN_A_ROW if self.carries_over else 1

    @abstractmethod
    def simulator(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> Robot: ...

    @abstractmethod
    def standin(self, count: int, for_signals: bool = False) -> RealRobot:
        """Open `count` stand-ins. `for_signals` sets them up as a person would for test signals."""

    @abstractmethod
    def batch_rules(self, robot: Robot, for_forecast: bool = False) -> BatchRules:
        """The guard's rules for a simulator or a stand-in. A forecast's may trade exactness for time."""

    def side_by_side(self, backend: str, count: int, groundings: Sequence[Grounding | None]) -> Robot:
        """One batch, with `count` robots for each grounding in turn."""
        return SideBySide([self.simulator(backend, count, grounding) for grounding in groundings])

    def novelty(self, grounding: Grounding | None) -> Callable[[State], Array] | None:
        """A measure of how far states lie beyond the recording, for a learner's `Shaping`."""
        return None

    def is_symmetric(self, grounding: Grounding | None) -> bool:
        """Whether the robot is the same with left and right swapped."""
        return False

    def guard_model(self, robot: Robot, grounding: Grounding | None) -> GuardModel | None:
        """What a learner meets of the guard, beyond the limits that its action term keeps."""
        return None

    @abstractmethod
    def driver(self, grounding: Grounding | None, seed: int) -> SimulatedDriver: ...

    @abstractmethod
    def standin_driver(self) -> SimulatedDriver:
        """The stand-in as a driver, whose ticks are `node_period` long."""

    @abstractmethod
    def publisher(self, graph: Graph) -> Publisher:
        """What puts a driver's readings on the robot's topics."""

    @abstractmethod
    def simulator_node(self, graph: Graph) -> Node: ...


class RealLayers(ABC):
    """What stands between a robot and its task, on the real side."""

    @abstractmethod
    def link(self) -> Link: ...

    def findings(self) -> Findings:
        """What the config alone shows."""
        return Findings([], [], [])

    def check_plan(self, plan: Plan) -> None:
        """Refuse what cannot be done, before any robot is opened."""
        if plan.correction:
            raise InputError("this robot's actions cannot be corrected; train with the grounding")

    def check_before_moving(self) -> None:
        """Refuse settings that a live robot must not be driven with."""

    def drives_only_its_own(self, plan: Plan) -> bool:
        """Whether this node drives one robot of a team."""
        return False

    def live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveRobot:
        return LiveRobot(self.link(), transport, own_guard)

    def logged(
        self, robot: GuardedRobot, writer: LogWriter | None, deployment: Deployment, plan: Plan
    ) -> Robot:
        return LoggedRobot(robot, writer, deployment)

    def as_scored(self, robot: Robot, plan: Plan) -> Robot:
        """The robot with the states that the real side's episodes are scored on, or a forecast's of them."""
        return robot

    def calibrate(self, live: LiveRobot, grounding: Grounding | None) -> None:
        """Tell its sensors what a grounding has measured of them."""

    def starts(self, env: TaskEnv, live: LiveRobot | None) -> Starts | None:
        """The starts that a live robot's episodes must have, whatever they are played for."""
        return None

    def homing(self) -> Homing | None:
        """What brings it to a task's start. None for a robot that cannot be brought anywhere."""
        return None

    def adapted(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Robot:
        """The robot as the task is to have it. `live` is the one within, unless that is simulated here."""
        return robot

    def framed(self, robot: Robot) -> Robot:
        """The robot with its states in the task's frame."""
        return robot

    def operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        return Operator()


class Recorder(ABC):
    """Moves a robot for a log."""

    def check(self, has_policy: bool) -> None:
        """Refuse a recording that cannot be made."""

    def aimed_at(self, grounding: Grounding) -> "Recorder":
        """A recorder whose test signals go where that grounding is unsure."""
        raise InputError(NOT_AIMED)

    @abstractmethod
    def writer(self, out: Path, source: Source, with_scans: bool = False) -> LogWriter:
        """A writer of the log `out`. Without `with_scans`, that holds only commands and motion."""

    @abstractmethod
    def motion(
        self, robot: GuardedRobot, out: Path, player: Player | None, steps: int, seed: int
    ) -> Iterator[None]:
        """Follow test signals or `player` for `steps` steps, a step for each item."""


class RobotPictures(Pictures, ABC):
    """A robot's films and plots."""

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        found = self.of_grounding(grounding) if grounding else []
        return [*found, self.of_policy(player, grounding)] if player else found

    @abstractmethod
    def camera(self, task: Any, is_live: bool) -> "Camera": ...

    @abstractmethod
    def of_grounding(self, grounding: Grounding) -> list["Plot"]: ...

    @abstractmethod
    def of_policy(self, player: Player, grounding: Grounding | None) -> "Plot": ...


def own_columns(config: Config) -> dict[str, list[str]]:
    """The columns of a live robot's own streams, for a `LogWriter`. Each stream has one, which is ragged."""
    streams = {} if config.real.backend == "standin" else config.real.streams
    return {log_name(name): ["values"] for name in streams}


def only_one(backend: str, count: int) -> None:
    if count != 1:
        raise InputError(
            f"the `{backend}` back end is one robot, not {count}; a fleet can only be deployed, on ROS"
        )
