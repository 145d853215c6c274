"""The guard for speed: whether some steering and braking still keeps a car off the walls.

An escape lets the request act for one period. It then brakes, turns by some angle as hard as the tyres
allow, and goes straight until it is at rest. Braking and turning share the grip, as an ellipse. The escape
is clear if all of it lies in plain view, with room for the body. A request passes while any escape is clear.
Otherwise the car takes the best one at once.

It works on a batch, so one implementation serves the live guard, forecasts and training.
"""

from typing import NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.safety.settings import GuardSettings, Handling
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.rig import Rig

_SHARPEST_TURN = 1.5  # rad
_MOST_CORNERING = 0.85  # of the grip; the rest is for braking
_CRAWL = 0.5  # m/s; a slower car's motion says little of its path
_TURN_TIME = 0.25  # seconds in which the steering makes a small turn
_OVERSHOOT = 1.0  # metres beyond the room, for which braking is doubled


class Resolution(NamedTuple):
    bearings: int
    escapes: int
    """On each side of straight on."""
    points: int
    """Along each."""


FINE = Resolution(bearings=161, escapes=14, points=24)
COARSE = Resolution(bearings=65, escapes=6, points=8)


class Escapes:
    def __init__(
        self, rig: Rig, settings: GuardSettings, resolution: Resolution, arrays: Arrays, caution: float = 1.0
    ) -> None:
        """With more `caution`, stops are taken to need so many times the distance."""
        self.handling = settings.handling or Handling()
        self._spec = rig.spec
        self._period = rig.period
        self._creep = settings.creep
        self._arrays = arrays
        self._caution = caution
        outline = footprint_of(rig.spec).outline
        self._half_width = float(abs(outline.imag).max())
        self._nose = float(outline.real.max()) - self._half_width
        self._radius = self._half_width + settings.clearance
        # Their sines are evenly spaced, so they lie closest ahead, and a point finds its own with no atan.
        self.bearings = arrays.asarray(np.arcsin(np.linspace(-1, 1, resolution.bearings)))
        steps = np.linspace(-1, 1, 2 * resolution.escapes + 1)
        turns = _SHARPEST_TURN * (0.25 * steps + 0.75 * steps**3)
        cornering = np.minimum(0.3 + 1.2 * abs(turns), _MOST_CORNERING)
        braking = min(self.handling.braking, settings.deceleration)
        self._turns = arrays.asarray(turns)
        self._cornering = arrays.asarray(self.handling.cornering * cornering)
        self._braking = arrays.asarray(braking * np.sqrt(1 - cornering**2))
        self._along = arrays.asarray((np.arange(resolution.points) + 0.5) / resolution.points)

    def room(self, ranges: Array, angles: Array, radius: float | None = None) -> Array:
        """How far the centre can go along each of `bearings`, given (batch, n) `ranges` along `angles`.

        A car that is already too near a wall may still follow it, or it could not get away.
        """
        xp = self._arrays.xp
        nearest = xp.amin(ranges, axis=1)[:, None]
        radii = (0.95 * nearest).clip(self._half_width, radius or self._radius) + 0 * ranges
        circles = xp.stack([ranges * xp.cos(angles), ranges * xp.sin(angles), radii], axis=2)
        origin = self._arrays.zeros(len(ranges), 3)
        return geometry.cast(origin, self.bearings, circles, self._spec.lidar.max_range)

    def limit(self, request: Array, velocity: Array, room: Array) -> tuple[Array, Array]:
        """The (batch, 2) commands that are let through, and in which rows the guard has stepped in."""
        xp = self._arrays.xp
        asked = request[:, 0].clip(-self._creep, self.handling.top_speed / self.handling.speed_gain)
        request = xp.stack([asked, request[:, 1]], axis=1)
        margin, escape = self.best(request, velocity, room)
        steps_in = (margin < 0) & ((asked > 0) | (velocity[:, 0] > self._creep))
        escape = xp.stack([xp.minimum(escape[:, 0], asked), escape[:, 1]], axis=1)
        return xp.where(steps_in[:, None], escape, request), steps_in

    def best(self, request: Array, velocity: Array, room: Array) -> tuple[Array, Array]:
        """The room that each car's best escape has to spare (m), and the command that begins it."""
        xp = self._arrays.xp
        handling = self.handling
        forward = velocity[:, 0].clip(min=0)
        speed = xp.sqrt(forward * forward + velocity[:, 1] ** 2)
        margins = self._margins(request, velocity, speed, room)
        best = margins.argmax(axis=1)
        margin = xp.amax(margins, axis=1)

        # A speed loop brakes in proportion to its error. Told zero, it would lock the wheels in mid-turn.
        braking = self._braking[best] * (1 + (-margin).clip(min=0) / _OVERSHOOT)
        target = forward - braking * (handling.speed_lag + handling.delay + self._period)
        rolling = speed.clip(min=_CRAWL)
        most = (self._cornering[best] / rolling**2).clip(max=handling.curvature)
        curvature = (self._turns[best] / (_TURN_TIME * rolling)).clip(-most, most)
        return margin, xp.stack(
            [target.clip(min=0) / handling.speed_gain, self.steering_for(curvature)], axis=1
        )

    def steering_for(self, curvature: Array) -> Array:
        angle = self._arrays.xp.atan(self._spec.wheelbase * curvature)
        return (angle - self.handling.steering_bias) / self.handling.steering_gain

    def _margins(self, request: Array, velocity: Array, speed: Array, room: Array) -> Array:
        """(batch, escape): by how much each stays short of the edge of the room (m)."""
        xp = self._arrays.xp
        x, y = self._paths(request, velocity, speed)
        distance = xp.sqrt(x * x + y * y)
        rows = self._arrays.arange(len(room))
        count = room.shape[1]
        columns = xp.asarray((y / distance + 1) * (count - 1) / 2 + 0.5, dtype=rows.dtype)
        ahead = room.reshape(-1)[count * rows + columns] * (x > 0)
        return xp.amin(ahead - distance, axis=0).T

    def _paths(self, request: Array, velocity: Array, speed: Array) -> tuple[Array, Array]:
        """The (point, escape, batch) x and y of each escape, in the body's frame."""
        xp = self._arrays.xp
        handling = self.handling
        response = handling.delay + self._period
        braking = self._braking[:, None]
        gained = (handling.speed_gain * request[:, 0] - speed).clip(0, self._spec.max_acceleration * response)
        fastest = (speed + gained).clip(min=0.05)
        coasted = fastest * response
        braked = fastest * handling.speed_lag + (fastest - braking * handling.speed_lag).clip(min=0) ** 2 / (
            2 * braking
        )
        length = self._caution * (coasted + braked) + self._nose
        spacing = length / len(self._along)
        along = self._along[:, None, None] * length

        # The path's curvature lags the steering, and more so at speed, since the tyres must first slip.
        lag = (handling.turn_lag + fastest / handling.stiffness) * fastest
        present_share = xp.exp(-(along - fastest * handling.delay).clip(min=0) / lag)
        escape_share = 1 - xp.exp(-(along - coasted).clip(min=0) / lag)
        rolling = speed.clip(min=_CRAWL)
        most = (handling.cornering / rolling**2).clip(max=handling.curvature)
        steering = handling.steering_gain * request[:, 1] + handling.steering_bias
        asked = (xp.tan(steering) / self._spec.wheelbase).clip(-most, most)
        present = (velocity[:, 2] / rolling).clip(-1.25 * most, 1.25 * most)
        drift = present * present_share + asked * (1 - present_share - escape_share)
        squared_speed = (fastest**2 - 2 * braking * (along - coasted).clip(min=0)).clip(min=0.01)
        sharpest = (self._cornering[:, None] / squared_speed).clip(max=handling.curvature) * escape_share

        reach = _integral(sharpest, spacing)
        turned = self._turns[:, None].clip(-reach, reach)
        course = xp.atan(velocity[:, 1] / rolling) + _integral(drift, spacing) + turned
        return _running_sum(xp.cos(course)) * spacing, _running_sum(xp.sin(course)) * spacing


def _integral(rates: Array, spacing: Array) -> Array:
    """Up to the middle of each stretch, where its rate is taken."""
    return (_running_sum(rates) - rates / 2) * spacing


def _running_sum(values: Array) -> Array:
    """Along the first axis, for which NumPy's own `cumsum` is several times slower."""
    sums = 1 * values
    for row in range(1, len(sums)):
        sums[row] += sums[row - 1]
    return sums
