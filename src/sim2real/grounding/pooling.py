"""Partial pooling: like parameters share one value, as far as the log allows.

Each differs from its group's by Student's t, which is a normal distribution of unknown spread. So what the
log cannot show of one is taken from the others, and one that plainly differs is let go.
"""

from dataclasses import replace

import numpy as np

from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.priors import ParameterSpace

_FREEDOM = 2.0  # the degrees of freedom of Student's t
_ROUNDS = 6


def pooled(equations: NormalEquations, space: ParameterSpace) -> NormalEquations:
    """The equations with their groups' prior, whose spreads are found by expectation-maximisation."""
    if not space.spreads.any():
        return equations
    is_alike = space.groups[:, None] == space.groups
    usual = space.spreads**2
    variances = usual
    for _ in range(_ROUNDS):
        equations = replace(equations, precision=np.linalg.inv(is_alike + np.diag(variances)))
        assert equations.precision is not None
        # Given a point, each coordinate's expected distance from its group's value is this times it.
        apart = variances[:, None] * equations.precision
        squares = (apart @ equations.minimum()) ** 2
        of_the_point = np.diag(apart @ np.linalg.solve(equations.hessian, apart.T))
        uncertain = of_the_point + variances * (1 - np.diag(apart))
        typical = np.nanmedian(np.where(is_alike, squares, np.nan), axis=1)
        variances = (_FREEDOM * np.maximum(usual, typical) + squares + uncertain) / (_FREEDOM + 1)
    return replace(equations, precision=np.linalg.inv(is_alike + np.diag(variances)))
