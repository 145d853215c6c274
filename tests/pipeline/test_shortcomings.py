import logging

import gymnasium as gym
import pytest

import sim2real
from sim2real.learning.selection import Score
from sim2real.pipeline import yardsticks
from sim2real.pipeline.shortcomings import collapsed, is_far_ahead, over_the_limit, useless
from sim2real.pipeline.yardsticks import RANDOM, STILL, UNTRAINED

from support import tiny
from toys import Throttle, toy

gym.register("Endless-v0", Throttle)

GOAL = {STILL: Score(0, 0, 0, 0), RANDOM: Score(-0.1, 1, 1, 2)}
SWING = {UNTRAINED: Score(-1250, 0, 300, -700), RANDOM: Score(-1200, 0, 280, -750)}
RACE = {STILL: Score(0, 0, 0, 0), UNTRAINED: Score(90, 50, 20, 130)}
CLIFF = {STILL: Score(0, 0, 0, 0), RANDOM: Score(-300, 0, 400, 1)}


def best(mean, deviation=0.0, cost=0.0):
    return {"return": mean, "return_deviation": deviation, "cost": cost, "phase": "pybullet"}


@pytest.mark.parametrize(
    ("policy", "scores", "is_useless"),
    [
        pytest.param(best(-0.3), GOAL, True, id="worse than standing still"),
        pytest.param(best(0.3, 0.1), GOAL, True, id="creeps"),
        pytest.param(best(1.5, 8), GOAL, True, id="ahead by chance"),
        pytest.param(best(14, 5), GOAL, False, id="reaches goals"),
        pytest.param(best(-1150, 300), SWING, True, id="hangs"),
        pytest.param(best(-200, 100), SWING, False, id="swings up"),
        pytest.param(best(40), RACE, False, id="slow, to keep the limit"),
        pytest.param(best(0), RACE, True, id="parked, to keep the limit"),
        pytest.param(best(10), CLIFF, False, id="random actions are ruinous"),
    ],
)
def test_a_useless_policy_is_one_with_no_clear_lead(policy, scores, is_useless):
    assert bool(useless(policy, scores, limit=3, episodes=64)) == is_useless


@pytest.mark.parametrize(
    ("before", "after", "fell"), [(14.4, 5, True), (14.4, 12, False), (0.2, -0.3, False)]
)
def test_a_collapse_loses_most_of_what_was_learned(before, after, fell):
    rows = [{"phase": "planar", "evaluation_return": x, "evaluation_cost": 0.0} for x in (None, 0.1, before)]
    said = collapsed(best(after), rows, GOAL, limit=3) or ""
    assert ("from planar to pybullet: its return fell from 14.40 to 5.00" in said) == bool(said) == fell


def test_only_a_sound_policy_is_called_the_best(tmp_path, caplog):
    caplog.set_level(logging.INFO, "sim2real")
    (warning,) = sim2real.train(tiny(train__steps=256, train__cost_limit=None), tmp_path / "idle")["warnings"]
    assert "learned nothing of use" in warning
    assert "Best policy" not in caplog.text
    assert warning in (tmp_path / "idle/train.log").read_text()
    assert sim2real.train(toy("Throttle-v0", algorithm="ppo", passes=4), tmp_path / "good")["warnings"] == []
    assert "Best policy" in (tmp_path / "good/train.log").read_text()


def test_a_policy_over_the_limit_says_so(tmp_path):
    result = sim2real.train(toy("Throttle-v0", steps=256, cost_limit=0.01), tmp_path)
    assert f"cost {result['cost']:.3f}, against a limit of 0.01" in result["warnings"][0]
    assert sim2real.evaluate(tmp_path, episodes=1)["warnings"] == result["warnings"]


def test_a_cost_just_over_a_small_limit_does_not_read_as_the_limit():
    assert "cost 0.023, against a limit of 0.02" in over_the_limit({"cost": 0.023}, 0.02)


def test_a_yardstick_that_never_finishes_is_left_out():
    assert yardsticks.yardsticks(toy("Endless-v0"), None, episodes=1) == {}


def test_a_few_episodes_of_the_yardsticks_do_only_for_a_policy_that_is_far_ahead():
    assert is_far_ahead(best(-200, 100), SWING)
    assert not is_far_ahead(best(-500, 100), SWING)  # within 300 of the luckiest episode
    assert not is_far_ahead(best(-200, 600), SWING)
