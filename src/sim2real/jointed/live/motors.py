"""Streams an arm's setpoints at the robot's own rate.

Logs hold these setpoints, so a grounding fits the robot alone, without the interpolation.
"""

import math
import threading

import numpy as np

from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.jointed.interpolation import Interpolator
from sim2real.jointed.live.sensors import JointedSensors
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.rig import JointRig
from sim2real.safety.motors import Motors
from sim2real.safety.rules import Command, command_from

_SLOWEST = 100.0  # setpoints a second
_FASTEST = 1000.0
_UNANSWERED = 0.02  # rad; a UR ignores a step of 0.04
_MISSED = 3  # joint states in a row
_ARRIVED = 1e-9
_ONLY = np.zeros(1, int)


class InterpolatedMotors(Motors):
    """Each setpoint is one tick on from the last, however late it leaves, so a stall never ends in a jump."""

    def __init__(
        self,
        rig: JointRig,
        transport: Transport,
        sensors: JointedSensors,
        topics: tuple[Topic, Topic],
        rate: float | None,
    ) -> None:
        """The `topics` take the setpoints, and the commands. With no `rate`, it has the joint states'."""
        super().__init__(transport.publisher(topics[0]))
        self._tell = transport.publisher(topics[1])
        self._rig = rig
        self._transport = transport
        self._sensors = sensors
        self._rate = rate
        self._interpolator = Interpolator(rig, 1)
        self._lock = threading.Lock()
        self._command: Command = ()
        self._is_moving = False
        self._ticks = 1  # in a period
        self._ticks_left = 0
        self._heard = -math.inf
        self._answered = self._interpolator.setpoints  # those of when the robot was last heard
        transport.repeat(self._tick)

    def send(self, command: Command, around: Surroundings) -> None:
        with self._lock:
            if around.last is None:  # someone else may have moved it
                self._rest_at(self._rig.first_command(around.positions))
                self._answered = self._interpolator.setpoints
            if command != self._command:
                self._command = command
                self._ticks_left = 0
                self._is_moving = True
            elif not self._is_moving:
                self._publish(command)
        self._tell(command)

    @property
    def has_arrived(self) -> bool:
        return not self._is_moving

    def _tick(self) -> float:
        """Send the next setpoint, if there is one. Gives the seconds until the one after."""
        period = self._rig.period
        with self._lock:
            if self._is_cut_off():
                self._rest_at(self._interpolator.setpoints[0])
            elif not self._is_moving:
                rate = self._rate or min(max(self._sensors.rate(), _SLOWEST), _FASTEST)
                self._ticks = max(1, round(period * rate))
            elif self._ticks_left or self._plan():
                self._ticks_left -= 1
                self._publish(command_from(self._interpolator.advance(period / self._ticks)[0]))
            else:
                self._is_moving = False
                self._publish(self._command)
        return period / self._ticks

    def _plan(self) -> bool:
        """Plan a period, and say whether any of the way is left."""
        interpolator = self._interpolator
        command = np.array([self._command])
        is_at_rest = self._rig.control == "velocity" or abs(interpolator.slopes).max() < _ARRIVED
        if is_at_rest and abs(command - interpolator.setpoints).max() < _ARRIVED:
            return False
        interpolator.aim(command)
        self._ticks_left = self._ticks
        return True

    def _is_cut_off(self) -> bool:
        """Whether the network may have failed. Positions that went on would reach the robot as one jump."""
        setpoints = self._interpolator.setpoints
        if self._sensors.heard_at != self._heard:
            self._heard = self._sensors.heard_at
            self._answered = setpoints
        if not (self._transport.loses_messages and self._rig.control == "position"):
            return False
        has_gone_on = (abs(setpoints - self._answered) > _UNANSWERED * self._rig.radian).any()
        return has_gone_on and (self._transport.monotonic() - self._heard) * self._sensors.rate() > _MISSED

    def _rest_at(self, setpoint: np.ndarray) -> None:
        self._interpolator.settle(_ONLY, setpoint)
        self._command = ()
        self._is_moving = False
