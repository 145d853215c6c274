"""Where a log took each joint, and how fast."""

from typing import NamedTuple

import numpy as np

from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.logs.recording import Recording

_PERIOD = 0.04  # seconds over which speeds are taken
_NEAR = 0.3  # rad: how far beyond the log's positions a fit is trusted
_FASTER = 1.5  # the same, as a ratio of speeds
_MOST_NOVELTY = 0.06  # of a step's cost
_STILL = 0.05  # rad


class Coverage(NamedTuple):
    """Each has a number for each joint."""

    lowest: np.ndarray
    highest: np.ndarray
    fastest: np.ndarray
    seconds: np.ndarray

    @classmethod
    def of(cls, recordings: list[Recording]) -> "Coverage":
        runs = [run.states["joints"].at(np.arange(*run.span, _PERIOD)) for run in recordings]
        positions = np.vstack(runs)
        speeds = np.vstack([abs(np.diff(run, axis=0)) / _PERIOD for run in runs])
        seconds = np.full(positions.shape[1], sum(run.seconds for run in recordings))
        return cls(positions.min(axis=0), positions.max(axis=0), np.quantile(speeds, 0.998, axis=0), seconds)

    def with_more(self, other: "Coverage") -> "Coverage":
        """`other` may be of the same logs and more, so the seconds are not added."""
        return Coverage(np.minimum(self.lowest, other.lowest), *np.maximum(self[1:], other[1:]))

    def outside(self, state: JointState, rig: JointRig) -> float:
        """The share of a batch's joints that are far from, or much faster than, any in the log."""
        is_outside = abs(state.velocities) > _FASTER * self.fastest
        if rig.control != "torque":  # under which the links' model knows every pose
            is_outside |= (self._distances(state, rig) > _NEAR) & ~rig.wheels
        return float(is_outside.mean())

    def novelty(self, state: JointState, rig: JointRig) -> np.ndarray:
        """A smooth cost for each robot, which grows as its joints leave the log's positions."""
        return _MOST_NOVELTY * np.tanh((self._distances(state, rig) - _NEAR / 3).clip(min=0).sum(axis=1))

    def _distances(self, state: JointState, rig: JointRig) -> np.ndarray:
        """Of each joint, beyond those positions (rad)."""
        return np.maximum(self.lowest - state.positions, state.positions - self.highest) / rig.radian

    def advice(self, rig: JointRig) -> list[str]:
        """Sentences on the joints that hardly moved, and on those that passed the model's limits."""
        names = np.array(rig.tree.names)
        advice = []
        still = names[self.highest - self.lowest < _STILL * rig.radian]
        if len(still):
            advice.append(f"These joints hardly moved, so their numbers are guesses: {', '.join(still)}.")
        overshoot = np.maximum(rig.end_stops[0] - self.lowest, self.highest - rig.end_stops[1])
        past = names[overshoot > _NEAR / 2 * rig.radian]
        if len(past):
            advice.append(
                f"The log passes the model's limits on {', '.join(past)}. See robot.limits and robot.zeros."
            )
        return advice
