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


def intervals(episodes=100, unknown=0.0, weights=None, validation=EXACT, measures=dict, **totals):
    """Each total has a row for each member, and then one for the simulator without grounding."""
    totals = {name.removesuffix("_"): np.array(each, float) for name, each in totals.items()}
    count = next(iter(totals.values())).shape[1]
    samples = forecast.Samples(totals, np.ones(count) if weights is None else np.array(weights), measures)
    return forecast.intervals(samples, validation, episodes, unknown)


EITHER_WAY = np.array([-1.645, 1.645])


@pytest.mark.parametrize(("unknown", "shares"), [(0, (0.03, 0.25)), (0.1, (0.055, 0.45))])
def test_with_no_chance_and_no_gap_the_allowance_is_the_whole_interval(unknown, shares):
    found = intervals(unknown=unknown, return_=np.full((2, 50), 40), cost=np.full((2, 50), 2))
    assert np.subtract(found["return"], 40) == pytest.approx(40 * shares[0] * EITHER_WAY, rel=0.04)
    assert np.subtract(found["cost"], 2) == pytest.approx(2 * shares[1] * EITHER_WAY, rel=0.04)


def test_chance_is_that_of_the_real_episodes_and_of_the_simulated_ones():
    found = intervals(episodes=25, return_=np.tile([-5, 5], (2, 50)))
    assert found["return"] == pytest.approx(5 * np.sqrt(1 / 25 + 1 / 100) * EITHER_WAY, rel=0.1)


def test_the_members_disagreement_and_the_gap_that_is_left_add_in_squares():
    half_left = {"ungrounded": {"error": 2.0}, "grounded": {"error": 1.0}}
    found = intervals(10**4, validation=half_left, return_=np.repeat([[-3], [3], [16]], 2000, axis=1))
    assert found["return"] == pytest.approx(np.hypot(3, 16 / 4) * EITHER_WAY, rel=0.04)


def test_a_cost_that_comes_in_lumps_has_a_long_upper_tail():
    crashes = np.zeros((2, 200))
    crashes[:, :4] = 100
    low, high = intervals(episodes=10, cost=crashes)["cost"]
    assert low == 0
    assert 10 <= high < 12  # one crash in the ten, where a normal distribution would say 9.3


def test_what_never_happened_is_ruled_out_only_after_many_more_episodes():
    few, many = (intervals(episodes=10, fall_rate=np.zeros((2, count))) for count in (100, 400))
    assert (few["fall_rate"], many["fall_rate"]) == ([0, 0.1], [0, 0])


def test_only_the_episodes_that_are_like_the_real_ones_count():
    low, high = intervals(weights=[1] * 9 + [0] * 9, return_=[[10] * 9 + [0] * 9] * 2)["return"]
    assert (low + high) / 2 == pytest.approx(10)


def test_a_measure_that_has_no_value_has_no_interval():
    found = intervals(measures=lambda means: {"seconds": means["cost"] * np.nan}, cost=np.ones((2, 9)))
    assert found == {"seconds": None}


def test_training_aims_lower_on_a_grounding_and_lower_still_on_one_that_explains_little():
    assert forecast.cost_margin(0.35, None) == 0.35
    margins = [forecast.cost_margin(0.35, leaving(each)) for each in (None, 0.1, 0.3)]
    assert margins == pytest.approx([0.48, 0.48, 1 - 0.52 * 1.41125 / 2.06925])


def test_a_policy_that_strays_from_the_data_widens_the_forecast_and_then_ends_it():
    assert forecast.unknown(leaving(0.15), outside=0.2) == pytest.approx(0.25)
    assert forecast.reason_to_decline(leaving(0.05), 0.2) is None
    assert "40% of the policy's commands" in forecast.reason_to_decline(leaving(0.05), 0.4)


def test_a_small_cost_is_not_rounded_to_nothing():
    assert forecast_in_words({"return": [69.7, 77.6], "cost": [0.004, 0.031]}).endswith("cost 0.004 to 0.031")
