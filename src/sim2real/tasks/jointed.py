"""The base of every task for joints."""

from abc import ABC

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import State
from sim2real.jointed.rig import FreeObject, JointRig, JointStart, JointState
from sim2real.tasks.jointed_settings import TaskSettings

_SCATTER = 0.1  # rad about home, where episodes begin
_NEAR_A_LIMIT = 0.08  # rad


class JointTask(BaseTask, ABC):
    """A task for joints. A subclass sets `features`, and has `score` and `observe`. Its arrays are NumPy's.

    Under position control an action moves each joint's target by a step, so that 0 holds it still.
    """

    moves_in_steps = True
    """Or else an action stands for a position, between `command_low` and `command_high`."""

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        self.settings, self.rig, self.count, self.arrays = settings, rig, count, arrays
        self.top_speeds = rig.top_speeds(settings.max_speed)
        self.command_high = self.top_speeds * (rig.period if rig.spec.control == "position" else 1)
        if rig.spec.control == "torque":
            self.command_high = rig.top_efforts(settings.max_effort)
        if not np.isfinite(self.command_high).all():
            raise InputError("torque control needs a limit: set robot.max_effort, or task.max_effort")
        self.command_high = self.command_high.clip(min=1e-9)  # of a joint with no motor
        self.command_low = -self.command_high
        self.features = {"joints": (3 if rig.spec.control == "position" else 2) * len(rig.channels)}

    @staticmethod
    def objects(settings: TaskSettings) -> tuple[FreeObject, ...]:
        """What lies on the table. Their poses are in each state's `objects`."""
        return ()

    def place(self, mask: Array) -> JointStart:
        start = self.rig.home(self.count, self.arrays)
        scattered = start.positions + _SCATTER * self.rig.radian * self.arrays.uniform(*start.positions.shape)
        return start._replace(positions=self.arrays.asarray(scattered.clip(*self.rig.limits)))

    def named_costs(self, before: State, after: State) -> dict[str, Array]:
        too_fast = (abs(after.velocities) > self.top_speeds).any(axis=1)
        return {"joint_limit": self.travel_left(after) < 1, "joint_speed": too_fast}

    def travel_left(self, state: JointState) -> Array:
        """To the nearest of any joint's limits. Under 1, it counts as near."""
        low, high = self.rig.limits
        travel = np.minimum(state.positions - low, high - state.positions) / self.rig.radian
        return travel.min(axis=1) / _NEAR_A_LIMIT

    def joints(self, state: JointState) -> Array:
        """The feature `joints`: positions from home, velocities, and how far each target leads its joint."""
        rig = self.rig
        parts = [
            (state.positions - self.rig.home_positions) / self.rig.radian,
            state.velocities / self.top_speeds,
        ]
        if rig.spec.control == "position":
            parts.append((state.commands - state.positions) / (5 * self.command_high))
        return np.hstack(parts)

    def link(self, name: str, state: JointState) -> Array:
        """The pose of a link or a site in the base's frame, as (batch, 4, 4) matrices."""
        body, place = self.rig.frame(name)
        return self.rig.tree.motions(state.positions)[:, body] @ place

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        """For a picture of the first robot's episode: a centre, a radius, and whether it is a goal."""
        return []
