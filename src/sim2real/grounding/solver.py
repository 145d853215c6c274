"""Levenberg-Marquardt with priors, bounds and a robust loss, for residuals that come from rollouts.

It minimises  loss(residuals) + Σ ((value - prior's mean) / prior's standard deviation)² / 2.

A simulator plays many sets of values at once for little more than the price of one. So an iteration asks for
just two batches: the finite differences of the Jacobian, and then steps of several dampings, of which the
best is taken. Those also see past the kinks that friction and limits put in the cost.

Give it a prior for each parameter, and a function from sets of values to residuals. This example fits a gain
and a lag to a step response:

    import numpy as np

    from sim2real.grounding.losses import Laplace
    from sim2real.grounding.priors import Prior
    from sim2real.grounding.solver import Problem, solve
    from sim2real.grounding.uncertainty import standard_deviations

    times = np.linspace(0, 2, 100)
    logged = 0.8 * (1 - np.exp(-times / 0.3)) + np.random.default_rng(0).normal(0, 0.01, 100)

    def residuals(sets):
        played = np.array([each["gain"] * (1 - np.exp(-times / each["lag"])) for each in sets])
        return (played - logged).reshape(len(sets), -1, 1, 1)  # set, row, sample, column

    priors = {"gain": Prior(1.0, 0.3, low=0), "lag": Prior(0.1, 1.0, is_log=True)}
    problem = Problem(priors, residuals, Laplace(samples_per_row=1, floor=1e-4), difference_step=0.01)
    solution = solve(problem, {"gain": 1.0, "lag": 0.1}, iterations=20)
    print(solution.values, standard_deviations(solution))
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sim2real.grounding.losses import Loss
from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.pooling import pooled
from sim2real.grounding.priors import ParameterSpace, Prior, Values

_BLOCKS = 12  # of consecutive rows
_TRIALS = ((1e-4, 2.0), (1e-4, 1.0), (0.01, 1.0), (0.2, 1.0), (3.0, 1.0))
"""Each a damping and a length. Reweighting makes the plain step too short, so twice that is tried too."""


@dataclass(frozen=True)
class Problem:
    """What a kind of robot gives to be fitted."""

    priors: Mapping[str, Prior]
    """Of the parameters to fit. Any others keep the values that they start with."""
    residuals: Callable[[list[Values]], np.ndarray]
    """(set, row, sample, column) differences from the log, for several sets of values. Rows go by time."""
    loss: Loss
    difference_step: float
    """Of the finite differences, in standard deviations of the priors."""
    patience: int = 1
    """How many iterations may stall before it stops. A cost with kinks needs 2, one for each side."""
    least_curvature: float = 1.0
    """A coordinate is damped in proportion to its curvature, or to this if that is more. The prior's is 1.

    Under very wide priors, one that the log hardly shows would otherwise leap to where it ruins every step.
    """
    sparsity: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For a parameter that is an array: (entry, column), whether each entry affects each column.

    Entries that share no column are varied in one rollout. Unless it is listed, each affects every column.
    """
    scaled_with: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a log-normal parameter, others of its shape that the residuals feel mostly in proportion to it.

    Scaling them all at once is then a long, curved valley of the cost. The solver measures the slope along it
    directly, where differences across it would only give noise, and follows the curve when it steps.
    """


class Solution(NamedTuple):
    values: Values
    """Those that were fitted, among those that were not."""
    residuals: np.ndarray
    """(row, sample, column), with those values."""
    space: ParameterSpace
    equations: NormalEquations
    """About the solution, with the Jacobian of the last iteration."""


def solve(problem: Problem, start: Values, iterations: int, tolerance: float = 0.002) -> Solution:
    """The values of least cost that are found from `start`, in at most so many iterations (at least 1).

    An iteration stalls if it gains less than shrinking every residual by the share `tolerance` would.
    """
    objective = _Objective(problem, start)
    point = objective.space.point(start)
    (residuals,) = objective.residuals([point])
    stalls = 0
    for iteration in range(iterations):
        # Differences to alternate sides keep a kink on one side from stopping the descent.
        equations = objective.linearised(point, residuals, problem.difference_step * (-1) ** iteration)
        curvature = np.diag(equations.hessian).clip(min=problem.least_curvature)
        trials = [equations.minimum(damping * curvature, length) for damping, length in _TRIALS]
        trials = [objective.along_the_valleys(point, trial) for trial in trials]
        outcomes = objective.residuals(trials)
        costs = [objective.cost(equations, *pair) for pair in zip(trials, outcomes, strict=True)]
        best = int(np.argmin(costs))
        gain = objective.cost(equations, point, residuals) - costs[best]
        if gain > 0:
            point = trials[best]
            residuals = outcomes[best]
        if gain <= tolerance * problem.loss.unit(residuals):
            stalls += 1
        if stalls == problem.patience:
            break
    return Solution(objective.values(point), residuals, objective.space, equations.moved_to(point))


def linearise(problem: Problem, values: Values) -> Solution:
    """The problem about `values`, which are not moved, with the cost's true curvature."""
    objective = _Objective(problem, values)
    point = objective.space.point(values)
    (residuals,) = objective.residuals([point])
    equations = objective.linearised(point, residuals, problem.difference_step)
    equations = replace(equations, hessians=problem.loss.curvature(residuals) * equations.hessians)
    return Solution(values, residuals, objective.space, equations)


