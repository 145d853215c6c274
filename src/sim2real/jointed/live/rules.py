"""The guard's rules for joints: limits on position, speed, step, effort, workspace and self-collision."""

import numpy as np

from sim2real.jointed.live.stops import LONGEST_LOWERING, Damp, Hold, Support
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, Rules, Stop, command_from, overdue

_LOOK_AHEAD = 0.3  # seconds, for a commanded velocity
_LEEWAY = 0.1  # rad, by which a joint may overshoot a limit
_CREDIBLE = 0.3  # rad past an end stop, beyond which it is the reading that must be wrong


class JointedRules(Rules):
    def __init__(self, rig: JointRig, settings: GuardSettings, top_speed: float, scale: float = 1.0) -> None:
        """`top_speed` is in rad/s. `scale` is the share of a torque's push that is let through."""
        self.rig = rig
        self.settings = settings
        self.period = rig.period
        self.speeds = rig.top_speeds(top_speed)
        self._scale = scale
        self._control = rig.spec.control
        self._efforts = rig.top_efforts(settings.max_effort)
        self._lead = settings.max_step * rig.radian
        if settings.max_effort:
            stiffness = rig.tree.column("stiffness").clip(min=1e-9)
            self._lead = np.minimum(self._lead, settings.max_effort / stiffness)
        if self._control == "torque":
            self.settling = LONGEST_LOWERING
        # The shapes take a moment to make, which a tick cannot spare.
        self.intrusion(rig.home_positions[None])

    def safe_command(self, around: Surroundings) -> Command:
        """A servo that has been told nothing lately keeps a target of its own."""
        if self._control == "position":
            return () if around.last is None else command_from(around.last)
        return (0.0,) * len(around.positions)

    def resting_request(self, around: Surroundings) -> Command:
        return self.safe_command(around) or command_from(around.positions)

    def stop(self, last: Command, around: Surroundings) -> Stop:
        if self._control == "position":
            return Hold(last, rules=self)
        if self._control == "velocity":
            return super().stop(last, around)
        return Support.at(self, around) if self._efforts.all() else Damp((), rules=self)

    def missing(self, around: Surroundings, now: float) -> str:
        if doubt := self.doubt(around):
            return doubt
        if around.astray.max() > 1:
            return (
                f"{self.rig.tree.names[around.astray.argmax()]} does not follow its commands, and may have "
                f"hit something or lost its power "
                f"(real.guard.tracking_error is {self.settings.tracking_error:g})"
            )
        return ""

    def doubt(self, around: Surroundings) -> str:
        """Why the readings may not be the joints' positions now; or nothing."""
        return (
            overdue("the joint states are silent", around.silence, self.settings, "joint_states_timeout")
            or self.misreading(around.positions)
            or around.disagreement
        )

    def misreading(self, positions: np.ndarray) -> str:
        """What shows that these cannot be the joints' positions, if anything."""
        past = self.rig.past_end_stops(positions)
        if past.max() <= _CREDIBLE:
            return ""
        return (
            f"{self.rig.tree.names[past.argmax()]} lies far outside its limits, at "
            f"{positions[past.argmax()]:.3g}. See that it is in radians, and robot.zeros"
        )

    def trespass(self, around: Surroundings) -> str:
        if self.doubt(around):
            return ""
        rig = self.rig
        positions = around.positions
        past = abs(positions - positions.clip(*rig.limits)) / rig.radian
        if past.max() > _LEEWAY:
            return f"{rig.tree.names[past.argmax()]} has passed its limit"
        if self._depths(positions[None]).max() > 0:
            return "the robot has left real.guard.workspace, or is in the table"
        return self._torque_trespass(around) if self._control == "torque" else ""

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        if request == self.resting_request(around):
            return request
        ease_in = self.settings.ease_in
        ease = min(1.0, 0.1 + 0.9 * around.under_way / ease_in) if ease_in else 1.0
        asked = np.array(request)
        if self._control == "position":
            return self._position(asked, np.array(last), ease * elapsed * self.speeds, around.positions)
        if self._control == "velocity":
            most = ease * self.speeds
            return command_from(self.safe_velocities(asked.clip(-most, most), around.positions))
        return self._torque(asked, ease * self._efforts, around.positions)

    def within_efforts(self, torques: np.ndarray) -> Command:
        return command_from(torques.clip(-self._efforts, self._efforts))

    def safe_velocities(self, asked: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Slowed short of the joints' limits; or zero, if they would soon intrude."""
        low, high = (self.rig.limits - positions) / _LOOK_AHEAD
        speeds = asked.clip(low.clip(max=0), high.clip(min=0))
        ahead = positions + np.outer([0.25, 0.5, 1], _LOOK_AHEAD * speeds)
        return speeds if self.allows(positions[None], ahead).all() else np.zeros_like(speeds)

    def allows(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Whether the robot may go from each of the (pose, joint) positions `before` to those `after`.

        Where it already intrudes, it may come back, and go no further.
        """
        will_be = self.intrusion(after)
        return will_be <= (self.intrusion(before) if will_be.any() else 0)

    def intrusion(self, poses: np.ndarray) -> np.ndarray:
        """How far each pose is, in all, inside the clearance of the table, the workspace and itself (m)."""
        clearance = self.settings.clearance
        collisions = self.rig.collisions
        margins = collisions.margins(np.where(collisions.of_the_table, clearance / 2, clearance))
        intrusions = np.hstack([self._depths(poses) + clearance, margins - collisions.gaps(poses)])
        return intrusions.clip(min=0).sum(axis=1)

    def _torque_trespass(self, around: Surroundings) -> str:
        """No limit on a torque keeps the arm from these, so they stop it."""
        haste = abs(around.velocities) / self.speeds
        if haste.max() > 1:
            return f"{self.rig.tree.names[haste.argmax()]} is too fast (see real.guard.max_speed)"
        collisions = self.rig.collisions
        ahead = around.positions + _LOOK_AHEAD / 2 * around.velocities
        gaps, gaps_ahead = collisions.gaps(np.array([around.positions, ahead]))
        will_meet = (gaps_ahead < 0) & (gaps_ahead < gaps - collisions.margins(self.settings.clearance))
        if will_meet.any():
            return "{} is about to hit {}".format(*collisions.in_words(int(will_meet.argmax())))
        return ""

    def _position(
        self, asked: np.ndarray, last: np.ndarray, most: np.ndarray, positions: np.ndarray
    ) -> Command:
        """A bound that it is already beyond lets it come back, and never pulls it."""
        low = np.maximum(self.rig.limits[0], positions - self._lead).clip(max=last)
        high = np.minimum(self.rig.limits[1], positions + self._lead).clip(min=last)
        target = asked.clip(low, high).clip(last - most, last + most)
        # Joints lag, sag and stick, each by itself. So each step is tried with the others where they are.
        alone = np.eye(len(last), dtype=bool)
        is_clear = self.allows(np.where(alone, last, positions), np.where(alone, target, positions))
        target = np.where(is_clear, target, last)
        return command_from(target if self.allows(last[None], target[None])[0] else last)

    def _torque(self, asked: np.ndarray, most: np.ndarray, positions: np.ndarray) -> Command:
        """Only what goes beyond bearing the arm's weight is eased in and scaled."""
        weight = 0 * asked
        if not self.rig.spec.gravity_compensated and (self._scale < 1 or (most < self._efforts).any()):
            weight = dynamics_at(self.rig.tree, positions).holding_torques
        return self.within_efforts(weight + (self._scale * (asked - weight)).clip(-most, most))

    def _depths(self, poses: np.ndarray) -> np.ndarray:
        """(pose, bound): how far the links' tips are in the table, and the tool out of the workspace (m)."""
        points = self.rig.points(poses)
        depths = self.rig.table - points[..., 2].min(axis=1, keepdims=True)
        if not (box := self.settings.workspace):
            return depths
        return np.hstack([depths, box[0] - points[:, -1], points[:, -1] - box[1]])
