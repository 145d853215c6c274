import numpy as np
import pytest

from sim2real.grounding import forecast
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import forecast_in_words
from sim2real.wheeled.grounding.ensemble import EnsembleFit

EXACT = {"ungrounded": {"position_error": 1.0}, "grounded": {"position_error": 0.0}}


def leaving(unexplained):
    fit = EnsembleFit(history_length=2, parameters={}, residual=None, noise=[], unexplained=unexplained)
    return Grounding(
        method="ensemble", fitted_for={}, forward=fit, inverses={}, coverage=np.zeros(1), validation=EXACT
    )


@pytest.mark.parametrize(("unknown", "shares"), [(0, (0.03, 0.25)), (0.1, (0.055, 0.45))])
def test_with_no_chance_and_no_gap_the_allowance_is_the_whole_interval(unknown, shares):
    scores = np.tile([[40.0], [2.0]], 50)
    returns, costs = forecast.intervals(scores[None], scores, EXACT, 100, unknown)
    either_way = np.array([-1.645, 1.645])
    assert returns == pytest.approx(40 * (1 + shares[0] * either_way))
    assert costs == pytest.approx(2 * (1 + shares[1] * either_way))


def test_the_margin_widens_only_for_what_is_unusually_ill_explained():
    assert [forecast.cost_margin(0.35, each) for each in (None, leaving(None), leaving(0.1))] == [0.35] * 3
    assert forecast.cost_margin(0.35, leaving(0.3)) == pytest.approx(1 - 0.65 * 1.41125 / 2.06925)


def test_a_policy_that_strays_from_the_data_widens_the_forecast_and_then_ends_it():
    assert forecast.unknown(leaving(0.15), outside=0.2) == pytest.approx(0.25)
    assert forecast.reason_to_decline(leaving(0.05), 0.2) is None
    assert "40% of the policy's commands" in forecast.reason_to_decline(leaving(0.05), 0.4)


def test_a_small_cost_is_not_rounded_to_nothing():
    assert forecast_in_words({"return": [69.7, 77.6], "cost": [0.004, 0.031]}).endswith("cost 0.004 to 0.031")
