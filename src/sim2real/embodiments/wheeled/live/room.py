"""How fast a base may follow an arc, and still stop short of what lies on it.

At a steady velocity it would meet something after the time T. At the share σ of that velocity it keeps to
the same arc, and stops in time if

    σ · response + σ² · speed / (2 · deceleration) ≤ T

A point is a complex number in the body frame: ahead + i · left (m).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real.embodiments.wheeled.footprint import Footprint
from sim2real.embodiments.wheeled.live.memory import Memory, to_world
from sim2real.embodiments.wheeled.tracking import ZERO, Triple
from sim2real.safety.settings import GuardSettings

_SPACING, _MOST_POSES = 0.05, 64  # metres between the poses that an arc is checked at; and their number
_ASTRAY = 0.15  # metres that a base may leave its arc by, in each that it goes
_WANDER = 0.12  # of its reach: how far its centre may move as it turns through a radian
_EDGE = 0.005  # metres beyond the footprint that count as its own
_ROUNDING = 1e-9


class Surroundings(NamedTuple):
    pose: Triple
    """From the geofence's centre."""
    velocity: Triple
    returns: np.ndarray
    """Of the last scan, and those remembered."""
    memory: Memory | None = None
    """None with no lidar, whose user answers for the way being clear."""
    remembered_pose: Triple = ZERO
    """In the memory's frame."""
    pose_time: float = -math.inf
    scan_time: float = -math.inf
    return_time: float = -math.inf
    """When the last pose came, the last scan, and the last that held a return. Infinity is never overdue."""
    lost: str = ""
    """Why the pose is not known in the task's frame, if it is not."""


class Brakes(NamedTuple):
    response: float
    deceleration: float

    def seconds(self, speed: float) -> float:
        """How long, at a steady `speed`, the distance that a stop takes would take."""
        return self.response + speed / (2 * self.deceleration)

    def share(self, speed: float, seconds: float) -> float:
        """σ, for T = `seconds`."""
        if seconds >= self.seconds(speed):
            return 1.0
        braking = speed / self.deceleration
        return 2 * seconds / (self.response + math.sqrt(self.response**2 + 2 * braking * seconds))


def stopping_room(distance: float, settings: GuardSettings) -> float:
    """What must be free for a stop of that length (m)."""
    return distance + max(settings.clearance, _ASTRAY * distance)


