"""A robot on legs, as the pipeline sees it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.robot import Robot
from sim2real.embodiments.jointed.embodiment import Jointed
from sim2real.embodiments.jointed.legged_grounder import LeggedGrounder
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.rig import ON_ITS_FEET, LeggedRig
from sim2real.jointed.legged.robot import LiveLegs
from sim2real.jointed.legged.simulator import LeggedSimulator
from sim2real.jointed.messages import IMU_COLUMNS
from sim2real.jointed.parameters import Values
from sim2real.jointed.recording import Envelope, with_signals
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.safety.link import Findings
from sim2real.safety.transport import RobotTransport
from sim2real.standins.jointed_driver import JointedDriver, LeggedDriver
from sim2real.standins.legged import HungStandin, LeggedStandin
from sim2real.tasks.walk import WalkTask
from sim2real.tasks.walk_operator import WalkOperator
from sim2real.transports import backends
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy


class Legged(Jointed):
    driver_class = LeggedDriver
    imu_columns = IMU_COLUMNS
    _is_hung = False

    @cached_property
    def rig(self) -> LeggedRig:
        if self.task_class.objects(self.config.task):
            raise InputError("a task for legs cannot have objects")
        return LeggedRig(self.config.robot, 1 / self.config.task.rate)

    @cached_property
    def grounder(self) -> LeggedGrounder:
        return LeggedGrounder(self.config, self.rig)

    def interface(self) -> dict[str, Any]:
        """With what shapes the stride, since an action only corrects that."""
        task = self.config.task
        stride = {"cadence": task.cadence, "foot_lift": task.foot_lift}
        gains = {gain: self.rig.tree.column(gain).tolist() for gain in ("stiffness", "damping")}
        return super().interface() | stride | gains

    def _engine_robot(
        self, rig: JointRig, values: Values, settings: SimSettings, grounding: Grounding | None
    ) -> Robot:
        assert isinstance(rig, LeggedRig)
        calm = {} if self.is_training else {"push": 0, "bumps": 0}
        trunks = legs.trunks(rig, grounding, len(values["sign"]))
        noise = legs.USUAL_NOISE | (grounding.sensors if grounding else {})
        return LeggedSimulator(rig, values | trunks, settings.model_copy(update=calm), noise)

    def _standin_on(self, rig: JointRig, count: int) -> HungStandin:
        assert isinstance(rig, LeggedRig)
        if self._is_hung:
            return HungStandin(rig.hung, count, self.config.real.standin, self.config.sim)
        return LeggedStandin(rig, count, self.config.real.standin, self.config.sim)

    def _standin_driver(self) -> JointedDriver:
        return Jointed._standin_driver(self._hung() if self.config.real.standin.hung else self)

    def _hung(self) -> "Legged":
        """The same, with its stand-in hung in the air."""
        hung = type(self)(self.config)
        hung._is_hung = True
        return hung

    def _link(self) -> LeggedLink:
        link = super()._link()
        return LeggedLink(self.rig, link.topics, link.guard, link.between_episodes, link.top_speed)

    def check(self) -> Findings:
        found = super().check()
        if not backends.can_damp(self.config.real):
            found.warnings.append(
                "The driver has no damp(), so the legs stay stiff if the guard dies or the encoders fail."
            )
        return found

    def _live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveLegs:
        return LiveLegs(self._link(), transport, own_guard)

    def _operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        """A robot in real time goes only where it is steered, since it cannot see what is in its way."""
        if not (isinstance(live, LiveLegs) and isinstance(env.task, WalkTask)):
            return Operator()
        return WalkOperator(env.task, live, is_steered=plan.is_deployed or live.transport.real_time)

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        Jointed.record(self if policy else self._hung(), out, steps, policy, graph)

    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        """A leg that carries nothing needs less than a walk does, and would shake its harness."""
        state = robot.start()
        if self.rig.support(state.positions, state.commands)[0] > ON_ITS_FEET:
            raise SafetyStop(
                "the robot is on its feet, where test signals would throw it over. Hang it in the air"
            )
        robot.pause()  # planning the signals takes seconds
        gentler = envelope._replace(spread=0.75 * envelope.spread, speed=envelope.speed / 2)
        return with_signals(robot, self.rig.hung, state, gentler, steps, seed)
