"""How a walk is measured."""

from collections.abc import Mapping

import numpy as np

from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState
from sim2real.jointed.rotations import in_body
from sim2real.jointed.tremor import Tremor

NEAR_FULL_EFFORT = 0.8


def twist_of(state: LegState) -> np.ndarray:
    """In the trunk's own frame."""
    velocity = in_body(state.trunk[ORIENTATION], state.trunk[VELOCITY])
    return np.column_stack([velocity[:, :2], state.trunk[SPIN][:, 2]])


def planted(before: LegState, after: LegState) -> np.ndarray:
    """The feet that were down all through a step."""
    return np.maximum(before.feet[..., 2], after.feet[..., 2]) < TOUCHING


def slips(rig: LeggedRig, before: LegState, after: LegState) -> np.ndarray:
    """How fast each of those moved (m/s). A ball that rolls counts too, and a wheel does not."""
    speeds = np.linalg.norm((after.feet - before.feet)[..., :2], axis=2) / rig.period
    return speeds * (planted(before, after) & [not foot.rolls for foot in rig.feet])


class GaitMeter:
    def __init__(self, rig: LeggedRig, count: int, walked: np.ndarray, units: np.ndarray) -> None:
        """`walked` are the joints that count, and `units` is what stands for a radian in each command."""
        self._rig = rig
        self._walked = walked
        self._units = units
        self._most_efforts = rig.top_efforts(None)
        self._tremor = Tremor(rig.period, (count, len(walked)))
        self._peaks = np.zeros((count, len(rig.feet)))
        self._turns = np.zeros((count, len(rig.channels)))

    def begin(self, mask: np.ndarray) -> None:
        self._peaks[mask] = 0
        self._turns[mask] = 0
        self._tremor.begin(mask)

    def counts(
        self,
        before: LegState,
        after: LegState,
        twist: np.ndarray,
        twist_error: np.ndarray,
        is_stepping: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """One step's part of each robot's totals. `is_stepping` marks those that were asked to move."""
        period = self._rig.period
        is_down = after.feet[..., 2] < TOUCHING
        lands = is_down & (self._peaks >= TOUCHING) & is_stepping[:, None]
        turns = (after.commands - before.commands) / self._units
        counts = {
            "speed": (twist_error[:, :2] ** 2).sum(axis=1),
            "turn": twist_error[:, 2] ** 2,
            "speed_asked": (twist[:, :2] ** 2).sum(axis=1),
            "turn_asked": twist[:, 2] ** 2,
            "stepping": is_stepping,
            "tremor": self._tremor.power((after.velocities / self._units)[:, self._walked]),
            "effort": (after.efforts[:, self._walked] ** 2).mean(axis=1),
            "straining": (abs(after.efforts) > NEAR_FULL_EFFORT * self._most_efforts).any(axis=1),
            "landings": lands.sum(axis=1),
            "lift": (lands * self._peaks).sum(axis=1),
            "planted": planted(before, after).sum(axis=1),
            "slip": slips(self._rig, before, after).sum(axis=1),
            "work": (after.efforts * after.velocities).clip(min=0).sum(axis=1) * period,
            "way": np.linalg.norm(after.trunk[VELOCITY][:, :2], axis=1) * period,
            "roughness": ((turns - self._turns)[:, self._walked] ** 2).mean(axis=1),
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
            "gait/steps_a_second": ratio("landings", "stepping") / self._rig.period / len(self._rig.feet),
            "gait/foot_slip": ratio("slip", "planted"),
            "gait/cost_of_transport": ratio("work", "way") / self._rig.weight,
            "gait/roughness": np.sqrt(ratio("roughness", "steps")),
            "gait/torque": np.sqrt(ratio("effort", "steps")),
            "gait/straining": ratio("straining", "steps"),
            "gait/tremor": np.sqrt(ratio("tremor", "steps")),
            "gait/speed_asked": np.sqrt(ratio("speed_asked", "steps")),
            "gait/yaw_rate_asked": np.sqrt(ratio("turn_asked", "steps")),
        }
