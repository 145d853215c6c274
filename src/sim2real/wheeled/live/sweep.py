"""How long each robot of a batch can keep to an arc before its body comes too near what its rays meet."""

from collections.abc import Sequence

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.wheeled.live.arcs import TRACKING_ERROR
from sim2real.wheeled.spec import RobotSpec

_LOOKS = 4  # poses at which an arc is checked
_SLACK = 0.005  # metres by which a robot that is already too near may come nearer, as scans scatter


class Sweep:
    """A cheap approximation of the guard's check of an arc, for a batch. Its methods can be fused."""

    def __init__(
        self, spec: RobotSpec, angles: Sequence[float] | np.ndarray, clearance: float, arrays: Arrays
    ) -> None:
        self._xp = arrays.xp
        self._clearance = clearance
        self._cos = arrays.asarray(np.cos(angles))
        self._sin = arrays.asarray(np.sin(angles))
        # Two opposite corners, and a radius about them, which together enclose the body.
        corners = np.array(spec.footprint or [(0.0, 0.0)])
        self._least = corners.min(axis=0).tolist()
        self._most = corners.max(axis=0).tolist()
        self._radius = 0.0 if spec.footprint else spec.footprint_radius

    def points(self, ranges: Array) -> tuple[Array, Array]:
        """The x and the y of (batch, ray) ranges."""
        return ranges * self._cos, ranges * self._sin

    def speed(self, velocity: Array) -> Array:
        """Give the (batch, 1) speed over the floor."""
        forward, sideways, _ = velocity.T[:, :, None]
        return self._xp.sqrt(forward * forward + sideways * sideways)

    def clear(self, velocity: Array, headway: Array, x: Array, y: Array) -> Array:
        """Give the share of the (batch, 1) `headway` (s) for which a steady velocity clears the points."""
        xp = self._xp
        forward, sideways, yaw_rate = velocity.T[:, :, None]
        speed = self.speed(velocity)
        gap = self.gap(x, y)
        clearance = (gap - _SLACK).clip(max=self._clearance)
        spare = gap - clearance
        is_clear = speed[:, 0] >= 0
        share = 0.0
        for look in range(1, _LOOKS + 1):
            seconds = headway * look / _LOOKS
            east, north = geometry.rotate(forward * seconds, sideways * seconds, yaw_rate * seconds / 2)
            gap = self.gap(*geometry.rotate(x - east, y - north, -yaw_rate * seconds))
            before = spare
            spare = gap - xp.maximum(clearance, TRACKING_ERROR * (speed * seconds)[:, 0])
            part = xp.where(spare < 0, before / (before - spare).clip(min=1e-6), 1)
            share = share + xp.where(is_clear, part, 0) / _LOOKS
            is_clear = is_clear & (spare >= 0)
        return share

    def gap(self, x: Array, y: Array) -> Array:
        """Give the distance from the body to the nearest of the points (m)."""
        back, right = self._least
        front, left = self._most
        along = x - x.clip(back, front)
        across = y - y.clip(right, left)
        return self._xp.sqrt(self._xp.amin(along * along + across * across, axis=1)) - self._radius
