"""What stands between a jointed robot and its task, on the real side."""

import hashlib
import logging
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from sim2real.config import JointedConfig
from sim2real.control.guarded import GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.starts import Starts
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.embodiments.jointed.arm_grounder import ArmGrounder, camera_of
from sim2real.embodiments.jointed.monitored import MonitoredJoints
from sim2real.embodiments.parts import RealLayers
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding.monitor import Monitor
from sim2real.jointed.grounding.procedure import motion_keys
from sim2real.jointed.homing import JointedHoming, Withdrawal
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.measured import MeasuredLegs
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.legged.robot import LiveLegs
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.logs import first_contacts
from sim2real.jointed.measured import MeasuredJoints
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene.watched import WatchedScene
from sim2real.logs.writer import LogWriter
from sim2real.safety.link import Findings
from sim2real.safety.transport import RobotTransport
from sim2real.tasks.arm_operator import ArmOperator
from sim2real.tasks.arm_starts import ClearStarts
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.tool import ToolTask
from sim2real.tasks.walk import WalkTask
from sim2real.tasks.walk_operator import WalkOperator
from sim2real.transports import backends

log = logging.getLogger(__name__)

_LINK_KEYS = {"backend", "driver", "driver_options", "ros2", "topics"}


class JointedLayers(RealLayers):
    measured_class: ClassVar[type[MeasuredJoints]] = MeasuredJoints

    def __init__(
        self,
        config: JointedConfig,
        rig: JointRig,
        may_be_slowed: bool,
        monitor_of: Callable[[Grounding | None], Monitor | None],
    ) -> None:
        self._monitor_of = monitor_of
        self.config = config
        self.rig = rig
        self.may_be_slowed = may_be_slowed
        self.is_live = config.real.backend != "standin"

    def link(self) -> JointedLink:
        return self.simulated_link()

    def simulated_link(self) -> JointedLink:
        """The link, with no check of what only a live robot must say."""
        real = self.config.real
        control = self.rig.control
        has_gains = control == "position" and self.rig.tree.column("stiffness").all()
        if real.guard.max_effort and not (control == "torque" or has_gains):
            raise InputError(
                "real.guard.max_effort needs torque control, or position control with robot.stiffness"
            )
        top_speed = real.guard.max_speed or 2 * self.config.task.max_speed
        if self.speed_scale < 1 and control != "torque":
            top_speed = self.speed_scale * min(top_speed, self.config.task.max_speed)
        return JointedLink(
            self.rig,
            real.topics,
            real.guard,
            real.between_episodes,
            top_speed,
            self.speed_scale,
            real.streams,
            real.camera,
        )

    @cached_property
    def speed_scale(self) -> float:
        scale = self.config.real.guard.speed_scale or 1.0
        if scale < 1 and not self.may_be_slowed:
            log.warning("real.guard.speed_scale is not applied, since a slowed robot of this kind would fall")
            return 1.0
        return scale

    def logged(
        self, robot: GuardedRobot, writer: LogWriter | None, deployment: Deployment, plan: Plan
    ) -> Robot:
        monitor = self._monitor_of(plan.groundings[0]) if plan.is_deployed else None
        if monitor:
            return MonitoredJoints(robot, writer, deployment, monitor)
        return super().logged(robot, writer, deployment, plan)

    def as_scored(self, robot: Robot, plan: Plan) -> Robot:
        """The stand-in is scored on the truth."""
        return self.measured_class(robot) if plan.forecast_of and self.is_live else robot


class ArmLayers(JointedLayers):
    """A live arm makes a first contact at the start of each log, until one has passed."""

    def link(self) -> JointedLink:
        spec = self.config.robot
        if spec.control == "torque" and spec.gravity_compensated is None and self.is_live:
            raise InputError(
                "under torque control, set robot.gravity_compensated: true if the robot adds the torque that "
                "bears its own weight, as Franka's and UR's arms do, and false if it does not"
            )
        return super().link()

    def live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveArm:
        return LiveArm(self.link(), transport, own_guard, self.config.task.spread)

    def logged(
        self, robot: GuardedRobot, writer: LogWriter | None, deployment: Deployment, plan: Plan
    ) -> Robot:
        if isinstance(robot, LiveArm) and deployment.log:
            robot.proves_its_model &= not first_contacts.has_passed(deployment.training, self._setting)
            self.note_first_contact(robot, deployment.log)
        return super().logged(robot, writer, deployment, plan)

    def adapted(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Robot:
        if isinstance(live, LiveArm) and not plan.deployment:  # a user's own program decides every move
            live.proves_its_model = False
        return robot

    def calibrate(self, live: LiveRobot, grounding: Grounding | None) -> None:
        assert isinstance(live, LiveArm)
        live.scene.noise = grounding.sensors if grounding else {}
        settings = self.config.real.camera
        if settings and isinstance(live.scene, WatchedScene):
            if settings.calibration:
                grounding = Grounding.load(settings.calibration, motion_keys(self.rig), ArmGrounder.fits)
            live.scene.camera = camera_of(grounding)

    def operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        if not (isinstance(live, LiveArm) and (self.rig.objects or isinstance(env.task, ToolTask))):
            return Operator()
        assert isinstance(env.task, JointTask)
        return ArmOperator(env.task, live, awaits_a_target=self.config.real.goals == "given")

    def starts(self, env: TaskEnv, live: LiveRobot | None) -> Starts | None:
        if not (isinstance(live, LiveArm) and self.rig.objects and self.rig.control == "position"):
            return None
        assert isinstance(env.operator, ArmOperator)
        return ClearStarts(env, live, Withdrawal(self.rig, self.config.task.max_speed), env.operator)

    def homing(self) -> JointedHoming | None:
        if self.config.robot.control == "torque":
            return None
        return JointedHoming(self.rig, self.config.task.max_speed)

    def note_first_contact(self, robot: LiveArm, log_folder: Path) -> None:
        robot.on_first_contact = partial(first_contacts.store, log_folder, self.rig.digest, self._setting)

    @property
    def _setting(self) -> str:
        """A digest of the robot, its model and how it is reached. With any other, it is a new robot."""
        keys = self.config.model_dump_json(include={"robot": True, "task": {"spread"}, "real": _LINK_KEYS})
        return hashlib.sha256(f"{keys} {self.rig.digest}".encode()).hexdigest()[:16]


class LeggedLayers(JointedLayers):
    measured_class = MeasuredLegs
    rig: LeggedRig

    def simulated_link(self) -> LeggedLink:
        link = super().simulated_link()
        return LeggedLink(
            self.rig,
            link.topics,
            link.guard,
            link.between_episodes,
            link.top_speed,
            own_streams=link.own_streams,
        )

    def findings(self) -> Findings:
        found = super().findings()
        if not backends.can_damp(self.config.real):
            found.warnings.append(
                "The driver has no damp(), so the legs stay stiff if the guard dies or the encoders fail."
            )
        return found

    def live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveLegs:
        return LiveLegs(self.link(), transport, own_guard)

    def operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        """A robot in real time goes only where it is steered, since it cannot see what is in its way."""
        if not (isinstance(live, LiveLegs) and isinstance(env.task, WalkTask)):
            return Operator()
        return WalkOperator(env.task, live, is_steered=plan.is_deployed or live.transport.real_time)
