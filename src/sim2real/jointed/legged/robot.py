"""A live robot on legs, which stands up gently."""

import logging

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.jointed.legged.first_contact import pose_fault, wiring_fault
from sim2real.jointed.legged.link import LeggedLink
from sim2real.jointed.legged.rig import ON_ITS_FEET, ORIENTATION, LeggedRig, LegState, tilt_of
from sim2real.jointed.legged.sensors import LeggedSensors
from sim2real.jointed.legged.stops import smoothly

log = logging.getLogger(__name__)

_RISING = 2.5  # seconds
_STEADYING = 0.5  # seconds
_LOW = 0.4  # of the way from its stance down to its crouch
_EASING = 0.4  # rad/s, at which a robot that is held is brought to its stance
_UPRIGHT = 0.15  # rad
_PATIENCE = 60.0  # seconds, for it to be set on its feet


class LiveLegs(LiveRobot):
    """In any pause it sits down, and then damps; or if it is a biped that can, it stands."""

    rig: LeggedRig
    link: LeggedLink
    sensors: LeggedSensors
    is_up = False

    def pause(self) -> None:
        self.is_up = False
        super().pause()

    def unpause(self) -> LegState:
        state = super().unpause()
        if not self.rig.can_stand:
            state = state if self.is_up else self._take_over(state)
        elif not self.is_up:
            state = self._rise(state, self.rig.home_positions, _RISING)
        self.is_up = True
        return state

    def make_first_contact(self) -> None:
        """Part of the way up, where its belly just clears the floor and it has not far to drop."""
        if not self.link.guard.first_contact:
            return
        rig = self.rig
        state = super().unpause()
        self._fail_at(pose_fault(rig, state.positions[0]))
        if rig.wheels.any() or (rig.is_biped and self.plays_episodes):  # it may be on its feet
            return
        log.info("First contact: proving the wiring and the IMU with small moves, one joint at a time.")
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

    def _take_over(self, state: LegState) -> LegState:
        """Ease a robot that is held into its stance; and for a policy, wait until it is set on its feet."""
        rig = self.rig
        is_held_by_hand = self.transport.real_time
        if is_held_by_hand:
            log.info("This robot cannot stand by itself. Hold it, while it takes its stance.")
        furthest = abs((state.commands - rig.home_positions) / rig.radian).max()
        state = self._rise(state, rig.home_positions, furthest / _EASING + rig.period, steadying=rig.period)
        if not (is_held_by_hand and self.plays_episodes):
            return state
        log.info("Set it upright on its feet, and keep hold of it.")
        ready_for = 0.0
        for _ in range(round(_PATIENCE / rig.period)):
            state = self.drive(rig.home_positions[None])
            ready_for = ready_for + rig.period if self._is_set_down(state) else 0.0
            if ready_for > _STEADYING:
                log.info("The policy has it: let go.")
                return state
        self.halt(f"the robot was not set upright on its feet within {_PATIENCE:g} s")

    def _is_set_down(self, state: LegState) -> bool:
        bears = self.rig.support(state.positions, state.commands)[0] > ON_ITS_FEET
        return bool(
            tilt_of(state.trunk[ORIENTATION])[0] < _UPRIGHT and (bears or not self.rig.shows_its_load)
        )

    def _fail_at(self, fault: str) -> None:
        if fault:
            self.halt(f"the first contact failed: {fault}")

    def _rise(
        self, state: LegState, pose: np.ndarray, seconds: float, steadying: float = _STEADYING
    ) -> LegState:
        """From its targets while those still hold it, so that it does not first sink onto them."""
        start = state.commands
        for elapsed in np.arange(0, seconds + steadying, self.rig.period):
            state = self.drive(start + (pose - start) * smoothly(elapsed / seconds))
        return state
