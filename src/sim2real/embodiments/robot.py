"""What the embodiments of all robots share: above all, the one assembly of the control loop."""

from abc import abstractmethod
from contextlib import ExitStack, closing, nullcontext
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.control.conforming import simulated_streams
from sim2real.control.guarded import GuardedBatch, GuardedRobot
from sim2real.control.listener import Listener
from sim2real.control.live_robot import LiveRobot
from sim2real.control.own_sensors import OwnSensors
from sim2real.control.shaping import Shaping
from sim2real.control.starts import FairStarts, GivenStarts, LearnersStarts, Starts
from sim2real.control.task import BaseTask
from sim2real.control.task_env import TaskEnv, spaces_of
from sim2real.control.teams import OneAgentsScore
from sim2real.control.trial import naming_the_users_method
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Robot, Traffic
from sim2real.core.seeds import derive
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.base import Embodiment, RealSide, log_source
from sim2real.embodiments.logged import open_log
from sim2real.embodiments.own_code import TaskCode
from sim2real.embodiments.parts import Node, RealLayers, Recorder, RobotPictures, RobotSimulation, only_one
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounding import Grounding
from sim2real.safety.link import Findings, Link
from sim2real.standins.node import DriverNode
from sim2real.transports import backends, check
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy


class RobotEmbodiment(Embodiment):
    """A kind of robot gives the parts, and this class puts them together."""

    def loop(self, plan: Plan) -> VecEnv:
        """Assemble it from the robot outwards.

        The order is: the guard, the log, the estimate that is scored, any correction or fleet, the camera,
        and the task.
        """
        if self.is_training and not plan.backend and self.real.is_live:  # which has no easier form
            return type(self)(self.config).loop(plan)
        self.check_plan(plan)
        guarded = self._guarded_robot(plan)
        guarded.plays_episodes = True
        live = guarded if isinstance(guarded, LiveRobot) else None
        robot: Robot = guarded
        with ExitStack() as on_failure:
            on_failure.callback(lambda: robot.close())
            if live:
                self.layers.calibrate(live, plan.groundings[0])
            if plan.deployment and live:
                plan.deployment.switch_off = live.switch_off
            if plan.deployment:
                writer = open_log(
                    plan.deployment,
                    self.config,
                    partial(self.recorder.writer, source=log_source(self.config)),
                )
                robot = self.layers.logged(guarded, writer, plan.deployment, plan)
            robot = self.layers.adapted(self.layers.as_scored(robot, plan), live, plan)
            robot = self.layers.framed(robot)
            task = self._task_for(robot, live, plan)
            if plan.show or plan.video:
                from sim2real.report.filmed import FilmedRobot

                robot = FilmedRobot(robot, self.pictures.camera(task, bool(live)), plan.show, plan.video)
            env = TaskEnv(robot, task)
            env.operator = self.layers.operator(env, live, plan)
            env.starts = self.layers.starts(env, live) or self._starts(env, live, plan)
            on_failure.pop_all()
        return env if env.operator.own_row is None else OneAgentsScore(env, env.operator.own_row)

    def check_plan(self, plan: Plan) -> None:
        self.layers.check_plan(plan)

    def _guarded_robot(self, plan: Plan) -> GuardedRobot:
        count = 1 if self.layers.drives_only_its_own(plan) else plan.count * self.config.task.robots
        if not plan.backend:
            return self.real_robot(count, plan.graph)
        if len(plan.groundings) > 1:
            robot = self.simulation.side_by_side(plan.backend, count, plan.groundings)
        else:
            robot = self.simulation.simulator(plan.backend, count, plan.groundings[0])
        return self._behind_the_guard(robot, for_forecast=bool(plan.forecast_of))

    def _starts(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Starts:
        if plan.starts:
            return GivenStarts(env.robot, env.task, plan.starts)
        if not plan.fair_starts:
            return env.starts
        is_left_alone = self.config.real.between_episodes != "wait" and self.config.task.robots == 1
        homing = self.layers.homing() if is_left_alone else None
        return FairStarts(env.robot, env.task, homing, (lambda: live.was_put_back) if live else None)

    def real_robot(
        self, count: int = 1, graph: Graph | None = None, for_signals: bool = False
    ) -> GuardedRobot:
        """The real side, behind its guard."""
        real = self.config.real
        if real.backend == "standin" and not graph:
            return self._behind_the_guard(self.simulation.standin(count, for_signals))
        only_one(real.backend, count)
        self.layers.check_before_moving()
        self.link()  # whose settings may be refused, before anything is opened
        return self.layers.live_robot(graph or backends.connect(real), own_guard=not graph)

    def _behind_the_guard(self, robot: Robot, for_forecast: bool = False) -> GuardedRobot:
        return GuardedBatch(robot, self.simulation.batch_rules(robot, for_forecast))

    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> TaskEnv:
        robots = count * self.config.task.robots
        return self.env_on(self.simulation.simulator(backend, robots, grounding, device))

    def learners_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> TaskEnv:
        env = self.sim_env(backend, count, grounding, device)
        given = self.config.task.smoothness
        smoothness = env.task.smoothness if given is None else given
        guard = self.simulation.guard_model(env.robot, grounding)
        env.shaping = Shaping(guard, smoothness, self.simulation.novelty(grounding))
        env.starts = LearnersStarts(env.robot, env.task)
        if self.config.train.mirror and self.simulation.is_symmetric(grounding):
            env.symmetry = env.observer.symmetry()
        return env

    def env_on(self, robot: Robot) -> TaskEnv:
        """The task on a robot, with nothing between them."""
        live = robot if isinstance(robot, LiveRobot) else None
        with ExitStack() as on_failure:
            on_failure.callback(robot.close)
            env = TaskEnv(self.layers.framed(robot), self._task_for(robot, live, Plan()))
            env.operator = self.layers.operator(env, live, Plan())
            env.starts = self.layers.starts(env, live) or env.starts
            on_failure.pop_all()
        return env

    def record(
        self,
        out: Path,
        steps: int,
        policy: "Policy | None",
        graph: Graph | None = None,
        grounding: Grounding | None = None,
    ) -> None:
        recorder = self.recorder.aimed_at(grounding) if grounding and not policy else self.recorder
        recorder.check(has_policy=bool(policy))
        writer = recorder.writer(out, log_source(self.config), with_scans=True)
        # Each further drive in a log is a new one.
        seed = derive(self.config.seed, f"recording after {writer.rows_at_start} rows")
        robot = self.real_robot(graph=graph, for_signals=not policy)
        robot.plays_episodes = bool(policy)
        with ExitStack() as on_failure:
            on_failure.callback(robot.close)
            if policy and isinstance(robot, LiveRobot):
                self.layers.calibrate(robot, grounding)
            motion = recorder.motion(robot, out, policy.player if policy else None, steps, seed)
            on_failure.pop_all()
        writer.record(robot, islice(motion, steps))

    def listen(self, out: Path, steps: int) -> None:
        if not self.real.is_live:
            raise InputError("nobody else drives the stand-in; set real.backend to ros, ros2 or driver")
        writer = self.recorder.writer(out, log_source(self.config), with_scans=True)
        link = self.link()
        traffic: Traffic = {stream: [] for stream in writer.streams}
        with closing(backends.connect(self.config.real)) as transport:
            listener = Listener(link, transport, traffic)
            writer.follow(traffic, listener.steps(steps), self.rig.period, listener.close)

    def check(self) -> Findings:
        of_the_task = self.own_code.check()
        found = self.layers.findings()
        found.warnings.extend(of_the_task)
        found.facts.extend(self.own_code.facts())
        if self.real.is_live:
            with closing(backends.connect(self.config.real)) as transport:
                own = OwnSensors(self.config.real.streams, transport)
                found.extend(check.findings(self.link(), transport))
                found.problems.extend(filter(None, [own.complaint()]))
        else:
            with closing(self.real_robot()) as robot:
                robot.start()
        return found

    def standin_node(self, graph: Graph) -> Node:
        """The stand-in as a ROS node; or in its place, the config's own simulated driver."""
        simulation = self.simulation
        publisher = simulation.publisher(graph)
        driver = backends.simulated_driver(self.config.real) or simulation.standin_driver()
        return DriverNode(
            driver,
            simulation.node_period,
            self.link(),
            graph,
            publisher,
            simulation.faults,
            partial(simulated_streams, self.task),
        )

    @property
    def real(self) -> RealSide:
        real = self.config.real
        side = partial(RealSide, may_be_slowed=self.may_be_slowed)
        if real.backend == "standin":
            return side("stand-in")
        address = backends.address(real, real.topics.command)
        if backends.is_simulated(real):
            return side("simulated robot", address)
        return side("robot", address, real_time=True, needs_trained_policy=True)

    @property
    def metrics(self) -> BaseTask:
        return self.task

    @cached_property
    def own_code(self) -> TaskCode:
        def sim_env(count: int, grounding: Grounding | None) -> TaskEnv:
            return self.sim_env(self.simulation.quickest_backend, count, grounding)

        with naming_the_users_method():
            task = self.task
            rig = self.rig
        return TaskCode(self.config, rig, task, self._new_task, sim_env, is_batched=self.episodes_at_once > 1)

    def link(self) -> Link:
        return self.layers.link()

    def spaces(self) -> Spaces:
        return spaces_of(self.task, self.rig)

    def command_bounds(self) -> np.ndarray:
        return self.task.command_bounds

    @cached_property
    def task(self) -> Any:
        """A task to ask for its range of commands and its terms. Each environment makes its own."""
        with naming_the_users_method() if ":" in self.config.task.name else nullcontext():
            return self._new_task(self.config.task.robots, Arrays())

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Any:
        """A new task for that robot, which draws from a generator of its own on the robot's device."""
        arrays = DeviceArrays(robot.arrays.device) if isinstance(robot.arrays, DeviceArrays) else Arrays()
        return self._new_task(robot.count, arrays)

    # What a kind of robot gives

    @property
    @abstractmethod
    def rig(self) -> BaseRig: ...

    @property
    @abstractmethod
    def may_be_slowed(self) -> bool: ...

    @abstractmethod
    def _new_task(self, count: int, arrays: Arrays) -> BaseTask: ...

    @property
    @abstractmethod
    def simulation(self) -> RobotSimulation: ...

    @property
    @abstractmethod
    def layers(self) -> RealLayers: ...

    @property
    @abstractmethod
    def recorder(self) -> Recorder: ...

    @property
    @abstractmethod
    def pictures(self) -> RobotPictures: ...
