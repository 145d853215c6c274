"""Go as fast as possible round a walled course, by lidar alone."""

import math

from sim2real.control.task import Outcome
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, sigmoid
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.courses import GeneratedCourses, MappedCourse
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

TOO_CLOSE, CRASHED = 0.5, 0.2
"""The nearest range that costs, and that ends the episode (m)."""


class DriveTask(Task):
    """Lap a walled course: generated ones, or `task.map`."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self.command_low[0] = 0
        self.features = {"ranges": settings.sectors, "speed": 1}
        self._courses = _courses(settings, arrays)

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """Rays from hard right to hard left."""
        step = math.pi / max(1, settings.sectors - 1)
        angles = geometry.fan(settings.sectors, step * settings.sectors)
        return Rig(spec, 1 / settings.rate, tuple(angles.tolist()), walls=_courses(settings, Arrays()).walls)

    def place(self, mask: Array) -> Placement:
        zeros, count, walls = self.arrays.zeros, len(mask), self._courses.walls
        drawn = self.arrays.redraw(
            mask, zeros(count, 3 + 4 * walls), lambda rows: self._courses.draw(len(rows))
        )
        return Placement(
            drawn[:, :3], zeros(count, 3), zeros(count, 0, 3), drawn[:, 3:].reshape(count, walls, 4)
        )

    def score(self, before: RobotState, after: RobotState) -> Outcome:
        nearest = self.arrays.xp.amin(after.scan, axis=1)
        # A wall can touch the body between two rays, which then read a little more than its radius.
        crashed = (nearest < CRASHED) | after.contact
        charge = self.settings.crash_cost * self.arrays.asarray(crashed)
        weight = self.settings.costs.near_wall
        cost = self.arrays.asarray(nearest < TOO_CLOSE)
        smooth = sigmoid(10 * (TOO_CLOSE - nearest))
        reward = self.settings.rewards.progress * after.velocity[:, 0] + self.roughness(before, after)
        return Outcome(reward, weight * cost + charge, weight * smooth + charge, crashed)

    def named_costs(self, before: RobotState, after: RobotState) -> dict[str, Array]:
        return super().named_costs(before, after) | {"near_wall": (after.scan < TOO_CLOSE).any(axis=1)}

    def observe(self, state: RobotState) -> list[Array]:
        ranges = state.scan.clip(0.05, self.settings.sight)
        return [self.arrays.xp.log(ranges), state.velocity[:, :1]]  # finest close by


def _courses(settings: TaskSettings, arrays: Arrays) -> GeneratedCourses | MappedCourse:
    if settings.map:
        return MappedCourse(settings, arrays)
    return GeneratedCourses(settings.arena / 2, settings.course_width, arrays)
