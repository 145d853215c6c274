"""What arms and legs share, as the pipeline sees them."""

import logging
import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sim2real.config import JointedConfig
from sim2real.control.episodes import endless_steps
from sim2real.control.guarded import GuardedRobot
from sim2real.control.task_env import interface_of
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, play
from sim2real.embodiments.base import Node
from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.embodiments.plan import Plan
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding.export import ExportedModel, exported_model
from sim2real.jointed.live.batch_rules import JointedBatchRules
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.publisher import JointedPublisher
from sim2real.jointed.parameters import Values, stacked
from sim2real.jointed.recording import Envelope
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import physics_rate
from sim2real.logs.writer import LogWriter
from sim2real.standins import faults
from sim2real.standins.jointed import JointStandin
from sim2real.standins.jointed_driver import JointedDriver
from sim2real.tasks.catalogue import task_class
from sim2real.tasks.jointed import JointTask
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)


class Jointed(RobotEmbodiment):
    config: JointedConfig
    standin_faults = faults.OF_JOINTS
    standin_period = 0.01
    driver_class: ClassVar[type[JointedDriver]]
    imu_columns: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def task_class(self) -> type[JointTask]:
        return task_class(self.config.task, JointTask)

    @cached_property
    def rig(self) -> JointRig:
        return JointRig(
            self.config.robot, 1 / self.config.task.rate, self.task_class.objects(self.config.task)
        )

    @cached_property
    def grounder(self) -> JointedGrounder:
        return JointedGrounder(self.config, self.rig)

    def interface(self) -> dict[str, Any]:
        config = self.config
        return {
            "robot": config.robot.name,
            "model": self.rig.digest,
            "home": self.rig.home_positions.round(6).tolist(),
            "task": config.task.name,
            "control": None,  # of a team
            "rate": config.task.rate,
        } | interface_of(self.task, self.rig)

    def particulars(self) -> dict[str, Any]:
        return {"action_parameters": self.task.action_term(self.rig).parameters()}

    def file_digests(self) -> dict[str, str]:
        return {"robot.model": self.rig.digest}

    def _new_task(self, count: int, arrays: Arrays) -> JointTask:
        task = self.task_class(self.config.task, self.rig, count, arrays)
        task.is_training = self.is_training
        return task

    # Simulation

    @property
    def simulator(self) -> str:
        return self.config.sim.backend

    def robots_at_once(self, backend: str) -> int:
        return min(256, self.config.train.planar_robots) if backend != "pybullet" else 16

    def simulated(self, grounding: Grounding | None, seed: int) -> JointedDriver:
        """It ticks at each step of the physics, so that a controller may run at any rate up to that."""
        period = self.rig.period
        rig = replace(
            self.rig, period=period / math.ceil(period * physics_rate(self.rig, self.config.sim) - 1e-6)
        )
        sets = self.grounder.values(grounding)
        values = stacked(sets, np.array([seed % len(sets)]))
        robot = self._engine_robot(rig, values, self.config.sim, grounding)
        return self.driver_class(robot, rig.home(1, robot.arrays), derive(seed, "robot"))

    def _simulator(self, backend: str, count: int, grounding: Grounding | None, device: str) -> Robot:
        """Its robots take the fit, and each of its members, in turn."""
        if backend == "mujoco" and device == "cuda" and find_spec("mujoco_warp"):
            backend = "warp"
        sets = self.grounder.values(grounding)
        settings = self.config.sim.model_copy(update={"backend": backend})
        return self._engine_robot(self.rig, stacked(sets, np.arange(count) % len(sets)), settings, grounding)

    @abstractmethod
    def _engine_robot(
        self, rig: JointRig, values: Values, settings: SimSettings, grounding: Grounding | None
    ) -> Robot:
        """A simulated robot for each row of `values`."""

    def _standin(self, count: int) -> JointStandin:
        return self._standin_on(self.rig, count)

    @abstractmethod
    def _standin_on(self, rig: JointRig, count: int) -> JointStandin: ...

    def _standin_driver(self) -> JointedDriver:
        robot = self._standin_on(replace(self.rig, period=self.standin_period, objects=()), 1)
        return self.driver_class(robot, robot.rig.home(1, robot.arrays), self.config.seed)

    # The guard

    def link(self) -> JointedLink:
        return self._link()

    def _link(self) -> JointedLink:
        real = self.config.real
        spec = self.config.robot
        has_gains = spec.control == "position" and self.rig.tree.column("stiffness").all()
        if real.guard.max_effort and not (spec.control == "torque" or has_gains):
            raise InputError(
                "real.guard.max_effort needs torque control, or position control with robot.stiffness"
            )
        top_speed = real.guard.max_speed or 2 * self.config.task.max_speed
        if self.speed_scale < 1 and spec.control != "torque":
            top_speed = self.speed_scale * min(top_speed, self.config.task.max_speed)
        return JointedLink(
            self.rig, real.topics, real.guard, real.between_episodes, top_speed, self.speed_scale
        )

    @cached_property
    def speed_scale(self) -> float:
        scale = self.config.real.guard.speed_scale or 1.0
        if scale < 1 and not self.may_be_slowed:
            log.warning("real.guard.speed_scale is not applied, since a slowed robot of this kind would fall")
            return 1.0
        return scale

    def _batch_rules(self, robot: Robot) -> JointedBatchRules:
        return JointedBatchRules(self._link().rules(), robot.count)

    def _check_plan(self, plan: Plan) -> None:
        super()._check_plan(plan)
        if not plan.backend:
            self._check_sees_objects()

    def _check_sees_objects(self) -> None:
        if self.rig.objects and self.real.is_live:
            raise InputError("this task has objects, and nothing tells where they are on a live robot")

    # Recording

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        if policy:
            self._check_sees_objects()
        super().record(out, steps, policy, graph)

    def log_writer(self, out: Path, graph: Graph | None = None, is_deployment: bool = False) -> LogWriter:
        columns = {stream: list(self.rig.tree.names) for stream in ("commands", "joints")}
        if self.imu_columns:
            columns["imu"] = list(self.imu_columns)
        return LogWriter(out, self.source, columns)

    def _motion(
        self, robot: GuardedRobot, out: Path, policy: "Policy | None", steps: int, seed: int
    ) -> Iterator[None]:
        if policy:
            yield from endless_steps(self.env_on(robot), policy.player, seed)
            return
        task = self.config.task
        speed = self.speed_scale * task.max_speed
        robot.arrays.seed(seed)
        yield from self._signals(
            robot, Envelope(task.spread, speed, task.max_effort, self.config.record.clearance), steps, seed
        )

    @abstractmethod
    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        """Start the robot, and move it with test signals that lie within the task's `envelope`."""

    # What is made for people and for other tools

    def exported_model(self, grounding: Grounding) -> ExportedModel:
        return exported_model(self.rig, self.grounder.values(grounding)[0], self.grounder.trunk(grounding))

    def _camera(self, task: JointTask, is_live: bool) -> "Camera":
        from sim2real.embodiments.jointed.camera import JointedCamera

        return JointedCamera(task)

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        from sim2real.report import jointed_plots

        found = [jointed_plots.of_replay(grounding.validation["paths"], self.rig)] if grounding else []
        if not player:
            return found
        states = []

        def act(observation: np.ndarray) -> np.ndarray:
            states.append(env.state)
            return player.act(observation)

        with closing(self.sim_env(self.simulator, 1, grounding)) as env:
            play(env, player._replace(act=act), 1, self.config.seed)
        return [*found, jointed_plots.of_policy(states, self.rig)]

    # ROS nodes

    def simulator_node(self, graph: Graph) -> Node:
        raise InputError("a jointed robot is simulated in the trainer; for one on ROS, launch the stand-in")

    def _publisher(self, graph: Graph) -> JointedPublisher:
        return JointedPublisher(self.link(), graph)
