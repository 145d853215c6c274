"""A live robot that stands up gently, and walks on from one episode into the next."""

import logging

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.vec_env import Transition
from sim2real.embodiments.jointed.legged.live.link import LeggedLink
from sim2real.embodiments.jointed.legged.live.sensors import LeggedSensors
from sim2real.embodiments.jointed.legged.rig import LeggedRig, LegState
from sim2real.embodiments.jointed.legged.walk import WalkTask
from sim2real.embodiments.jointed.settings import TaskSettings
from sim2real.embodiments.jointed.tasks.base import JointTask
from sim2real.embodiments.jointed.tasks.catalogue import JointedEnv
from sim2real.live.robot import LiveRobot
from sim2real.robots.base import Robot

log = logging.getLogger(__name__)

_RISING, _STEADYING = 2.5, 0.5  # seconds


class LiveLegs(LiveRobot):
    """In any pause it damps, and so lies down."""

    rig: LeggedRig
    link: LeggedLink
    sensors: LeggedSensors
    is_up = False

    def pause(self) -> None:
        self.is_up = False
        super().pause()

    def unpause(self) -> LegState:
        state = super().unpause()
        if self.is_up:
            return state
        start, way = state.positions, self.rig.home_positions - state.positions
        for share in (np.arange(0, _RISING + _STEADYING, self.rig.period) / _RISING).clip(max=1):
            state = self.step(start + way * share**2 * (3 - 2 * share))
        self.is_up = True
        return state


class WalkingOn(JointedEnv):
    """A robot in real time goes only where it is steered, since it cannot see what is in its way."""

    def __init__(self, robot: Robot, live: LiveLegs, settings: TaskSettings, kind: type[JointTask]) -> None:
        """`robot` is `live`, or wraps it."""
        super().__init__(robot, settings, kind)
        self._live, self.is_steered = live, live.transport.real_time

    def restart(self, mask: Array) -> Array:
        live = self._live
        if not (mask.any() and isinstance(self.task, WalkTask)):
            return super().restart(mask)
        if live.is_up and live.link.between_episodes == "go_on":
            self.age = 0 * self.age
            self.task.meter.begin(mask)
            return self._observation
        if self.is_steered:
            log.info("It will stand up, and then follow the twists on %s", live.link.topics.twist)
        return super().restart(mask)

    def step(self, action: Array) -> Transition:
        if self.is_steered and isinstance(self.task, WalkTask):
            self.task.steer(self._live.sensors.twist())
        step = super().step(action)
        if step.terminated.any() and isinstance(self.task, WalkTask):
            self._live.halt("the robot has fallen")
        return step
