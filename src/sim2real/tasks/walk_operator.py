"""`walk` on a live robot."""

import logging

import numpy as np

from sim2real.control.operator import Operator
from sim2real.core.robot import State
from sim2real.jointed.legged.robot import LiveLegs
from sim2real.tasks.walk import WalkTask

log = logging.getLogger(__name__)

_HALTING = 0.4  # seconds, once the twist has ramped down
_TAKING_HOLD = 5.0  # seconds


class WalkOperator(Operator):
    """Lets the robot walk on from one episode into the next, and stops it if it falls."""

    def __init__(self, task: WalkTask, robot: LiveLegs, is_steered: bool) -> None:
        """With `is_steered`, it follows the twists that it is sent, in place of those that the task draws."""
        self._task = task
        self._robot = robot
        self._is_steered = is_steered
        self._is_halting = False

    def update(self, state: State) -> None:
        if self._task.has_fallen.any() and not self._robot.can_be_put_back:
            self._robot.halt("the robot has fallen")
        if self._is_halting:
            self._task.steer(np.zeros(3))
        elif self._is_steered:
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

    def wind_down(self) -> int:
        """A biped that was stopped in mid-stride could topple."""
        robot = self._robot
        if not (robot.rig.is_biped and robot.is_up) or self._task.has_fallen.any():
            return 0
        self._is_halting = True
        seconds = self._task.gait.ramp + _HALTING
        if robot.transport.real_time and not robot.rig.can_stand:
            log.warning("Take hold of the robot. In %.0f s it will crouch, and go soft.", _TAKING_HOLD)
            seconds = _TAKING_HOLD
        return round(seconds / robot.rig.period)
