"""The interface of a wheeled robot's task."""

from typing import ClassVar

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.control.terms import Cost
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec


class Task(BaseTask):
    """One implementation serves the simulators and the robot, so it sees only a `RobotState`.

    A subclass declares terms, or sets `features` and writes `observe` and `score`.
    """

    settings: TaskSettings
    smoothness = 0.2  # rough commands shake a base in ways that no model has
    ends_at_contact: ClassVar[bool] = False
    """If so, how a body bounces or slides along a wall is never needed."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, count, arrays)
        self.spec = spec
        held = spec.kinematics.per_channel(settings.max_speed or np.inf, settings.max_turn or np.inf)
        self.command_high = np.minimum(spec.kinematics.limits, held)
        self.command_low = -self.command_high
        self._commanded = spec.kinematics.axes
        self._middle = arrays.asarray([*settings.arena_centre, 0])
        self.hazards = arrays.zeros(count, 0, 3)  # keep-out circles
        self.cost_terms = {"contact": Cost(self.contact_cost)}

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """What the task needs of a robot. By default, `task.sectors` ranges all round."""
        return Rig(
            spec, 1 / settings.rate, tuple(geometry.fan(settings.sectors).tolist()), settings.obstacles
        )

    @property
    def command_bounds(self) -> np.ndarray:
        bounds = super().command_bounds
        settings = self.settings
        if settings.max_reverse is not None:
            bounds[:, 0] = bounds[:, 0].clip(min=-settings.max_reverse)
        if settings.turn_range:
            bounds[:, -1] = bounds[:, -1].clip(*settings.turn_range)
        return bounds

    def observe_velocity(self, state: RobotState) -> Array:
        """The parts of the body's velocity that its drive commands."""
        return state.velocity[:, self._commanded]

    def observe_ranges(self, state: RobotState) -> Array:
        """The logarithm of each range, up to `task.sight`, which is finest close by."""
        return self.arrays.xp.log(state.scan.clip(0.05, self.settings.sight))

    def velocity_change_reward(self, before: RobotState, after: RobotState) -> Array:
        return abs(after.velocity - before.velocity).sum(axis=1)

    def contact_cost(self, before: RobotState, after: RobotState) -> Array:
        return after.contact

    def goals_shown(self) -> list[list[float]]:
        """The x and y of each, for the report, a video and RViz. They also draw the circles in `hazards`."""
        return []

    def place(self, mask: Array) -> Placement:
        """Where a simulator should begin the episodes under `mask`. By default, at rest at `task.centre`."""
        clear = Placement.clear(self.rig(self.settings, self.spec), len(mask), self.arrays)
        return clear._replace(pose=clear.pose + self._middle)

    def carried_over(self, start: Placement, last: RobotState, stays: Array) -> Placement:
        """Begin where the last episode ended, under `stays`; but not among new posts or walls."""
        if start.obstacles.shape[1] or start.walls.shape[1]:
            return start
        return start._replace(
            pose=select(stays, last.pose, start.pose), velocity=select(stays, 0, start.velocity)
        )
