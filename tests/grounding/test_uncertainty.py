"""Standard deviations and members, against closed forms and against the scatter of repeated fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.grounding.losses import Laplace, SoftL1
from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem, linearise, solve
from sim2real.grounding.uncertainty import bootstrap, intervals, plausible_steps, standard_deviations


def level_fitted_to(measured, loss, **more_priors):
    """A solution for the one level that all of the measurements are of."""

    def residuals(sets):
        return np.array([each["level"] - measured for each in sets])[..., None, None]

    priors = {"level": Prior(0.0, 0.5)} | more_priors
    start = {name: prior.mean for name, prior in priors.items()}
    problem = Problem(priors, residuals, loss, 1e-3)
    return linearise(problem, solve(problem, start, iterations=20).values)


def test_standard_deviations_are_as_computed_by_hand():
    solution = level_fitted_to(
        np.zeros(24), SoftL1(independence=0.5), unseen=Prior(2.0, 0.3, is_log=True), fixed=Prior(1.0, 0.0)
    )
    # Twelve independent measurements of unit variance, and a prior that is worth four more.
    assert standard_deviations(solution) == pytest.approx({"level": 1 / 4, "unseen": 0.3, "fixed": 0})


def test_the_deviation_matches_the_scatter_of_fits_to_other_logs():
    generator = np.random.default_rng(0)
    solutions = [level_fitted_to(generator.laplace(0, 0.1, 240), Laplace(1, 0)) for _ in range(100)]
    scatter = np.std([each.values["level"] for each in solutions])
    assert scatter == pytest.approx(0.1 / np.sqrt(240), rel=0.2)  # the least that any estimator has
    deviation = np.mean([standard_deviations(each)["level"] for each in solutions])
    assert deviation == pytest.approx(scatter, rel=0.3)
    ends = np.array([intervals(each, {})["level"] for each in solutions])
    assert ((ends[:, 0] < 0) & (ends[:, 1] > 0)).mean() == pytest.approx(0.9, abs=0.08)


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


def test_an_interval_adds_the_models_error_and_keeps_to_the_bounds():
    solution = level_fitted_to(
        np.zeros(24),
        SoftL1(independence=0.5),
        unseen=Prior(2.0, 0.3, is_log=True),
        share=Prior(0.0, 1.0, low=0),
    )
    found = intervals(solution, {"level": 1 / 3})
    assert found["level"] == pytest.approx([-1.645 * 5 / 12, 1.645 * 5 / 12], abs=1e-3)  # hypot(1/4, 1/3)
    assert found["unseen"] == pytest.approx(2 * np.exp([-1.645 * 0.3, 1.645 * 0.3]))
    assert found["share"] == pytest.approx([0, 1.645])


def test_members_are_draws_from_the_posterior_that_keep_to_the_bounds():
    def levels(prior):
        solution = level_fitted_to(np.zeros(24), SoftL1(independence=0.5), level=prior)
        return 0.5 * plausible_steps(solution.equations, 400, np.random.default_rng(0))

    assert (levels(Prior(0.0, 0.5)).mean(), levels(Prior(0.0, 0.5)).std()) == pytest.approx(
        (0, 1 / 4), abs=0.02
    )
    bounded = levels(Prior(0.0, 0.5, low=0))
    assert bounded.min() == 0 < bounded.max()
