"""The guard's rules for legs. A stop damps, since a pose that was held in mid-stride would topple."""

from sim2real.embodiments.jointed.live.rules import JointedRules, Surroundings
from sim2real.safety.rules import Command, overdue


class LeggedRules(JointedRules):
    settling = 1.5  # to sink to the floor

    def safe_command(self, around: Surroundings) -> Command:
        """Told where it is, a servo is left with only its gain on speed."""
        if self._knows_pose(around):
            return tuple(around.positions.tolist())
        return super().parting_command(around)

    def parting_command(self, around: Surroundings) -> Command:
        return self.safe_command(around)

    def resting_request(self, around: Surroundings) -> Command:
        """It never reaches the motors. No position could serve, as a policy that hung would seem to rest."""
        return (0.0,) * len(around.positions)

    def missing(self, around: Surroundings, now: float) -> str:
        silence = overdue("the IMU is silent", now - around.imu_heard, self._settings, "imu_timeout")
        if reason := super().missing(around, now) or silence:
            return reason
        if around.frozen:
            return f"{around.frozen} stayed the same while the legs were told to move"
        return self.leaning(around)

    def leaning(self, around: Surroundings) -> str:
        """What is wrong with its tilt, if anything."""
        if around.tilt <= (most := self._settings.max_tilt):
            return ""
        hint = ". If it is upright, see robot.imu, and that a quaternion is x, y, z, w" * (around.tilt > 2.5)
        return f"the trunk leans by {around.tilt:.2f} rad (real.guard.max_tilt is {most:g}){hint}"
