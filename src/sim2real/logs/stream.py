"""Values against time."""

from typing import NamedTuple

import numpy as np
from typing_extensions import Self


class Stream(NamedTuple):
    times: np.ndarray
    """Seconds, strictly increasing."""
    values: np.ndarray
    """A row for each."""

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """From rows of a time and its values: the finite ones, and of any that share a stamp the last.

        Where that is all of them, and they are in order, its values are a view of `rows`.
        """
        is_finite = np.isfinite(rows).all(axis=1)
        times = rows[:, 0].copy()
        if is_finite.all() and (np.diff(times) > 0).all():
            return cls(times, rows[:, 1:])
        newest_first = np.flatnonzero(is_finite)[::-1]
        times, kept = np.unique(times[newest_first], return_index=True)
        return cls(times, rows[newest_first[kept], 1:])

    def at(self, times: np.ndarray) -> np.ndarray:
        """The values at `times`, interpolated, as suits a measurement."""
        return np.stack([np.interp(times, self.times, column) for column in self.values.T], axis=-1)

    def held_mean(self, times: np.ndarray, period: float) -> np.ndarray:
        """The mean over the period from each time, with each value held until the next, as a command is.

        A sample would lose when in the period a command changed, and so misjudge the delay.
        """
        knots = np.append(self.times, max(self.times[-1], times.max()) + period)
        areas = np.cumsum(self.values * np.diff(knots)[:, None], axis=0)
        integral = Stream(knots, np.vstack([np.zeros_like(areas[0]), areas]))
        return (integral.at(times + period) - integral.at(times)) / period
