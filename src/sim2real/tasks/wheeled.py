"""The interface of a wheeled robot's task."""

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec


class Task(BaseTask):
    """One implementation serves the simulators and the robot, so it sees only a `RobotState`.

    A subclass sets `features`, and writes `observe` and `score`.
    """

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        self.settings, self.spec, self.arrays = settings, spec, arrays
        held = spec.kinematics.per_channel(settings.max_speed or np.inf, settings.max_turn or np.inf)
        self.command_high = np.minimum(spec.kinematics.limits, held)
        self.command_low = -self.command_high
        self.hazards = arrays.zeros(count, 0, 3)  # keep-out circles

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """What the task needs of a robot. By default, `task.sectors` ranges all round."""
        return Rig(
            spec, 1 / settings.rate, tuple(geometry.fan(settings.sectors).tolist()), settings.obstacles
        )

    @property
    def command_bounds(self) -> np.ndarray:
        bounds, settings = super().command_bounds, self.settings
        if settings.max_reverse is not None:
            bounds[:, 0] = bounds[:, 0].clip(min=-settings.max_reverse)
        if settings.turn_range:
            bounds[:, -1] = bounds[:, -1].clip(*settings.turn_range)
        return bounds

    @property
    def layout(self) -> dict[str, int]:
        """The parts of a whole observation: the features, then the last actions, newest first."""
        return self.features | {"recent_actions": len(self.command_high) * self.settings.action_history}

    def named_costs(self, before: RobotState, after: RobotState) -> dict[str, Array]:
        return {"contact": after.contact}

    def roughness(self, before: RobotState, after: RobotState) -> Array:
        """The reward that `task.rewards.velocity_change` gives."""
        weight = self.settings.rewards.velocity_change
        return weight * abs(after.velocity - before.velocity).sum(axis=1) if weight else 0.0

    def resting(self) -> Array | None:
        """Which robots have nothing left to do, and are held still. None where that never happens."""
        return None

    def goals_shown(self) -> list[list[float]]:
        """The x and y of each, for a picture."""
        return []

    def moved(self, state: RobotState) -> Array | None:
        """Before each step: all the circles of its `Placement`, if any has moved."""
        return None

    def place(self, mask: Array) -> Placement:
        """Where a simulator should begin the episodes under `mask`. By default, at rest at the origin."""
        return Placement.clear(self.rig(self.settings, self.spec), len(mask), self.arrays)
