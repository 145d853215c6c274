"""What stands between a robot that navigates and its task, on the real side."""

from functools import partial

from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.embodiments.wheeled import dispatcher
from sim2real.embodiments.wheeled.layers import WheeledLayers
from sim2real.tasks.navigate.navigator import Status
from sim2real.tasks.navigate.planned_guide import PlannedGuide
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.tasks.navigate.trips import OUT_OF_TIME


class NavigatingLayers(WheeledLayers):
    def check_plan(self, plan: Plan) -> None:
        super().check_plan(plan)
        settings = self.config.task
        is_on_a_driver = plan.is_deployed and self.config.real.backend == "driver"
        if is_on_a_driver and (settings.route == "topic" or not settings.goals):
            raise InputError(
                "a driver has no topics, so `navigate` needs task.goals, with task.route scans or map"
            )

    def operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        if not (plan.is_deployed and plan.deployment):
            return Operator()
        real = self.config.real
        assert isinstance(env.task, NavigateTask)
        assert isinstance(env.task.guide, PlannedGuide)
        plan.deployment.outcome = OUT_OF_TIME
        if live and self._is_deployed_on_ros(plan):
            return dispatcher.Dispatcher(live, env.task, plan.deployment, real.topics, real.backend == "ros2")
        env.task.guide.tell = partial(self._tell, plan.deployment, bool(live))
        return Operator()

    def _tell(self, deployment: Deployment, live: bool, status: Status, position: complex) -> None:
        dispatcher.tell(deployment, self.config.task.live_origin if live else (0, 0, 0), status, position)
        deployment.is_over = live
