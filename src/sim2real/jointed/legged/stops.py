"""How legs are brought to rest. A fault damps, since a pose that was held in mid-stride would topple."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim2real.jointed.legged.rig import ON_ITS_FEET, LeggedRig
from sim2real.jointed.live.faults import AT_REST
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.safety.rules import Command, Occasion, Stop, command_from

# The seconds of each part of an end, in turn.
_PLANTING = 0.15
_STEADYING = 0.45
_SITTING = 2.0
_SINKING = 1.5
LONGEST_STOP = _PLANTING + _STEADYING + _SITTING + _SINKING

_LEVEL = 0.1  # rad


class StopRules(Protocol):
    """What a stop asks of the guard's rules."""

    rig: LeggedRig

    def safe_command(self, around: Surroundings) -> Command: ...

    def fault(self, around: Surroundings) -> str: ...


class Untouched(Stop):
    """Send nothing to a biped that has yet to be driven. Its servos may be all that holds it up."""


@dataclass(frozen=True, kw_only=True)
class Sink(Stop):
    """Damp, for long enough to reach the floor."""

    rules: StopRules
    left: float = _SINKING

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Sink":
        left = self.left - elapsed
        return Sink(
            self.rules.safe_command(around), is_done=left <= 0, damps=True, rules=self.rules, left=left
        )


@dataclass(frozen=True, kw_only=True)
class Stand(Stop):
    """Put every foot down, and hold the stance. Any fault damps at once."""

    rules: StopRules
    start: np.ndarray
    age: float = 0.0

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> Stop:
        age = self.age + elapsed
        if occasion is Occasion.FAULT or self.rules.fault(around) or self._is_over(age, around):
            return Sink((), rules=self.rules).after(0, around, occasion)
        target = self.start + smoothly(age / _PLANTING) * (self._pose(age) - self.start)
        return replace(self, command=command_from(target), age=age, is_done=self._is_steady(age, around))

    def _pose(self, age: float) -> np.ndarray:
        return self.rules.rig.home_positions

    def _is_over(self, age: float, around: Surroundings) -> bool:
        return False

    def _is_steady(self, age: float, around: Surroundings) -> bool:
        """One that was going to topple has, by the time that sitting down would have taken."""
        is_still = (
            age > _PLANTING + _STEADYING and abs(around.velocities).max() < AT_REST and around.tilt < _LEVEL
        )
        return bool(self.is_done or is_still or age > _PLANTING + _SITTING)


class SitDown(Stand):
    """Put every foot down, fold the legs under the trunk, and only then damp."""

    def _pose(self, age: float) -> np.ndarray:
        rig = self.rules.rig
        folded = rig.foldedness(self.start)
        return rig.home_positions + (folded + (1 - folded) * smoothly(self._share(age))) * rig.folding

    def _is_over(self, age: float, around: Surroundings) -> bool:
        """One that hangs in the air has nothing to sit down on."""
        rig = self.rules.rig
        if rig.can_stand and self.age < _PLANTING + _STEADYING <= age:
            return bool(rig.support(around.positions[None], np.array([self.command]))[0] <= ON_ITS_FEET / 2)
        return self._share(age) > 1

    def _is_steady(self, age: float, around: Surroundings) -> bool:
        return False

    def _share(self, age: float) -> float:
        """Of the way down. One that cannot stand has no time to lose."""
        if not self.rules.rig.can_stand:
            return age / (_SITTING / 2)
        return (age - _PLANTING - _STEADYING) / _SITTING


def smoothly(share: float) -> float:
    """From 0 to 1 as `share` goes from 0 to 1, with no speed at either end."""
    share = min(1.0, max(0.0, share))
    return share * share * (3 - 2 * share)
