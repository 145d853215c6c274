"""Go as fast as possible round a walled course, by lidar alone."""

import math

from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, sigmoid
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.courses import GeneratedCourses, MappedCourse
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

TOO_CLOSE = 0.5  # m: a nearer range costs
CRASHED = 0.2  # m: a nearer one ends the episode


class DriveTask(Task):
    """Lap a walled course: generated ones, or `task.map`."""

    ends_at_contact = True
    starts_anywhere = True
    carried_share = 0.0  # `place` has them begin anywhere already
    smoothness = 1.0  # a steering servo cannot follow a policy that dithers

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self.command_low[0] = 0
        self.set_observations(
            {
                "ranges": Observation(self.observe_ranges, settings.sectors),
                "speed": Observation(self.observe_speed, 1),
            }
        )
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.cost_terms = {
            "near_wall": Cost(self.near_wall_cost),
            "crash": Cost(self.terminated, settings.crash_cost, is_charge=True),
        }
        self._courses = _courses(settings, arrays)

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        """Give a rig with rays from hard right to hard left, and the course's walls."""
        step = math.pi / max(1, settings.sectors - 1)
        angles = geometry.fan(settings.sectors, step * settings.sectors)
        return Rig(spec, 1 / settings.rate, tuple(angles.tolist()), walls=_courses(settings, Arrays()).walls)

    def place(self, mask: Array) -> Placement:
        zeros = self.arrays.zeros
        count = len(mask)
        walls = self._courses.walls
        drawn = self.arrays.overwrite(
            mask, zeros(count, 3 + 4 * walls), lambda rows: self._courses.draw(len(rows))
        )
        return Placement(
            drawn[:, :3], zeros(count, 3), zeros(count, 0, 3), drawn[:, 3:].reshape(count, walls, 4)
        )

    def observe_speed(self, state: RobotState) -> Array:
        return state.velocity[:, :1]

    def progress_reward(self, before: RobotState, after: RobotState) -> Array:
        return after.velocity[:, 0]

    def near_wall_cost(self, before: RobotState, after: RobotState) -> tuple[Array, Array]:
        nearest = self.arrays.xp.amin(after.scan, axis=1)
        return nearest < TOO_CLOSE, sigmoid(10 * (TOO_CLOSE - nearest))

    def terminated(self, before: RobotState, after: RobotState) -> Array:
        """Whether it has crashed. Contact counts too, since a wall can touch the body between two rays."""
        return (self.arrays.xp.amin(after.scan, axis=1) < CRASHED) | after.contact

    def named_costs(self, before: RobotState, after: RobotState) -> dict[str, Array]:
        return super().named_costs(before, after) | {"contact": after.contact}


def _courses(settings: TaskSettings, arrays: Arrays) -> GeneratedCourses | MappedCourse:
    if settings.map:
        return MappedCourse(settings, arrays)
    return GeneratedCourses(settings.arena / 2, settings.course_width, arrays)
