"""A wheeled robot, as the pipeline sees it."""

import logging
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment, Embodiment, Node, RealSide
from sim2real.embodiments.wheeled import consistency
from sim2real.embodiments.wheeled.grounding import procedure, replay
from sim2real.embodiments.wheeled.grounding.coverage import Coverage
from sim2real.embodiments.wheeled.grounding.physical import WheeledModel, response_time
from sim2real.embodiments.wheeled.live import nodes
from sim2real.embodiments.wheeled.live.link import WheeledLink
from sim2real.embodiments.wheeled.live.remote_simulator import RemoteSimulator
from sim2real.embodiments.wheeled.live.rules import UNMEASURED_RESPONSE
from sim2real.embodiments.wheeled.logs.cleaning import only_driving
from sim2real.embodiments.wheeled.pose_source import PLAIN
from sim2real.embodiments.wheeled.rig import Rig
from sim2real.embodiments.wheeled.sensing import DESCRIBED, SensedRobot, SensorFit, with_finer_rays
from sim2real.embodiments.wheeled.simulators.factory import Simulators
from sim2real.embodiments.wheeled.tasks.base import Task
from sim2real.embodiments.wheeled.tasks.catalogue import WheeledEnv, task_class
from sim2real.embodiments.wheeled.tasks.maps import map_digest
from sim2real.grounding import verdict
from sim2real.grounding.ensemble import JITTER, TIMEOUT, EnsembleFit
from sim2real.grounding.forward import ForwardFit
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.methods import FITS
from sim2real.grounding.results import Errors, Forecast, GroundResult
from sim2real.live import backends, check
from sim2real.live.link import Findings
from sim2real.live.robot import LiveRobot
from sim2real.live.transport import Graph
from sim2real.recordings.recording import Recording
from sim2real.robots.base import RealRobot, Robot, Simulator

if TYPE_CHECKING:
    from sim2real.config import Config
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)


class Wheeled(Embodiment):
    fits = FITS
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

    def measured(self, grounding: Grounding) -> dict[str, Any]:
        if not isinstance(fit := grounding.forward, EnsembleFit):
            return {}
        top_speed = float(self.task.command_high[0])
        seconds = response_time(fit.described, top_speed, self.config.real.guard.deceleration)
        if grounding.verdict == "doubtful":  # it may make the guard more careful, and never less
            seconds = max(UNMEASURED_RESPONSE, seconds)
        return {"response_time": seconds, "scan_lag": SensorFit(**grounding.sensors).scan_lag}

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
        from sim2real.embodiments.wheeled.standin.robot import StandinRobot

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

    def seconds_in(self, log: Path) -> float:
        return sum(recording.seconds for recording in self.read(log))

    def read(self, log: Path) -> list[Recording]:
        return [only_driving(run, self.config.spec) for run in self._logged(log)]

    def _logged(self, log: Path) -> list[Recording]:
        from sim2real.embodiments.wheeled.logs.reader import logged_runs

        config = self.config
        return logged_runs(log, config.spec, config.real.topics, config.log, config.real.pose)

    def grounding_keys(self) -> dict[str, Any]:
        return procedure.motion_keys(self.rig)

    def ground(self, logs: list[Path]) -> Grounding:
        from sim2real.embodiments.wheeled.logs.checks import Keys, check_runs

        logged = [run for log in logs for run in self._logged(log)]
        doubts = check_runs(logged, self.rig.drive, Keys(self.config.real.pose, self.config.log))
        recordings = [only_driving(run, self.config.spec) for run in logged]
        grounding = procedure.ground(
            recordings, self.simulators, self.local_simulator, self.config.grounding, self.config.seed
        )
        sensors = self._sensors(recordings) if grounding.forward else {}
        return grounding.model_copy(update={"warnings": [*grounding.warnings, *doubts], "sensors": sensors})

    def _sensors(self, recordings: list[Recording]) -> dict[str, float]:
        """Each figure from the longest run that shows it."""
        from sim2real.embodiments.wheeled.grounding.sensors import measure
        from sim2real.embodiments.wheeled.logs.scans import read_scans

        real, found = self.config.real, dict[str, float]()
        for run in sorted(recordings, key=lambda run: -run.seconds):
            found = measure(run, read_scans(Path(run.name), self.config.spec, real.topics, real.pose)) | found
            if "scan_rate" in found:
                break
        return found

    def describe(self, grounding: Grounding) -> GroundResult:
        coverage, fit = Coverage(self.rig.drive, grounding.coverage), grounding.forward
        parameters, task = fit.described if isinstance(fit, EnsembleFit) else {}, self.config.task
        table = WheeledModel(self.rig).all_parameters() | {"command_timeout": TIMEOUT, "jitter": JITTER}
        described = {name: (row.unit, row.meaning) for name, row in table.items()} | DESCRIBED
        return {
            "method": grounding.method,
            "seconds": round(float(coverage.seconds.sum()), 1),
            "parameters": parameters,
            "sensors": grounding.sensors,
            "units": {name: unit for name, (unit, _) in described.items()},
            "meanings": {name: meaning for name, (_, meaning) in described.items()},
            "ungrounded": grounding.validation["ungrounded"],
            "grounded": grounding.validation["grounded"],
            "following": grounding.validation.get("following", {}),
            "verdict": grounding.verdict,
            "warnings": grounding.warnings,
            "advice": [
                *coverage.advice(*self.task.command_bounds),
                *verdict.forgotten(parameters.get("delay", 0), task.rate, task.action_history),
            ],
        }

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        backend, period = self.local_simulator, 1 / self.config.task.rate
        fit = grounding.forward if grounding and isinstance(grounding.forward, ForwardFit) else None

        def simulator(count: int) -> Robot:
            return self.simulators.grounded(
                self.simulators.bare(backend, count), backend, grounding, stochastic=False
            )

        # An older grounding is scored as it always was.
        timeout, in_step = (fit.command_timeout, fit.exact) if fit else (None, True)
        runs = [run.timed_out(timeout).resampled(replay.SAMPLING, in_step) for run in self.read(log)]
        windows = replay.cut(runs, period, replay.history_for(fit, period))
        errors = replay.errors(replay.play(simulator, windows), windows.positions)
        return errors | {"windows": len(windows.positions)}

    def forecasts_from(self, grounding: Grounding) -> bool:
        return isinstance(grounding.forward, EnsembleFit)

    def forecast(self, player: Player, grounding: Grounding, episodes: int) -> Forecast:
        from sim2real.embodiments.wheeled.grounding.forecast import forecast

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


def _for_its_task(config: "Config") -> Wheeled:
    if config.task.name != "navigate":
        return Wheeled(config)
    from sim2real.embodiments.wheeled.navigation.embodiment import Navigating

    return Navigating(config)


EMBODIMENT = _for_its_task
