"""What the embodiments of all robots share: above all, the one assembly of the control loop."""

import sys
from abc import abstractmethod
from collections.abc import Mapping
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
from sim2real.control.trace import Steps, responses, telling_steps
from sim2real.control.trial import ROBOTS, Puppet, described, naming_the_users_method, try_task
from sim2real.core import plugins
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Robot, Traffic
from sim2real.core.seeds import derive
from sim2real.core.spaces import Spaces
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Embodiment, Node, RealSide
from sim2real.embodiments.logged import open_log
from sim2real.embodiments.parts import Pictures, RealLayers, Recorder, Simulation, only_one
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounding import Grounding
from sim2real.safety.link import Findings, Link
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.node import DriverNode
from sim2real.transports import backends, check
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

_IN_A_ROW = 3  # episodes; the last stands for all that would follow it


class RobotEmbodiment(Embodiment):
    """A kind of robot gives the parts, and this class puts them together."""

    def loop(self, plan: Plan) -> VecEnv:
        """From the robot outwards: the guard, the log, the estimate that is scored, any correction or fleet,
        the camera, and the task."""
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
                    plan.deployment, self.config, partial(self.recorder.writer, source=self.source)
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
        writer = recorder.writer(out, self.source, with_scans=True)
        # Each further drive in a log is a new one.
        seed = derive(self.config.seed, f"recording after {writer.rows_at_start} rows")
        robot = self.real_robot(graph=graph, for_signals=not policy)
        robot.plays_episodes = bool(policy)
        if policy and isinstance(robot, LiveRobot):
            self.layers.calibrate(robot, grounding)
        motion = recorder.motion(robot, out, policy.player if policy else None, steps, seed)
        writer.record(robot, islice(motion, steps))

    def listen(self, out: Path, steps: int) -> None:
        if not self.real.is_live:
            raise InputError("nobody else drives the stand-in; set real.backend to ros, ros2 or driver")
        writer = self.recorder.writer(out, self.source, with_scans=True)
        link = self.link()
        traffic: Traffic = {stream: [] for stream in writer.streams}
        with closing(backends.connect(self.config.real)) as transport:
            listener = Listener(link, transport, traffic)
            writer.follow(traffic, listener.steps(steps), self.rig.period, listener.close)

    def check(self) -> Findings:
        of_the_task = self.try_task()
        found = self.layers.findings()
        found.warnings.extend(of_the_task)
        if self._is_traceable:
            found.facts.append(described(self._new_task, self.rig, self.config.task.robots))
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
        """A config's own simulated driver takes the place of the stand-in."""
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

    def plots(self, grounding: Grounding | None, player: Player | None) -> list["Plot"]:
        found = self.pictures.of_grounding(grounding) if grounding else []
        return [*found, self.pictures.of_policy(player, grounding)] if player else found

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
    def simulator(self) -> str:
        return self.config.sim.backend

    @property
    def forecast_episodes(self) -> int:
        return self.simulation.forecast_episodes

    @property
    def episodes_in_a_row(self) -> int:
        return _IN_A_ROW if self.simulation.carries_over else 1

    @property
    def ends_with_success(self) -> bool:
        return bool(self.task.ends_with_success)

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return dict(self.task.measures(means))

    def faults(self, measures: Mapping[str, float]) -> list[str]:
        return list(self.task.faults(measures))

    def robots_at_once(self, backend: str) -> int:
        return self.simulation.robots_at_once(backend)

    def simulated(self, grounding: Grounding | None, seed: int) -> SimulatedDriver:
        return self.simulation.simulator_driver(grounding, seed)

    def simulator_node(self, graph: Graph) -> Node:
        return self.simulation.simulator_node(graph)

    def link(self) -> Link:
        return self.layers.link()

    def spaces(self) -> Spaces:
        return spaces_of(self.task, self.rig)

    def command_bounds(self) -> np.ndarray:
        return self.task.command_bounds

    @cached_property
    def task(self) -> Any:
        """For its range of commands and its terms. Each environment makes its own."""
        with naming_the_users_method() if ":" in self.config.task.name else nullcontext():
            return self._new_task(self.config.task.robots, Arrays())

    def own_files(self) -> list[Path]:
        settings = self.config.task
        groups: list[Mapping[str, Any]] = [
            settings.rewards.added,
            settings.costs.added,
            settings.observations,
        ]
        terms = [term for group in groups for term in group.values()]
        functions = [plugins.load(term.function, "task", settings.folder) for term in terms if term.function]
        classes = [kind for kind in type(self.task).__mro__ if issubclass(kind, BaseTask)]
        modules = [
            sys.modules[each.__module__] for each in (*classes, *functions) if hasattr(each, "__module__")
        ]
        own = [each for each in modules if not each.__name__.startswith("sim2real.")]
        return sorted({Path(file) for module in own if (file := getattr(module, "__file__", None))})

    def try_task(self) -> list[str]:
        self._check_streams()
        if not self._is_traceable:
            return []
        has_cost = try_task(self._new_task, self.rig, self.config.task.robots)
        if has_cost or self.config.train.cost_limit is None:
            return []
        return [
            f"train.cost_limit is set, but {type(self.task).__name__} gave no cost in any state that was "
            "tried, nor a smooth one. If it never does, the limit protects nothing."
        ]

    def _check_streams(self) -> None:
        """That the task simulates just those that the config names."""
        with naming_the_users_method(), np.errstate(all="ignore"):
            simulated = simulated_streams(self.task, self.rig.blank_state(self.task.count, Arrays()))
        task = type(self.task).__name__
        for name in simulated.keys() - self.config.real.streams.keys():
            raise InputError(f"{task}.simulate_streams gives '{name}', which real.streams does not name")
        for name in self.config.real.streams.keys() - simulated.keys():
            raise InputError(f"real.streams.{name}: {task}.simulate_streams does not give it")

    def steps_for_trace(self, grounding: Grounding | None, player: Player | None) -> Steps | None:
        if not self._is_traceable:
            return None
        if player:
            with closing(self.sim_env(self.fast_simulator or "mujoco", ROBOTS, grounding)) as env:
                return telling_steps(env, player, self.config.task.steps)
        count = ROBOTS * self.config.task.robots
        env = TaskEnv(Puppet(self.rig, count), self._new_task(count, Arrays()))
        return telling_steps(env, Player(lambda _: env.safe_action(), lambda rows: None), length=50)

    def task_responses(self, steps: Steps) -> dict[str, list[Any]]:
        return responses(self._new_task, self.rig, steps)

    @property
    def _is_traceable(self) -> bool:
        """It has code of the user's own, and does not need a world to plan in."""
        return self.episodes_at_once > 1 and bool(self.own_files())

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> Any:
        """The task draws from a generator of its own, on the robot's device."""
        arrays = DeviceArrays(robot.arrays.device) if isinstance(robot.arrays, DeviceArrays) else Arrays()
        return self._new_task(robot.count, arrays)

    # What a kind of robot gives

    @property
    @abstractmethod
    def rig(self) -> BaseRig: ...

    @abstractmethod
    def _new_task(self, count: int, arrays: Arrays) -> BaseTask: ...

    @property
    @abstractmethod
    def simulation(self) -> Simulation: ...

    @property
    @abstractmethod
    def layers(self) -> RealLayers: ...

    @property
    @abstractmethod
    def recorder(self) -> Recorder: ...

    @property
    @abstractmethod
    def pictures(self) -> Pictures: ...
