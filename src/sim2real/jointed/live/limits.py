"""The guard's limits on commands to joints: position, speed, step, effort, workspace and self-collision.

Arrays are (batch, joint), so that one implementation serves a live robot and a simulated batch.
"""

import math

import numpy as np

from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import GuardSettings
from sim2real.safety.rules import Command, command_from

_LOOK_AHEAD = 0.3  # seconds, for a commanded velocity
_TOOL_ERROR = 0.02  # metres
_SKIMMING = 0.1  # of an object's height: how near the table the hand may go for it


class JointLimits:
    def __init__(self, rig: JointRig, settings: GuardSettings, top_speed: float, scale: float = 1.0) -> None:
        """`top_speed` is in rad/s. `scale` is the share of a torque's push that is let through."""
        self.rig = rig
        self.settings = settings
        self.period = rig.period
        self.speeds = rig.top_speeds(top_speed)
        self.efforts = rig.top_efforts(settings.max_effort)
        self.control = rig.control
        self.braking_time = float((self.speeds / rig.max_accelerations).max()) if rig.interpolates else 0.0
        """How long its setpoints may take to stop (s)."""
        self.tracking_time = max(settings.tracking_time, self.braking_time)
        self._look_ahead = max(_LOOK_AHEAD, self.braking_time)
        self._scale = scale
        self._lead = settings.max_step * rig.radian
        if settings.max_effort:
            stiffness = rig.tree.column("stiffness").clip(min=1e-9)
            self._lead = np.minimum(self._lead, settings.max_effort / stiffness)
        self.tool_error = settings.tool_error or (_usual_tool_error(rig) if rig.objects else None)
        """How far the tool may be from where it was sent (m)."""
        self._over_the_table = min([settings.clearance, *(_SKIMMING * each.height for each in rig.objects)])
        # The shapes take a moment to make, which a tick cannot spare.
        self.intrusion(rig.home_positions[None])

    def limited(
        self,
        asked: np.ndarray,
        last: np.ndarray,
        positions: np.ndarray,
        elapsed: float,
        under_way: np.ndarray,
    ) -> np.ndarray:
        """The commands `asked`, held to every limit.

        `last` were let through `elapsed` seconds ago. `under_way` has each robot's seconds since it set off.
        """
        ease = np.ones((len(asked), 1))
        if self.settings.ease_in:
            ease = (0.1 + 0.9 * under_way[:, None] / self.settings.ease_in).clip(max=1)
        if self.control == "position":
            return self._targets(asked, last, ease * elapsed * self.speeds, positions)
        if self.control == "velocity":
            return self.safe_velocities(asked.clip(-ease * self.speeds, ease * self.speeds), positions)
        return self._torques(asked, ease * self.efforts, positions)

    def safe_velocities(self, asked: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Slowed short of the joints' limits; or zero, if they would soon intrude."""
        low, high = (self.rig.limits[:, None] - positions) / self._look_ahead
        speeds = asked.clip(low.clip(max=0), high.clip(min=0))
        ahead = positions[:, None] + self._look_ahead * np.array([[0.25], [0.5], [1]]) * speeds[:, None]
        return np.where(self.allows(positions[:, None], ahead).all(axis=1, keepdims=True), speeds, 0)

    def allows(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Whether the robot may go from each of the (…, joint) poses `before` to those `after`.

        Where it already intrudes, it may come back, and go no further.
        """
        before, after = np.broadcast_arrays(before, after)
        will_be = self.intrusion(after.reshape(-1, after.shape[-1])).reshape(after.shape[:-1])
        allowed = will_be == 0
        if not allowed.all():
            allowed[~allowed] = will_be[~allowed] <= self.intrusion(before[~allowed])
        return allowed

    def intrusion(self, poses: np.ndarray) -> np.ndarray:
        """How far each pose is, in all, inside the clearance of the table, the workspace and itself (m)."""
        clearance = self.settings.clearance
        collisions = self.rig.collisions
        margins = collisions.margins(np.where(collisions.of_the_table, self._over_the_table / 2, clearance))
        depths = self.depths(poses) + clearance
        depths[:, :1] += self._over_the_table - clearance
        intrusions = np.hstack([depths, margins - collisions.gaps(poses, margins)])
        return intrusions.clip(min=0).sum(axis=1)

    def depths(self, poses: np.ndarray) -> np.ndarray:
        """(pose, bound): how far the links' tips are in the table, and the tool out of the workspace (m)."""
        box = self.settings.workspace
        if not (box or np.isfinite(self.rig.table)):
            return np.zeros((len(poses), 0))
        points = self.rig.points(poses)
        depths = self.rig.table - points[..., 2].min(axis=1, keepdims=True)
        if not box:
            return depths
        return np.hstack([depths, box[0] - points[:, -1], points[:, -1] - box[1]])

    def within_efforts(self, torques: np.ndarray) -> Command:
        return command_from(torques.clip(-self.efforts, self.efforts))

    def _targets(
        self, asked: np.ndarray, last: np.ndarray, most: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        """The targets `asked`, within every limit, and moved by at `most` from the `last`.

        A bound that a joint is already beyond lets it come back, and never pulls it.
        """
        low = np.maximum(self.rig.limits[0], positions - self._lead).clip(max=last)
        high = np.minimum(self.rig.limits[1], positions + self._lead).clip(min=last)
        targets = asked.clip(low, high).clip(last - most, last + most)
        # Joints lag, sag and stick, each by itself. So each step is tried with the others where they are;
        # but not with objects, for a hand that skims the table would be in it if any one joint moved alone.
        if not self.rig.objects:
            alone = np.eye(last.shape[1], dtype=bool)
            before, after = (np.where(alone, each[:, None], positions[:, None]) for each in (last, targets))
            targets = np.where(self.allows(before, after), targets, last)
        # A soft arm hangs centimetres below where it is told to be, so the whole step is tried from there
        # too.
        starts = np.stack([last, positions], axis=1)
        may_move = self.allows(starts, starts + (targets - last)[:, None]).all(axis=1, keepdims=True)
        return np.where(may_move | self.rig.grips, targets, last)

    def _torques(self, asked: np.ndarray, most: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The torques `asked`, within their limits. Only what goes beyond the weight is eased and scaled."""
        weights = np.zeros_like(asked)
        if not self.rig.spec.gravity_compensated:
            for row in np.flatnonzero((most < self.efforts).any(axis=1) | (self._scale < 1)):
                weights[row] = dynamics_at(self.rig.tree, positions[row]).holding_torques
        pushes = (self._scale * (asked - weights)).clip(-most, most)
        return (weights + pushes).clip(-self.efforts, self.efforts)


def _usual_tool_error(rig: JointRig) -> float | None:
    """None for a light arm, which can do little harm. A heavy one's allows for twice its model's sag."""
    if not rig.is_industrial:
        return None
    home = rig.home_positions
    stiffness = rig.tree.column("stiffness")
    weight = 0.0 if rig.spec.gravity_compensated else dynamics_at(rig.tree, home).holding_torques
    sag = weight / np.where(stiffness > 0, stiffness, np.inf)
    return _TOOL_ERROR + 2 * math.dist(*rig.points(np.array([home, home - sag]))[:, -1])
