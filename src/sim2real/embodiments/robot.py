"""What the embodiments of all robots share: above all, the one assembly of the control loop."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sim2real.control.guarded import GuardedBatch, GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.operator import Operator
from sim2real.control.side_by_side import SideBySide
from sim2real.control.task import BaseTask
from sim2real.control.task_env import TaskEnv, spaces_of
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, RealRobot, Robot
from sim2real.core.seeds import derive
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.base import Embodiment, Node, RealSide
from sim2real.embodiments.logged import LoggedRobot, open_log
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.logs.writer import LogWriter
from sim2real.safety.batch import BatchRules
from sim2real.safety.link import Findings
from sim2real.safety.transport import RobotTransport
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.faults import Fault
from sim2real.standins.node import DriverNode, Publisher
from sim2real.transports import backends, check
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.runs.policy import Policy

_FORECAST_EPISODES = 480


class RobotEmbodiment(Embodiment):
    """A kind of robot gives the parts, and this class puts them together."""

    standin_faults: ClassVar[Mapping[str, Fault]]
    standin_period: ClassVar[float]
    """Seconds between the messages of its stand-in's node."""

    def loop(self, plan: Plan) -> VecEnv:
        """From the robot outwards: the guard, the log, any correction or fleet, the camera, and the task."""
        if self.is_training and not plan.backend and self.real.is_live:  # which has no easier form
            return type(self)(self.config).loop(plan)
        self._check_plan(plan)
        guarded = self._guarded_simulator(plan) if plan.backend else self._planned_robot(plan)
        guarded.plays_episodes = True
        live = guarded if isinstance(guarded, LiveRobot) else None
        robot: Robot = guarded
        with ExitStack() as on_failure:
            on_failure.callback(lambda: robot.close())
            if plan.deployment:
                robot = self._logged(guarded, plan.deployment, plan)
            robot = self._as_the_task_sees_it(robot, live, plan)
            task = self._task_for(robot, live, plan)
            if plan.show or plan.video:
                from sim2real.report.filmed import FilmedRobot

                robot = FilmedRobot(robot, self._camera(task, is_live=bool(live)), plan.show, plan.video)
            env = TaskEnv(robot, task)
            env.operator = self._operator(env, live, plan)
            on_failure.pop_all()
        return env

    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> TaskEnv:
        return self.env_on(self._simulator(backend, count * self.config.task.robots, grounding, device))

    def env_on(self, robot: Robot) -> TaskEnv:
        """The task on a robot, with nothing between them."""
        live = robot if isinstance(robot, LiveRobot) else None
        with ExitStack() as on_failure:
            on_failure.callback(robot.close)
            env = TaskEnv(robot, self._task_for(robot, live, Plan()))
            env.operator = self._operator(env, live, Plan())
            on_failure.pop_all()
        return env

    def real_robot(self, count: int = 1, graph: Graph | None = None) -> GuardedRobot:
        """The real side, behind its guard."""
        real = self.config.real
        count *= self.config.task.robots
        if real.backend == "standin" and not graph:
            standin = self._standin(count)
            return GuardedBatch(standin, self._batch_rules(standin))
        only_one(real.backend, count)
        self._check_before_moving()
        self.link()  # whose settings may be refused, before anything is opened
        return self._live_robot(graph or backends.connect(real), own_guard=not graph)

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        writer = self.log_writer(out, graph=graph)
        # Each further drive in a log is a new one.
        seed = derive(self.config.seed, f"recording after {writer.rows_at_start} rows")
        robot = self.real_robot(graph=graph)
        robot.plays_episodes = bool(policy)
        writer.record(robot, islice(self._motion(robot, out, policy, steps, seed), steps))

    def check(self) -> Findings:
        if self.real.is_live:
            with closing(backends.connect(self.config.real)) as transport:
                return check.findings(self.link(), transport)
        with closing(self.real_robot()) as robot:
            robot.start()
        return Findings([], [], [])

    def standin_node(self, graph: Graph) -> Node:
        """A config's own simulated driver takes the place of the stand-in."""
        real = self.config.real
        publisher = self._publisher(graph)
        driver = backends.simulated_driver(real) or self._standin_driver()
        return DriverNode(driver, self.standin_period, self.link(), graph, publisher, self.standin_faults)

    @property
    def real(self) -> RealSide:
        real = self.config.real
        if real.backend == "standin":
            return RealSide("stand-in")
        address = backends.address(real, real.topics.command)
        if backends.is_simulated(real):
            return RealSide("simulated robot", address)
        return RealSide("robot", address, real_time=True, needs_trained_policy=True)

    @property
    def forecast_episodes(self) -> int:
        return _FORECAST_EPISODES

    def spaces(self) -> Spaces:
        return spaces_of(self.task, self.rig)

    def command_bounds(self) -> np.ndarray:
        return self.task.command_bounds

    @cached_property
    def task(self) -> Any:
        """For its range of commands and its terms. Each environment makes its own."""
        return self._new_task(self.config.task.robots, Arrays())

    def _guarded_simulator(self, plan: Plan) -> GuardedRobot:
        assert plan.backend
        count = plan.count * self.config.task.robots
        batches = [self._simulator(plan.backend, count, grounding, "cpu") for grounding in plan.groundings]
        robot = SideBySide(batches) if len(batches) > 1 else batches[0]
        return GuardedBatch(robot, self._batch_rules(robot))

    # The parts that a kind of robot must give

    @property
    @abstractmethod
    def rig(self) -> BaseRig: ...

    @abstractmethod
    def _new_task(self, count: int, arrays: Arrays) -> BaseTask: ...

    @abstractmethod
    def _simulator(self, backend: str, count: int, grounding: Grounding | None, device: str) -> Robot: ...

    @abstractmethod
    def _standin(self, count: int) -> RealRobot: ...

    @abstractmethod
    def _standin_driver(self) -> SimulatedDriver:
        """One stand-in, whose ticks are `standin_period` long."""

    @abstractmethod
    def _publisher(self, graph: Graph) -> Publisher: ...

    @abstractmethod
    def _batch_rules(self, robot: Robot) -> BatchRules:
        """The guard's rules for simulated robots, or for stand-ins."""

    @abstractmethod
    def log_writer(self, out: Path, graph: Graph | None = None, is_deployment: bool = False) -> LogWriter: ...

    @abstractmethod
    def _motion(
        self, robot: GuardedRobot, out: Path, policy: "Policy | None", steps: int, seed: int
    ) -> Iterator[None]:
        """Move the robot for a recording of `steps` steps, a step for each item."""

    @abstractmethod
    def _camera(self, task: Any, is_live: bool) -> "Camera": ...

    # The parts that it may change

    def _check_plan(self, plan: Plan) -> None:
        """Refuse what cannot be done, before any robot is opened."""
        if plan.correction:
            raise InputError("this robot's actions cannot be corrected; train with the grounding")

    def _check_before_moving(self) -> None:
        """Refuse settings that a live robot must not be driven with."""

    def _planned_robot(self, plan: Plan) -> GuardedRobot:
        return self.real_robot(plan.count, plan.graph)

    def _live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveRobot:
        return LiveRobot(self.link(), transport, own_guard)

    def _logged(self, robot: GuardedRobot, deployment: Deployment, plan: Plan) -> Robot:
        return LoggedRobot(robot, self._deployment_log(deployment), deployment)

    def _deployment_log(self, deployment: Deployment) -> LogWriter | None:
        return open_log(deployment, lambda folder: self.log_writer(folder, is_deployment=True))

    def _as_the_task_sees_it(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Robot:
        return robot

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Any:
        """The task draws from a generator of its own, on the robot's device."""
        arrays = DeviceArrays(robot.arrays.device) if isinstance(robot.arrays, DeviceArrays) else Arrays()
        return self._new_task(robot.count, arrays)

    def _operator(self, env: TaskEnv, live: LiveRobot | None, plan: Plan) -> Operator:
        return Operator()


def only_one(backend: str, count: int) -> None:
    if count != 1:
        raise InputError(
            f"the `{backend}` back end is one robot, not {count}; a fleet can only be deployed, on ROS"
        )
