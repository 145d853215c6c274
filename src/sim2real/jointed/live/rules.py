"""The guard's rules for one live robot's joints."""

import numpy as np

from sim2real.core.robot import State
from sim2real.jointed.live import faults
from sim2real.jointed.live.limits import JointLimits
from sim2real.jointed.live.stops import LONGEST_LOWERING, Damp, Hold, Support
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, Rules, Stop, command_from

_ARRIVING = 1.0  # seconds for setpoints to reach the last command, beyond those for braking and turning back


class JointedRules(JointLimits, Rules):
    def __init__(self, rig: JointRig, settings: GuardSettings, top_speed: float, scale: float = 1.0) -> None:
        super().__init__(rig, settings, top_speed, scale)
        if self.control == "torque":
            self.settling = LONGEST_LOWERING
        elif rig.interpolates:
            self.settling = 2 * self.braking_time + _ARRIVING

    def safe_command(self, around: Surroundings) -> Command:
        """The last target, or zeros. A servo that has been told nothing lately is left with its own."""
        if self.control == "position":
            return () if around.last is None else command_from(around.last)
        return (0.0,) * len(around.positions)

    def last_resort(self, around: Surroundings) -> Command:
        """The safe command; or an interpolated arm's last setpoint, as its last command would be a jump."""
        if self.rig.interpolates and self.control == "position":
            return around.setpoint if around.last is not None else ()
        return self.safe_command(around)

    def resting_request(self, around: Surroundings) -> Command:
        return self.safe_command(around) or command_from(around.positions)

    def stop(self, last: Command, around: Surroundings) -> Stop:
        if self.control == "position":
            return Hold(last, limits=self)
        if self.control == "velocity":
            return super().stop(last, around)
        return Support.at(self, around) if self.efforts.all() else Damp((), limits=self)

    def missing(self, around: Surroundings, now: float) -> str:
        return faults.reading_fault(self, around) or self.mishap(around.tracking_errors, around.tilt)

    def tracking_errors(self, told: np.ndarray, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """How far each joint lags its recent commands. Over 1 is a `mishap`."""
        return faults.tracking_errors(self, told, positions, velocities)

    def mishap(self, tracking_errors: np.ndarray, tilt: float) -> str:
        """What shows that the robot has hit something or fallen; or nothing."""
        if tracking_errors.max() <= 1:
            return ""
        return (
            f"{self.rig.tree.names[tracking_errors.argmax()]} does not follow its commands, and may have "
            f"hit something or lost its power (real.guard.tracking_error is {self.settings.tracking_error:g})"
        )

    def tilts(self, state: State) -> np.ndarray:
        """How far each base of a batch leans (rad)."""
        return np.zeros(len(state.positions))

    def is_mishap(self, around: Surroundings) -> bool:
        if faults.reading_fault(self, around) or around.sensor_fault:
            return False
        return bool(self.mishap(around.tracking_errors, around.tilt))

    def trespass(self, around: Surroundings) -> str:
        if faults.reading_fault(self, around):
            return ""
        return faults.trespasses(self, around.positions[None], around.velocities[None]).get(0, "")

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        if request == self.resting_request(around):
            return request
        under_way = np.array([around.under_way])
        limited = self.limited(
            np.array([request]), np.array([last]), around.positions[None], elapsed, under_way
        )
        return command_from(limited[0])
