"""A wheeled robot's simulators and its stand-in, under a config."""

import logging
import math
from functools import cache

from sim2real.config import Config
from sim2real.control.shaping import GuardModel
from sim2real.core.extras import has_pybullet
from sim2real.core.robot import RealRobot, Robot, Simulator
from sim2real.embodiments.parts import Node, RobotSimulation, only_one
from sim2real.embodiments.wheeled import consistency, drivers
from sim2real.embodiments.wheeled.grounder import measured_for_guard
from sim2real.grounding.grounding import Grounding
from sim2real.safety.batch import BatchRules
from sim2real.standins import faults
from sim2real.standins.driver import SimulatedDriver
from sim2real.tasks.wheeled import Task
from sim2real.transports import backends
from sim2real.transports.graph import Graph
from sim2real.wheeled.live.batch_rules import WheeledBatchRules
from sim2real.wheeled.live.braking_model import BrakingModel
from sim2real.wheeled.live.lookouts import Lookout, SceneryLookout
from sim2real.wheeled.live.publisher import WheeledPublisher
from sim2real.wheeled.live.remote_simulator import RemoteSimulator
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.live.simulator_node import SimulatorNode
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.sensing import SensedRobot, SensorFit, with_finer_rays
from sim2real.wheeled.simulators.factory import Simulators, bullet

log = logging.getLogger(__name__)

_FORECAST_STEPS = 150_000  # that a forecast can afford
_BRAKING_STEPS = 80_000  # the same, among posts and walls
_BRAKING_CHECKS = 6_000  # of those steps, the most that the guard's own check of arcs can be made in


class WheeledSimulation(RobotSimulation):
    faults = faults.OF_A_BASE
    node_period = 0.02
    quickest_backend = "planar"

    def __init__(self, config: Config, rig: Rig, task: Task, is_training: bool) -> None:
        self.config = config
        self.rig = rig
        self.task = task
        self.is_training = is_training
        train = config.train
        simulated_rig = with_finer_rays(rig) if config.task.sensors == "real" else rig
        self.simulators = Simulators(
            simulated_rig, config.sim, None if train.traits.own_workers else train.ray_address
        )

    @property
    def backend(self) -> str:
        """`sim.backend`, or the planar simulator in place of a PyBullet that is not installed."""
        return "ros" if self.config.sim.backend == "ros" else self.local_backend

    @property
    def local_backend(self) -> str:
        if self.config.sim.backend == "planar":
            return "planar"
        if has_pybullet():
            return "pybullet"
        _warn_of_no_pybullet()
        return "planar"

    @property
    def forecast_episodes(self) -> int:
        steps = _BRAKING_STEPS if self.rig.has_scenery else _FORECAST_STEPS
        return min(480, math.ceil(steps / self.config.task.steps / self.config.task.robots))

    @property
    def carries_over(self) -> bool:
        return not self.rig.has_scenery

    def robots_at_once(self, backend: str) -> int:
        return {"pybullet": 64, "ros": 1, "real": 8}[backend]

    def simulator(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> Robot:
        if backend == "pybullet" and self.simulators.all_move_alike(grounding, self.task.ends_at_contact):
            return self.sensed(self.simulators.open("planar", count), "planar", grounding)
        if backend != "ros":
            return self.sensed(self.simulators.open(backend, count, device), backend, grounding)
        only_one("ros", count)
        real = self.config.real
        remote = RemoteSimulator(self.rig, backends.join(real), real.topics)  # which has a whole lidar
        return self.simulators.grounded(remote, backend, grounding)

    def sensed(self, simulator: Simulator, backend: str, grounding: Grounding | None) -> Robot:
        """Ground one of `simulators`, and show it through the robot's sensors."""
        robot = self.simulators.grounded(simulator, backend, grounding)
        measured = grounding.sensors if grounding else {}
        if self.config.task.sensors == "real" and (self.rig.has_scenery or measured):
            return SensedRobot(robot, self.rig, SensorFit(**measured))
        return robot

    def standin(self, count: int, for_signals: bool = False) -> RealRobot:
        from sim2real.standins.wheeled.robot import StandinRobot

        return StandinRobot(
            self.rig, count, self.config.real.standin, lidar=self.config.task.sensors == "real"
        )

    def driver(self, grounding: Grounding | None, seed: int) -> SimulatedDriver:
        return drivers.simulated(self.config, self.rig, self.task, self.local_backend, grounding, seed)

    def standin_driver(self) -> SimulatedDriver:
        return drivers.standin(self.config, self.rig, self.task, self.node_period)

    def publisher(self, graph: Graph) -> WheeledPublisher:
        consistency.check_poses_are_plain(self.config, "this node")
        real = self.config.real
        return WheeledPublisher(self.config.spec, real.topics, graph, real.standin.scan_age)

    def simulator_node(self, graph: Graph) -> Node:
        consistency.check_poses_are_plain(self.config, "this node")
        robot = bullet(self.config.sim.solver, self.rig.with_whole_lidar(), 1)
        return SimulatorNode(robot, graph, self.config.real.topics)

    def batch_rules(self, robot: Robot, for_forecast: bool = False) -> BatchRules:
        guard = self.config.real.guard.with_zones_seen_from((*self.config.task.centre, 0))
        if self.rig.walls or self.rig.navigates:  # its courses and worlds are not where the robot is
            guard = guard.model_copy(update={"geofence": None})
        most_checked = math.ceil(_BRAKING_CHECKS / self.config.task.steps) if for_forecast else None
        if guard.contact_zones:  # of which the model knows nothing
            most_checked = None
        return WheeledBatchRules(self.rig, robot.count, guard, self._lookout(robot), most_checked)

    def guard_model(self, robot: Robot, grounding: Grounding | None) -> GuardModel | None:
        """A model of the guard's braking, unless the task slows by itself or means to touch things."""
        guard = self.config.real.guard
        if not self._brakes_for_scenery or self.rig.navigates or guard.contact_zones:
            return None
        if guard.response_time is None and grounding:
            guard = guard.model_copy(update=measured_for_guard(grounding, self.task, guard))
        return BrakingModel(self.rig, guard, self.rig.ray_angles, robot.arrays)

    def _lookout(self, robot: Robot) -> Lookout:
        if not self._brakes_for_scenery:
            return Lookout()
        horizon = WheeledRules(self.rig, self.config.real.guard).horizon
        if isinstance(robot, RealRobot) and not self.is_training:  # a backup could not hold its scans
            from sim2real.standins.wheeled.lookout import ScanLookout
            from sim2real.standins.wheeled.robot import StandinRobot

            if isinstance(robot, StandinRobot) and robot.has_lidar:
                return ScanLookout(robot, horizon)
        return SceneryLookout(self.rig, robot.count, horizon)

    @property
    def _brakes_for_scenery(self) -> bool:
        return self.rig.has_scenery and bool(self.config.real.topics.scan)


@cache
def _warn_of_no_pybullet() -> None:
    """Warn once in a process, since one command opens many simulators."""
    log.warning(
        "PyBullet is not installed, so the planar simulator takes its place. The extra `pybullet` adds it"
    )
