"""A jointed robot's simulators and its stand-in, under a config."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.embodiments.jointed.legged_grounder import LeggedGrounder
from sim2real.embodiments.parts import Node, RobotSimulation
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import fit_of, measured_fit_of
from sim2real.jointed.grounding.monitor import Monitor
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.legged.simulator import LeggedSimulator
from sim2real.jointed.legged.symmetry import is_symmetric
from sim2real.jointed.live.batch_rules import JointedBatchRules
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.publisher import JointedPublisher
from sim2real.jointed.parameters import Values, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import EngineRobot, JointSimulator, substeps_of
from sim2real.jointed.state import JointState
from sim2real.standins import faults
from sim2real.standins.jointed import JointStandin
from sim2real.standins.jointed_driver import JointedDriver, LeggedDriver
from sim2real.standins.legged import HungStandin, LeggedStandin
from sim2real.transports.graph import Graph

log = logging.getLogger(__name__)

_WITH_OBJECTS = 128  # episodes of a forecast, whose contacts take long
_DRAWS = 1024  # plausible trunks or objects, among which a seed chooses


class JointedSimulation(RobotSimulation):
    """The simulators and the stand-in of an arm."""

    faults = faults.OF_JOINTS
    node_period = 0.01
    quickest_backend = "mujoco"
    forecast_steps: ClassVar[int] = 40_000
    """That a forecast can afford. Most of an arm's time goes on the guard's check for collisions."""
    driver_class: ClassVar[type[JointedDriver]] = JointedDriver

    def __init__(self, grounder: JointedGrounder, link: Callable[[], JointedLink], is_training: bool) -> None:
        self.config = grounder.config
        self.rig = grounder.rig
        self.grounder = grounder
        self.is_training = is_training
        self._link = link

    @property
    def backend(self) -> str:
        return self.config.sim.backend

    @property
    def forecast_episodes(self) -> int:
        most = _WITH_OBJECTS if self.rig.objects else 180
        return min(most, math.ceil(self.forecast_steps / self.config.task.steps))

    @property
    def carries_over(self) -> bool:
        return self.rig.spec.base != "floating" and self.rig.control != "torque" and not self.rig.objects

    def robots_at_once(self, backend: str) -> int:
        return min(256, self.config.train.planar_robots) if backend != "pybullet" else 16

    def simulator(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> Robot:
        """A batch of robots, which take the fit and each of its members in turn."""
        sets = self.grounder.values(grounding)
        settings = self.config.sim.model_copy(update={"backend": backend})
        fit = fit_of(grounding)
        if self.is_training and fit and not (settings.rate or self.rig.objects):
            settings = settings.model_copy(update={"rate": fit.training_rate})
        return self.robots_of(stacked(sets, np.arange(count) % len(sets)), settings, grounding)

    def side_by_side(self, backend: str, count: int, groundings: Sequence[Grounding | None]) -> Robot:
        """One engine for them all, which is quicker. They have the sensors and the trunks of the first."""
        sets = [self.grounder.values(grounding)[0] for grounding in groundings]
        values = stacked(sets, np.arange(len(sets)).repeat(count))
        return self.robots_of(values, self.config.sim.model_copy(update={"backend": backend}), groundings[0])

    def standin(self, count: int, for_signals: bool = False) -> JointStandin:
        return self._standin_on(self.rig, count, is_hung=for_signals)

    def novelty(self, grounding: Grounding | None) -> Callable[[JointState], np.ndarray] | None:
        """How far states lie beyond the recording.

        An arm with joints to spare would otherwise let them drift, from one episode to the next.
        """
        if not (grounding and self.carries_over):
            return None
        return partial(Coverage(*grounding.coverage).novelty, rig=self.rig)

    def batch_rules(self, robot: Robot, for_forecast: bool = False) -> JointedBatchRules:
        return JointedBatchRules(self._link().rules(), robot.count)

    def driver(self, grounding: Grounding | None, seed: int) -> JointedDriver:
        """A driver that ticks at each step of the physics, so a controller may run at any rate up to that."""
        rig = self.rig.unguarded(self.rig.period / substeps_of(self.rig, self.config.sim))
        values = self._drawn(grounding, seed)
        robot = self._engine_robot(rig, values, self.config.sim, grounding)
        return self.driver_class(robot, rig.home(1, robot.arrays), derive(seed, "robot"))

    def monitor(self, grounding: Grounding | None) -> Monitor | None:
        """A monitor that notices a change in the robot.

        None without a fit, with objects that it may touch, or on a computer that cannot simulate it.
        """
        if not measured_fit_of(grounding) or self.rig.objects:
            return None
        values = self.grounder.estimate(grounding)
        settings = self.config.sim.model_copy(update={"backend": "mujoco", "workers": 0, "floors": 1})
        try:
            return Monitor(self.rig, values, lambda sets: self.robots_of(sets, settings, grounding))
        except (ImportError, InputError) as error:
            log.info(
                "A change in the robot will go unnoticed, since it cannot be simulated here (%s).", error
            )
            return None

    def standin_driver(self) -> JointedDriver:
        rig = self.rig.unguarded(self.node_period)
        robot = self._standin_on(rig, 1, self.config.real.standin.hung)
        return self.driver_class(robot, robot.rig.home(1, robot.arrays), self.config.seed)

    def publisher(self, graph: Graph) -> JointedPublisher:
        return JointedPublisher(self._link(), graph)

    def simulator_node(self, graph: Graph) -> Node:
        raise InputError("a jointed robot is simulated in the trainer; for one on ROS, launch the stand-in")

    def robots_of(self, values: Values, settings: SimSettings, grounding: Grounding | None) -> EngineRobot:
        """A simulated robot for each row of `values`, with that grounding's sensors."""
        return self._engine_robot(self.rig, values, settings, grounding)

    def _drawn(self, grounding: Grounding | None, seed: int) -> Values:
        """The parameters of one robot, as a batch of one."""
        sets = self.grounder.values(grounding)
        objects = {
            name: each[[seed % _DRAWS]] for name, each in self.grounder.objects(grounding, _DRAWS).items()
        }
        return stacked(sets, np.array([seed % len(sets)])) | objects

    def _engine_robot(
        self, rig: JointRig, values: Values, settings: SimSettings, grounding: Grounding | None
    ) -> EngineRobot:
        """A simulated robot for each row of `values`."""
        noise = grounding.sensors.get("position_noise", 0.0) if grounding else 0.0
        return JointSimulator(
            rig, self.grounder.objects(grounding, len(values["sign"])) | values, settings, noise
        )

    def _standin_on(self, rig: JointRig, count: int, is_hung: bool) -> JointStandin:
        return JointStandin(rig, count, self.config.real.standin, self.config.sim)


