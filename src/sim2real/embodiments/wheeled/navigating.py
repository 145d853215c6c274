"""A wheeled robot that navigates, as the pipeline sees it."""

from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any

from sim2real.control.live_robot import LiveRobot
from sim2real.core.errors import InputError
from sim2real.core.robot import RealRobot, Robot
from sim2real.core.vec_env import Player, VecEnv, play
from sim2real.embodiments.base import Deployment
from sim2real.embodiments.wheeled.catalogue import WheeledEnv
from sim2real.embodiments.wheeled.deployment import corrector, watched
from sim2real.embodiments.wheeled.embodiment import Wheeled
from sim2real.grounding.grounding import Grounding
from sim2real.tasks.navigate import dispatcher
from sim2real.tasks.navigate.errands import Errands, LiveTrial
from sim2real.tasks.navigate.navigator import Status
from sim2real.tasks.navigate.rehearsal import Rehearsal
from sim2real.tasks.navigate.trial import Trial
from sim2real.tasks.navigate.trips import OUT_OF_TIME
from sim2real.tasks.navigate.worlds import digest_of
from sim2real.tasks.wheeled import Task
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.report.plots import Plot
    from sim2real.runs.policy import Policy

_TRIPS_FOR_A_REPORT = 8


class Navigating(Wheeled):
    """Its routes are planned as it goes, and its stand-in has the guard's rules, as a robot has."""

    @property
    def task_class(self) -> type[Task]:
        return Trial

    @property
    def in_training(self) -> Wheeled:
        return Rehearsing(self.config)

    @property
    def episodes_at_once(self) -> int:
        return 1

    def real_task_on(self, robot: Robot) -> WheeledEnv:
        try:
            return WheeledEnv(robot, self.config.task, LiveTrial if self.real.is_live else Trial)
        except InputError:
            robot.close()
            raise

    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        real, settings = self.config.real, self.config.task
        if real.backend == "driver" and (settings.route == "topic" or not settings.goals):
            raise InputError(
                "a driver has no topics, so `navigate` needs task.goals, with task.route scans or map"
            )
        corrected = corrector(correction)
        deployment.outcome = OUT_OF_TIME
        with ExitStack() as on_failure:
            own = self.real_robot(graph=graph)
            robot = corrected(watched(self, own, deployment))
            on_failure.callback(robot.close)
            env = WheeledEnv(robot, settings, Errands if isinstance(own, LiveRobot) else Trial)
            player = policy.player
            assert isinstance(env.task, Errands | Trial)
            if isinstance(own, LiveRobot) and real.backend != "driver":
                desk = dispatcher.Dispatcher(own, env, deployment, real.topics, real.backend == "ros2")
                player = player._replace(act=lambda observation: desk.act(policy.player.act))
            else:
                env.task.tell = partial(self._tell, deployment)
            on_failure.pop_all()
        return env, player

    def forecasts_from(self, grounding: Grounding) -> bool:
        """The simulator has no guard, which decides much of how a trip goes."""
        return False

    def plot_of(self, examples: list[Any], played_on: str) -> "Plot":
        from sim2real.report.trip_plots import of_trips

        return of_trips(examples, played_on)

    def _plot_of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        with closing(self.sim_env("planar", 1, grounding)) as env:
            play(env, player, _TRIPS_FOR_A_REPORT, self.config.seed)
            account = env.account()
        assert account
        return self.plot_of(account.examples, "planar simulator")

    def _tell(self, deployment: Deployment, status: Status, position: complex) -> None:
        live = self.real.is_live
        dispatcher.tell(deployment, self.config.task.live_origin if live else (0, 0, 0), status, position)
        deployment.is_over = live

    def _map_digest(self) -> str:
        assert self.config.task.map
        return digest_of(self.config.task.map)

    def _standin(self, count: int) -> RealRobot:
        from sim2real.standins.wheeled.guarded import GuardedStandin

        if self.config.task.sensors == "ideal":  # so there are no scans for a guard
            return super()._standin(count)
        return GuardedStandin(self.rig, self.config.real.standin, self.config.real.guard)


class Rehearsing(Wheeled):
    """Many at once, with routes from the true worlds. A live robot has no such routes."""

    @property
    def task_class(self) -> type[Task]:
        return Rehearsal

    def real_env(self, count: int) -> WheeledEnv:
        return Navigating(self.config).real_env(count) if self.real.is_live else super().real_env(count)

    def logged_env(self, deployment: Deployment) -> WheeledEnv:
        return Navigating(self.config).logged_env(deployment)
