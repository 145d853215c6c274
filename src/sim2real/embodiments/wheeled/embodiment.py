"""A wheeled robot, as the pipeline sees it."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.control.guarded import GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.task_env import TaskEnv, interface_of
from sim2real.control.teams import OneAgentsScore
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.robot import RealRobot, Robot, Simulator
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Node
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.embodiments.robot import RobotEmbodiment, only_one
from sim2real.embodiments.wheeled import consistency, drivers
from sim2real.embodiments.wheeled.display import Display
from sim2real.embodiments.wheeled.grounder import WheeledGrounder
from sim2real.embodiments.wheeled.monitored import MonitoredRobot
from sim2real.grounding.ensemble import EnsembleFit
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.physical import LONGEST_DELAY
from sim2real.logs.writer import LogWriter
from sim2real.safety.link import Findings
from sim2real.standins import faults
from sim2real.standins.driver import SimulatedDriver
from sim2real.tasks.catalogue import task_class
from sim2real.tasks.fleet import FleetTask
from sim2real.tasks.wheeled import Task
from sim2real.tasks.worlds.maps import map_digest
from sim2real.transports import backends
from sim2real.transports.graph import Graph
from sim2real.wheeled import recording
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.grounding.reverse import CorrectedRobot
from sim2real.wheeled.live.batch_rules import Lookout, SceneryLookout, WheeledBatchRules
from sim2real.wheeled.live.fleet import FleetRobot
from sim2real.wheeled.live.link import WheeledLink
from sim2real.wheeled.live.publisher import WheeledPublisher
from sim2real.wheeled.live.remote_simulator import RemoteSimulator
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.live.simulator_node import SimulatorNode
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.sensing import SensedRobot, SensorFit, with_finer_rays
from sim2real.wheeled.simulators.factory import Simulators, bullet
from sim2real.wheeled.simulators.planar import PlanarRobot

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)

_STILL = 0.02  # metres
_BRAKING_STEPS = 20_000  # that a forecast can afford, where the guard must brake among posts and walls


class Wheeled(RobotEmbodiment):
    fast_simulator = "planar"
    standin_faults = faults.OF_A_BASE
    standin_period = 0.02
    may_be_slowed = True

    @cached_property
    def task_class(self) -> type[Task]:
        kind = task_class(self.config.task, Task)
        if self.config.task.robots > 1 and not issubclass(kind, FleetTask):
            raise InputError(
                f"a fleet's task is `goal` or a sim2real.FleetTask, and not {self.config.task.name}"
            )
        return kind

    @cached_property
    def rig(self) -> Rig:
        return self.task_class.rig(self.config.task, self.config.spec)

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
            "sight": config.task.sight,
        } | interface_of(self.task, self.rig)

    def file_digests(self) -> dict[str, str]:
        digests = {}
        if self.config.task.map:
            digests["task.map"] = self._map_digest()
        if self.config.spec.urdf:
            digests |= self.config.spec.urdf.digests()
        return digests

    def _map_digest(self) -> str:
        return map_digest(self.config.task)

    def _new_task(self, count: int, arrays: Arrays) -> Task:
        return self.task_class(self.config.task, self.config.spec, count, arrays)

    # Simulation

    @property
    def simulator(self) -> str:
        return self.config.sim.backend

    @property
    def local_simulator(self) -> str:
        return "pybullet" if self.simulator == "ros" else self.simulator

    @property
    def forecast_episodes(self) -> int:
        usual = super().forecast_episodes
        if not self._brakes_for_scenery:
            return usual
        return min(usual, _BRAKING_STEPS // (self.config.task.steps * self.config.task.robots) or 1)

    def robots_at_once(self, backend: str) -> int:
        return {"pybullet": 64, "ros": 1, "real": 8}[backend]

    def simulated(self, grounding: Grounding | None, seed: int) -> SimulatedDriver:
        return drivers.simulated(self.config, self.rig, self.task, self.local_simulator, grounding, seed)

    def _simulator(self, backend: str, count: int, grounding: Grounding | None, device: str) -> Robot:
        if backend == "pybullet" and self.simulators.all_move_alike(grounding):
            return self._sensed(self.simulators.open("planar", count), "planar", grounding)
        if backend != "ros":
            return self._sensed(self.simulators.open(backend, count, device), backend, grounding)
        only_one("ros", count)
        real = self.config.real
        remote = RemoteSimulator(self.rig, backends.join(real), real.topics)  # which has a whole lidar
        return self.simulators.grounded(remote, backend, grounding)

    def _sensed(self, simulator: Simulator, backend: str, grounding: Grounding | None) -> Robot:
        """One of `simulators`: grounded, and seen through the robot's sensors."""
        robot = self.simulators.grounded(simulator, backend, grounding)
        measured = grounding.sensors if grounding else {}
        if self.config.task.sensors == "real" and (self.rig.has_scenery or measured):
            return SensedRobot(robot, self.rig, SensorFit(**measured))
        return robot

    def _standin(self, count: int) -> RealRobot:
        from sim2real.standins.wheeled.robot import StandinRobot

        return StandinRobot(
            self.rig, count, self.config.real.standin, lidar=self.config.task.sensors == "real"
        )

    def _standin_driver(self) -> SimulatedDriver:
        return drivers.standin(self.config, self.rig, self.task, self.standin_period)

    # The guard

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
            real.guard,
            real.between_episodes,
            bool(real.fleet),
            real.pose,
            task.frame,
            task.centre,
        )

    def _batch_rules(self, robot: Robot) -> WheeledBatchRules:
        guard = self.config.real.guard
        if self.rig.walls or self.rig.navigates:  # its courses and worlds are not where the robot is
            guard = guard.model_copy(update={"geofence": None})
        return WheeledBatchRules(self.rig, robot.count, guard, self._lookout(robot))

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

    def check(self) -> Findings:
        problems = [*consistency.of_recording(self.config), *consistency.of_task(self.config, self.task)]
        found = Findings(problems, [*consistency.warnings(self.config, self.task)], [])
        found.extend(super().check())
        return found

    def _check_before_moving(self) -> None:
        _refuse(consistency.of_task(self.config, self.task))
        for caution in consistency.warnings(self.config, self.task):
            log.warning("%s", caution)

    # Deployment

    def loop(self, plan: Plan) -> VecEnv:
        env = super().loop(plan)
        if isinstance(env, TaskEnv) and isinstance(env.robot, FleetRobot):
            return OneAgentsScore(env, env.robot.row)
        return env

    def _check_plan(self, plan: Plan) -> None:
        if plan.correction and not isinstance(plan.correction.forward, EnsembleFit):
            raise InputError("correcting actions needs a grounding of the ensemble method")
        if self._joins_a_fleet(plan):
            consistency.check_fleet(self.config)

    def _planned_robot(self, plan: Plan) -> GuardedRobot:
        return (
            self.alone.real_robot(graph=plan.graph)
            if self._joins_a_fleet(plan)
            else super()._planned_robot(plan)
        )

    def _logged(self, robot: GuardedRobot, deployment: Deployment, plan: Plan) -> Robot:
        (grounding,) = plan.groundings
        if not (plan.is_deployed and grounding and isinstance(grounding.forward, EnsembleFit)):
            return super()._logged(robot, deployment, plan)
        source = self.config.real.pose if isinstance(robot, LiveRobot) else PLAIN
        monitor = Monitor(grounding.forward, self.rig, source)
        return MonitoredRobot(robot, self._deployment_log(deployment), deployment, monitor)

    def _as_the_task_sees_it(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Robot:
        if plan.correction:
            assert isinstance(plan.correction.forward, EnsembleFit)
            robot = CorrectedRobot(robot, plan.correction.forward)
        if live and self._joins_a_fleet(plan):
            robot = FleetRobot(robot, live, self.link(), self.config.real.fleet)
        return robot

    def _operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        if not (live and self._is_deployed_on_ros(plan)):
            return Operator()
        assert isinstance(env.task, Task)
        row = env.robot.row if isinstance(env.robot, FleetRobot) else 0
        return Display(live, env.task, row, only_given_goals=self.config.real.goals == "rviz")

    def _is_deployed_on_ros(self, plan: Plan) -> bool:
        return plan.is_deployed and self.config.real.backend in ("ros", "ros2")

    def _joins_a_fleet(self, plan: Plan) -> bool:
        """Each robot of a fleet on ROS has its own node."""
        return self._is_deployed_on_ros(plan) and self.config.task.robots > 1

    # Recording

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        if self.config.task.robots > 1:
            if policy:
                raise InputError(
                    "a fleet is recorded one robot at a time, with test signals and not with a policy"
                )
            self.alone.record(out, steps, None, graph)
            return
        if self.config.real.backend == "standin" and not graph:
            self._needs_plain_poses("the stand-in")
        else:
            _refuse(consistency.of_recording(self.config))
        super().record(out, steps, policy, graph)

    def log_writer(self, out: Path, graph: Graph | None = None, is_deployment: bool = False) -> LogWriter:
        """The stand-in in this process sees only what its task puts around it."""
        columns = {"commands": [channel.column for channel in self.rig.channels], "poses": ["x", "y", "yaw"]}
        sees_something = graph or self.real.is_live or self.rig.has_scenery
        if self.config.real.topics.scan and sees_something and not is_deployment:
            columns["scans"] = [*Scan._fields[1:], "ranges"]
        return LogWriter(out, self.source, columns, ragged=("scans",))

    def _motion(
        self, robot: GuardedRobot, out: Path, policy: "Policy | None", steps: int, seed: int
    ) -> Iterator[None]:
        fence = Fence(self.config.record.area, self.task.command_high, self.rig, self.config.task.max_reverse)
        if policy:
            motion = recording.with_player(self._within_the_area(robot), policy.player, fence, seed)
        else:
            motion = recording.with_signals(robot, fence, self.task.command_bounds, seed)
        for step, _ in enumerate(motion, 1):
            seconds = step * self.rig.period
            if step == steps and seconds > LONGEST_DELAY and fence.furthest < _STILL:
                raise SafetyStop(
                    f"the robot did not move in {seconds:g} s of commands. See that its motors are on, that "
                    "its way is clear, and that it takes real.topics.command and command_type"
                )
            yield

    def _within_the_area(self, robot: GuardedRobot) -> TaskEnv:
        """Unless the task has walls of its own, its arena shrinks to fit inside `record.area`."""
        config = self.config
        if not self.rig.walls:
            task = config.task.model_copy(update={"arena": min(config.task.arena, config.record.area / 2)})
            config = config.model_copy(update={"task": task})
        return type(self)(config).env_on(robot)

    # Pictures

    def _camera(self, task: Task, is_live: bool) -> "Camera":
        from sim2real.embodiments.wheeled.camera import WheeledCamera

        return WheeledCamera(task, self.rig, is_live)

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        from sim2real.report import wheeled_plots

        found = wheeled_plots.of_grounding(grounding, self.rig.drive) if grounding else []
        return found + ([self._plot_of_policy(player, grounding)] if player else [])

    def _plot_of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        from sim2real.report import wheeled_plots

        planar = PlanarRobot(self.simulators.rig, wheeled_plots.EPISODES_SHOWN * self.config.task.robots)
        env = self.env_on(self._sensed(planar, "planar", grounding))
        return wheeled_plots.of_policy(env, planar, player, self.config.seed)

    # ROS nodes

    def simulator_node(self, graph: Graph) -> Node:
        self._needs_plain_poses("this node")
        robot = bullet(self.config.sim.solver, self.rig.with_whole_lidar(), 1)
        return SimulatorNode(robot, graph, self.config.real.topics)

    def _publisher(self, graph: Graph) -> WheeledPublisher:
        self._needs_plain_poses("this node")
        real = self.config.real
        return WheeledPublisher(self.config.spec, real.topics, graph, real.standin.scan_age)

    def _needs_plain_poses(self, robot: str) -> None:
        if self.config.real.pose != PLAIN:
            raise InputError(f"{robot} reports the pose of its centre, in our axes: set real.pose=null")


def _refuse(contradictions: Iterable[str]) -> None:
    found = list(contradictions)
    if found:
        raise InputError("\n- ".join(["nothing moved, since the settings contradict each other:", *found]))
