"""A wheeled robot, as the pipeline sees it."""

import logging
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import RealRobot, Robot, Simulator
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment, Embodiment, Node, RealSide
from sim2real.embodiments.wheeled import consistency, nodes
from sim2real.embodiments.wheeled.catalogue import WheeledEnv, task_class
from sim2real.embodiments.wheeled.grounder import WheeledGrounder
from sim2real.grounding.ensemble import EnsembleFit
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.safety.link import Findings
from sim2real.tasks.wheeled import Task
from sim2real.tasks.worlds.maps import map_digest
from sim2real.transports import backends, check
from sim2real.transports.graph import Graph
from sim2real.wheeled.live.link import WheeledLink
from sim2real.wheeled.live.remote_simulator import RemoteSimulator
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.sensing import SensedRobot, SensorFit, with_finer_rays
from sim2real.wheeled.simulators.factory import Simulators

if TYPE_CHECKING:
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)


class Wheeled(Embodiment):
    fast_simulator = "planar"

    @property
    def task_class(self) -> type[Task]:
        return task_class(self.config.task)

    @cached_property
    def rig(self) -> Rig:
        return self.task_class.rig(self.config.task, self.config.spec)

    @cached_property
    def task(self) -> Task:
        """For its range of commands and its layout. Each environment makes its own."""
        settings = self.config.task
        return self.task_class(settings, self.config.spec, settings.robots, Arrays())

    @cached_property
    def simulators(self) -> Simulators:
        train = self.config.train
        rig = with_finer_rays(self.rig) if self.config.task.sensors == "real" else self.rig
        return Simulators(rig, self.config.sim, None if train.traits.own_workers else train.ray_address)

    @cached_property
    def grounder(self) -> WheeledGrounder:
        return WheeledGrounder(self.config, self.rig, self.task, self.simulators, self.local_simulator)

    @property
    def alone(self) -> "Wheeled":
        """With one robot of any fleet."""
        return type(self)(self.config.alone)

    def interface(self) -> dict[str, Any]:
        config = self.config
        return {
            "robot": config.spec.name,
            "drive": config.spec.drive,
            "task": config.task.name,
            "robots": config.task.robots,
            "control": config.agents.control or ("decentralized" if config.task.robots > 1 else None),
            "rate": config.task.rate,
            "observation": [list(feature) for feature in self.task.layout.items()],
            "sight": config.task.sight,
            "channels": [[channel.name, channel.unit] for channel in self.rig.channels],
            "command_range": [self.task.command_low.tolist(), self.task.command_high.tolist()],
        }

    def command_bounds(self) -> np.ndarray:
        return self.task.command_bounds

    def file_digests(self) -> dict[str, str]:
        digests = {}
        if self.config.task.map:
            digests["task.map"] = self._map_digest()
        if urdf := self.config.spec.urdf:
            digests |= urdf.digests()
        return digests

    def _map_digest(self) -> str:
        return map_digest(self.config.task)

    @property
    def simulator(self) -> str:
        return self.config.sim.backend

    @property
    def local_simulator(self) -> str:
        return "pybullet" if self.simulator == "ros" else self.simulator

    def robots_at_once(self, backend: str) -> int:
        return {"pybullet": 64, "ros": 1, "real": 8}[backend]

    def sim_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> WheeledEnv:
        count *= self.config.task.robots
        if backend == "pybullet" and self.simulators.all_move_alike(grounding):
            backend, device = "planar", "cpu"
        if backend != "ros":
            return self.env_on(self.simulators.open(backend, count, device), backend, grounding)
        _only_one("ros", count)
        real = self.config.real
        remote = RemoteSimulator(self.rig, backends.join(real), real.topics)  # which has a whole lidar
        return WheeledEnv(
            self.simulators.grounded(remote, backend, grounding), self.config.task, self.task_class
        )

    def env_on(self, simulator: Simulator, backend: str, grounding: Grounding | None) -> WheeledEnv:
        """The task on one of `simulators`: grounded, and seen through the robot's sensors."""
        robot = self.simulators.grounded(simulator, backend, grounding)
        measured = grounding.sensors if grounding else {}
        if self.config.task.sensors == "real" and (self.rig.has_scenery or measured):
            robot = SensedRobot(robot, self.rig, SensorFit(**measured))
        return WheeledEnv(robot, self.config.task, self.task_class)

    def watched(self, on: str, deployment: Deployment, show: bool, video: Path | None) -> VecEnv:
        from sim2real.embodiments.wheeled.watching import Watched

        env = self.single_env(on, deployment)
        assert isinstance(env, WheeledEnv)
        env.robot = Watched(env, self.config, on == "real" and self.real.is_live, show, video)
        return env

    @property
    def real(self) -> RealSide:
        return RealSide.of(self.config.real)

    @property
    def may_be_slowed(self) -> bool:
        return True

    def real_robot(self, count: int = 1, graph: Graph | None = None) -> RealRobot:
        real, count = self.config.real, count * self.config.task.robots
        if graph:
            return LiveRobot(self._checked_link(), graph, own_guard=False)
        if real.backend == "standin":
            return self._standin(count)
        _only_one(real.backend, count)
        return LiveRobot(self._checked_link(), backends.connect(real), own_guard=True)

    def real_env(self, count: int) -> WheeledEnv:
        return self.real_task_on(self.real_robot(count))

    def logged_env(self, deployment: Deployment) -> WheeledEnv:
        from sim2real.embodiments.wheeled.deployment import watched

        return self.real_task_on(watched(self, self.real_robot(), deployment, monitored=False))

    def real_task_on(self, robot: Robot) -> WheeledEnv:
        return WheeledEnv(robot, self.config.task, self.task_class)

    def _standin(self, count: int) -> RealRobot:
        from sim2real.standins.wheeled.robot import StandinRobot

        return StandinRobot(
            self.rig, count, self.config.real.standin, lidar=self.config.task.sensors == "real"
        )

    def check(self) -> Findings:
        config = self.config
        found = Findings(
            [*consistency.of_recording(config), *consistency.of_task(config)], self._cautions(), []
        )
        if self.real.is_live:
            with closing(backends.connect(config.real)) as transport:
                found.extend(check.findings(self.link(), transport))
        else:
            with closing(self.real_robot()) as robot:
                robot.start()
        return found

    def _cautions(self) -> list[str]:
        return [*consistency.warnings(self.config, fastest_reverse=-self.task.command_bounds[0, 0])]

    def _checked_link(self) -> WheeledLink:
        _refuse(consistency.of_task(self.config))
        for caution in self._cautions():
            log.warning("%s", caution)
        return self.link()

    @property
    def has_scans(self) -> bool:
        """On the real side. The stand-in in this process sees only what its task puts around it."""
        return bool(self.config.real.topics.scan) and (self.real.is_live or self.rig.has_scenery)

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        from sim2real.embodiments.wheeled.recording import record

        if policy and self.config.task.robots > 1:
            raise InputError(
                "a fleet is recorded one robot at a time, with test signals and not with a policy"
            )
        if self.config.real.backend == "standin" and not graph:
            self._needs_plain_poses("the stand-in")
        else:
            _refuse(consistency.of_recording(self.config))
        record(self.alone, out, steps, policy, graph)

    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        from sim2real.embodiments.wheeled.deployment import deployed

        return deployed(self, policy.player, correction, deployment, graph)

    def forecasts_from(self, grounding: Grounding) -> bool:
        return isinstance(grounding.forward, EnsembleFit)

    def forecast(self, player: Player, grounding: Grounding, episodes: int) -> Forecast:
        from sim2real.embodiments.wheeled.forecast import forecast

        return forecast(self, player, grounding, episodes)

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        from sim2real.embodiments.wheeled import plots

        found = plots.of_grounding(grounding, self.rig.drive) if grounding else []
        return found + ([self._plot_of_policy(player, grounding)] if player else [])

    def _plot_of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        from sim2real.embodiments.wheeled import plots

        return plots.of_policy(self, player, grounding)

    def link(self) -> WheeledLink:
        real = self.config.real
        # A driver's `read` gives the pose, wherever the same robot has it on ROS.
        topics = (
            real.topics.model_copy(update={"pose_frames": None}) if real.backend == "driver" else real.topics
        )
        if real.backend == "driver" and real.pose.up != "z":
            raise InputError("a driver gives x, y and yaw, so real.pose.axes must end in z or -z")
        task = self.config.task
        return WheeledLink(
            self.rig,
            topics,
            real.guard,
            real.between_episodes,
            bool(real.fleet),
            real.pose,
            task.frame,
            task.centre,
        )

    def simulator_node(self, graph: Graph) -> Node:
        self._needs_plain_poses("this node")
        return nodes.simulator(self.alone, graph)

    def standin_node(self, graph: Graph) -> Node:
        self._needs_plain_poses("this node")
        return nodes.standin(self.alone, graph)

    def _needs_plain_poses(self, robot: str) -> None:
        if self.config.real.pose != PLAIN:
            raise InputError(f"{robot} reports the pose of its centre, in our axes: set real.pose=null")


def _refuse(contradictions: Iterable[str]) -> None:
    if found := list(contradictions):
        raise InputError("\n- ".join(["nothing moved, since the settings contradict each other:", *found]))


def _only_one(backend: str, count: int) -> None:
    if count != 1:
        raise InputError(
            f"the `{backend}` back end is one robot, not {count}; a fleet can only be deployed, on ROS"
        )
