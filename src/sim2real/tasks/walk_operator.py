"""`walk` on a live robot."""

import logging

import numpy as np

from sim2real.control.operator import Operator
from sim2real.core.robot import State
from sim2real.jointed.legged.robot import LiveLegs
from sim2real.tasks.walk import WalkTask

log = logging.getLogger(__name__)


class WalkOperator(Operator):
    """Lets the robot walk on from one episode into the next, and stops it if it falls."""

    def __init__(self, task: WalkTask, robot: LiveLegs, is_steered: bool) -> None:
        """With `is_steered`, it follows the twists that it is sent, in place of those that the task draws."""
        self._task = task
        self._robot = robot
        self._is_steered = is_steered

    def update(self, state: State) -> None:
        if self._task.has_fallen.any() and not self._robot.can_be_put_back:
            self._robot.halt("the robot has fallen")
        if self._is_steered:
            self._task.steer(self._robot.sensors.twist())

    def carries_on(self) -> bool:
        robot = self._robot
        robot.put_back()
        if robot.is_up and robot.link.between_episodes == "go_on" and not self._task.has_fallen.any():
            self._task.meter.begin(np.ones(1, bool))
            return True
        if self._is_steered:
            log.info("It will stand up, and then follow the twists on %s", robot.link.topics.twist)
        return False
