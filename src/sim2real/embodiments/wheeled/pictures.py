"""A wheeled robot's films and plots."""

from abc import abstractmethod
from contextlib import closing
from typing import TYPE_CHECKING, Any, ClassVar

from sim2real.core.extras import require_pybullet
from sim2real.core.playing import Player, play
from sim2real.embodiments.parts import RobotPictures
from sim2real.embodiments.plan import Plan
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.embodiments.wheeled.simulation import WheeledSimulation
from sim2real.grounding.grounding import Grounding
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.simulators.planar import PlanarRobot

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.report.plots import Plot


class WheeledPictures(RobotPictures):
    def __init__(self, embodiment: RobotEmbodiment, simulation: WheeledSimulation) -> None:
        self._embodiment = embodiment
        self._simulation = simulation

    def camera(self, task: Task, is_live: bool) -> "Camera":
        require_pybullet("a window or a video")
        from sim2real.report.wheeled_camera import WheeledCamera

        return WheeledCamera(task, self._simulation.rig, is_live)

    def of_grounding(self, grounding: Grounding) -> list["Plot"]:
        from sim2real.report import wheeled_plots

        return wheeled_plots.of_grounding(grounding, self._simulation.rig.drive)

    def of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        from sim2real.report import wheeled_plots

        config = self._embodiment.config
        planar = PlanarRobot(
            self._simulation.simulators.rig, wheeled_plots.EPISODES_SHOWN * config.task.robots
        )
        env = self._embodiment.env_on(self._simulation.sensed(planar, "planar", grounding))
        return wheeled_plots.of_policy(env, planar, player, config.seed)


class _ExamplePictures(WheeledPictures):
    """Draws a policy by the examples that its task keeps of some episodes."""

    episodes: ClassVar[int]

    @abstractmethod
    def of_examples(self, examples: list[Any], played_on: str) -> "Plot": ...

    def of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        with closing(self._embodiment.loop(Plan(backend="planar", groundings=(grounding,)))) as env:
            play(env, player, self.episodes, self._embodiment.config.seed)
            metrics = env.episode_metrics()
        assert metrics
        return self.of_examples(metrics.examples, "planar simulator")


class NavigatingPictures(_ExamplePictures):
    episodes = 8

    def of_examples(self, examples: list[Any], played_on: str) -> "Plot":
        from sim2real.report.trip_plots import of_trips

        return of_trips(examples, played_on)


class RacingPictures(_ExamplePictures):
    episodes = 2

    def of_examples(self, examples: list[Any], played_on: str) -> "Plot":
        from sim2real.report.lap_plots import of_laps

        return of_laps(examples, played_on)
