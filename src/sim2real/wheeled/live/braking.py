"""How fast a base may follow an arc, and still stop short of what lies on it.

At a steady velocity it would meet something after the time T. At the share σ of that velocity it keeps to
the same arc, and stops in time if

    σ · response + σ² · speed / (2 · deceleration) ≤ T

A point is a complex number in the body frame: ahead + i · left (m).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.footprint import Footprint
from sim2real.wheeled.live.arcs import SPACING, TRACKING_ERROR, Arcs
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.points import to_world

_WANDER = 0.12  # of its reach: how far its centre may move as it turns through a radian
_CRAWL = 0.15  # m/s
_EDGE = 0.005  # metres beyond the footprint that count as its own
_SIDES = np.array([1, 1j, -1, -1j])  # of the geofence


class Brakes(NamedTuple):
    """The response time (s) and the deceleration (m/s²) that the guard counts on."""

    response: float
    deceleration: float

    def seconds(self, speed: Array) -> Array:
        """Give the stopping distance from `speed`, over that speed (s)."""
        return self.response + speed / (2 * self.deceleration)

    def share(self, speed: float, seconds: float) -> float:
        """Give σ, the share of `speed` from which it stops in time, for T = `seconds`."""
        if seconds >= self.seconds(speed):
            return 1.0
        braking = speed / self.deceleration
        return 2 * seconds / (self.response + math.sqrt(self.response**2 + 2 * braking * seconds))


def stopping_room(distance: Array, settings: GuardSettings) -> Array:
    """Give the length that must be free for a stop of `distance`, with its margin (m)."""
    return distance + np.maximum(settings.clearance, TRACKING_ERROR * distance)


class Twist(NamedTuple):
    """A steady body velocity."""

    velocity: complex
    yaw_rate: float
    creep: float | None = None
    """The speed that space which was never seen holds it to. With None, that is not checked."""


@dataclass(frozen=True)
class BrakingCheck:
    """Checks twists against the obstacles, the geofence and the unseen space of one moment."""

    around: Surroundings
    footprint: Footprint
    brakes: Brakes
    settings: GuardSettings

    def is_open_for(self, speed: float) -> bool:
        """Whether it can stop from this speed on every arc. That is the usual case, and quick to tell."""
        around = self.around
        settings = self.settings
        distance = stopping_room(speed * self.brakes.seconds(speed), settings)
        reach = distance + self.footprint.reach
        return (
            distance + max(map(abs, around.pose[:2])) < (settings.geofence or math.inf) / 2
            and reach < self._nearest
            and reach < self._in_plain_view
        )

    @property
    def fastest_turn(self) -> float:
        """The fastest yaw rate that is safe on the spot (rad/s).

        Uneven wheels move even a round base as it turns, so one that all but touches something may not.
        """
        spare = max(0.0, self._gap - self.settings.clearance / 4 - self._closing * self.brakes.response)
        return spare / (_WANDER * self.footprint.reach * self.brakes.response)

    def shares(self, *motions: Twist) -> list[float]:
        """Give σ, the share that is safe, of each twist."""
        # Its tyres may hold no harder a turn than a stop. It then runs wide, unless it is slowed enough.
        held = {}
        wider = {}
        for motion in motions:
            held[motion] = 1 / max(1, abs(motion.velocity * motion.yaw_rate) / self.brakes.deceleration)
            parts = held[motion], (1 + held[motion]) / 2
            wider[motion] = [motion._replace(yaw_rate=part * motion.yaw_rate) for part in parts]
        share = self._on_their_arcs({*motions, *chain(*wider.values())})
        wide = {motion: min(share[each] for each in wider[motion]) for motion in motions}
        return [min(share[motion], max(wide[motion], math.sqrt(held[motion]))) for motion in motions]

    def _on_their_arcs(self, motions: set[Twist]) -> dict[Twist, float]:
        """Give σ for each twist, supposing that the base keeps to its arc."""
        velocities, yaw_rates, creeps = zip(*motions, strict=True)
        speeds = np.abs(velocities) + np.abs(yaw_rates) * self.footprint.swing
        seconds = self.brakes.seconds(speeds)
        arcs = Arcs(np.array(velocities), np.array(yaw_rates), seconds, speeds * seconds)
        clears = np.minimum(self._to_obstacles(arcs), self._to_fence(arcs))
        shares = []
        for arc, (speed, clear, creep) in enumerate(
            zip(speeds.tolist(), clears.tolist(), creeps, strict=True)
        ):
            share = self.brakes.share(speed, clear)
            if creep is not None and share * speed > creep:
                share = min(
                    share, max(creep / speed, self.brakes.share(speed, self._to_unseen(arcs, arc, clear)))
                )
            shares.append(share)
        return dict(zip(motions, shares, strict=True))

    def _to_obstacles(self, arcs: Arcs) -> np.ndarray | float:
        """Give the time on each arc until the body is too near a return (s)."""
        clearance = self.settings.clearance
        returns = self.around.returns
        whose, passed = arcs.passing(
            returns, self.footprint.reach + np.maximum(clearance, arcs.tracking_errors[-1])
        )
        if not len(passed):
            return math.inf
        seen_from_arc = (returns[passed] - arcs.centres[:, whose]) * arcs.headings.conj()[:, whose]
        tracking_errors = arcs.tracking_errors[:, whose]
        gaps = self.footprint.distance(seen_from_arc, np.maximum(tracking_errors, clearance) + SPACING)
        # A base that is already too near a wall may still follow it, or it could not get away.
        least = np.minimum(gaps[0], min(max(self._gap, clearance / 2), clearance))
        return arcs.first_below_zero(gaps - np.maximum(least, tracking_errors + np.minimum(least, 0)), whose)

    @cached_property
    def _nearest(self) -> float:
        """The distance from the centre to the nearest return (m)."""
        return float(abs(self.around.returns).min(initial=math.inf))

    @property
    def _closing(self) -> float:
        """The speed towards the nearest return, up to a crawl. Faster, the arc's check leaves enough room."""
        returns = self.around.returns
        if not len(returns):
            return 0.0
        towards = complex(*self.around.velocity[:2]) * np.exp(-1j * np.angle(returns[abs(returns).argmin()]))
        return min(max(0.0, float(towards.real)), _CRAWL)

    @cached_property
    def _gap(self) -> float:
        """The distance from the outline to the nearest return (m)."""
        if self._nearest > 2 * self.footprint.reach or not self.footprint.swing:
            return self._nearest - self.footprint.reach
        return float(self.footprint.distance(self.around.returns, self.footprint.reach).min())

    def _to_fence(self, arcs: Arcs) -> np.ndarray:
        """Give the time on each arc until the centre is too near the geofence.

        From outside, it may return.
        """
        if self.settings.geofence is None:
            return np.full(len(arcs.lengths), np.inf)
        whose = np.arange(len(arcs.lengths)).repeat(len(_SIDES))
        centres = to_world(arcs.centres, self.around.pose)[..., None]
        gaps = self.settings.geofence / 2 - (centres * _SIDES).real.reshape(len(centres), -1)
        return arcs.first_below_zero(gaps - np.minimum(gaps[0], self.settings.clearance), whose)

    def _to_unseen(self, arcs: Arcs, arc: int, clear: float) -> float:
        """Give the last time that is checked on an arc before any of the outline is in unseen space.

        It looks no further than the time `clear`: what lies behind a wall would be sought in every view.
        """
        memory = self.around.memory
        footprint = self.footprint
        if not memory or arcs.lengths[arc] + footprint.reach < self._in_plain_view:
            return math.inf
        poses = np.searchsorted(arcs.times[:, arc], clear) + 1
        outline = arcs.centres[:poses, arc, None] + arcs.headings[:poses, arc, None] * footprint.outline
        new = footprint.distance(outline, _EDGE) > _EDGE
        new[new] = memory.unseen(to_world(outline[new], self.around.remembered_pose))
        return float(arcs.times[new.any(axis=1).argmax() - 1, arc]) if new.any() else math.inf

    @cached_property
    def _in_plain_view(self) -> float:
        """The radius about the centre that the last scan showed to be free (m)."""
        memory = self.around.memory
        if not memory:
            return math.inf
        moved = math.dist(memory.views[0].pose[:2], self.around.remembered_pose[:2]) if memory.views else 0
        inner_radius = float(abs(self.footprint.outline).min())
        return memory.in_plain_view(inner_radius + self.settings.clearance) - moved
