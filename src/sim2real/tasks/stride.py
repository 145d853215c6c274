"""A reference stride, from the robot's own kinematics. It takes no thought for balance.

A walking policy learns corrections to it, since discovering a gait takes more steps than two cores can give.
"""

import math
from typing import NamedTuple

import numpy as np

from sim2real.jointed.legged.rig import LeggedRig
from sim2real.tasks.gait import Gait

_AHEAD = 0.04  # seconds by which a command leads its joint
_SWAY_AHEAD = 0.12  # of a stride, by which the sway leads the feet


class Stride(NamedTuple):
    """Every other foot swings together: a biped's walk, a quadruped's trot, or a hexapod's tripods.

    It moves points, which are the feet, or in a walk on soles their corners. It is only numbers, so that a
    policy can store it.
    """

    cadence: float
    """Strides a second."""
    lift: float
    """How high a foot swings (m)."""
    creep: float
    """The size of twist from which it swings that high."""
    feet: np.ndarray
    """(point, 3): where each stands, in the trunk's frame."""
    lags: np.ndarray
    """(point,): the share of a stride by which each one's own is shifted."""
    inverse_jacobian: np.ndarray
    """(3 · point, joint): from shifts of the points to those of the joints."""
    bearing: np.ndarray
    """(point, joint): how far the targets must lead, for that point's foot to bear all the weight."""
    sway: float
    """How far the trunk moves towards the foot that is down (m)."""
    centring: np.ndarray
    """(joint,): what levels the soles, and brings them under the centre of mass."""

    @classmethod
    def of(cls, rig: LeggedRig, gait: Gait) -> "Stride":
        home = rig.home_positions[None]
        if gait.name == "walk" and rig.has_soles:
            feet = rig.contacts.feet
            (points,) = rig.contact_points(home)
            jacobians = rig.contact_jacobians(home)[:, 0]
            levers = jacobians[..., 2].reshape(len(rig.feet), 4, -1).mean(axis=1)[feet]
            centring = _centring(rig, points)
        else:
            feet = np.arange(len(rig.feet))
            (points,) = rig.foot_centres(home)
            jacobians = rig.foot_jacobians(home)[:, 0]
            levers = jacobians[..., 2]
            centring = np.zeros_like(points)
        inverse_jacobian = np.linalg.pinv(np.hstack(list(jacobians)), rcond=0.02)
        stiffness = rig.tree.column("stiffness")
        return cls(
            cadence=gait.cadence,
            lift=gait.lift,
            creep=gait.creep,
            feet=points,
            lags=lags_of(rig)[feet],
            inverse_jacobian=inverse_jacobian,
            bearing=-rig.weight * levers / np.where(stiffness > 0, stiffness, np.inf),
            sway=gait.sway,
            centring=centring.ravel() @ inverse_jacobian,
        )

    def stepping(self, twist: np.ndarray) -> np.ndarray:
        """From 0, where a robot should stand still, to 1."""
        return (np.sqrt((twist * twist).sum(axis=1)) / self.creep).clip(max=1)

    def foot_shifts(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """(batch, point, 3): where each should be, from where it stands, at that share of a stride.

        A foot swings for the first half of its own stride. In the second, it keeps its place on the floor.
        """
        own = (phase[:, None] + self.lags) % 1
        ahead = np.where(own < 0.5, -np.cos(math.tau * own), 3 - 4 * own)
        velocities = twist[:, None, :2] + twist[:, None, 2:] * self.feet[:, 1::-1] * [-1, 1]
        lifts = self.lift * self.stepping(twist)[:, None] * np.sin(math.tau * own).clip(min=0) ** 2
        return np.concatenate([ahead[..., None] * velocities / (4 * self.cadence), lifts[..., None]], axis=2)

    def offsets(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """(batch, joint): the joints' targets for that stride, from the stance."""
        phase = phase + _AHEAD * self.cadence
        shifts = self.foot_shifts(phase, twist)
        loads = (1 - 3 * shifts[..., 2] / self.lift).clip(min=0)
        loads = loads / loads.sum(axis=1)[:, None]
        if self.sway:
            side = np.sign(self.feet[self.lags == 0, 1].mean())  # of the foot that swings first
            aside = side * self.sway * self.stepping(twist) * np.sin(math.tau * (phase + _SWAY_AHEAD))
            shifts = shifts + aside[:, None, None] * np.array([0, 1, 0])
        return shifts.reshape(len(phase), -1) @ self.inverse_jacobian + loads @ self.bearing + self.centring


def lags_of(rig: LeggedRig) -> np.ndarray:
    """(foot,): 0 for every other foot, and a half for the rest."""
    (feet,) = rig.foot_centres(rig.home_positions[None])
    is_left = feet[:, 1] > 0
    places = np.where(is_left, is_left.cumsum(), (~is_left).cumsum())  # from the front, on its own side
    return (places + is_left) % 2 / 2


def _centring(rig: LeggedRig, corners: np.ndarray) -> np.ndarray:
    """The (corner, 3) shifts that pitch each sole level about its middle, and put that under the centre of
    mass."""
    soles = corners.reshape(-1, 4, 3)
    middles = soles.mean(axis=1, keepdims=True)
    ahead, _, up = np.moveaxis(soles - middles, -1, 0)
    slopes = (ahead * up).sum(axis=1, keepdims=True) / (ahead**2).sum(axis=1, keepdims=True)
    forwards = np.full_like(ahead, rig.centre_of_mass[0] - middles[..., 0].mean())
    return np.stack([forwards, 0 * ahead, -slopes * ahead], axis=-1).reshape(-1, 3)
