"""A jointed robot, as the pipeline sees it."""

import hashlib
import logging
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.control.task_env import spaces_of
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import RealRobot, Robot, Traffic
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import Player, VecEnv, play
from sim2real.embodiments.base import Deployment, Embodiment, Node, RealSide
from sim2real.embodiments.jointed import recording
from sim2real.embodiments.jointed.catalogue import JointedEnv, commanded, task_class
from sim2real.embodiments.jointed.forecast import forecast
from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.embodiments.logged import LoggedRobot, open_log
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.jointed.grounding.export import ExportedModel, exported_model
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.logs import first_contacts
from sim2real.jointed.parameters import Values, stacked
from sim2real.jointed.rig import JointRig, JointState
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import JointSimulator
from sim2real.safety.link import Findings
from sim2real.safety.transport import RobotTransport
from sim2real.standins import jointed_node as standin_node
from sim2real.standins.jointed import JointStandin
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.swing_up import SwingUpTask
from sim2real.transports import backends, check
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.config import JointedConfig
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)

_LINK_KEYS = {"backend", "driver", "driver_options", "ros2", "topics"}


class Jointed(Embodiment):
    config: "JointedConfig"
    is_training = False

    @cached_property
    def task_class(self) -> type[JointTask]:
        return task_class(self.config.task, self.is_training)

    @cached_property
    def rig(self) -> JointRig:
        return JointRig(
            self.config.robot, 1 / self.config.task.rate, self.task_class.objects(self.config.task)
        )

    @cached_property
    def task(self) -> JointTask:
        """For its range of commands and its layout. Each environment makes its own."""
        return self.task_class(self.config.task, self.rig, 1, Arrays())

    @cached_property
    def grounder(self) -> JointedGrounder:
        return JointedGrounder(self.config, self.rig)

    def interface(self) -> dict[str, Any]:
        config, channels = self.config, commanded(self.task).channels
        layout = self.task.features | {"recent_actions": config.task.action_history * len(channels)}
        return {
            "robot": config.robot.name,
            "model": self.rig.digest,
            "home": self.rig.home_positions.round(6).tolist(),
            "task": config.task.name,
            "control": None,  # of a team
            "rate": config.task.rate,
            "observation": [list(feature) for feature in layout.items()],
            "channels": [[channel.name, channel.unit] for channel in channels],
            "command_range": [self.task.command_low.tolist(), self.task.command_high.tolist()],
        }

    def spaces(self) -> Spaces:
        return spaces_of(self.task, self.config.task.action_history, team=1)

    def command_bounds(self) -> np.ndarray:
        return self.task.command_bounds

    def file_digests(self) -> dict[str, str]:
        return {"robot.model": self.rig.digest}

    @property
    def in_training(self) -> "Jointed":
        practice = type(self)(self.config)
        practice.is_training = True
        return practice

    @property
    def simulator(self) -> str:
        return self.config.sim.backend

    def robots_at_once(self, backend: str) -> int:
        return min(256, self.config.train.planar_robots) if backend != "pybullet" else 16

    def sim_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> JointedEnv:
        """Its robots take the fit, and each of its members, in turn."""
        if backend == "mujoco" and device == "cuda" and find_spec("mujoco_warp"):
            backend = "warp"
        sets = self.grounder.values(grounding)
        settings = self.config.sim.model_copy(update={"backend": backend})
        return self.env_on(self._simulator(stacked(sets, np.arange(count) % len(sets)), settings, grounding))

    def _simulator(self, values: Values, settings: SimSettings, grounding: Grounding | None) -> Robot:
        noise = grounding.sensors.get("position_noise", 0.0) if grounding else 0.0
        return JointSimulator(self.rig, values, settings, noise)

    def _standin(self, rig: JointRig, count: int) -> JointStandin:
        return JointStandin(rig, count, self.config.real.standin, self.config.sim)

    def env_on(self, robot: Robot) -> JointedEnv:
        try:
            return JointedEnv(robot, self.config.task, self.task_class)
        except InputError:
            robot.close()
            raise

    def watched(self, on: str, deployment: Deployment, show: bool, video: Path | None) -> VecEnv:
        from sim2real.report.jointed_viewer import Watched

        env = self.single_env(on, deployment)
        assert isinstance(env, JointedEnv)
        env.robot = Watched(env, show, video)
        return env

    @property
    def real(self) -> RealSide:
        return RealSide.of(self.config.real)

    @property
    def may_be_slowed(self) -> bool:
        return self.config.robot.base == "fixed" and not issubclass(self.task_class, SwingUpTask)

    def real_robot(self, count: int = 1, graph: Graph | None = None) -> RealRobot:
        real = self.config.real
        if real.backend == "standin" and not graph:
            return self._standin(self.rig, count)
        if count != 1:
            raise InputError(f"the `{real.backend}` back end is one robot, not {count}")
        return self._live_robot(self.link(), graph or backends.connect(real), own_guard=not graph)

    def _live_robot(self, link: JointedLink, transport: RobotTransport, own_guard: bool) -> LiveRobot:
        return LiveArm(link, transport, own_guard, self.config.task.spread)

    def ready_for_signals(self, robot: Robot) -> JointState:
        return robot.start()

    def real_env(self, count: int) -> JointedEnv:
        """Its user's own program decides every move, so an arm makes no first contact here."""
        self._check_sees_objects()
        robot = self.real_robot(count)
        if isinstance(robot, LiveArm):
            robot.proves_its_model = False
        return self.env_on(robot)

    def _check_sees_objects(self) -> None:
        if self.rig.objects and self.real.is_live:
            raise InputError("this task has objects, and nothing tells where they are on a live robot")

    def check(self) -> Findings:
        if not self.real.is_live:
            with closing(self.real_robot()) as robot:
                robot.start()
            return Findings([], [], [])
        with closing(backends.connect(self.config.real)) as transport:
            return check.findings(self.link(), transport)

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        if policy:
            self._check_sees_objects()
        recording.record(self, out, steps, policy, graph)

    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        if correction:
            raise InputError("a jointed robot's actions cannot be corrected; train with the grounding")
        return self.logged_env(deployment, graph), policy.player

    def logged_env(self, deployment: Deployment, graph: Graph | None = None) -> JointedEnv:
        self._check_sees_objects()
        robot = self.real_robot(graph=graph)
        writer = open_log(deployment, lambda folder: recording.log_writer(self, folder))
        if isinstance(robot, LiveArm) and deployment.log:
            robot.proves_its_model &= not first_contacts.has_passed(deployment.training, self._setting)
            self.note_first_contact(robot, deployment.log)
        traffic: Traffic = {stream: [] for stream in recording.columns_of(self.rig)}
        return self.env_on(LoggedRobot(robot, traffic, writer, deployment))

    def note_first_contact(self, robot: LiveArm, log_folder: Path) -> None:
        robot.on_first_contact = partial(first_contacts.store, log_folder, self.rig.digest, self._setting)

    @property
    def _setting(self) -> str:
        """A digest of the robot, its model and how it is reached. With any other, it is a new robot."""
        keys = self.config.model_dump_json(include={"robot": True, "task": {"spread"}, "real": _LINK_KEYS})
        return hashlib.sha256(f"{keys} {self.rig.digest}".encode()).hexdigest()[:16]

    def exported_model(self, grounding: Grounding) -> ExportedModel:
        return exported_model(self.rig, self.grounder.values(grounding)[0], self.grounder.trunk(grounding))

    def forecasts_from(self, grounding: Grounding) -> bool:
        return isinstance(grounding.forward, ActuatorFit) and bool(grounding.forward.deviations)

    def forecast(self, player: Player, grounding: Grounding, episodes: int) -> Forecast:
        return forecast(self, player, grounding, episodes)

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        from sim2real.report import jointed_plots as plots

        found, states = [plots.of_replay(grounding.validation["paths"], self.rig)] if grounding else [], []
        if not player:
            return found

        def act(observation: np.ndarray) -> np.ndarray:
            states.append(env.state)
            return player.act(observation)

        with closing(self.sim_env(self.simulator, 1, grounding)) as env:
            play(env, player._replace(act=act), 1, self.config.seed)
        return [*found, plots.of_policy(states, self.rig)]

    def link(self) -> JointedLink:
        real, rig = self.config.real, self.rig
        if (
            real.guard.max_effort
            and rig.spec.control != "torque"
            and not (rig.spec.control == "position" and rig.tree.column("stiffness").all())
        ):
            raise InputError(
                "real.guard.max_effort needs torque control, or position control with robot.stiffness"
            )
        if rig.spec.control == "torque" and rig.spec.gravity_compensated is None and self.real.is_live:
            raise InputError(
                "under torque control, set robot.gravity_compensated: true if the robot adds the torque that "
                "bears its own weight, as Franka's and UR's arms do, and false if it does not"
            )
        top_speed = real.guard.max_speed or 2 * self.config.task.max_speed
        if self.speed_scale < 1 and rig.spec.control != "torque":
            top_speed = self.speed_scale * min(top_speed, self.config.task.max_speed)
        return JointedLink(rig, real.topics, real.guard, real.between_episodes, top_speed, self.speed_scale)

    @cached_property
    def speed_scale(self) -> float:
        scale = self.config.real.guard.speed_scale or 1.0
        if scale < 1 and not self.may_be_slowed:
            log.warning("real.guard.speed_scale is not applied, since a slowed robot of this kind would fall")
            return 1.0
        return scale

    def simulator_node(self, graph: Graph) -> Node:
        raise InputError("a jointed robot is simulated in the trainer; for one on ROS, launch the stand-in")

    def standin_node(self, graph: Graph) -> Node:
        rig = replace(self.rig, period=standin_node.PERIOD, objects=())
        return standin_node.StandinNode(self._standin(rig, 1), self.link(), graph)
