"""Estimates a racing car's velocity from its commands, while its pose is silent."""

import math

from sim2real.safety.rules import Command
from sim2real.safety.settings import Handling
from sim2real.wheeled.live.car_model import next_yaw_rate, steering_angle, tyre_lag_at
from sim2real.wheeled.spec import RobotSpec
from sim2real.wheeled.tracking import ZERO, Triple

_TICK = 0.01  # seconds
_LONGEST = 1.0  # seconds; a car that has had no command for longer is at rest
_SLOWEST = 1.0  # m/s, at which the grip is taken to limit the yaw rate of any slower car


class DeadReckoning:
    """The velocity that the commands have led to, since it was last measured.

    Each change is one assignment, since poses and commands come on different threads.
    """

    def __init__(self, spec: RobotSpec, handling: Handling) -> None:
        self._spec = spec
        self._handling = handling
        self._commands: tuple[tuple[float, Command], ...] = ((-math.inf, (0.0, 0.0)),)  # by when each acts
        self._last = -math.inf, ZERO  # a time, and the velocity then

    def tell(self, now: float, command: Command) -> None:
        """Note a command that has just been sent."""
        self.at(now)
        acted = sum(time <= now for time, _ in self._commands)
        self._commands = *self._commands[acted - 1 :], (now + self._handling.delay, command)

    def correct(self, now: float, velocity: Triple) -> None:
        """Take a measured velocity in place of the estimate."""
        self._last = now, velocity

    def at(self, now: float) -> Triple:
        """Advance the estimate to `now`, and give it."""
        time, velocity = self._last
        time = max(time, now - _LONGEST)
        while time + _TICK / 2 < now:
            velocity = self._after_a_tick(velocity, self._acting_at(time + _TICK / 2))
            time += _TICK
        self._last = time, velocity
        return velocity

    def _acting_at(self, time: float) -> Command:
        """Give the newest command that has reached the motors by `time`, or else the oldest that is kept."""
        commands = self._commands
        return next((command for acts, command in reversed(commands) if acts < time), commands[0][1])

    def _after_a_tick(self, velocity: Triple, command: Command) -> Triple:
        handling = self._handling
        speed, sideways, yaw_rate = velocity
        target, steering = command
        acceleration = (handling.speed_gain * target - speed) / (handling.speed_lag + _TICK)
        speed += _TICK * min(max(acceleration, -handling.braking), self._spec.max_acceleration)
        angle = steering_angle(handling, steering)
        most = handling.cornering / max(abs(speed), _SLOWEST)
        turning = min(max(speed * math.tan(angle) / self._spec.wheelbase, -most), most)
        tyre_lag = tyre_lag_at(handling, speed)
        yaw_rate = next_yaw_rate(handling, yaw_rate, turning, tyre_lag, _TICK)
        sideways += (-speed * yaw_rate * tyre_lag - sideways) * _TICK / (_TICK + tyre_lag)
        return speed, sideways, yaw_rate
