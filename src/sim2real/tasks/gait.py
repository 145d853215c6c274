"""What good walking looks like, and how it is measured."""

import math
from collections import Counter
from typing import Any

import numpy as np

from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.rotations import rotation, up_in
from sim2real.tasks.jointed_settings import TaskSettings

_CREEP = 0.1  # m/s or rad/s; from this, its feet lift fully
_AHEAD = 0.04  # seconds by which a command leads its joint


class Gait:
    """Every other foot swings together: a biped's walk, a quadruped's trot, or a hexapod's tripods."""

    def __init__(self, rig: LeggedRig, settings: TaskSettings) -> None:
        self._rig, self._lift = rig, settings.foot_lift or rig.height / 4
        self.cadence = settings.cadence or 0.42 * math.sqrt(GRAVITY / rig.height)
        (self._centres,) = rig.foot_centres(home := rig.home_positions[None])
        is_left = self._centres[:, 1] > 0
        places = np.where(is_left, is_left.cumsum(), (~is_left).cumsum())  # from the front, on its own side
        self._lags = (places + is_left) % 2 / 2
        jacobians = list(rig.foot_jacobians(home)[:, 0])
        self._to_joints = np.linalg.pinv(np.hstack(jacobians), rcond=0.02)
        self._to_bear = -rig.weight * np.array(jacobians)[..., 2] / rig.tree.column("stiffness")
        """(foot, joint): how far the commands must lead, for that foot to bear all the weight."""

    def is_stepping(self, twist: np.ndarray) -> np.ndarray:
        """From 0, where it should stand still, to 1."""
        return (np.linalg.norm(twist, axis=1) / _CREEP).clip(max=1)

    def strides(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """(batch, foot, 3): where each should be, from where it stands, at that share of a stride.

        A foot swings for the first half of its own stride. In the second, it keeps its place on the floor.
        """
        own = (phase[:, None] + self._lags) % 1
        ahead = np.where(own < 0.5, -np.cos(math.tau * own), 3 - 4 * own)
        velocities = twist[:, None, :2] + twist[:, None, 2:] * self._centres[:, 1::-1] * [-1, 1]
        lifts = self._lift * self.is_stepping(twist)[:, None] * np.sin(math.tau * own).clip(min=0) ** 2
        return np.dstack([ahead[..., None] * velocities / (4 * self.cadence), lifts])

    def offsets(self, phase: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """The joints' targets for that stride, from the stance. They take no thought for balance."""
        phase = phase + _AHEAD * self.cadence
        strides = self.strides(phase, twist)
        loads = (1 - 3 * strides[..., 2] / self._lift).clip(min=0)
        loads = loads / loads.sum(axis=1, keepdims=True)
        return strides.reshape(len(phase), -1) @ self._to_joints + loads @ self._to_bear

    def form(
        self, before: LegState, after: LegState, correction: np.ndarray, phase: np.ndarray, twist: np.ndarray
    ) -> np.ndarray:
        """1 for a level and calm walk whose feet keep time. Each fault is set against a tolerance."""
        rig = self._rig
        faults = (
            (correction / rig.radian, 0.35),
            ((after.commands - before.commands) / rig.radian / rig.period, 25.0),  # rad/s
            (after.feet[..., 2] - self.strides(phase, twist)[..., 2], 0.35 * self._lift),
            (slips(before, after, rig.period), 0.7),  # m/s
            (up_in(after.trunk[ORIENTATION])[:, :2], 0.15),  # rad
            (after.trunk[SPIN][:, :2], 3.0),  # rad/s
            (after.trunk[:, 2:3] - rig.height, 0.3 * rig.height),
        )
        return np.exp(-0.5 * sum(((each / tolerance) ** 2).mean(axis=1) for each, tolerance in faults))


def twist_of(state: LegState) -> np.ndarray:
    """In the trunk's own frame."""
    velocity = rotation(state.trunk[ORIENTATION]).apply(state.trunk[VELOCITY], inverse=True)
    return np.column_stack([velocity[:, :2], state.trunk[SPIN][:, 2]])


def planted(before: LegState, after: LegState) -> np.ndarray:
    """The feet that were down all through a step."""
    return np.maximum(before.feet[..., 2], after.feet[..., 2]) < TOUCHING


def slips(before: LegState, after: LegState, period: float) -> np.ndarray:
    """How fast each of those moved (m/s). A ball that rolls counts too."""
    return planted(before, after) * np.linalg.norm((after.feet - before.feet)[..., :2], axis=2) / period


class GaitMeter:
    """Over the episodes that were begun together. One that only fills in after a fall is not counted."""

    def __init__(self, rig: LeggedRig, count: int) -> None:
        self._rig = rig
        self._sums = Counter[str]()
        self._counts = np.zeros(count, bool)
        self._peaks = np.zeros((count, len(rig.feet)))
        self._turns = np.zeros((count, len(rig.channels)))

    def begin(self, mask: np.ndarray) -> None:
        self._counts = mask.copy() if mask.all() else self._counts & ~mask
        self._sums["episodes"] += int(mask.all()) * len(mask)
        self._peaks[mask], self._turns[mask] = 0, 0

    def add(
        self, before: LegState, after: LegState, miss: np.ndarray, fell: np.ndarray, steps: np.ndarray
    ) -> None:
        """`miss` is of the twist, and `steps` marks the robots that were asked to move."""
        period, is_down = self._rig.period, after.feet[..., 2] < TOUCHING
        lands = is_down & (self._peaks >= TOUCHING) & steps[:, None]
        turns = after.commands - before.commands
        totals = {
            "steps": self._counts,
            "falls": fell,
            "speed": miss[:, :2] ** 2,
            "turn": miss[:, 2] ** 2,
            "landings": lands,
            "lift": lands * self._peaks,
            "planted": planted(before, after),
            "slip": slips(before, after, period),
            "work": (after.efforts * after.velocities).clip(min=0) * period,
            "way": np.linalg.norm(after.trunk[VELOCITY][:, :2], axis=1) * period,
            "roughness": ((turns - self._turns) ** 2).mean(axis=1),
        }
        self._sums.update({name: each[self._counts].sum().item() for name, each in totals.items()})
        self._peaks, self._turns = np.where(is_down, 0, np.maximum(self._peaks, after.feet[..., 2])), turns

    def measures(self) -> dict[str, Any]:
        def ratio(top: str, bottom: str) -> float:
            return self._sums[top] / (self._sums[bottom] or 1)

        return {
            "speed_error": math.sqrt(ratio("speed", "steps")),
            "yaw_rate_error": math.sqrt(ratio("turn", "steps")),
            "fall_rate": ratio("falls", "episodes"),
            "gait": {
                "foot_lift": ratio("lift", "landings"),
                "foot_slip": ratio("slip", "planted"),
                "cost_of_transport": ratio("work", "way") / self._rig.weight,
                "roughness": math.sqrt(ratio("roughness", "steps")),
            },
        }
