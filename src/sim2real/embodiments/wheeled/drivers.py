"""A base's simulator and its stand-in, as drivers with a whole lidar."""

from dataclasses import replace

import numpy as np

from sim2real.config import Config
from sim2real.control.conforming import conformed_start
from sim2real.core import geometry
from sim2real.core.arrays import take
from sim2real.core.seeds import derive
from sim2real.grounding.grounding import Grounding
from sim2real.standins.wheeled.driver import WheeledDriver
from sim2real.standins.wheeled.lidar import FaultyLidar
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.rig import Placement, Rig
from sim2real.wheeled.sensing import SensorFit
from sim2real.wheeled.settings import StandinSettings
from sim2real.wheeled.simulators.factory import Simulators

_USUAL_SCAN_RATE = 10.0  # Hz
_FAR_AWAY = (100.0, 0.0, 0.1)  # a post


def simulated(
    config: Config, rig: Rig, task: Task, backend: str, grounding: Grounding | None, seed: int
) -> WheeledDriver:
    """One simulated base as a driver, whose sensors have the faults that the grounding measured."""
    rig, start = _scene(config, rig, task, seed)
    simulators = Simulators(rig, config.sim)
    robot = simulators.grounded(simulators.open(backend, 1), backend, grounding)
    fit = SensorFit(**(grounding.sensors if grounding else {}))
    faults = StandinSettings(
        scan_rate=fit.scan_rate if np.isfinite(fit.scan_rate) else None,
        scan_age=max(0.0, fit.scan_lag),
        scan_noise=fit.scan_noise,
        scan_dropout=fit.scan_dropout,
        scan_gap=fit.scan_gap,
    )
    pose_noise = np.array([fit.pose_noise, fit.pose_noise, fit.yaw_noise])
    return WheeledDriver(
        robot, start, derive(seed, "robot"), _lidar(config, faults, config.task.rate), pose_noise
    )


def standin(config: Config, rig: Rig, task: Task, period: float) -> WheeledDriver:
    """The stand-in as a driver. Its poses are noisy already."""
    from sim2real.standins.wheeled.robot import StandinRobot

    rig, start = _scene(config, replace(rig, period=period), task, config.seed)
    settings = config.real.standin
    lidar = _lidar(config, settings, _USUAL_SCAN_RATE)
    return WheeledDriver(StandinRobot(rig, 1, settings), start, config.seed, lidar, pose_noise=np.zeros(3))


def _lidar(config: Config, faults: StandinSettings, usual_rate: float) -> FaultyLidar | None:
    return FaultyLidar(config.spec.lidar, faults, usual_rate) if config.real.topics.scan else None


def _scene(config: Config, rig: Rig, task: Task, seed: int) -> tuple[Rig, Placement]:
    """One robot on its task's course, or else in a room with the task's posts."""
    rig = rig.with_whole_lidar()
    task.arrays.seed(seed)
    placement = take(conformed_start(task, np.ones(config.task.robots, bool), rig), np.s_[:1])
    if rig.walls:
        return rig, placement
    corners = (
        0.9 * max(config.task.arena, config.record.area) * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    )
    walls = np.hstack([corners, np.roll(corners, 1, axis=0)])
    pose = np.array([config.real.standin.start])
    is_in_the_way = geometry.clearance(pose, placement.obstacles) < 2 * config.spec.footprint_radius
    posts = np.where(is_in_the_way[..., None], _FAR_AWAY, placement.obstacles)
    parts = pose, placement.velocity, posts, walls[None]
    return replace(rig, walls=len(walls)), Placement(*map(task.arrays.asarray, parts))
