"""A robot on legs, as the pipeline sees it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.robot import Robot
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment, Node
from sim2real.embodiments.jointed.catalogue import JointedEnv
from sim2real.embodiments.jointed.embodiment import Jointed
from sim2real.embodiments.jointed.legged_grounder import LeggedGrounder
from sim2real.embodiments.logged import LoggedRobot
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.rig import ON_ITS_FEET, HungRig, LeggedRig
from sim2real.jointed.legged.robot import LiveLegs, WalkingOn
from sim2real.jointed.legged.simulator import LeggedSimulator
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig, JointState
from sim2real.jointed.settings import SimSettings
from sim2real.safety.link import Findings
from sim2real.safety.transport import RobotTransport
from sim2real.standins.jointed_node import PERIOD
from sim2real.standins.legged import HungStandin, LeggedStandin
from sim2real.standins.legged_node import LeggedStandinNode
from sim2real.transports import backends
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy


class Legged(Jointed):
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
        task, gains = self.config.task, ("stiffness", "damping")
        stride = {"cadence": task.cadence, "foot_lift": task.foot_lift}
        return super().interface() | stride | {gain: self.rig.tree.column(gain).tolist() for gain in gains}

    def _simulator(self, values: Values, settings: SimSettings, grounding: Grounding | None) -> Robot:
        calm = {} if self.is_training else {"push": 0, "bumps": 0}
        trunks = legs.trunks(self.rig, grounding, len(values["sign"]))
        noise = legs.USUAL_NOISE | (grounding.sensors if grounding else {})
        return LeggedSimulator(self.rig, values | trunks, settings.model_copy(update=calm), noise)

    def _standin(self, rig: JointRig, count: int) -> HungStandin:
        if isinstance(rig, LeggedRig):
            return LeggedStandin(rig, count, self.config.real.standin, self.config.sim)
        return HungStandin(rig, count, self.config.real.standin, self.config.sim)

    def _live_robot(self, link: JointedLink, transport: RobotTransport, own_guard: bool) -> LiveLegs:
        return LiveLegs(link, transport, own_guard)

    def env_on(self, robot: Robot) -> JointedEnv:
        if isinstance(live := robot.robot if isinstance(robot, LoggedRobot) else robot, LiveLegs):
            return WalkingOn(robot, live, self.config.task, self.task_class)
        return super().env_on(robot)

    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        env, player = super().deployed(policy, correction, deployment, graph)
        if isinstance(env, WalkingOn):
            env.is_steered = True
        return env, player

    def check(self) -> Findings:
        found = super().check()
        if not backends.can_damp(self.config.real):
            found.warnings.append(
                "The driver has no damp(), so the legs stay stiff if the guard dies or the encoders fail."
            )
        return found

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        if policy:
            super().record(out, steps, policy, graph)
        else:
            _Hung(self).record(out, steps, None, graph)

    def link(self) -> LeggedLink:
        link = super().link()
        return LeggedLink(self.rig, link.topics, link.guard, link.between_episodes, link.top_speed)

    def standin_node(self, graph: Graph) -> Node:
        rig = replace(self.rig, period=PERIOD)
        return LeggedStandinNode(
            self._standin(rig.hung if self.config.real.standin.hung else rig, 1), self.link(), graph
        )


class _Hung(Jointed):
    """The same robot, as test signals move it."""

    def __init__(self, legged: Legged) -> None:
        task = legged.config.task  # a leg that carries nothing needs less, and would shake its harness
        gentler = task.model_copy(update={"max_speed": task.max_speed / 2, "spread": 0.75 * task.spread})
        super().__init__(legged.config.model_copy(update={"task": gentler}))
        self._legged = legged

    @cached_property
    def rig(self) -> HungRig:
        return self._legged.rig.hung

    def _standin(self, rig: JointRig, count: int) -> HungStandin:
        return self._legged._standin(rig, count)

    def _live_robot(self, link: JointedLink, transport: RobotTransport, own_guard: bool) -> LiveLegs:
        return self._legged._live_robot(link, transport, own_guard)

    def link(self) -> LeggedLink:
        return self._legged.link()

    def ready_for_signals(self, robot: Robot) -> JointState:
        state = robot.start()
        if self._legged.rig.support(state.positions, state.commands)[0] > ON_ITS_FEET:
            raise SafetyStop(
                "the robot is on its feet, where test signals would throw it over. Hang it in the air"
            )
        robot.pause()  # planning the signals takes seconds
        return state
