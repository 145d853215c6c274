"""A wheeled robot that navigates, as the pipeline sees it."""

from functools import cached_property

from typing_extensions import Self

from sim2real.config import load_config
from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Arrays
from sim2real.core.robot import Robot
from sim2real.embodiments.plan import Plan
from sim2real.embodiments.wheeled.embodiment import Wheeled
from sim2real.embodiments.wheeled.navigating_layers import NavigatingLayers
from sim2real.embodiments.wheeled.pictures import NavigatingPictures
from sim2real.embodiments.wheeled.simulation import WheeledSimulation
from sim2real.tasks.navigate.guide import Guide
from sim2real.tasks.navigate.live_guides import DeployedGuide, RepeatingGuide
from sim2real.tasks.navigate.table_guide import TableGuide
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.tasks.navigate.world_guide import WorldGuide
from sim2real.tasks.navigate.worlds import digest_of
from sim2real.wheeled.rig import Rig


class NavigatingSimulation(WheeledSimulation):
    forecast_episodes = 15  # each needs a planner of its own


class Navigating(Wheeled):
    """A base that navigates. After training, its routes are planned as it goes, for one robot at a time."""

    episodes_at_once = 1

    @property
    def for_forecast(self) -> Self:
        """This embodiment, starting at the origin if a live robot's goals are measured from its start."""
        task = self.config.task
        if not (self.real.is_live and task.goals) or task.start or task.frame:
            return self
        return type(self)(load_config(self.config, {"task.start": [0, 0, 0]}))

    @cached_property
    def rig(self) -> Rig:
        return self._simulated_guide.rig(self.config.task, self.config.spec)

    @cached_property
    def simulation(self) -> NavigatingSimulation:
        return NavigatingSimulation(self.config, self.rig, self.task, self.is_training)

    @cached_property
    def layers(self) -> NavigatingLayers:
        return NavigatingLayers(self.config, self.rig, self.task)

    @cached_property
    def pictures(self) -> NavigatingPictures:
        return NavigatingPictures(self, self.simulation)

    def check_plan(self, plan: Plan) -> None:
        super().check_plan(plan)
        if not plan.backend and self.real.is_live:
            self._guided(self._live_guide(plan), 1, Arrays())

    def map_digest(self) -> str | None:
        return digest_of(self.config.task.map) if self.config.task.map else None

    @property
    def _simulated_guide(self) -> type[Guide]:
        return TableGuide if self.is_training else WorldGuide

    def _new_task(self, count: int, arrays: Arrays) -> NavigateTask:
        return self._guided(self._simulated_guide, count, arrays)

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> NavigateTask:
        if not live:
            return super()._task_for(robot, live, plan)
        return self._guided(self._live_guide(plan), robot.count, Arrays())

    @staticmethod
    def _live_guide(plan: Plan) -> type[Guide]:
        return DeployedGuide if plan.is_deployed else RepeatingGuide

    def _guided(self, guide: type[Guide], count: int, arrays: Arrays) -> NavigateTask:
        task = super()._new_task(count, arrays)
        assert isinstance(task, NavigateTask)
        task.guide = guide(self.config.task, self.config.spec, count, arrays)
        return task
