"""A wheeled robot that navigates, as the pipeline sees it."""

from contextlib import closing
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.core.vec_env import Player, play
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.embodiments.wheeled import dispatcher
from sim2real.embodiments.wheeled.embodiment import Wheeled
from sim2real.grounding.grounding import Grounding
from sim2real.tasks.navigate.guide import Guide
from sim2real.tasks.navigate.live_guides import DeployedGuide, RepeatingGuide
from sim2real.tasks.navigate.navigator import Status
from sim2real.tasks.navigate.planned_guide import PlannedGuide
from sim2real.tasks.navigate.table_guide import TableGuide
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.tasks.navigate.trips import OUT_OF_TIME
from sim2real.tasks.navigate.world_guide import WorldGuide
from sim2real.tasks.navigate.worlds import digest_of
from sim2real.wheeled.rig import Rig

if TYPE_CHECKING:
    from sim2real.report.plots import Plot

_TRIPS_FOR_A_REPORT = 8


class Navigating(Wheeled):
    """After training, its routes are planned as it goes, for one robot at a time."""

    episodes_at_once = 1

    @property
    def forecast_episodes(self) -> int:
        """A planner for each robot would take minutes."""
        return 0

    @cached_property
    def rig(self) -> Rig:
        return self._simulated_guide.rig(self.config.task, self.config.spec)

    @property
    def _simulated_guide(self) -> type[Guide]:
        return TableGuide if self.is_training else WorldGuide

    def _new_task(self, count: int, arrays: Arrays) -> NavigateTask:
        return self._guided(self._simulated_guide, count, arrays)

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> NavigateTask:
        if not live:
            return super()._task_for(robot, live, plan)
        return self._guided(DeployedGuide if plan.is_deployed else RepeatingGuide, robot.count, Arrays())

    def _guided(self, guide: type[Guide], count: int, arrays: Arrays) -> NavigateTask:
        task = super()._new_task(count, arrays)
        assert isinstance(task, NavigateTask)
        task.guide = guide(self.config.task, self.config.spec, count, arrays)
        return task

    def _check_plan(self, plan: Plan) -> None:
        super()._check_plan(plan)
        settings = self.config.task
        is_on_a_driver = plan.is_deployed and self.config.real.backend == "driver"
        if is_on_a_driver and (settings.route == "topic" or not settings.goals):
            raise InputError(
                "a driver has no topics, so `navigate` needs task.goals, with task.route scans or map"
            )

    def _operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        if not (plan.is_deployed and plan.deployment):
            return Operator()
        real = self.config.real
        assert isinstance(env.task, NavigateTask)
        assert isinstance(env.task.guide, PlannedGuide)
        plan.deployment.outcome = OUT_OF_TIME
        if live and self._is_deployed_on_ros(plan):
            return dispatcher.Dispatcher(live, env.task, plan.deployment, real.topics, real.backend == "ros2")
        env.task.guide.tell = partial(self._tell, plan.deployment)
        return Operator()

    def _tell(self, deployment: Deployment, status: Status, position: complex) -> None:
        live = self.real.is_live
        dispatcher.tell(deployment, self.config.task.live_origin if live else (0, 0, 0), status, position)
        deployment.is_over = live

    def plot_of(self, examples: list[Any], played_on: str) -> "Plot":
        from sim2real.report.trip_plots import of_trips

        return of_trips(examples, played_on)

    def _plot_of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        with closing(self.loop(Plan(backend="planar", groundings=(grounding,)))) as env:
            play(env, player, _TRIPS_FOR_A_REPORT, self.config.seed)
            account = env.account()
        assert account
        return self.plot_of(account.examples, "planar simulator")

    def _map_digest(self) -> str:
        assert self.config.task.map
        return digest_of(self.config.task.map)
