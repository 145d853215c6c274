"""A racing car's sensors, which go by dead reckoning when its pose fails.

A stop from speed takes seconds, and must be steered all the way. That needs the car's velocity.
"""

import math

import numpy as np

from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.safety.rules import Command
from sim2real.safety.settings import Handling
from sim2real.wheeled.live.escapes import YAW_LAG
from sim2real.wheeled.live.sensors import WheeledSensors
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.spec import RobotSpec
from sim2real.wheeled.tracking import ZERO, Triple

_TICK = 0.01  # seconds
_LONGEST = 1.0  # seconds; a car that has had no command for longer is at rest
_UNDER_WAY = 1.0  # m/s; a motor may stall below this
_AT_REST = 0.05  # m/s
_BESIDE = 0.1  # metres from the footprint, within which a wall may be what holds the car


class Reckoning:
    """The velocity that the commands have led to, since it was last measured.

    Each change is one assignment, since poses and commands come on different threads.
    """

    def __init__(self, spec: RobotSpec, handling: Handling) -> None:
        self._spec = spec
        self._handling = handling
        self._commands: tuple[tuple[float, Command], ...] = ((-math.inf, (0.0, 0.0)),)  # by when each acts
        self._last = -math.inf, ZERO  # a time, and the velocity then

    def tell(self, now: float, command: Command) -> None:
        self.at(now)
        acted = sum(time <= now for time, _ in self._commands)
        self._commands = *self._commands[acted - 1 :], (now + self._handling.delay, command)

    def correct(self, now: float, velocity: Triple) -> None:
        self._last = now, velocity

    def at(self, now: float) -> Triple:
        time, velocity = self._last
        time = max(time, now - _LONGEST)
        while time + _TICK / 2 < now:
            (_, command), *later = self._commands
            for acts, newer in later:
                command = newer if acts < time + _TICK / 2 else command
            velocity = self._after_a_tick(velocity, command)
            time += _TICK
        self._last = time, velocity
        return velocity

    def _after_a_tick(self, velocity: Triple, command: Command) -> Triple:
        handling = self._handling
        speed, sideways, yaw_rate = velocity
        target, steering = command
        acceleration = (handling.speed_gain * target - speed) / (handling.speed_lag + _TICK)
        speed += _TICK * min(max(acceleration, -handling.braking), self._spec.max_acceleration)
        angle = handling.steering_gain * steering + handling.steering_bias
        most = handling.cornering / max(abs(speed), _UNDER_WAY)
        turning = min(max(speed * math.tan(angle) / self._spec.wheelbase, -most), most)
        tyre_lag = abs(speed) / handling.stiffness
        yaw_rate += (turning - yaw_rate) * _TICK / (_TICK + handling.turn_lag + YAW_LAG * tyre_lag)
        sideways += (-speed * yaw_rate * tyre_lag - sideways) * _TICK / (_TICK + tyre_lag)
        return speed, sideways, yaw_rate


class RacingSensors(WheeledSensors):
    def __init__(self, setup: Setup, transport: Transport, for_guard: bool) -> None:
        self._reckoning = Reckoning(setup.rig.spec, setup.guard.handling or Handling())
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
        """A frozen pose counts as silence. Otherwise it would show a car at rest, free to set off."""
        is_repeat = np.array_equal(sample.value, self._last_pose.value)
        self._is_frozen = is_repeat and self._is_under_way()
        if self._is_frozen:
            return
        heard = self.pose_heard
        super()._take_pose(sample)
        if self.pose_heard > heard and not is_repeat:
            self._reckoning.correct(self.pose_heard, self.track.at(self._transport.now())[1])

    def _is_under_way(self) -> bool:
        gap = self._footprint.distance(self.returns.view(complex).ravel()).min(initial=math.inf)
        speed, *_ = self._reckoning.at(self._transport.monotonic())
        return speed > (_AT_REST if self._is_frozen else _UNDER_WAY) and gap > _BESIDE
