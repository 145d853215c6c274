"""Which poses are clear: by the model, and by the ways in which its signs and zeros may be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from sim2real.jointed.rig import JointRig

NEAR = 0.02  # metres

_LIKELY_ZERO_ERROR = 0.6  # rad, at most
_SLACK = 0.003  # metres or radians by which parts that begin too near may come nearer
_SAG = 0.05  # rad by which a joint that begins past its limit may settle further
_ZERO_ERRORS = (0.1, 0.15, 0.2, 0.27, 0.35, 0.45, 0.6, 0.8, 1.1, 1.57)  # rad, either way
_END_STOP_LEVER = 0.3  # metres that a radian past an end stop counts for


@dataclass(frozen=True)
class Miscalibrations:
    """Robots that differ from the model in one sign or zero. At a reading q, one is at sign · q + zero."""

    rig: JointRig
    signs: np.ndarray
    zeros: np.ndarray
    """(robot, joint), each."""

    @classmethod
    def of(cls, rig: JointRig) -> "Miscalibrations":
        one_joint = np.eye(len(rig.channels))
        errors = np.outer([-1, 1], _ZERO_ERRORS).reshape(-1, 1, 1)
        zeros = np.vstack([0 * one_joint, *(errors * rig.radian * one_joint)])
        signs = np.ones_like(zeros)
        signs[: len(one_joint)] -= 2 * one_joint
        return cls(rig, signs, zeros)

    def __len__(self) -> int:
        return len(self.signs)

    @property
    def likelihoods(self) -> np.ndarray:
        """Relative ones. A wrong sign is as common as the whole spread of a joint's wrong zeros."""
        return np.where((self.signs < 0).any(axis=1), len(_ZERO_ERRORS), 1)

    @property
    def is_far_out(self) -> np.ndarray:
        """Which have a zero that is further out than is likely."""
        return abs(self.zeros / self.rig.radian).max(axis=1) > _LIKELY_ZERO_ERROR

    def only(self, mask: np.ndarray) -> "Miscalibrations":
        return replace(self, signs=self.signs[mask], zeros=self.zeros[mask])

    def depths(self, poses: np.ndarray) -> np.ndarray:
        """(robot, pose): how far each would be in the table, in itself or past an end stop (m).

        It is negative where that is only near, and minus infinity where nothing is nearer than on the model.
        """
        if not len(self):
            return np.zeros((0, len(poses)))
        true_poses = self.signs[:, None] * poses + self.zeros[:, None]
        gaps = self._gaps(true_poses.reshape(-1, poses.shape[1])).reshape(len(self), len(poses), -1)
        joints = poses.shape[1]
        # To count an end stop against a zero that is far out would halve the range of most joints.
        gaps[self.is_far_out, :, -joints:] = np.inf
        modelled = self._gaps(poses)
        near = np.append(self.rig.collisions.margins(NEAR), [NEAR] * joints)
        is_nearer = gaps < np.minimum(modelled - _SLACK, near)
        return np.where(is_nearer, modelled.clip(max=0) - gaps, -np.inf).max(axis=2)

    def _gaps(self, poses: np.ndarray) -> np.ndarray:
        """Of each pair that can collide, and then of each joint to its end stops."""
        low, high = self.rig.end_stops
        travel = np.minimum(poses - low, high - poses) / self.rig.radian
        return np.hstack([self.rig.collisions.gaps(poses), _END_STOP_LEVER * travel])


class Clearances:
    """Whether poses keep the joints within their limits, and the links clear of each other and the table."""

    def __init__(
        self, rig: JointRig, clearance: float, start: np.ndarray, suspects: Miscalibrations | None = None
    ) -> None:
        """What is too near at `start` or at home, as in a folded arm, may touch, and go no deeper.

        The poses must also touch nothing on any of the `suspects`.
        """
        self._rig = rig
        self._suspects = suspects
        low, high = rig.limits
        sag = _SAG * rig.radian
        self._low = np.where(start < low, start - sag, low) - _SLACK
        self._high = np.where(start > high, start + sag, high) + _SLACK
        margins = rig.collisions.margins(clearance)
        usual = rig.collisions.gaps(np.array([start, rig.home_positions])).min(axis=0)
        with_room = np.minimum(margins, usual - margins / 2)  # for what begins only just clear
        self._least = np.where(usual < margins, usual.clip(max=0) - _SLACK, with_room)
        if suspects:
            self._deepest = suspects.depths(start[None]).clip(min=0) + _SLACK

    def breach(self, poses: np.ndarray) -> str:
        """The first, in words; or nothing."""
        is_past = (poses < self._low) | (poses > self._high)
        if is_past.any():
            return f"takes {self._rig.tree.names[is_past.any(axis=0).argmax()]} past its limit"
        is_near = self._rig.collisions.gaps(poses, exact_within=self._least) < self._least
        if is_near.any():
            return "brings {} too near {}".format(*self._rig.collisions.in_words(np.argwhere(is_near)[0, 1]))
        if self._suspects and (self._suspects.depths(poses[::4]) > self._deepest).any():
            return "would touch something if a sign or a zero were wrong"
        return ""
