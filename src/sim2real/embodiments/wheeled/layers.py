"""What stands between a wheeled robot and its task, on the real side."""

import logging

from sim2real.config import Config
from sim2real.control.guarded import GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.embodiments.parts import RealLayers
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.embodiments.wheeled import consistency
from sim2real.embodiments.wheeled.display import Display
from sim2real.embodiments.wheeled.monitored import MonitoredRobot
from sim2real.logs.writer import LogWriter
from sim2real.safety.link import Findings
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.framed import FramedRobot
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.estimation import EstimatedRobot
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.grounding.reverse import CorrectedRobot
from sim2real.wheeled.homing import WheeledHoming
from sim2real.wheeled.live.fleet import FleetRobot
from sim2real.wheeled.live.link import WheeledLink
from sim2real.wheeled.live.rules import UNMEASURED_RESPONSE
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.sensing import SensorFit

log = logging.getLogger(__name__)


class WheeledLayers(RealLayers):
    def __init__(self, config: Config, rig: Rig, task: Task) -> None:
        self.config = config
        self.rig = rig
        self.task = task

    def link(self) -> WheeledLink:
        real = self.config.real
        task = self.config.task
        topics = real.topics
        if real.backend == "driver":  # whose `read` gives the pose, wherever the same robot has it on ROS
            topics = topics.model_copy(update={"pose_frames": None})
            if real.pose.up != "z":
                raise InputError("a driver gives x, y and yaw, so real.pose.axes must end in z or -z")
        return WheeledLink(
            self.rig,
            topics,
            real.guard.with_zones_seen_from(consistency.live_centre(self.config, self.task)),
            real.between_episodes,
            bool(real.fleet),
            real.pose,
            task.frame,
            task.centre,
            real.streams,
        )

    def findings(self) -> Findings:
        problems = [*consistency.of_recording(self.config), *consistency.of_task(self.config, self.task)]
        return Findings(problems, [*consistency.warnings(self.config, self.task)], [])

    def check_before_moving(self) -> None:
        consistency.refuse(consistency.of_task(self.config, self.task))
        for caution in consistency.warnings(self.config, self.task):
            log.warning("%s", caution)

    def check_plan(self, plan: Plan) -> None:
        if plan.correction and not isinstance(plan.correction.forward, EnsembleFit):
            raise InputError("correcting actions needs a grounding of the ensemble method")
        if self.drives_only_its_own(plan):
            consistency.check_fleet(self.config)

    def drives_only_its_own(self, plan: Plan) -> bool:
        """Whether it is one of a fleet on ROS, where each robot has its own node."""
        return self._is_deployed_on_ros(plan) and self.config.task.robots > 1

    def logged(
        self, robot: GuardedRobot, writer: LogWriter | None, deployment: Deployment, plan: Plan
    ) -> Robot:
        (grounding,) = plan.groundings
        if not (plan.is_deployed and grounding and isinstance(grounding.forward, EnsembleFit)):
            return super().logged(robot, writer, deployment, plan)
        source = self.config.real.pose if isinstance(robot, LiveRobot) else PLAIN
        monitor = Monitor(grounding.forward, self.rig, source)
        return MonitoredRobot(robot, writer, deployment, monitor)

    def as_scored(self, robot: Robot, plan: Plan) -> Robot:
        grounding = plan.forecast_of if plan.backend else plan.groundings[0]
        if not (grounding and isinstance(grounding.forward, EnsembleFit) and grounding.sensors):
            return robot
        return EstimatedRobot(robot, grounding.forward, SensorFit(**grounding.sensors))

    def homing(self) -> WheeledHoming:
        response_time = self.config.real.guard.response_time
        return WheeledHoming(self.rig, self.task.command_high, min(response_time or 0.0, UNMEASURED_RESPONSE))

    def adapted(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Robot:
        if plan.correction:
            assert isinstance(plan.correction.forward, EnsembleFit)
            robot = CorrectedRobot(robot, plan.correction.forward)
        if live and self.drives_only_its_own(plan):
            robot = FleetRobot(robot, live, self.link(), self.config.real.fleet)
        return robot

    def framed(self, robot: Robot) -> Robot:
        centre = self.config.task.arena_centre
        return FramedRobot(robot, centre) if any(centre) else robot

    def operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        if not (live and self._is_deployed_on_ros(plan)):
            return Operator()
        assert isinstance(env.task, Task)
        robot = env.robot.robot if isinstance(env.robot, FramedRobot) else env.robot
        row = robot.row if isinstance(robot, FleetRobot) else None
        return Display(live, env.task, row, only_given_goals=self.config.real.goals == "rviz")

    def _is_deployed_on_ros(self, plan: Plan) -> bool:
        return plan.is_deployed and self.config.real.backend in ("ros", "ros2")