class Arc:
    """Poses on the way, at a steady body velocity."""

    def __init__(self, velocity: complex, yaw_rate: float, seconds: float, length: float) -> None:
        self.velocity, self.yaw_rate, self.length = velocity, yaw_rate, length
        self.times = np.linspace(0, seconds, min(_MOST_POSES, 2 + int(length / _SPACING)))[:, None]
        half_turns = yaw_rate * self.times / 2
        self.centres = velocity * self.times * np.sinc(half_turns / np.pi) * np.exp(1j * half_turns)
        self.headings = np.exp(2j * half_turns)
        self.astray = _ASTRAY * abs(velocity) * self.times

    def passes(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Whether the centre may come within `reach` of each. It spares most points the full check."""
        near = abs(points) < self.length + reach
        if not self.velocity:
            return near
        bend, ahead = self.yaw_rate / abs(self.velocity), points * abs(self.velocity) / self.velocity
        # The distance from the arc's circle, in a form that holds for a straight line too.
        beside = (bend * abs(ahead) ** 2 - 2 * ahead.imag) / (1 + abs(bend * ahead - 1j))
        return near & (abs(beside) < reach)

    def first_below_zero(self, margins: np.ndarray) -> float:
        """When any column of (pose, …) `margins` first is, or infinity."""
        below = margins < -_ROUNDING
        if not (row := below.any(axis=1).argmax()):
            return math.inf
        before, after = margins[row - 1, below[row]], margins[row, below[row]]
        return float(self.times[row - 1, 0] + self.times[1, 0] * (before / (before - after)).min().clip(0))


@dataclass(frozen=True)
class Room:
    """What bounds a base's motion at one moment."""

    around: Surroundings
    footprint: Footprint
    brakes: Brakes
    settings: GuardSettings

    def is_open_for(self, speed: float) -> bool:
        """Whether it can stop from this speed on every arc. That is the usual case, and quick to tell."""
        around, settings = self.around, self.settings
        distance = stopping_room(speed * self.brakes.seconds(speed), settings)
        reach = distance + self.footprint.reach
        return (
            distance + max(map(abs, around.pose[:2])) < (settings.geofence or math.inf) / 2
            and reach < self._nearest
            and reach < self._in_plain_view
        )

    @property
    def fastest_turn(self) -> float:
        """On the spot (rad/s). Uneven wheels move even a round base, so one that all but touches may not."""
        spare = max(0.0, self._gap - self.settings.clearance / 4)
        return spare / (_WANDER * self.footprint.reach * self.brakes.response)

    def share(self, velocity: complex, yaw_rate: float, creep: float | None) -> float:
        """σ. Space that was never seen holds it to the speed `creep`, and with None is not checked."""
        share, sideways = self._share(velocity, yaw_rate, creep), abs(velocity * yaw_rate)
        if sideways <= self.brakes.deceleration:
            return share
        # Its tyres may hold no harder a turn than a stop. It then runs wide, unless it is slowed enough.
        held = self.brakes.deceleration / sideways
        wide = min(self._share(velocity, part * yaw_rate, creep) for part in (held, (1 + held) / 2))
        return min(share, max(wide, math.sqrt(held)))

    def _share(self, velocity: complex, yaw_rate: float, creep: float | None) -> float:
        speed = abs(velocity) + abs(yaw_rate) * self.footprint.swing
        if not speed:
            return 1.0
        seconds = self.brakes.seconds(speed)
        arc = Arc(velocity, yaw_rate, seconds, speed * seconds)
        clear = min(self._to_obstacle(arc), self._to_fence(arc))
        share = self.brakes.share(speed, clear)
        if creep is not None and share * speed > creep:
            share = min(share, max(creep / speed, self.brakes.share(speed, self._to_unseen(arc, clear))))
        return share

    def _to_obstacle(self, arc: Arc) -> float:
        clearance = self.settings.clearance
        passed = arc.passes(self.around.returns, self.footprint.reach + max(clearance, arc.astray[-1, 0]))
        if not passed.any():
            return math.inf
        seen_from_arc = (self.around.returns[passed] - arc.centres) * arc.headings.conj()
        gaps = self.footprint.distance(seen_from_arc, np.maximum(arc.astray, clearance) + _SPACING)
        # A base that is already too near a wall may still follow it, or it could not get away.
        least = np.minimum(gaps[0], np.clip(self._gap, clearance / 2, clearance))
        return arc.first_below_zero(gaps - np.maximum(least, arc.astray + least.clip(max=0)))

    @cached_property
    def _nearest(self) -> float:
        """The nearest return, from the centre."""
        return float(abs(self.around.returns).min(initial=math.inf))

    @cached_property
    def _gap(self) -> float:
        """The same, from the outline."""
        if self._nearest > 2 * self.footprint.reach or not self.footprint.swing:
            return self._nearest - self.footprint.reach
        return float(self.footprint.distance(self.around.returns, self.footprint.reach).min())

    def _to_fence(self, arc: Arc) -> float:
        """From outside, it may still come back."""
        if self.settings.geofence is None:
            return math.inf
        centres = to_world(arc.centres, self.around.pose)
        gaps = self.settings.geofence / 2 - (centres * (1, 1j, -1, -1j)).real
        return arc.first_below_zero(gaps - np.minimum(gaps[0], self.settings.clearance))

    def _to_unseen(self, arc: Arc, clear: float) -> float:
        """The last moment that is checked before any of the outline is in unseen space.

        It looks no further than the time `clear`: what lies behind a wall would be sought in every view.
        """
        memory, footprint = self.around.memory, self.footprint
        if not memory or arc.length + footprint.reach < self._in_plain_view:
            return math.inf
        poses = np.searchsorted(arc.times[:, 0], clear) + 1
        outline = arc.centres[:poses] + arc.headings[:poses] * footprint.outline
        new = footprint.distance(outline, _EDGE) > _EDGE
        new[new] = memory.unseen(to_world(outline[new], self.around.remembered_pose))
        return float(arc.times[new.any(axis=1).argmax() - 1, 0]) if new.any() else math.inf

    @cached_property
    def _in_plain_view(self) -> float:
        if not (memory := self.around.memory):
            return math.inf
        moved = math.dist(memory.views[0].pose[:2], self.around.remembered_pose[:2]) if memory.views else 0
        inner_radius = float(abs(self.footprint.outline).min())
        return memory.in_plain_view(inner_radius + self.settings.clearance) - moved
