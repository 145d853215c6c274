"""The guard's rules for legs. A fault damps, since a pose that was held in mid-stride would topple."""

from dataclasses import dataclass, replace

import numpy as np

from sim2real.core.robot import State
from sim2real.jointed.legged.rig import ON_ITS_FEET, ORIENTATION, LeggedRig, LegState, tilt_of
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, Occasion, Stop, command_from, overdue

# The seconds of each part of an end, in turn.
_PLANTING = 0.15
_STEADYING = 0.45
_SITTING = 2.0
_SINKING = 1.5


class LeggedRules(JointedRules):
    rig: LeggedRig

    def __init__(self, rig: LeggedRig, settings: GuardSettings, top_speed: float) -> None:
        super().__init__(rig, settings, top_speed)
        self.settling = _PLANTING + _STEADYING + _SITTING + _SINKING + 1
        rig.foldedness(rig.home_positions)  # the crouch takes a moment to find, which a tick cannot spare

    def safe_command(self, around: Surroundings) -> Command:
        """Told where it is, a servo is left with only its gain on speed."""
        return super().safe_command(around) if self.doubt(around) else command_from(around.positions)

    def resting_request(self, around: Surroundings) -> Command:
        """It never reaches the motors. No position could serve, as a policy that hung would seem to rest."""
        return (0.0,) * len(around.positions)

    def stop(self, last: Command, around: Surroundings) -> Stop:
        if not last:
            return Sink((), damps=True, rules=self, left=0.0)
        return SitDown(last, is_done=False, rules=self, start=np.array(last))

    def intrusion(self, poses: np.ndarray) -> np.ndarray:
        """A leg's target lies far from the leg, to bear its load. So none is held back for where it lies."""
        return np.zeros(len(poses))

    def missing(self, around: Surroundings, now: float) -> str:
        return (
            self.doubt(around)
            or overdue("the IMU is silent", around.imu_silence, self.settings, "imu_timeout")
            or self.leaning(around.tilt)
        )

    def mishap(self, tracking_errors: np.ndarray, tilt: float) -> str:
        return self.leaning(tilt)

    def tilts(self, state: State) -> np.ndarray:
        """A stand-in that hangs in the air has no trunk to lean."""
        return tilt_of(state.trunk[ORIENTATION]) if isinstance(state, LegState) else super().tilts(state)

    def tracking_errors(self, told: np.ndarray, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """A leg bears its load by lying off its target."""
        return np.zeros_like(positions)

    def sensor_fault(self, around: Surroundings) -> str:
        return around.sensor_fault

    def leaning(self, tilt: float) -> str:
        """What is wrong with its tilt, if anything."""
        most = self.settings.max_tilt
        if tilt <= most:
            return ""
        lean = f"the trunk leans by {tilt:.2f} rad (real.guard.max_tilt is {most:g})"
        return f"{lean}. If it is upright, see robot.imu, and that a quaternion is x, y, z, w"


@dataclass(frozen=True, kw_only=True)
class Sink(Stop):
    """Damp, for long enough to reach the floor."""

    rules: LeggedRules
    left: float = _SINKING

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Sink":
        left = self.left - elapsed
        return Sink(
            self.rules.safe_command(around), is_done=left <= 0, damps=True, rules=self.rules, left=left
        )


@dataclass(frozen=True, kw_only=True)
class SitDown(Stop):
    """Put every foot down, fold the legs under the trunk, and only then damp. Any fault damps at once."""

    rules: LeggedRules
    start: np.ndarray
    age: float = 0.0

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> Stop:
        rules = self.rules
        age = self.age + elapsed
        home = rules.rig.home_positions
        folded = rules.rig.foldedness(self.start)
        sitting = (age - _PLANTING - _STEADYING) / _SITTING
        is_hung = self.age < _PLANTING + _STEADYING <= age and not self._bears_weight(around)
        is_faulty = occasion is Occasion.FAULT or around.sensor_fault or rules.missing(around, now=0)
        if is_faulty or is_hung or sitting > 1:
            return Sink((), rules=rules).after(0, around, occasion)
        pose = home + (folded + (1 - folded) * smoothly(sitting)) * rules.rig.folding
        target = self.start + smoothly(age / _PLANTING) * (pose - self.start)
        return replace(self, command=command_from(target), age=age)

    def _bears_weight(self, around: Surroundings) -> bool:
        return bool(
            self.rules.rig.support(around.positions[None], np.array([self.command]))[0] > ON_ITS_FEET / 2
        )


def smoothly(share: float) -> float:
    """From 0 to 1 as `share` goes from 0 to 1, with no speed at either end."""
    share = min(1.0, max(0.0, share))
    return share * share * (3 - 2 * share)
