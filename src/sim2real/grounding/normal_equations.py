"""The Gauss-Newton model of a cost about one point, kept apart for each block of the log."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from typing_extensions import Self

_ON_A_BOUND = 1e-9


@dataclass(frozen=True)
class NormalEquations:
    """The normal equations of the data's cost, plus a normal prior on the point.

    Blocks are long enough to be about independent of each other. Weighting them gives the equations of a log
    that lacks some of them, for cross-validation, or has more of some, for a bootstrap.
    """

    point: np.ndarray
    hessians: np.ndarray
    """(block, coordinate, coordinate): JᵀWJ."""
    gradients: np.ndarray
    """(block, coordinate): JᵀWr."""
    low: float | np.ndarray = -np.inf
    high: float | np.ndarray = np.inf
    """Bounds on the point."""
    precision: np.ndarray | None = None
    """The prior's, which is centred on the origin. Unset, the identity."""

    @classmethod
    def of(cls, point: np.ndarray, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """From each block's weighted (residual, coordinate) Jacobian and weighted residuals, unbounded."""
        hessians = []
        gradients = []
        for jacobian, residuals in blocks:
            hessians.append(jacobian.T @ jacobian)
            gradients.append(jacobian.T @ residuals)
        return cls(point, np.array(hessians), np.array(gradients))

    @cached_property
    def hessian(self) -> np.ndarray:
        prior = np.eye(len(self.point)) if self.precision is None else self.precision
        return self.hessians.sum(axis=0) + prior

    @property
    def gradient(self) -> np.ndarray:
        return self.gradients.sum(axis=0) + self.prior_gradient(self.point)

    def prior_gradient(self, point: np.ndarray) -> np.ndarray:
        return point if self.precision is None else self.precision @ point

    def weighted(self, block_weights: np.ndarray) -> Self:
        """The equations with each block counted so many times."""
        return replace(
            self,
            hessians=block_weights[:, None, None] * self.hessians,
            gradients=block_weights[:, None] * self.gradients,
        )

    def moved_to(self, point: np.ndarray) -> Self:
        """The same quadratic model, about another point."""
        return replace(self, point=point, gradients=self.gradients + self.hessians @ (point - self.point))

    def minimum(self, damping: float | np.ndarray = 0.0, length: float = 1.0) -> np.ndarray:
        """The point after `length` times a Gauss-Newton step, with `damping` on the Hessian's diagonal."""
        return self.stepped(self.gradient, damping, length)

    def stepped(
        self, gradient: np.ndarray, damping: float | np.ndarray = 0.0, length: float = 1.0
    ) -> np.ndarray:
        """As `minimum`, against another `gradient`. A coordinate that is pressed on a bound stays there."""
        is_held_low = (self.point <= self.low + _ON_A_BOUND) & (gradient > 0)
        is_held_high = (self.point >= self.high - _ON_A_BOUND) & (gradient < 0)
        moves = ~(is_held_low | is_held_high)
        damped = (self.hessian + damping * np.eye(len(self.point)))[np.ix_(moves, moves)]
        point = self.point.copy()
        point[moves] -= length * np.linalg.solve(damped, gradient[moves])
        return point.clip(self.low, self.high)
