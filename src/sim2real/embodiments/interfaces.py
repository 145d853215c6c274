"""The small interfaces that an embodiment hands to the stages.

Where a method has a body, that is the answer of a kind of robot which lacks the feature.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from sim2real.config import Config
from sim2real.control.trace import Steps
from sim2real.core.errors import InputError
from sim2real.core.playing import Player
from sim2real.grounding.findings import Diagnosis, Finding
from sim2real.grounding.grounding import Grounding
from sim2real.standins.driver import SimulatedDriver

if TYPE_CHECKING:  # each is slow to import, or missing on a robot's computer
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy


class Simulation(ABC):
    """Which simulators there are, and how much each can afford to play."""

    @property
    @abstractmethod
    def backend(self) -> str:
        """The back end that training ends on."""

    @property
    def local_backend(self) -> str:
        """`backend`, as it runs in this process and in any number."""
        return self.backend

    @property
    def quickest_backend(self) -> str:
        """The back end for forecasts and traces, whichever one trains."""
        return self.local_backend

    @abstractmethod
    def robots_at_once(self, backend: str) -> int:
        """How many train side by side, unless the config says. `backend` may be "real"."""

    @property
    def forecast_episodes(self) -> int:
        """How many guarded episodes a forecast can afford. With none, the task has no forecast."""
        return 0

    @property
    def episodes_in_a_row(self) -> int:
        """How many each simulated robot of an evaluation plays, since one may begin where the last ended."""
        return 1

    def driver(self, grounding: Grounding | None, seed: int) -> SimulatedDriver:
        """One simulated robot, as a driver."""
        raise InputError("only a `robot` can be a driver; `make` gives the config's `env`")


class TaskMetrics(Protocol):
    """What a task adds to a result, and how it judges one. Every `BaseTask` is one."""

    @property
    def ends_with_success(self) -> bool: ...

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]: ...

    def faults(self, measures: Mapping[str, float]) -> list[str]: ...


class OwnCode:
    """The user's own code in a task: its class, or terms that the config names."""

    def files(self) -> list[Path]:
        """The files that it comes from."""
        return []

    def check(self) -> list[str]:
        """Try it on made-up states. Raises `InputError` at a fault, and gives any warnings."""
        return []

    def steps_to_trace(self, grounding: Grounding | None, player: Player | None) -> Steps | None:
        """Some steps of a `player` in the simulator, or made-up ones. None if there is no code to trace."""
        return None

    def responses(self, steps: Steps) -> dict[str, list[Any]]:
        """What the task observes and scores in those steps."""
        return {}


class Imported(NamedTuple):
    """Someone else's policy."""

    config: Config
    """Under which it sees and does what it was trained to."""
    graph: Callable[[Mapping[str, str]], bytes]
    """Gives its ONNX file, with those properties."""
    warnings: list[str]


class Importer:
    """Reads a policy from another tool, and finds out why one fails."""

    def read(self, file: Path, layout: Path | None) -> Imported:
        raise InputError(
            "only a policy that walks can be imported: set robot.base to floating, and task.name to walk"
        )

    def trial(self, player: Player, grounding: Grounding | None) -> list[Finding]:
        """What is wrong with an imported policy, as the simulator shows before the robot does."""
        return []

    def margins(self, player: Player, grounding: Grounding) -> dict[str, float]:
        """How much worse than its grounding the robot may be, for an imported policy."""
        return {}

    def diagnosis(self, policy: "Policy", log: Path, grounding: Grounding | None) -> Diagnosis:
        """Test each usual cause of a failure against the `log` of a run."""
        raise InputError(
            "only a robot on legs can be diagnosed. For another, `ground` the log, and read its warnings"
        )


class Pictures:
    """Draws for the report and for print. Each method imports its heavy libraries only when it runs."""

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        """Plots of a grounding's fit, and of a policy's episodes in the simulator."""
        return []

    def of_examples(self, examples: list[Any], played_on: str) -> "Plot | None":
        """A plot of the `examples` that an evaluation kept."""
        return None

    def marker_sheet(self) -> bytes:
        """A PDF of the markers that a camera tracks."""
        raise InputError("only an arm's target and objects are tracked by markers")
