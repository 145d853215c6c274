"""How a walk is measured."""

import math
from collections import Counter
from typing import Any

import numpy as np

from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState
from sim2real.jointed.rotations import rotation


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
        if mask.all():
            self._counts = mask.copy()
            self._sums["episodes"] += len(mask)
        else:
            self._counts &= ~mask
        self._peaks[mask] = 0
        self._turns[mask] = 0

    def add(
        self, before: LegState, after: LegState, miss: np.ndarray, fell: np.ndarray, steps: np.ndarray
    ) -> None:
        """`miss` is of the twist, and `steps` marks the robots that were asked to move."""
        period = self._rig.period
        is_down = after.feet[..., 2] < TOUCHING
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
        self._peaks = np.where(is_down, 0, np.maximum(self._peaks, after.feet[..., 2]))
        self._turns = turns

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
