"""Shared priors, parameters that earn their place, and the solver's valleys."""

import numpy as np
import pytest

from sim2real.grounding.losses import SoftL1
from sim2real.grounding.priors import Prior
from sim2real.grounding.selection import unearned
from sim2real.grounding.solver import Problem, linearise, solve

ROWS = 48


def fitted(predict, measured, priors, **options):
    """Each row measures every column, with a standard deviation of 1."""

    def residuals(sets):
        return np.array([np.tile(predict(each) - measured, (ROWS, 1, 1)) for each in sets])

    problem = Problem(priors, residuals, SoftL1(), 1e-3, **options)
    return problem, solve(problem, {name: prior.mean for name, prior in priors.items()}, 30, tolerance=0)


def alike(measured, seen):
    prior = Prior(np.zeros(len(seen)), 10.0, groups=np.zeros(len(seen)), spread=0.1)
    _, solution = fitted(lambda values: seen * values["gain"], seen * np.array(measured), {"gain": prior})
    return solution.values["gain"]


def test_what_the_log_cannot_show_of_one_is_taken_from_those_like_it():
    assert alike([3, 3, 3, 0], seen=np.array([1, 1, 1, 0])) == pytest.approx([3] * 4, abs=0.01)


def test_one_that_plainly_differs_is_let_go():
    """A normal prior of that spread would leave it at 4.6, and the others at 3.5."""
    assert alike([3, 3, 3, 6], seen=np.ones(4)) == pytest.approx([3, 3, 3, 6], abs=0.1)


def test_a_parameter_stays_only_if_the_log_shows_it():
    priors = {"each": Prior(np.zeros(3), 1.0)}
    _, solution = fitted(lambda values: values["each"], np.array([0.05, 1, -0.5]), priors)
    assert unearned(solution, [["each"]])["each"].tolist() == [True, False, False]
    assert not unearned(solution, [])["each"].any()


@pytest.mark.parametrize("tiers", [[["one"], ["other"]], [["other"], ["one"]]])
def test_of_two_that_can_stand_in_for_each_other_the_later_tier_stays(tiers):
    priors = dict.fromkeys(("one", "other"), Prior(0.0, 1.0))
    _, solution = fitted(lambda values: values["one"] + values["other"], np.ones(1), priors)
    assert {name for name, is_dropped in unearned(solution, tiers).items() if is_dropped} == set(tiers[0])


def test_slopes_along_a_valley_give_the_same_jacobian_and_the_same_minimum():
    priors = {"stiffness": Prior(np.ones(1), 1.5, is_log=True), "friction": Prior(np.ones(1), 3.0)}

    def predict(values):
        return np.hstack([100 * values["friction"] / values["stiffness"], np.log(values["stiffness"])])

    measured = np.array([50, np.log(4)])
    plain, _ = fitted(predict, measured, priors)
    curved, solution = fitted(predict, measured, priors, scaled_with={"stiffness": ["friction"]})
    assert (solution.values["stiffness"], solution.values["friction"]) == pytest.approx((4, 2), rel=0.03)
    hessians = [linearise(problem, solution.values).equations.hessian for problem in (plain, curved)]
    assert hessians[0] == pytest.approx(hessians[1], rel=0.01)
