"""A cheap likeness of the guard's braking rule, for many simulated robots at once."""

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.core.fusion import fused
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.spec import RobotSpec

CLEARANCE, _ASTRAY = 0.05, 0.15
"""As the guard allows: metres, and metres for each that a stop takes."""

_CREEP = 0.1  # m/s, below which it may turn as it likes
_LOOKS = 4  # poses at which an arc is checked
_SLACK = 0.005  # metres by which a robot that is already too near may come nearer, as scans scatter


class Headway:
    def __init__(self, settings: TaskSettings, spec: RobotSpec, arrays: Arrays) -> None:
        self._seconds = settings.headway
        self._top_speed = min(spec.max_speed, settings.max_speed or np.inf)
        self._drive = spec.kinematics
        self._xp = arrays.xp
        angles = geometry.fan(settings.sectors)
        self._cos = arrays.asarray(np.cos(angles))
        self._sin = arrays.asarray(np.sin(angles))
        # Two opposite corners, and a radius about them, which together enclose the body.
        corners = np.array(spec.footprint or [(0.0, 0.0)])
        self._least = corners.min(axis=0).tolist()
        self._most = corners.max(axis=0).tolist()
        self._radius = 0.0 if spec.footprint else spec.footprint_radius

    @fused
    def allowed(self, command: Array, velocity: Array, ranges: Array) -> Array:
        """A robot that is already too fast brakes fully, and on its own arc if a swerve would be worse."""
        xp = self._xp
        asked = self._drive.body_velocity(self._drive.motor_targets(command))
        x = ranges * self._cos
        y = ranges * self._sin
        swerve = xp.concatenate([velocity[:, :2], asked[:, 2:]], axis=1)
        going_on, swerving, wanted = (self._clear(each, x, y) for each in (velocity, swerve, asked))
        keeps_its_arc = (swerving < going_on) & (abs(velocity[:, 0]) > _CREEP)
        is_braking = (xp.minimum(going_on, swerving) < 1) & (asked[:, 0] * velocity[:, 0] > 0)
        speeds = command[:, :-1] * xp.where(keeps_its_arc | is_braking, 0, wanted)[:, None]
        return xp.concatenate([speeds, xp.where(keeps_its_arc[:, None], 0, command[:, -1:])], axis=1)

    def _clear(self, velocity: Array, x: Array, y: Array) -> Array:
        """The share of its headway for which a steady velocity keeps clear of the points."""
        xp = self._xp
        forward, sideways, yaw_rate = velocity.T[:, :, None]
        speed = xp.sqrt(forward * forward + sideways * sideways)
        headway = self._seconds * (1 + speed / self._top_speed) / 2
        clearance = (self._gap(x, y) - _SLACK).clip(max=CLEARANCE)
        spare = self._gap(x, y) - clearance
        is_clear = speed[:, 0] >= 0
        share = 0.0
        for look in range(1, _LOOKS + 1):
            seconds = headway * look / _LOOKS
            east, north = geometry.rotate(forward * seconds, sideways * seconds, yaw_rate * seconds / 2)
            gap = self._gap(*geometry.rotate(x - east, y - north, -yaw_rate * seconds))
            before = spare
            spare = gap - xp.maximum(clearance, _ASTRAY * (speed * seconds)[:, 0])
            part = xp.where(spare < 0, before / (before - spare).clip(min=1e-6), 1)
            share = share + xp.where(is_clear, part, 0) / _LOOKS
            is_clear = is_clear & (spare >= 0)
        return share

    def _gap(self, x: Array, y: Array) -> Array:
        """From the body to the nearest of the points."""
        back, right = self._least
        front, left = self._most
        along = x - x.clip(back, front)
        across = y - y.clip(right, left)
        return self._xp.sqrt(self._xp.amin(along * along + across * across, axis=1)) - self._radius
