"""How a walk is measured."""

from collections.abc import Mapping

import numpy as np

from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState
from sim2real.jointed.rotations import in_body


def twist_of(state: LegState) -> np.ndarray:
    """In the trunk's own frame."""
    velocity = in_body(state.trunk[ORIENTATION], state.trunk[VELOCITY])
    return np.column_stack([velocity[:, :2], state.trunk[SPIN][:, 2]])


def planted(before: LegState, after: LegState) -> np.ndarray:
    """The feet that were down all through a step."""
    return np.maximum(before.feet[..., 2], after.feet[..., 2]) < TOUCHING


def slips(before: LegState, after: LegState, period: float) -> np.ndarray:
    """How fast each of those moved (m/s). A ball that rolls counts too."""
    return planted(before, after) * np.linalg.norm((after.feet - before.feet)[..., :2], axis=2) / period


class GaitMeter:
    def __init__(self, rig: LeggedRig, count: int) -> None:
        self._rig = rig
        self._peaks = np.zeros((count, len(rig.feet)))
        self._turns = np.zeros((count, len(rig.channels)))

    def begin(self, mask: np.ndarray) -> None:
        self._peaks[mask] = 0
        self._turns[mask] = 0

    def counts(
        self, before: LegState, after: LegState, twist_error: np.ndarray, is_stepping: np.ndarray
    ) -> dict[str, np.ndarray]:
        """One step's part of each robot's totals. `is_stepping` marks those that were asked to move."""
        period = self._rig.period
        is_down = after.feet[..., 2] < TOUCHING
        lands = is_down & (self._peaks >= TOUCHING) & is_stepping[:, None]
        turns = after.commands - before.commands
        counts = {
            "speed": (twist_error[:, :2] ** 2).sum(axis=1),
            "turn": twist_error[:, 2] ** 2,
            "landings": lands.sum(axis=1),
            "lift": (lands * self._peaks).sum(axis=1),
            "planted": planted(before, after).sum(axis=1),
            "slip": slips(before, after, period).sum(axis=1),
            "work": (after.efforts * after.velocities).clip(min=0).sum(axis=1) * period,
            "way": np.linalg.norm(after.trunk[VELOCITY][:, :2], axis=1) * period,
            "roughness": ((turns - self._turns) ** 2).mean(axis=1),
        }
        self._peaks = np.where(is_down, 0, np.maximum(self._peaks, after.feet[..., 2]))
        self._turns = turns
        return counts

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        def ratio(top: str, bottom: str) -> np.ndarray:
            return means[top] / np.where(means[bottom] > 0, means[bottom], 1)

        return {
            "speed_error": np.sqrt(ratio("speed", "steps")),
            "yaw_rate_error": np.sqrt(ratio("turn", "steps")),
            "gait/foot_lift": ratio("lift", "landings"),
            "gait/foot_slip": ratio("slip", "planted"),
            "gait/cost_of_transport": ratio("work", "way") / self._rig.weight,
            "gait/roughness": np.sqrt(ratio("roughness", "steps")),
        }