class LeggedSimulation(JointedSimulation):
    forecast_steps = 72_000
    driver_class = LeggedDriver
    grounder: LeggedGrounder
    rig: LeggedRig

    def is_symmetric(self, grounding: Grounding | None) -> bool:
        return is_symmetric(self.rig, self.grounder.estimate(grounding))

    def _drawn(self, grounding: Grounding | None, seed: int) -> Values:
        trunks = legs.trunks(self.rig, grounding, _DRAWS)
        return super()._drawn(grounding, seed) | {
            name: each[[seed % _DRAWS]] for name, each in trunks.items()
        }

    def _engine_robot(
        self, rig: JointRig, values: Values, settings: SimSettings, grounding: Grounding | None
    ) -> EngineRobot:
        assert isinstance(rig, LeggedRig)
        calm = {} if self.is_training else {"push": 0, "bumps": 0}
        trunks = legs.trunks(rig, grounding, len(values["sign"]))
        noise = legs.USUAL_NOISE | (grounding.sensors if grounding else {})
        return LeggedSimulator(rig, trunks | values, settings.model_copy(update=calm), noise)

    def _standin_on(self, rig: JointRig, count: int, is_hung: bool) -> HungStandin:
        assert isinstance(rig, LeggedRig)
        if is_hung:
            return HungStandin(rig.hung, count, self.config.real.standin, self.config.sim)
        return LeggedStandin(rig, count, self.config.real.standin, self.config.sim)
