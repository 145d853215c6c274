"""A policy on a base: alone or in a fleet, perhaps corrected, and shown in RViz."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from sim2real.control.live_robot import LiveRobot
from sim2real.control.teams import OneAgentsScore
from sim2real.core.errors import InputError
from sim2real.core.robot import RealRobot, Robot
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment
from sim2real.embodiments.logged import open_log
from sim2real.embodiments.wheeled.catalogue import WheeledEnv
from sim2real.embodiments.wheeled.display import Display
from sim2real.embodiments.wheeled.recording import log_writer
from sim2real.embodiments.wheeled.watched_robot import WatchedRobot
from sim2real.grounding.ensemble import EnsembleFit
from sim2real.grounding.grounding import Grounding
from sim2real.transports.graph import Graph
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.grounding.reverse import CorrectedRobot
from sim2real.wheeled.live.fleet import FleetRobot
from sim2real.wheeled.pose_source import PLAIN

if TYPE_CHECKING:
    from sim2real.config import Config
    from sim2real.embodiments.wheeled.embodiment import Wheeled


def deployed(
    wheeled: "Wheeled",
    player: Player,
    correction: Grounding | None,
    deployment: Deployment,
    graph: Graph | None,
) -> tuple[VecEnv, Player]:
    config, corrected = wheeled.config, corrector(correction)

    def env_of(robot: Robot) -> WheeledEnv:
        return WheeledEnv(corrected(robot), config.task)

    if config.real.backend not in ("ros", "ros2"):
        return env_of(watched(wheeled, wheeled.real_robot(), deployment)), player
    namespaces = _namespaces(config) if config.task.robots > 1 else ()
    own = wheeled.alone.real_robot(graph=graph)
    assert isinstance(own, LiveRobot)
    with ExitStack() as on_failure:
        robot = watched(wheeled, own, deployment)
        on_failure.callback(robot.close)
        fleet = FleetRobot(robot, own, wheeled.link(), namespaces) if namespaces else None
        env = env_of(fleet or robot)
        display = Display(own, env, fleet.row if fleet else 0, only_given_goals=config.real.goals == "rviz")
        on_failure.pop_all()
    shown = player._replace(act=lambda observation: display.act(player.act))
    return OneAgentsScore(env, fleet.row) if fleet else env, shown


def corrector(correction: Grounding | None) -> Callable[[Robot], Robot]:
    """A grounding that cannot serve is refused here, before any robot is opened."""
    if not correction:
        return lambda robot: robot
    if not isinstance(fit := correction.forward, EnsembleFit):
        raise InputError("correcting actions needs a grounding of the ensemble method")
    return lambda robot: CorrectedRobot(robot, fit)


def watched(
    wheeled: "Wheeled", robot: RealRobot, deployment: Deployment, monitored: bool = True
) -> WatchedRobot:
    """`robot`, logged; and if `monitored`, set beside the deployment's forward model."""
    fit = deployment.grounding.forward if deployment.grounding and monitored else None
    source = wheeled.config.real.pose if isinstance(robot, LiveRobot) else PLAIN
    monitor = Monitor(fit, wheeled.rig, source) if isinstance(fit, EnsembleFit) else None
    writer = open_log(deployment, lambda folder: log_writer(wheeled, folder, scans=False))
    return WatchedRobot(robot, writer, monitor, deployment)


def _namespaces(config: "Config") -> tuple[str, ...]:
    if config.agents.control == "centralized":
        raise InputError(
            "a centralized policy drives all its robots at once, and on ROS each has its own runner"
        )
    if len(set(config.real.fleet)) != config.task.robots:
        raise InputError(f"real.fleet must name a namespace for each of the {config.task.robots} robots")
    return config.real.fleet
