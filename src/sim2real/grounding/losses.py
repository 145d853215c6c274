"""Robust losses: what a set of residuals costs, as a negative log-likelihood.

Residuals are (row, sample, column). A row is a piece of the log, such as a window, and a column is a
measured quantity, such as a joint's position. `weights` are those of iteratively reweighted least squares:
times the residuals, they give the cost's gradient.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

_ROUNDING = 0.3  # of a column's mean error; below it, the Laplace loss is weighted as a parabola


class Loss(Protocol):
    def cost(self, residuals: np.ndarray) -> float: ...

    def weights(self, residuals: np.ndarray) -> np.ndarray:
        """A weight for each residual."""

    def unit(self, residuals: np.ndarray) -> float:
        """How much the cost falls when every residual shrinks by a small share, over that share."""

    def curvature(self, residuals: np.ndarray) -> float:
        """The cost's true curvature, over that which the `weights` give it. Reweighting overstates it."""


@dataclass(frozen=True)
class SoftL1:
    """For residuals in units of their usual size: quadratic up to 1, and linear beyond."""

    independence: float = 1.0
    """The share of the residuals that count as independent measurements."""

    def costs(self, residuals: np.ndarray) -> np.ndarray:
        """A cost for each residual."""
        return self.independence * (np.sqrt(1 + residuals**2) - 1)

    def cost(self, residuals: np.ndarray) -> float:
        return float(self.costs(residuals).sum())

    def weights(self, residuals: np.ndarray) -> np.ndarray:
        return self.independence / np.sqrt(1 + residuals**2)

    def unit(self, residuals: np.ndarray) -> float:
        return float((self.weights(residuals) * residuals**2).sum())

    def curvature(self, residuals: np.ndarray) -> float:
        weights = self.weights(residuals)
        return float((weights / (1 + residuals**2)).sum() / weights.sum())


@dataclass(frozen=True)
class Laplace:
    """For residuals whose size is not known beforehand, and differs from column to column.

    Each column's are taken to be Laplacian, of whatever scale they turn out to have. With N independent
    measurements of each, the cost is then  N · Σ log(mean |residual of a column|).
    """

    samples_per_row: float
    """How many independent measurements of each column a row holds."""
    floor: float
    """Added to each mean, in the residuals' unit. Errors smaller than this are not worth fitting."""

    def log_scales(self, residuals: np.ndarray) -> np.ndarray:
        """(…, column) logarithms of the mean errors, for (…, row, sample, column) residuals."""
        return np.log(abs(residuals).mean(axis=(-3, -2)) + self.floor)

    def cost(self, residuals: np.ndarray) -> float:
        return float(self.samples_per_row * len(residuals) * self.log_scales(residuals).sum())

    def weights(self, residuals: np.ndarray) -> np.ndarray:
        scales = np.exp(self.log_scales(residuals))
        independence = self.samples_per_row / residuals.shape[1]
        return independence / scales / np.hypot(residuals, _ROUNDING * scales)

    def unit(self, residuals: np.ndarray) -> float:
        rows, _, columns = residuals.shape
        return self.samples_per_row * rows * columns

    def curvature(self, residuals: np.ndarray) -> float:
        """The ratio by Fisher's information, which is 1 over the square of the scale."""
        scales = np.exp(self.log_scales(residuals))
        return float(1 / (scales / np.hypot(residuals, _ROUNDING * scales)).mean())
