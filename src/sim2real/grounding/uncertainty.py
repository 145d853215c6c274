"""How far a fit may be off: a standard deviation for each parameter, and other fits that are as plausible."""

import numpy as np

from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.priors import Values
from sim2real.grounding.solver import Solution

_DAMPING = 0.01
"""Of each coordinate's curvature. A rollout is far from linear where the log hardly constrains the fit."""


def standard_deviations(solution: Solution) -> Values:
    """Of each fitted parameter, or of its logarithm if its prior is log-normal, by Laplace's approximation.

    A parameter that the log does not show keeps its prior's, and a fixed one has 0.
    """
    covariance = np.linalg.inv(solution.equations.hessian)
    return solution.space.distances(np.sqrt(np.diag(covariance)))


def plausible_members(solution: Solution, count: int, generator: np.random.Generator) -> list[Values]:
    """The values that `count` other logs of the same robot might have given."""
    points = bootstrap(solution.equations, count, generator, _DAMPING)
    return [solution.values | solution.space.values(point) for point in points]


def bootstrap(
    equations: NormalEquations, count: int, generator: np.random.Generator, damping: float = 0.0
) -> np.ndarray:
    """(count, coordinate) minima under a Bayesian bootstrap of the blocks, from equations at a minimum.

    Each takes one Gauss-Newton step and no further rollout. Undamped, that is exact for a linear model.
    """
    blocks = len(equations.gradients)
    points = []
    for weights in blocks * generator.dirichlet(np.ones(blocks), count):
        change_of_gradient = (weights - 1) @ equations.gradients
        resampled = equations.weighted(weights)
        points.append(resampled.stepped(change_of_gradient, damping * np.diag(resampled.hessian)))
    return np.reshape(points, (count, len(equations.point)))
