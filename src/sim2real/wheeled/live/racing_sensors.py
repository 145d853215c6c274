"""A racing car's sensors, which go by dead reckoning when its pose fails.

A stop from speed takes seconds, and must be steered all the way. That needs the car's velocity.
"""

import math

import numpy as np

from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.safety.rules import Command
from sim2real.safety.settings import Handling
from sim2real.wheeled.live.dead_reckoning import DeadReckoning
from sim2real.wheeled.live.sensors import WheeledSensors
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.tracking import ZERO, Triple

_UNDER_WAY = 1.0  # m/s; a motor may stall below this
_AT_REST = 0.05  # m/s
_BESIDE = 0.1  # metres from the footprint, within which a wall may be what holds the car


class RacingSensors(WheeledSensors):
    """Gives the measured velocity, or a dead-reckoned one while the pose is stale.

    The guard steers its stop by that. The program has its own, for `last_resort`, in case the guard has died.
    """

    def __init__(self, setup: Setup, transport: Transport, for_guard: bool) -> None:
        self._reckoning = DeadReckoning(setup.rig.spec, setup.guard.handling or Handling())
        self._is_frozen = False
        super().__init__(setup, transport, for_guard)

    def note(self, command: Command, moving: bool) -> None:
        self._reckoning.tell(self._transport.monotonic(), command)

    def start_over(self) -> None:
        super().start_over()
        self._reckoning.correct(self._transport.monotonic(), ZERO)

    def _motion(self, time: float) -> tuple[Triple, Triple]:
        pose, velocity = super()._motion(time)
        now = self._transport.monotonic()
        is_stale = now - self.pose_heard > 1.5 * self._rig.period
        return pose, self._reckoning.at(now) if is_stale else velocity

    def _take_pose(self, sample: Sample) -> None:
        """Take a pose, unless it has frozen: that would show a car at rest, free to set off."""
        is_repeat = np.array_equal(sample.value, self._last_pose.value)
        self._is_frozen = is_repeat and self._is_under_way()
        if self._is_frozen:
            return
        heard = self.pose_heard
        super()._take_pose(sample)
        if self.pose_heard > heard and not is_repeat:
            self._reckoning.correct(self.pose_heard, self.track.at(self._transport.now())[1])

    def _is_under_way(self) -> bool:
        """Whether its commands should be moving it, with no wall beside it to hold it back."""
        gap = self._footprint.distance(self.returns.view(complex).ravel()).min(initial=math.inf)
        speed, *_ = self._reckoning.at(self._transport.monotonic())
        return speed > (_AT_REST if self._is_frozen else _UNDER_WAY) and gap > _BESIDE
