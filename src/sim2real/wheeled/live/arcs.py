"""The arcs that a base sweeps at steady velocities. A point is a complex number in the body frame (m)."""

import numpy as np

SPACING = 0.05
"""The distance between the poses at which an arc is checked (m)."""
TRACKING_ERROR = 0.15
"""How far a base may leave its arc, for each metre that it goes (m)."""

_MOST_POSES = 64  # on each arc
_ROUNDING = 1e-9


class Arcs:
    """Poses along several arcs at once, by (pose, arc). A short arc repeats its last pose."""

    def __init__(
        self, velocities: np.ndarray, yaw_rates: np.ndarray, seconds: np.ndarray, lengths: np.ndarray
    ) -> None:
        self.velocities = velocities
        self.yaw_rates = yaw_rates
        self.lengths = lengths
        steps = np.minimum(_MOST_POSES - 1, 1 + (lengths / SPACING).astype(int))
        self.times = np.minimum(np.arange(steps.max() + 1)[:, None], steps) * (seconds / steps)
        half_turns = yaw_rates * self.times / 2
        halfway = np.exp(1j * half_turns)
        self.centres = velocities * self.times * np.sinc(half_turns / np.pi) * halfway
        self.headings = halfway * halfway
        self.tracking_errors = TRACKING_ERROR * abs(velocities) * self.times

    def passing(self, points: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the indices of each arc and point where the centre may come within that arc's reach."""
        arcs, near = np.nonzero(abs(points) < (self.lengths + reaches)[:, None])
        speeds = abs(self.velocities)
        bends = (self.yaw_rates / np.maximum(speeds, _ROUNDING))[arcs]
        ahead = points[near] * np.exp(-1j * np.angle(self.velocities))[arcs]
        # The distance from the arc's circle, in a form that holds for a straight line too.
        beside = (bends * abs(ahead) ** 2 - 2 * ahead.imag) / (1 + abs(bends * ahead - 1j))
        passed = abs(beside) < reaches[arcs]
        return arcs[passed], near[passed]

    def first_below_zero(self, margins: np.ndarray, arcs: np.ndarray) -> np.ndarray:
        """Give the time at which a margin first falls below zero on each arc, or infinity.

        `margins` are (pose, column), and `arcs` says which arc each column belongs to.
        """
        rows = (margins < -_ROUNDING).argmax(axis=0)
        firsts = np.full(len(self.lengths), np.inf)
        (columns,) = rows.nonzero()
        rows = rows[columns]
        arcs = arcs[columns]
        before = margins[rows - 1, columns]
        after = margins[rows, columns]
        crossings = rows - 1 + np.maximum(before / (before - after), 0)
        np.minimum.at(firsts, arcs, crossings * self.times[1, arcs])
        return firsts
