"""The robots that `sim.launch` and `standin.launch` run, each with a whole lidar."""

from dataclasses import replace

import numpy as np

from sim2real.config import Config
from sim2real.core.arrays import Arrays
from sim2real.pipeline import assembly
from sim2real.robots import geometry
from sim2real.robots.base import Placement, Rig, Robot


def simulator(config: Config) -> Robot:
    return assembly.bullet(config.sim.solver, _with_whole_lidar(config), 1)


def standin(config: Config) -> tuple[Robot, Placement]:
    """On its task's course, or else in a room."""
    from sim2real.robots.standin import POSE_PERIOD, StandinRobot

    rig = replace(_with_whole_lidar(config), period=POSE_PERIOD)
    placement = assembly.task_of(config.alone, arrays=Arrays(config.seed)).place(np.ones(1, bool))
    if not rig.walls:
        reach = 0.9 * max(config.task.arena, config.record.area)
        corners = reach * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        walls = np.hstack([corners, np.roll(corners, 1, axis=0)])
        rig = replace(rig, walls=len(walls))
        placement = placement._replace(pose=np.array([config.real.standin.start]), walls=walls[None])
    return StandinRobot(rig, 1, config.real.standin), placement


def _with_whole_lidar(config: Config) -> Rig:
    angles = geometry.fan(config.spec.lidar.beams, config.spec.lidar.field_of_view)
    return replace(assembly.rig_of(config), ray_angles=tuple(angles.tolist()))
