"""The guard for speed: whether some steering and braking still keeps a car off the walls.

An escape lets the request act for one period. The car then steers for some heading, and brakes as hard as its
turn allows, until it is at rest. The escape is clear if all of it lies in plain view, with room for the body.
A request passes while any escape is clear. Otherwise the car takes the best one at once.

It works on a batch, so one implementation serves the live guard, forecasts and training.
It models the car as a few lags, since the fitted model is too slow to run on the robot.
"""

from typing import NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.fusion import fused
from sim2real.safety.settings import GuardSettings, Handling
from sim2real.wheeled.drives.base import GRAVITY
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.car_model import next_yaw_rate, steering_angle, tyre_lag_at
from sim2real.wheeled.rig import Rig

_SHARPEST_TURN = 1.6  # rad
_MOST_CORNERING = 0.8  # of the grip
_CRAWL = 0.5  # m/s; a slower car's motion says little of its path
_CLEARANCE_PER_SPEED = (
    0.015  # metres of further clearance for each m/s, since a faster car strays further from its plan
)
_BESIDE_A_WALL = 1.1  # m/s, for a car that is nearer than its clearance
_TURN_TIME = 0.4  # seconds in which it makes a small turn
_TURN_IN = 1.25  # its yaw rate on the way into a turn, over that of holding it
_COUNTERSTEER = 0.7  # the gain on an error in yaw rate; under 1, no delay can make it swing
_SLIDE = 0.33  # rad, at which it has let go of the brakes
_SPIN = 0.7  # rad
_SLIDING_SPEED = 3.0  # m/s; a slower car is forgiven a wider slide
_IN_A_TURN = 0.5  # of its braking, in the hardest turn
_OVERSTEER = 1.25  # a slide under braking, over that of the same turn without


class Resolution(NamedTuple):
    """How finely the free space and the escapes are sampled."""

    bearings: int
    escapes: int
    """How many turn to each side of straight on."""
    points: int
    """How many are checked along each escape."""


FINE = Resolution(bearings=161, escapes=14, points=12)
COARSE = Resolution(bearings=65, escapes=6, points=8)


class FreeSpace(NamedTuple):
    """The room around each car of a batch."""

    ahead: Array
    """(batch, bearing): how far the car's centre can go (m)."""
    beside: Array
    """(batch,): how much more than its clearance it has now (m)."""


