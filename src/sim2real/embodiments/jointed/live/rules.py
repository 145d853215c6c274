"""The guard's rules for joints: limits on position, speed, step, effort and workspace; and how it stops."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.embodiments.jointed.rig import JointRig
from sim2real.embodiments.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, Rules, overdue

_YIELDING = 0.5  # rad/s, at which a joint that has hit something stops pressing on it
_LOOK_AHEAD = 0.3  # seconds, for a commanded velocity
_DAMPING = 8.0  # 1/s: as firm as stays stable with a few hundredths of a second's delay
_LEEWAY = 0.1  # rad, by which a joint may overshoot a limit
_CREDIBLE = 0.3  # rad past a limit, beyond which it is the reading that must be wrong


class Surroundings(NamedTuple):
    positions: np.ndarray
    velocities: np.ndarray
    heard: float
    """When the joint that has been silent for longest was."""
    last: np.ndarray | None
    """The last command that was sent, if it still holds."""
    since_last: float
    under_way: float
    """Seconds since it set off from rest."""
    astray: np.ndarray
    """Each joint's tracking error, as a share of the most that is allowed."""
    relief: np.ndarray | None = None
    """Where it stood when that was passed."""
    tilt: float = 0.0
    imu_heard: float = -math.inf
    frozen: str = ""
    """Of a robot on legs; the last names a sensor that only repeats itself."""


class JointedRules(Rules):
    def __init__(self, rig: JointRig, settings: GuardSettings, top_speed: float) -> None:
        self._rig, self._settings, self.period, self._control = rig, settings, rig.period, rig.spec.control
        self._speeds = rig.top_speeds(top_speed)
        self._efforts = rig.top_efforts(settings.max_effort)
        self._lead = settings.max_step * rig.radian
        if settings.max_effort:
            self._lead = np.minimum(
                self._lead, settings.max_effort / rig.tree.column("stiffness").clip(min=1e-9)
            )

    def parting_command(self, around: Surroundings) -> Command:
        """A servo keeps its target. Told where it is, a loaded one would sag again each time."""
        if around.last is None and self._control == "position" and not self._knows_pose(around):
            return ()
        held = around.positions if around.last is None else around.last
        return tuple(self._rig.first_command(held).tolist())

    def safe_command(self, around: Surroundings) -> Command:
        if self._control == "torque":
            damping = -_DAMPING * self._rig.tree.inertias.min() * around.velocities
            return tuple(damping.clip(-self._efforts, self._efforts).tolist())
        if self._control == "position" and around.relief is not None and around.last is not None:
            most = _YIELDING * self._rig.radian * min(around.since_last, self.period)
            return tuple((around.last + (around.relief - around.last).clip(-most, most)).tolist())
        return self.parting_command(around)

    def keeps_a_stop(self) -> bool:
        return False

    def missing(self, around: Surroundings, now: float) -> str:
        settings = self._settings
        if silence := overdue(
            "the joint states are silent", now - around.heard, settings, "joint_states_timeout"
        ):
            return silence
        if misreading := self.misreading(around.positions):
            return misreading
        if around.astray.max() > 1:
            return (
                f"{self._rig.tree.names[around.astray.argmax()]} does not follow its commands, and may have "
                f"hit something (real.guard.tracking_error is {settings.tracking_error:g})"
            )
        return ""

    def misreading(self, positions: np.ndarray) -> str:
        """What shows that these are not the joints' positions, if anything."""
        if (past := self._rig.past_limits(positions)).max() <= _CREDIBLE:
            return ""
        return (
            f"{self._rig.tree.names[past.argmax()]} lies far outside its limits, at "
            f"{positions[past.argmax()]:.3g}. See that it is in radians, and robot.zeros"
        )

    def trespass(self, around: Surroundings) -> str:
        rig, positions = self._rig, around.positions
        if around.heard == -math.inf:
            return ""
        if (past := self._rig.past_limits(positions)).max() > _LEEWAY:
            return f"{rig.tree.names[past.argmax()]} has passed its limit"
        if self._control == "torque" and (haste := abs(around.velocities) / self._speeds).max() > 1:
            return f"{rig.tree.names[haste.argmax()]} is too fast (see real.guard.max_speed)"
        return (
            "the robot has left real.guard.workspace, or is in the table"
            if self._outside(positions[None])[0] > 0
            else ""
        )

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        if request == self.resting_request(around):
            return self.safe_command(around)
        ease_in = self._settings.ease_in
        ease = min(1.0, 0.1 + 0.9 * around.under_way / ease_in) if ease_in else 1
        asked, positions = np.array(request), around.positions
        if self._control == "position":
            return self._position(asked, np.array(last), ease * elapsed * self._speeds, positions)
        if self._control == "velocity":
            room = (self._rig.limits - positions) / _LOOK_AHEAD
            speeds = asked.clip(-ease * self._speeds, ease * self._speeds)
            speeds = speeds.clip(room[0].clip(max=0), room[1].clip(min=0))
            is_clear = self._is_allowed(positions[None], positions + _LOOK_AHEAD * speeds[None])
            return tuple((speeds * is_clear).tolist())
        return tuple(asked.clip(-ease * self._efforts, ease * self._efforts).tolist())

    def _knows_pose(self, around: Surroundings) -> bool:
        return around.heard > -math.inf and not self.misreading(around.positions)

    def _position(
        self, asked: np.ndarray, last: np.ndarray, most: np.ndarray, positions: np.ndarray
    ) -> Command:
        """A bound that it is already beyond lets it come back, and never pulls it."""
        low = np.maximum(self._rig.limits[0], positions - self._lead).clip(max=last)
        high = np.minimum(self._rig.limits[1], positions + self._lead).clip(min=last)
        target = asked.clip(low, high).clip(last - most, last + most)
        # Joints lag, sag and stick, each by itself. So each step is tried with the others where they are.
        alone = np.eye(len(last), dtype=bool)
        is_clear = self._is_allowed(np.where(alone, last, positions), np.where(alone, target, positions))
        target = np.where(is_clear, target, last)
        return tuple((target if self._is_allowed(last[None], target[None])[0] else last).tolist())

    def _is_allowed(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """For each pair of poses."""
        was, will_be = self._outside(np.vstack([before, after])).reshape(2, -1)
        return will_be <= was.clip(min=-self._settings.clearance)

    def _outside(self, poses: np.ndarray) -> np.ndarray:
        """How far each has any link's tip in the table, or the tool out of the workspace (m)."""
        points = self._rig.points(poses)
        depth = self._rig.table - points[..., 2].min(axis=1)
        if not (box := self._settings.workspace):
            return depth
        return np.maximum(depth, np.maximum(box[0] - points[:, -1], points[:, -1] - box[1]).max(axis=1))
