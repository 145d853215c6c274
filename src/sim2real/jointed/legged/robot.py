"""A live robot on legs, which stands up gently."""

import logging

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.jointed.legged.first_contact import pose_fault, wiring_fault
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.rig import LeggedRig, LegState
from sim2real.jointed.legged.rules import smoothly
from sim2real.jointed.legged.sensors import LeggedSensors

log = logging.getLogger(__name__)

_RISING = 2.5  # seconds
_STEADYING = 0.5  # seconds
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
        self._fail_at(wiring_fault(rig, pose, lambda target: self.drive(target[None])))
        self._rise(self.drive(pose[None]), rig.home_positions, _LOW * _RISING + _STEADYING)
        self.is_up = True

    def put_back(self) -> None:
        """A task may end its episode at a fall a moment before the guard would."""
        if self.can_be_put_back and self._needs_putting_back:
            self._is_down |= self._rules.is_mishap(self.sensors.surroundings())
        super().put_back()

    def _start_over(self) -> None:
        super()._start_over()
        self.is_up = False

    def _fail_at(self, fault: str) -> None:
        if fault:
            self.halt(f"the first contact failed: {fault}")

    def _rise(self, state: LegState, pose: np.ndarray, seconds: float) -> LegState:
        """From its targets while those still hold it, so that it does not first sink onto them."""
        start = state.commands
        for elapsed in np.arange(0, seconds + _STEADYING, self.rig.period):
            state = self.drive(start + (pose - start) * smoothly(elapsed / seconds))
        return state
