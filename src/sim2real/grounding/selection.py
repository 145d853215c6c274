"""Parameter selection: a parameter leaves its default only where the log shows that it should."""

from collections.abc import Collection, Sequence

import numpy as np

from sim2real.grounding.priors import Values
from sim2real.grounding.solver import Solution

_EVIDENCE = 1.5  # in χ², beyond its degrees of freedom


def unearned(solution: Solution, tiers: Sequence[Collection[str]]) -> Values:
    """By parameter, which entries may go back to their prior's mean at little cost.

    This is backward elimination by Wald's test, on the solution's quadratic model. So of two parameters that
    can stand in for each other, one stays: that of the later of the `tiers`. Parameters in none are not
    tried. A group stays or goes as one.
    """
    space = solution.space
    equations = solution.equations
    tier_of = {name: number for number, names in enumerate(tiers) for name in names}
    ranks = np.array([tier_of.get(name, -1) for name, _ in space.coordinates])
    candidates = [np.flatnonzero(space.groups == group) for group in np.unique(space.groups[ranks >= 0])]
    point = equations.point
    covariance = np.linalg.inv(equations.hessian)
    shown = np.diag(covariance @ equations.hessians.sum(axis=0))  # how far the log decides each, from 0 to 1
    is_dropped = np.zeros(len(point))

    def evidence(group: np.ndarray) -> float:
        chi_square = point[group] @ np.linalg.solve(covariance[np.ix_(group, group)], point[group])
        return chi_square - max(1.0, shown[group].sum())

    while True:
        ranked = [(ranks[group[0]], evidence(group), place) for place, group in enumerate(candidates)]
        weak = [each for each in ranked if each[1] < _EVIDENCE]
        if not weak:
            return {name: np.asarray(each) > 0 for name, each in space.distances(is_dropped).items()}
        group = candidates.pop(min(weak)[-1])
        gain = np.linalg.solve(covariance[np.ix_(group, group)], covariance[group]).T
        point = point - gain @ point[group]
        covariance = covariance - gain @ covariance[group]
        is_dropped[group] = 1