class Escapes:
    def __init__(
        self, rig: Rig, settings: GuardSettings, resolution: Resolution, arrays: Arrays, caution: float = 1.0
    ) -> None:
        """With more `caution`, stops are taken to need so many times the distance."""
        self.handling = settings.handling or Handling()
        self._spec = rig.spec
        self._creep = settings.creep
        self._arrays = arrays
        self._caution = caution
        self._points = resolution.points
        self._latency = self.handling.delay + rig.period / 2  # a velocity is the mean of the last period
        self._response = self._latency + rig.period
        outline = footprint_of(rig.spec).outline
        half_width = float(abs(outline.imag).max())
        self._nose = float(outline.real.max())
        self._radius = half_width + settings.clearance
        self._least_radius = half_width + settings.clearance / 3
        # Their sines are evenly spaced, so they lie closest ahead, and a point finds its own with no atan.
        self.bearings = arrays.asarray(np.arcsin(np.linspace(-1, 1, resolution.bearings)))
        steps = np.linspace(-1, 1, 2 * resolution.escapes + 1)
        turns = _SHARPEST_TURN * (0.25 * steps + 0.75 * steps**3)
        self._turns = arrays.asarray(turns)
        self._cornering = _MOST_CORNERING * self.handling.cornering
        self._braking = min(self.handling.braking, settings.deceleration)

    def room(self, ranges: Array, angles: Array, speed: Array, berth: float = 0.0) -> FreeSpace:
        """Find the free space, from (batch, n) `ranges` along `angles`. `berth` adds to the clearance (m).

        A car that is already too near a wall may still follow it, or it could not get away.
        """
        xp = self._arrays.xp
        nearest = xp.amin(ranges, axis=1)
        radius = xp.minimum(self._radius + berth + _CLEARANCE_PER_SPEED * abs(speed), 0.95 * nearest).clip(
            min=self._least_radius
        )
        circles = xp.stack(
            [ranges * xp.cos(angles), ranges * xp.sin(angles), radius[:, None] + 0 * ranges], axis=2
        )
        origin = self._arrays.zeros(len(ranges), 3)
        ahead = geometry.cast(origin, self.bearings, circles, self._spec.lidar.max_range)
        return FreeSpace(ahead, nearest - self._radius)

    def limit(self, request: Array, velocity: Array, room: FreeSpace) -> tuple[Array, Array]:
        """The (batch, 2) commands that are let through, and in which rows the guard has stepped in."""
        xp = self._arrays.xp
        speed = velocity[:, 0]
        asked = request[:, 0].clip(-self._creep, self.handling.top_command)
        request = xp.stack([asked, request[:, 1]], axis=1)
        margin, escape = self.best(request, velocity, room)
        is_blocked = (margin < 0) & ((asked > 0) | (speed > self._creep))
        steps_in = is_blocked | ((room.beside < 0) & (speed > _BESIDE_A_WALL))
        escape = xp.stack([xp.minimum(escape[:, 0], asked), escape[:, 1]], axis=1)
        # A car at rest may have no room to set off as it is asked to, and enough to crawl round.
        needed = self._nose + _CRAWL * (self._response + self.handling.speed_lag)
        may_crawl = (speed < _CRAWL) & (room.ahead[:, len(self.bearings) // 2] > needed)
        crawl = xp.stack([asked.clip(max=0.8 * _CRAWL), request[:, 1]], axis=1)
        return select(steps_in, select(may_crawl, crawl, escape), request), steps_in

    def best(self, request: Array, velocity: Array, room: FreeSpace) -> tuple[Array, Array]:
        """Give the room that each car's best escape has to spare (m), and the command that begins it."""
        xp = self._arrays.xp
        distances, sines = self._paths(request, velocity)
        rows = self._arrays.arange(len(request))
        count = len(self.bearings)
        columns = xp.asarray((sines + 1) * (count - 1) / 2 + 0.5, dtype=rows.dtype)
        margins = xp.amin(room.ahead.reshape(-1)[count * rows[:, None, None] + columns] - distances, axis=1)
        best = margins.argmax(axis=1)
        return xp.amax(margins, axis=1), self._command(velocity, self._turns[best])

    def steering_for(self, curvature: Array) -> Array:
        """Give the steering command for a path of that curvature (1/m)."""
        angle = self._arrays.xp.atan(self._spec.wheelbase * curvature)
        return (angle - self.handling.steering_bias) / self.handling.steering_gain

    def _command(self, velocity: Array, turn: Array) -> Array:
        """Give the speed and the steering that begin an escape, which turns through `turn` (rad)."""
        xp = self._arrays.xp
        handling = self.handling
        forward, sideways, yaw_rate = velocity.T
        speed = xp.sqrt(forward.clip(min=0) ** 2 + sideways**2)
        rolling = speed.clip(min=_CRAWL)
        slide = sideways / speed.clip(min=_SLIDING_SPEED)
        braking = self._braking_for(speed * yaw_rate, slide)
        wanted = self._yaw_rate_for(turn - yaw_rate * self._latency, rolling)
        curvature = (wanted + _COUNTERSTEER * (wanted - yaw_rate)) / rolling
        # Steering into a slide takes back what the front tyres gain from the load that braking moves.
        transfer = handling.load_transfer * braking / GRAVITY
        opposite_lock = 2 * transfer / (0.5 + transfer) * slide
        steering = self.steering_for(curvature + opposite_lock / self._spec.wheelbase)
        # A speed loop brakes in proportion to its error. Told zero, it would brake with all its force.
        target = speed - braking * (handling.speed_lag + self._response)
        return xp.stack([target.clip(min=0) / handling.speed_gain, steering], axis=1)

    def _braking_for(self, cornering: Array, slide: Array) -> Array:
        """Give the deceleration that is safe at this cornering and slip angle (m/s²).

        Braking unloads the rear tyres, so it is eased in a turn, and ended in a slide. A spin is past
        catching, and gets all of it.
        """
        used = ((cornering / self.handling.cornering) ** 2).clip(max=1)
        share = (1 - (1 - _IN_A_TURN) * used) * (2 - 2 * abs(slide) / _SLIDE).clip(0, 1)
        return self._braking * self._arrays.xp.where(abs(slide) > _SPIN, 1, share)

    def _yaw_rate_for(self, turn: Array, speed: Array, seconds: Array = 0.0) -> Array:
        """Give the yaw rate with which an escape makes the rest of its `turn`, in a step of `seconds`."""
        most = self._arrays.xp.minimum(_TURN_IN * self._cornering / speed, self.handling.curvature * speed)
        return (turn / (_TURN_TIME + seconds)).clip(-most, most)

    @fused
    def _paths(self, request: Array, velocity: Array) -> tuple[Array, Array]:
        """The distance of each (batch, point, escape) from the car, and the sine of its bearing.

        The yaw rate lags the steering. The course lags the heading, since tyres must slip before they push.
        """
        xp = self._arrays.xp
        handling = self.handling
        forward = velocity[:, :1].clip(min=0)
        sideways = velocity[:, 1:2]
        present = xp.sqrt(forward * forward + sideways * sideways)
        gained = (handling.speed_gain * request[:, :1] - present).clip(
            0, self._spec.max_acceleration * self._response
        )
        speed = (present + gained).clip(min=_CRAWL / 5)
        seconds = (self._response + 1.5 * speed / self._braking) / self._points
        asked = speed * steering_angle(handling, request[:, 1:]) / self._spec.wheelbase
        first_yaw_rate = velocity[:, 2:]
        yaw_rate = first_yaw_rate
        course = sideways / forward.clip(min=2 * _CRAWL)
        heading = 0.0
        x = 0.0
        y = 0.0
        distances = []
        sines = []
        for point in range(1, self._points + 1):
            requested = (point - self._latency / seconds).clip(0, 1)
            escaping = (point - self._response / seconds).clip(0, 1)
            rolling = speed.clip(min=_CRAWL / 5)
            escape = self._yaw_rate_for(self._turns - heading, rolling, seconds)
            told = (1 - requested) * first_yaw_rate + (requested - escaping) * asked + escaping * escape
            tyre_lag = tyre_lag_at(handling, speed)
            yaw_rate = next_yaw_rate(handling, yaw_rate, told, tyre_lag, seconds)
            heading = heading + yaw_rate * seconds
            most = self._cornering * seconds / rolling
            bend = ((heading - course) * seconds / (seconds + tyre_lag)).clip(-most, most)
            cosine, sine = _direction(course + bend / 2)
            course = course + bend
            slide = _OVERSTEER * (heading - course) * (speed / _SLIDING_SPEED).clip(max=1)
            braking = self._braking_for(speed * yaw_rate, slide)
            # A speed loop eases off as it nears its target.
            lost = escaping * xp.minimum(braking * seconds, speed * seconds / (seconds + handling.speed_lag))
            length = self._caution * (speed - lost / 2) * seconds
            speed = speed - lost
            if point == self._points:
                length = length + self._nose + speed * (handling.speed_lag + speed / self._braking)
            x = x + length * cosine
            y = y + length * sine
            distance = xp.sqrt(x * x + y * y)
            distances.append(xp.where(x > 0, distance, distance + self._spec.lidar.max_range))
            sines.append(y / distance)
        return xp.stack(distances, axis=1), xp.stack(sines, axis=1)


def _direction(angle: Array) -> tuple[Array, Array]:
    """Give the cosine and the sine, by a series for tan(angle / 2), which compiles where they do not."""
    half = angle / 2
    tangent = half * (1 + half * half * (1 / 3 + half * half / 6))
    square = tangent * tangent
    return (1 - square) / (1 + square), 2 * tangent / (1 + square)
