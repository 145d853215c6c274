"""The solver, against closed forms and against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, least_squares, minimize

from sim2real.grounding.losses import Laplace, SoftL1
from sim2real.grounding.priors import ParameterSpace, Prior
from sim2real.grounding.solver import Problem, solve

TIMES = np.linspace(0, 2, 120)


def step_response(gain, lag):
    return gain * (1 - np.exp(-TIMES / lag))


def measured_response(noise, seed=0):
    """Of a gain of 0.8 and a lag of 0.3 s, with a glitch in every tenth sample."""
    measured = step_response(0.8, 0.3) + np.random.default_rng(seed).normal(0, noise, len(TIMES))
    measured[::10] += 30 * noise
    return measured


def test_a_log_normal_parameter_that_starts_at_zero_starts_at_its_median():
    space = ParameterSpace({"damping": Prior(np.array([2.0, 2.0]), 0.5, is_log=True)})
    assert_allclose(space.point({"damping": np.array([0, 2 * np.e])}), [0, 2])


def test_a_point_counts_standard_deviations_and_leaves_fixed_entries_out():
    space = ParameterSpace(
        {
            "delay": Prior(0.1, 0.05, low=0),
            "mass": Prior(np.array([2.0, 3.0, 0.0]), np.array([np.log(2), 0, 1]), is_log=True),
        }
    )
    assert space.coordinates == [("delay", 0), ("mass", 0)]
    assert_allclose(space.point({"delay": 0.2, "mass": np.array([0.5, 9, 9])}), [2, -2])
    assert_allclose(space.point({"delay": -1, "mass": np.array([2, 9, 9])}), [-2, 0])
    values = space.values(np.array([-1.0, 3.0]))
    assert values["delay"] == pytest.approx(0.05)
    assert_allclose(values["mass"], [16, 3, 0])


@pytest.mark.parametrize("loss", [SoftL1(independence=0.25), Laplace(samples_per_row=2, floor=0)])
def test_a_losss_weights_give_its_gradient_and_its_unit_the_gain_from_shrinking(loss):
    generator = np.random.default_rng(0)
    residuals = generator.choice([-1, 1], (3, 4, 2)) * generator.uniform(1, 2, (3, 4, 2)) * [1, 50]
    gradient = approx_fprime(residuals.ravel(), lambda flat: loss.cost(flat.reshape(3, 4, 2)), 1e-6)
    # The Laplace loss's weights are rounded off near zero, which takes up to a tenth off these.
    assert_allclose((loss.weights(residuals) * residuals).ravel(), gradient, rtol=0.1)
    gain = loss.cost(residuals) - loss.cost(0.9999 * residuals)
    assert gain == pytest.approx(0.0001 * loss.unit(residuals), rel=1e-3)


@pytest.mark.parametrize("least_lag", [0.01, 0.35])
def test_it_finds_the_minimum_that_scipy_does_within_the_same_bounds(least_lag):
    measured = measured_response(noise=0.01)
    priors = {"gain": Prior(1.0, 0.02), "lag": Prior(1.0, 1.0, low=least_lag, high=4)}

    def errors(gain, lag):
        return (step_response(gain, lag) - measured) / 0.01

    def cost(x):
        data = (np.sqrt(1 + errors(*x) ** 2) - 1).sum()
        return data + ((x[0] - 1) / 0.02) ** 2 / 2 + (x[1] - 1) ** 2 / 2

    expected = minimize(cost, [1, 1], bounds=[(None, None), (least_lag, 4)], tol=1e-12).x
    problem = Problem(
        priors, lambda sets: np.array([errors(**each) for each in sets])[..., None, None], SoftL1(), 1e-4
    )
    found = solve(problem, {"gain": 1.0, "lag": 1.0}, iterations=30).values
    assert (found["gain"], found["lag"]) == pytest.approx(expected, rel=2e-3)
    assert (found["lag"] == pytest.approx(least_lag)) == (least_lag == 0.35)


def test_the_laplace_loss_needs_no_scale_and_ignores_glitches():
    measured = np.stack(
        [measured_response(noise=0.002), 1000 * measured_response(noise=0.02, seed=1)], axis=1
    )

    def errors(values):
        return step_response(values["gain"], values["lag"])[:, None] * [1, 1000] - measured

    priors = {"gain": Prior(1.0, 1.0), "lag": Prior(1.0, 2.0, is_log=True)}
    problem = Problem(
        priors, lambda sets: np.array([errors(each)[:, None] for each in sets]), Laplace(1, 0), 1e-4
    )
    found = solve(problem, {"gain": 1.0, "lag": 1.0, "other": 7.0}, iterations=30).values
    assert found == pytest.approx({"gain": 0.8, "lag": 0.3, "other": 7.0}, abs=0.002)
    plain = least_squares(lambda x: errors({"gain": x[0], "lag": x[1]}).ravel(), [1, 1]).x
    assert abs(plain[0] - 0.8) > 0.02


def test_entries_that_share_no_column_are_varied_in_one_rollout():
    inputs = np.random.default_rng(0).normal(size=(50, 1, 4))
    coupling = np.array([[1, 0.5, 0, 0], [0.5, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    truth = np.array([0.5, -1, 2, 1])

    def solved(sparsity):
        batches = []

        def residuals(sets):
            batches.append(len(sets))
            return np.array([10 * inputs * ((each["x"] - truth) @ coupling) for each in sets])

        problem = Problem({"x": Prior(np.zeros(4), 1.0)}, residuals, SoftL1(), 1e-3, sparsity=sparsity)
        return solve(problem, {"x": np.zeros(4)}, iterations=20).values["x"], batches[1]

    dense, dense_rollouts = solved({})
    sparse, sparse_rollouts = solved({"x": coupling > 0})
    assert (dense_rollouts, sparse_rollouts) == (4, 2)
    assert_allclose(sparse, dense, atol=1e-6)
    assert_allclose(sparse, truth, atol=0.01)


def test_no_rollout_leaves_the_bounds_and_one_that_blows_up_is_not_taken():
    tried = []

    def residuals(sets):
        speeds = np.array([each["speed"] for each in sets])
        tried.extend(speeds)
        return np.where(speeds < 0.3, np.nan, 100 * (speeds - 0.4))[:, None, None, None]

    problem = Problem({"speed": Prior(1.0, 1.0, low=0, high=1)}, residuals, SoftL1(), 0.01)
    assert solve(problem, {"speed": 5.0}, iterations=20).values["speed"] == pytest.approx(0.4, abs=1e-3)
    assert 0 <= min(tried) < 0.3
    assert max(tried) == 1
