"""The guard's rules for a car that races: those of any base, with `Escapes` in place of braking on an arc."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Arrays
from sim2real.safety.rules import Command, Occasion, Stop, command_from
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.escapes import FINE, Escapes, FreeSpace
from sim2real.wheeled.live.memory import LastScanMemory, Memory, View
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.points import to_world
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.scans import sectors_of
from sim2real.wheeled.tracking import Triple

_ANGLES = geometry.fan(281, math.radians(210))
_LEAST_BRAKING = 2.5  # m/s², in a stop
_GRACE = 1.0  # seconds, for catching a slide before that, and for rolling on after it
_MOVED_ON = 0.5  # metres from where a scan was taken
_PACE = 0.2  # metres between the points of a bearing that are looked for in it
_SQUARE = np.array([[[1, 1, -1, 1], [-1, 1, -1, -1], [-1, -1, 1, -1], [1, -1, 1, 1]]])  # its sides' ends


class RacingRules(WheeledRules):
    settling = 6.0

    def __init__(self, rig: Rig, settings: GuardSettings, wary: bool = False) -> None:
        super().__init__(rig, settings, wary)
        self._pooling = replace(rig, ray_angles=tuple(_ANGLES.tolist()))
        self._escapes = Escapes(rig, settings, FINE, Arrays(), settings.wary_braking if wary else 1.0)

    def memory(self) -> Memory:
        """Make a memory of only the last scan.

        A car goes only where that sees, and its odometry soon drifts.
        """
        return LastScanMemory(self._footprint, self.horizon)

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        speed, steering = self._within_hardware(request)
        if self._settings.max_acceleration:
            speed = min(speed, max(0.0, last[0]) + self._settings.max_acceleration * elapsed)
        if self._leads_further_out(speed, around.pose):
            speed = 0.0
        velocity = np.array([around.velocity])
        command, _ = self._escapes.limit(np.array([[speed, steering]]), velocity, self._room(around))
        return command_from(self._drive.clamp(command[0]))

    def stop(self, last: Command, around: Surroundings) -> Stop:
        """Begin a steered stop; but a guard that has not been driving leaves the steering to whoever has."""
        if not any(last):
            return super().stop(last, around)
        ceiling = max(0.0, around.velocity[0]) + _GRACE * _LEAST_BRAKING
        return SteeredStop(last, is_done=False, rules=self, ceiling=ceiling)

    def last_resort(self, around: Surroundings) -> Command:
        """Give no speed, and the steering that holds the car's arc, since no guard is left to steer."""
        return 0.0, float(self._drive.clamp(self._drive.command_for(np.array(around.velocity)))[-1])

    def may_be_left(self, around: Surroundings) -> bool:
        return around.velocity[0] <= self._settings.creep

    def escape(self, last: Command, around: Surroundings) -> Command:
        """Give the command that begins the best escape."""
        _, command = self._escapes.best(np.array([last]), np.array([around.velocity]), self._room(around))
        return command_from(self._drive.clamp(command[0]))

    def _leads_further_out(self, speed: float, pose: Triple) -> bool:
        """Whether a car that is outside the geofence would go further beyond a side that it has crossed."""
        x, y, yaw = pose
        half = (self._settings.geofence or math.inf) / 2
        rates = speed * math.cos(yaw), speed * math.sin(yaw)
        return any(abs(place) > half and place * rate > 0 for place, rate in zip((x, y), rates, strict=True))

    def _room(self, around: Surroundings) -> FreeSpace:
        """Find the free space. It uses doubles, which nothing compiles, so the guard never waits for that."""
        bearings = self._escapes.bearings.astype(float)
        reach = self._pooling.spec.lidar.max_range
        returns = np.column_stack([around.returns.real, around.returns.imag])
        ranges = sectors_of(returns, self._pooling)[None]
        ahead, beside = self._escapes.room(ranges, _ANGLES, np.array(around.velocity[:1]))
        if around.memory and around.memory.views:
            ahead = np.minimum(
                ahead, _in_view(around.memory.views[0], around.remembered_pose, bearings, reach)
            )
        if self._settings.geofence and not self.trespass(around):
            fence = self._settings.geofence / 2 * _SQUARE
            ahead = np.minimum(ahead, geometry.cast_at_walls(np.array([around.pose]), bearings, fence, reach))
        return FreeSpace(ahead, beside)


def _in_view(view: View, pose: Triple, bearings: np.ndarray, reach: float) -> np.ndarray:
    """How far along each bearing from `pose` a scan has looked (m).

    Beams that failed show no room. Nor does what a corner hid, once the car has moved on from the scan.
    """
    ways = np.exp(1j * bearings)
    if math.dist(view.pose[:2], pose[:2]) < _MOVED_ON:
        _, seen = view.look_at(to_world(reach * ways, pose))
        return np.where(seen > 0, reach, 0)
    distances = np.arange(_PACE, reach, _PACE)
    away, seen = view.look_at(to_world(np.outer(distances, ways).ravel(), pose))
    is_seen = (away < seen).reshape(len(distances), -1)
    return _PACE * is_seen.cumprod(axis=0).sum(axis=0)


@dataclass(frozen=True)
class SteeredStop(Stop):
    """A stop that follows the best escape to rest. With straight wheels, or in a spin, a car would crash."""

    rules: RacingRules = field(kw_only=True)
    ceiling: float = 0.0
    """The most speed that it asks for. That falls by itself, as a wrong pose may never show the car slow."""

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> Stop:
        ceiling = self.ceiling - _LEAST_BRAKING * elapsed
        if self.rules.may_be_left(around) or ceiling < -_GRACE * _LEAST_BRAKING:
            return Stop((0.0, 0.0))
        speed, steering = self.rules.escape(self.command, around)
        return replace(self, command=(min(speed, max(0.0, ceiling)), steering), ceiling=ceiling)
