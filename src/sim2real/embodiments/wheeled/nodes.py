"""The robots that `sim.launch` and `standin.launch` run, each with a whole lidar."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sim2real.standins.wheeled.node import StandinNode
from sim2real.standins.wheeled.robot_node import SimulatorNode
from sim2real.transports.graph import Graph
from sim2real.wheeled.simulators.factory import bullet

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.embodiment import Wheeled


def simulator(wheeled: "Wheeled", graph: Graph) -> SimulatorNode:
    config = wheeled.config
    return SimulatorNode(
        bullet(config.sim.solver, wheeled.rig.with_whole_lidar(), 1), graph, config.real.topics
    )


def standin(wheeled: "Wheeled", graph: Graph) -> StandinNode:
    """On its task's course, or else in a room."""
    from sim2real.standins.wheeled.robot import POSE_PERIOD, StandinRobot

    config, rig = wheeled.config, replace(wheeled.rig.with_whole_lidar(), period=POSE_PERIOD)
    wheeled.task.arrays.seed(config.seed)
    placement = wheeled.task.place(np.ones(1, bool))
    if not rig.walls:
        reach = 0.9 * max(config.task.arena, config.record.area)
        corners = reach * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        walls = np.hstack([corners, np.roll(corners, 1, axis=0)])
        rig = replace(rig, walls=len(walls))
        placement = placement._replace(pose=np.array([config.real.standin.start]), walls=walls[None])
    return StandinNode(
        StandinRobot(rig, 1, config.real.standin), graph, config.real.topics, placement, config.real.standin
    )
