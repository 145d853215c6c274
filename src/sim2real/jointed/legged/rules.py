"""The guard's rules for legs."""

import math

import numpy as np

from sim2real.core.robot import State
from sim2real.jointed.legged.rig import ORIENTATION, LeggedRig, LegState, tilt_of
from sim2real.jointed.legged.stops import LONGEST_STOP, Sink, SitDown, Stand, Untouched
from sim2real.jointed.live.faults import reading_fault
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, Stop, command_from, overdue

_NO_COMMAND = 2.0**-100  # which no policy and no stance gives
_AT_ITS_STANCE = 1e-3  # rad
_STANDING_TILT = 0.3  # rad


class LeggedRules(JointedRules):
    rig: LeggedRig

    def __init__(self, rig: LeggedRig, settings: GuardSettings, top_speed: float) -> None:
        super().__init__(rig, settings, top_speed)
        self.settling = LONGEST_STOP + 1
        rig.foldedness(rig.home_positions)  # the crouch takes a moment to find, which a tick cannot spare

    def safe_command(self, around: Surroundings) -> Command:
        """Each joint's own position, which leaves its servo only the gain on speed. A wheel gets zero."""
        positions = around.last if reading_fault(self, around) else around.positions
        return () if positions is None else command_from(self.rig.first_command(positions))

    def resting_request(self, around: Surroundings) -> Command:
        """A value that stands for rest, and never reaches the motors.

        No position could serve, as a policy that hung would seem to rest.
        """
        return (_NO_COMMAND,) * len(around.positions)

    def stop(self, last: Command, around: Surroundings) -> Stop:
        rig = self.rig
        if not last:
            return Untouched(()) if rig.is_biped else Sink((), damps=True, rules=self, left=0.0)
        kind = Stand if rig.is_biped and rig.can_stand else SitDown
        return kind(last, is_done=False, rules=self, start=np.array(last))

    def may_be_left(self, around: Surroundings) -> bool:
        """Whether it is a biped that stands on its stance, which would only fall if it were damped."""
        rig = self.rig
        if not (rig.is_biped and rig.can_stand) or around.last is None or self.fault(around):
            return False
        return bool(
            abs(around.last - rig.home_positions).max() < _AT_ITS_STANCE and around.tilt < _STANDING_TILT
        )

    def fault(self, around: Surroundings) -> str:
        """Why it cannot be brought to rest with care; or nothing."""
        return around.sensor_fault or self.missing(around, now=0)

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        """A biped that has been sent nothing sets off from where it is."""
        if last == self.resting_request(around):
            last = self.safe_command(around)
        return super().limit(request, last, elapsed, around)

    def limited(
        self,
        asked: np.ndarray,
        last: np.ndarray,
        positions: np.ndarray,
        elapsed: float,
        under_way: np.ndarray,
    ) -> np.ndarray:
        """A robot that cannot stand needs all of its speed from the moment that it is let go."""
        if not self.rig.can_stand:
            under_way = np.full_like(under_way, math.inf)
        targets = super().limited(asked, last, positions, elapsed, under_way)
        return np.where(self.rig.wheels, asked.clip(-self.speeds, self.speeds), targets)

    def intrusion(self, poses: np.ndarray) -> np.ndarray:
        """Always zero. A leg's target lies far from the leg, to bear its load, and so says nothing."""
        return np.zeros(len(poses))

    def missing(self, around: Surroundings, now: float) -> str:
        return (
            reading_fault(self, around)
            or overdue("the IMU is silent", around.imu_silence, self.settings, "imu_timeout")
            or self.leaning(around.tilt)
        )

    def mishap(self, tracking_errors: np.ndarray, tilt: float) -> str:
        return self.leaning(tilt)

    def tilts(self, state: State) -> np.ndarray:
        """A stand-in that hangs in the air has no trunk to lean."""
        return tilt_of(state.trunk[ORIENTATION]) if isinstance(state, LegState) else super().tilts(state)

    def tracking_errors(self, told: np.ndarray, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """Always zero, since a leg bears its load by lying off its target."""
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
