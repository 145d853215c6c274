"""What the pipeline may ask of a kind of robot about its logs and its groundings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.robot import State
from sim2real.core.seeds import derive
from sim2real.core.stored import Stored
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult


class Grounder(ABC):
    """Grounds one robot, under one config."""

    fits: ClassVar[Mapping[str, type[Stored]]]
    """The type of each grounding method's fit."""

    @abstractmethod
    def keys(self) -> dict[str, Any]:
        """The config keys that a grounding is tied to."""

    @abstractmethod
    def seconds_in(self, log: Path) -> float:
        """The usable length of a log. Raises `InputError` if it holds too little to read."""

    @abstractmethod
    def ground(self, logs: list[Path]) -> Grounding:
        """Fit the robot to the logs, validate the fit on their held-out part, and judge it."""

    def ground_further(self, logs: list[Path], earlier: Grounding) -> Grounding:
        """As `ground`, given what that made of all the logs but the last."""
        return self.ground(logs)

    def ground_again(self, log: Path, earlier: Grounding | None) -> Grounding:
        """Ground on a deployment's log. It holds no scans, so what `earlier` knew of the sensors is kept."""
        grounding = self.ground([log])
        sensors = (earlier.sensors if earlier else {}) | grounding.sensors
        return grounding.model_copy(update={"sensors": sensors})

    @abstractmethod
    def describe(self, grounding: Grounding) -> GroundResult:
        """What `ground` prints. `summary` gives the part that every kind of robot has."""

    @abstractmethod
    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """The simulator's errors on a log, and the number of `windows` that they are the mean of."""

    def measured(self, grounding: Grounding) -> dict[str, Any]:
        """The guard's settings that a policy should carry from its grounding to the robot."""
        return {}

    def delay(self, grounding: Grounding) -> float:
        """The longest that a command was measured to take to arrive (s)."""
        return 0.0

    def members(self, grounding: Grounding) -> list[Grounding]:
        """The plausible robots of a grounding, each as a grounding of its own.

        There are none where its method does not measure uncertainty, and then there is no forecast.
        """
        return []

    def drawn(self, grounding: Grounding, seed: int) -> Grounding:
        """One plausible robot, chosen by `seed`."""
        members = self.members(grounding) or [grounding]
        return members[np.random.default_rng(derive(seed, "member")).integers(len(members))]

    def outside_data(self, grounding: Grounding, count: int) -> Callable[[State, Array], float]:
        """Make a function that gives the share of `count` robots that are beyond the grounding's logs.

        Call it with each step's states and commands.
        """
        return lambda state, commands: 0.0

    def sensors_in(self, log: Path) -> dict[str, float]:
        """What a log shows of the sensors, as a grounding's `sensors`."""
        return {}

    def advice_on_data(self, grounding: Grounding) -> list[str]:
        """What the logs lack, as sentences."""
        return []


def summary(grounding: Grounding, seconds: float) -> GroundResult:
    """A grounding's held-out errors and verdict, from logs of so many `seconds`, with no parameters yet."""
    return {
        "method": grounding.method,
        "seconds": round(float(seconds), 1),
        "parameters": {},
        "units": {},
        "meanings": {},
        "ungrounded": grounding.validation["ungrounded"],
        "grounded": grounding.validation["grounded"],
        "verdict": grounding.verdict,
        "warnings": grounding.warnings,
        "findings": grounding.findings,
        "advice": [],
    }
