"""Where a navigating robot's goals and routes come from."""

from abc import ABC, abstractmethod

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful
from sim2real.core.vec_env import EpisodeMetrics
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

AHEAD = np.array([0.15, 0.3, 0.6])
"""How far along its route the policy's points lie, as shares of `task.sight`."""


class Guide(Stateful, ABC):
    """Keeps each robot's route. Its methods are called by the task's of the same names, where it has such."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        self.settings = settings
        self.spec = spec
        self.arrays = arrays
        self.body = Body.of(spec)
        self.distances = AHEAD * settings.sight
        self.ahead = arrays.zeros(count, len(AHEAD), 2)
        """The points along each robot's route, at those distances."""
        self.reached = arrays.flags(count, False)
        self.is_over = arrays.flags(count, False)
        """Whether the last step reached a goal, and whether it ended the trip."""
        self.held_back = arrays.zeros(count)
        """The metres that training took from the last command, to keep `task.headway`."""

    @staticmethod
    @abstractmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig: ...

    def place(self, mask: Array) -> Placement:
        return Placement.clear(self.rig(self.settings, self.spec), len(mask), self.arrays)

    @abstractmethod
    def begin(self, mask: Array, state: RobotState) -> None: ...

    def before_observing(self, state: RobotState) -> None:
        """Bring `ahead` up to date with a sensed state."""

    def resting(self) -> Array | None:
        return None

    def moved(self, state: RobotState) -> Array | None:
        return None

    def allowed(self, command: Array, state: RobotState) -> Array:
        return command

    @abstractmethod
    def before_scoring(self, after: RobotState) -> None:
        """Set `reached` and `is_over`."""

    def after_scoring(self, after: RobotState) -> None: ...

    def goals_shown(self) -> list[list[float]]:
        return []

    def counts(self) -> dict[str, Array]:
        return {}

    def episode_metrics(self) -> EpisodeMetrics | None:
        return None
