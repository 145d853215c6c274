"""A live robot that stands up gently, and walks on from one episode into the next."""

import logging

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Array
from sim2real.core.robot import Robot
from sim2real.core.vec_env import Transition
from sim2real.embodiments.jointed.catalogue import JointedEnv
from sim2real.jointed.legged.first_contact import pose_fault, wiring_fault
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.rig import LeggedRig, LegState
from sim2real.jointed.legged.rules import smoothly
from sim2real.jointed.legged.sensors import LeggedSensors
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.walk import WalkTask

log = logging.getLogger(__name__)

_RISING, _STEADYING = 2.5, 0.5  # seconds
_LOW = 0.4  # of the way from its stance down to its crouch


class LiveLegs(LiveRobot):
    """In any pause it sits down, and then damps."""

    rig: LeggedRig
    link: LeggedLink
    sensors: LeggedSensors
    is_up = False

    def pause(self) -> None:
        self.is_up = False
        super().pause()

    def unpause(self) -> LegState:
        state = super().unpause()
        if not self.is_up:
            state = self._rise(state, self.rig.home_positions, _RISING)
            self.is_up = True
        return state

    def make_first_contact(self) -> None:
        """Part of the way up, where its belly just clears the floor and it has not far to drop."""
        if not self.link.guard.first_contact:
            return
        log.info("First contact: proving the wiring and the IMU with small moves, one joint at a time.")
        rig = self.rig
        state = super().unpause()
        self._fail_at(pose_fault(rig, state.positions[0]))
        pose = rig.home_positions + min(_LOW, rig.foldedness(state.positions[0])) * rig.folding
        self._rise(state, pose, (1 - _LOW) * _RISING + _STEADYING)
        self._fail_at(wiring_fault(rig, pose, lambda target: self.step(target[None])))
        self._rise(self.step(pose[None]), rig.home_positions, _LOW * _RISING + _STEADYING)
        self.is_up = True

    def _fail_at(self, fault: str) -> None:
        if fault:
            self.halt(f"the first contact failed: {fault}")

    def _rise(self, state: LegState, pose: np.ndarray, seconds: float) -> LegState:
        """From its targets while those still hold it, so that it does not first sink onto them."""
        start = state.commands
        for elapsed in np.arange(0, seconds + _STEADYING, self.rig.period):
            state = self.step(start + (pose - start) * smoothly(elapsed / seconds))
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
