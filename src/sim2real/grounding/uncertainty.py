"""How far a fit may be off: an interval for each parameter, and other fits that are as plausible."""

import math

import numpy as np
from scipy.optimize import lsq_linear

from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.priors import Values
from sim2real.grounding.solver import Solution

Z_90 = 1.645  # standard deviations, for 90%


def standard_deviations(solution: Solution) -> Values:
    """Each parameter's standard deviation, by Laplace's approximation; of its logarithm, if it is log-normal.

    A parameter that the log does not show keeps its prior's, and a fixed one has 0.
    """
    covariance = np.linalg.inv(solution.equations.hessian)
    return solution.space.distances(np.sqrt(np.diag(covariance)))


def intervals(solution: Solution, least_deviations: Values) -> dict[str, np.ndarray]:
    """The lowest and the highest value of each parameter's 90% interval, which holds the solution's own.

    `least_deviations` are for errors of the model, which no length of log lessens. They add to those that
    `standard_deviations` gives, and have their units.
    """
    space = solution.space
    equations = solution.equations
    least = space.lengths(least_deviations)
    reach = Z_90 * np.sqrt(np.diag(np.linalg.inv(equations.hessian)) + least**2)
    likeliest = _nearest_within_bounds(equations, -np.linalg.solve(equations.hessian, equations.gradient))
    low = space.values(np.minimum(likeliest - reach, equations.point).clip(min=space.low))
    high = space.values(np.maximum(likeliest + reach, equations.point).clip(max=space.high))
    return {name: np.array([low[name], high[name]]) for name in low}


def plausible_steps(equations: NormalEquations, count: int, generator: np.random.Generator) -> np.ndarray:
    """(count, coordinate) steps from the equations' point to draws from the posterior about it.

    They come in opposite pairs, so that a few have the right mean, but where a bound is in the way.
    """
    root = np.linalg.cholesky(equations.hessian)
    noise = generator.normal(size=(len(equations.point), math.ceil(count / 2)))
    steps = np.linalg.solve(root.T, noise).T
    paired = np.stack([steps, -steps], axis=1).reshape(-1, len(equations.point))[:count]
    points = [_nearest_within_bounds(equations, step) for step in paired]
    return np.reshape(points, paired.shape) - equations.point


def _nearest_within_bounds(equations: NormalEquations, step: np.ndarray) -> np.ndarray:
    """The point that fits most as that step would. Clipping would spoil the balance between parameters."""
    root = np.linalg.cholesky(equations.hessian).T
    bounds = (equations.low, equations.high)
    return lsq_linear(root, root @ (equations.point + step), bounds, method="bvls").x


def bootstrap(equations: NormalEquations, count: int, generator: np.random.Generator) -> np.ndarray:
    """(count, coordinate) minima under a Bayesian bootstrap of the blocks, from equations at a minimum.

    Each takes one Gauss-Newton step and no further rollout, which is exact for a linear model.
    """
    blocks = len(equations.gradients)
    points = []
    for weights in blocks * generator.dirichlet(np.ones(blocks), count):
        change_of_gradient = (weights - 1) @ equations.gradients
        points.append(equations.weighted(weights).stepped(change_of_gradient))
    return np.reshape(points, (count, len(equations.point)))
