"""Standard deviations and members, against closed forms and against the scatter of repeated fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.grounding.losses import Laplace, SoftL1
from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem, solve
from sim2real.grounding.uncertainty import bootstrap, plausible_members, standard_deviations


def level_fitted_to(measured, loss, **more_priors):
    """A solution for the one level that all of the measurements are of."""

    def residuals(sets):
        return np.array([each["level"] - measured for each in sets])[..., None, None]

    priors = {"level": Prior(0.0, 0.5)} | more_priors
    start = {name: prior.mean for name, prior in priors.items()}
    return solve(Problem(priors, residuals, loss, 1e-3), start, iterations=20)


def test_standard_deviations_are_as_computed_by_hand():
    solution = level_fitted_to(
        np.zeros(24), SoftL1(independence=0.5), unseen=Prior(2.0, 0.3, is_log=True), fixed=Prior(1.0, 0.0)
    )
    # Twelve independent measurements of unit variance, and a prior that is worth four more.
    assert standard_deviations(solution) == pytest.approx({"level": 1 / 4, "unseen": 0.3, "fixed": 0})


def test_both_measures_match_the_scatter_of_fits_to_other_logs():
    generator = np.random.default_rng(0)
    solutions = [level_fitted_to(generator.laplace(0, 0.1, 240), Laplace(1, 0)) for _ in range(100)]
    scatter = np.std([each.values["level"] for each in solutions])
    assert scatter == pytest.approx(0.1 / np.sqrt(240), rel=0.2)  # the least that any estimator has
    deviation = np.mean([standard_deviations(each)["level"] for each in solutions])
    assert deviation == pytest.approx(scatter, rel=0.3)
    members = [[each["level"] for each in plausible_members(fit, 20, generator)] for fit in solutions]
    # One step with reweighted curvature falls short of a full fit under this loss.
    assert 0.4 * scatter < np.std(members, axis=1).mean() < scatter


def test_a_linear_models_members_are_its_exact_fits_to_reweighted_blocks():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(5, 8, 3))
    y = generator.normal(size=(5, 8))
    equations = NormalEquations.of(np.zeros(3), zip(x, -y, strict=True))
    members = bootstrap(equations.moved_to(equations.minimum()), 4, np.random.default_rng(1))

    for member, weights in zip(members, 5 * np.random.default_rng(1).dirichlet(np.ones(5), 4), strict=True):
        roots = np.sqrt(weights)
        matrix = np.vstack([*(roots[:, None, None] * x), np.eye(3)])
        target = np.concatenate([*(roots[:, None] * y), np.zeros(3)])
        assert_allclose(member, np.linalg.lstsq(matrix, target)[0])


def test_members_keep_to_the_bounds_and_spread_further_when_the_log_drifts():
    generator = np.random.default_rng(0)
    errors = generator.normal(0, 0.2, 240)

    def levels(measured, prior):
        members = plausible_members(level_fitted_to(measured, SoftL1(), level=prior), 200, generator)
        return np.array([each["level"] for each in members])

    free = Prior(0.0, 0.5)
    assert levels(np.sort(errors), free).std() > 3 * levels(errors, free).std()
    bounded = levels(errors - errors.mean(), Prior(0.0, 0.5, low=0))
    assert bounded.min() == 0 < bounded.max()
