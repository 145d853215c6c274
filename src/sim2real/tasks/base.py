"""The interface of every task."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful
from sim2real.robots import geometry
from sim2real.robots.base import Placement, Rig, RobotState
from sim2real.robots.spec import RobotSpec
from sim2real.tasks.settings import TaskSettings


class Outcome(NamedTuple):
    reward: Array
    cost: Array
    """What the cost limit counts."""
    continuous_cost: Array
    """A smooth version of it, which only shapes the gradient."""
    terminated: Array


class Task(Stateful, ABC):
    """One implementation serves the simulators and the robot, so it sees only a `RobotState`."""

    saved: ClassVar[tuple[str, ...]] = ("arrays",)
    features: dict[str, int]
    """The name and width of each part of `observe`'s result, in order."""
    command_low: np.ndarray
    command_high: np.ndarray
    """The commands that the actions -1 and 1 stand for."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        self.settings, self.spec, self.arrays = settings, spec, arrays
        held = [settings.max_speed or np.inf, settings.max_turn or np.inf]
        self.command_high = np.minimum(spec.limits, held)
        self.command_low = -self.command_high
        self.hazards = arrays.zeros(count, 0, 3)  # keep-out circles

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """What the task needs of a robot. By default, `task.sectors` ranges all round."""
        return Rig(
            spec, 1 / settings.rate, tuple(geometry.fan(settings.sectors).tolist()), settings.obstacles
        )

    @property
    def layout(self) -> dict[str, int]:
        """The parts of a whole observation: the features, then the last actions, newest first."""
        return self.features | {"recent_actions": 2 * self.settings.action_history}

    def place(self, mask: Array) -> Placement:
        """Where a simulator should begin the episodes under `mask`. By default, at rest at the origin."""
        return Placement.clear(self.rig(self.settings, self.spec), len(mask), self.arrays)

    def begin(self, mask: Array, state: RobotState) -> None:
        """Set up the episodes under `mask`, around wherever their robots turned out to be."""

    @abstractmethod
    def score(self, before: RobotState, after: RobotState) -> Outcome: ...

    @abstractmethod
    def observe(self, state: RobotState) -> list[Array]:
        """One (batch, width) array for each of `features`."""
