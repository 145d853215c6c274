"""A reference stride, from the robot's own kinematics. It takes no thought for balance."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.tasks.jointed_settings import TaskSettings

_CREEP = 0.1  # m/s or rad/s; from this, its feet lift fully
_AHEAD = 0.04  # seconds by which a command leads its joint


class Stride(NamedTuple):
    """Every other foot swings together: a biped's walk, a quadruped's trot, or a hexapod's tripods.

    It is only numbers, so that a policy can store it.
    """

    cadence: float
    """Strides a second."""
    lift: float
    """How high a foot swings (m)."""
    feet: np.ndarray
    """(foot, 3): where each stands, in the trunk's frame."""
    lags: np.ndarray
    """(foot,): the share of a stride by which each one's own is shifted."""
    inverse_jacobian: np.ndarray
    """(3 · foot, joint): from shifts of the feet to those of the joints."""
    bearing: np.ndarray
    """(foot, joint): how far the targets must lead, for that foot to bear all the weight."""

    @classmethod
    def of(cls, rig: LeggedRig, settings: TaskSettings) -> "Stride":
        home = rig.home_positions[None]
        (feet,) = rig.foot_centres(home)
        is_left = feet[:, 1] > 0
        places = np.where(is_left, is_left.cumsum(), (~is_left).cumsum())  # from the front, on its own side
        jacobians = rig.foot_jacobians(home)[:, 0]
        return cls(
            cadence=settings.cadence or 0.42 * math.sqrt(GRAVITY / rig.height),
            lift=settings.foot_lift or rig.height / 4,
            feet=feet,
            lags=(places + is_left) % 2 / 2,
            inverse_jacobian=np.linalg.pinv(np.hstack(list(jacobians)), rcond=0.02),
            bearing=-rig.weight * jacobians[..., 2] / rig.tree.column("stiffness"),
        )

    def foot_shifts(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """(batch, foot, 3): where each should be, from where it stands, at that share of a stride.

        A foot swings for the first half of its own stride. In the second, it keeps its place on the floor.
        """
        own = (phase[:, None] + self.lags) % 1
        ahead = np.where(own < 0.5, -np.cos(math.tau * own), 3 - 4 * own)
        velocities = twist[:, None, :2] + twist[:, None, 2:] * self.feet[:, 1::-1] * [-1, 1]
        lifts = self.lift * stepping(twist)[:, None] * np.sin(math.tau * own).clip(min=0) ** 2
        return np.concatenate([ahead[..., None] * velocities / (4 * self.cadence), lifts[..., None]], axis=2)

    def offsets(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """(batch, joint): the joints' targets for that stride, from the stance."""
        shifts = self.foot_shifts(phase + _AHEAD * self.cadence, twist)
        loads = (1 - 3 * shifts[..., 2] / self.lift).clip(min=0)
        loads = loads / loads.sum(axis=1)[:, None]
        return shifts.reshape(len(phase), -1) @ self.inverse_jacobian + loads @ self.bearing


def stepping(twist: np.ndarray) -> np.ndarray:
    """From 0, where a robot should stand still, to 1."""
    return (np.sqrt((twist * twist).sum(axis=1)) / _CREEP).clip(max=1)
