"""A robot on legs, as the pipeline sees it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment, ExportedModel, Node
from sim2real.embodiments.jointed.embodiment import Jointed
from sim2real.embodiments.jointed.grounding import export
from sim2real.embodiments.jointed.grounding.fitting import ActuatorFit
from sim2real.embodiments.jointed.grounding.windows import Replayer, joint_error
from sim2real.embodiments.jointed.legged import grounding as legs
from sim2real.embodiments.jointed.legged import standing
from sim2real.embodiments.jointed.legged.live.link import LeggedLink
from sim2real.embodiments.jointed.legged.live.robot import LiveLegs, WalkingOn
from sim2real.embodiments.jointed.legged.live.standin_node import LeggedStandinNode
from sim2real.embodiments.jointed.legged.rig import ON_ITS_FEET, HungRig, LeggedRig
from sim2real.embodiments.jointed.legged.robots import HungStandin, LeggedSimulator, LeggedStandin
from sim2real.embodiments.jointed.live.link import JointedLink
from sim2real.embodiments.jointed.live.standin_node import PERIOD
from sim2real.embodiments.jointed.parameters import STANDING, Parameter, Values
from sim2real.embodiments.jointed.rig import JointRig, JointState
from sim2real.embodiments.jointed.settings import SimSettings
from sim2real.embodiments.jointed.tasks.catalogue import JointedEnv
from sim2real.embodiments.logged import LoggedRobot
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.live import backends
from sim2real.live.link import Findings
from sim2real.live.transport import Graph, RobotTransport
from sim2real.robots.base import Robot

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy

_IMU = {
    "tilt_noise": Parameter("rad", "The scatter of the IMU's orientation."),
    "gyro_noise": Parameter("rad/s", "The scatter of its angular velocity."),
}


class Legged(Jointed):
    @cached_property
    def rig(self) -> LeggedRig:
        if self.task_class.objects(self.config.task):
            raise InputError("a task for legs cannot have objects")
        return LeggedRig(self.config.robot, 1 / self.config.task.rate)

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

    def ground(self, logs: list[Path]) -> Grounding:
        config, recordings = self.config, [run for each in logs for run in self._read(each)]
        return legs.ground(recordings, self.rig, config.sim, config.grounding, config.seed)

    def ground_again(self, log: Path, earlier: Grounding | None) -> Grounding:
        """A walk shows nothing new of the actuators."""
        if not (earlier and isinstance(earlier.forward, ActuatorFit) and earlier.method != "randomize"):
            return super().ground_again(log, earlier)
        runs = [standing.with_trunks_imu(run, self.rig) for run in self._read(log)]
        if not (walks := [run for run in runs if standing.is_on_its_feet(run, self.rig)]):
            return super().ground_again(log, earlier)
        return earlier.with_forward(legs.with_trunk(earlier.forward, walks, self.rig, self.config.sim))

    def describe(self, grounding: Grounding) -> GroundResult:
        result, fit = super().describe(grounding), grounding.forward
        for name, (unit, meaning, _) in (STANDING | _IMU).items():
            result["units"][name], result["meanings"][name] = unit, meaning
        if isinstance(fit, ActuatorFit) and fit.deviations:
            result["parameters"] = {name: value for name, (value, _) in fit.standing.items()}
            if not fit.standing:
                result["advice"].append("The trunk's mass is a guess, until a log of walking is added.")
        return result

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """A walk is compared over the first part of each window only."""
        rig, runs = self.rig, [standing.with_trunks_imu(run, self.rig) for run in self._read(log)]
        walks = [run for run in runs if standing.is_on_its_feet(run, rig)]
        values = self._values(grounding)[0]
        if not walks:
            windows = (replayer := Replayer(rig.hung, self.config.sim, runs)).cut()
            return {
                "joint_error": joint_error(replayer.errors([values], windows)),
                "windows": len(windows.starts),
            }
        windows = (replayer := standing.StandingReplayer(rig, self.config.sim, walks)).upright_windows()
        errors = replayer.errors([values | self._trunk(grounding)], windows)[..., : standing.SHOWN, :-2]
        return {"joint_error": joint_error(errors), "windows": len(windows.starts)}

    def exported_model(self, grounding: Grounding) -> ExportedModel:
        mjcf = export.mjcf_of(self.rig, self._values(grounding)[0], self._trunk(grounding))
        return super().exported_model(grounding)._replace(mjcf=mjcf)

    def _trunk(self, grounding: Grounding | None) -> Values:
        return {name: each[0] for name, each in legs.trunks(self.rig, grounding, 1).items()}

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


EMBODIMENT = Legged