class _Objective:
    """A problem as a function of a point in its parameter space."""

    def __init__(self, problem: Problem, start: Values) -> None:
        self._problem = problem
        self._start = start
        self.space = ParameterSpace(problem.priors)
        numbers = {coordinate: number for number, coordinate in enumerate(self.space.coordinates)}
        pairs = [
            (number, numbers[other, entry])
            for (name, entry), number in numbers.items()
            for other in problem.scaled_with.get(name, ())
            if (other, entry) in numbers
        ]
        self._scales, self._scaled = np.reshape(pairs, (-1, 2)).astype(int).T

    def values(self, point: np.ndarray) -> Values:
        return self._start | self.space.values(point)

    def residuals(self, points: list[np.ndarray]) -> np.ndarray:
        return self._problem.residuals([self.values(point) for point in points])

    def cost(self, equations: NormalEquations, point: np.ndarray, residuals: np.ndarray) -> float:
        """The loss plus the prior's cost. It is infinite for a rollout that has blown up."""
        cost = self._problem.loss.cost(residuals) + float(point @ equations.prior_gradient(point)) / 2
        return cost if np.isfinite(cost) else np.inf

    def along_the_valleys(self, point: np.ndarray, trial: np.ndarray) -> np.ndarray:
        """A step's end, less what it misses by taking a straight line for the curve of `scaled_with`."""
        growth = self.space.growth(trial - point)[self._scales]
        across = trial[self._scaled] - point[self._scaled] - growth * self.space.rates(point)[self._scaled]
        bent = trial.copy()
        bent[self._scaled] = point[self._scaled] + across
        bent = self.space.scaled(bent, self._scaled, growth)
        return bent.clip(self.space.low, self.space.high)

    def linearised(self, point: np.ndarray, residuals: np.ndarray, step: float) -> NormalEquations:
        root_weights = np.sqrt(self._problem.loss.weights(residuals))
        jacobians = np.array_split(self._jacobian(point, residuals, step) * root_weights, _BLOCKS, axis=1)
        weighted = np.array_split(residuals * root_weights, _BLOCKS)
        blocks = (
            (jacobian.reshape(len(point), block.size).T, block.ravel())
            for jacobian, block in zip(jacobians, weighted, strict=True)
        )
        equations = replace(NormalEquations.of(point, blocks), low=self.space.low, high=self.space.high)
        return pooled(equations, self.space)

    def _jacobian(self, point: np.ndarray, residuals: np.ndarray, step: float) -> np.ndarray:
        """(coordinate, row, sample, column), by one-sided differences that stay within the bounds."""
        is_outside = (point + step < self.space.low) | (point + step > self.space.high)
        steps = np.where(is_outside, -step, step)
        affected = self._affected_columns(residuals.shape[-1])
        rollouts = _rollout_numbers([name for name, _ in self.space.coordinates], affected)
        varied = np.array([point + steps * (rollouts == number) for number in range(rollouts.max() + 1)])
        growth = self.space.growth(steps)[self._scales]
        scaled = self.space.scaled(point, self._scaled, growth)
        varied[rollouts[self._scales], self._scaled] = scaled[self._scaled]
        changes = self.residuals(list(varied)) - residuals
        jacobian = changes[rollouts] * (affected / steps[:, None])[:, None, None]
        dragged = growth * self.space.rates(point)[self._scaled] / steps[self._scales]
        np.subtract.at(jacobian, self._scales, dragged[:, None, None, None] * jacobian[self._scaled])
        return jacobian

    def _affected_columns(self, columns: int) -> np.ndarray:
        """(coordinate, column): whether each coordinate affects each column of the residuals."""
        affected = np.ones((len(self.space.coordinates), columns), bool)
        for coordinate, (name, entry) in enumerate(self.space.coordinates):
            if name in self._problem.sparsity:
                affected[coordinate] = self._problem.sparsity[name][entry]
        return affected


def _rollout_numbers(names: list[str], affected: np.ndarray) -> np.ndarray:
    """For each coordinate, the rollout that varies it: the first of its parameter's whose columns are clear.

    This is the grouping of Curtis, Powell and Reid (1974).
    """
    rollouts: list[tuple[str, np.ndarray]] = []  # each one's parameter, and the columns that it affects
    numbers = []
    for name, columns in zip(names, affected, strict=True):
        for number, (parameter, taken) in enumerate(rollouts):
            if parameter == name and not (taken & columns).any():
                taken |= columns
                numbers.append(number)
                break
        else:
            numbers.append(len(rollouts))
            rollouts.append((name, columns.copy()))
    return np.array(numbers)
