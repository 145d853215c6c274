import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box

import sim2real
from sim2real.core.vec_env import costs_named
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.learning.selection import excess_over, merit
from sim2real.pipeline.reporting import report

from support import progress, tiny
from toys import UNIT, toy


class Throttles(gym.Env):
    """Ten steps, each paying x + y + z. x² is the cost, y² is `heat` and z² is `noise`."""

    observation_space, action_space = UNIT, Box(0, 1, (3,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        costs = dict(zip(("cost", "cost_heat", "cost_noise"), action.astype(float) ** 2, strict=True))
        return np.zeros(1, np.float32), float(action.sum()), False, False, costs


gym.register("Throttles-v0", Throttles, max_episode_steps=10)


def test_each_cost_settles_under_its_own_limit(tmp_path):
    limits = {"cost_limit": 2.5, "cost_limits": {"heat": 6.4, "noise": 0.9}, "cost_margin": 0.1}
    sim2real.train(toy("Throttles-v0", steps=40960, multiplier__integral=0.1, **limits), tmp_path)
    action = sim2real.load_policy(tmp_path).act(np.zeros(1, np.float32))
    assert action == pytest.approx(np.sqrt(0.9 * np.array([0.25, 0.64, 0.09])), abs=0.12)
    assert sim2real.evaluate(tmp_path, episodes=2)["costs"] == pytest.approx(
        {"heat": 10 * action[1] ** 2, "noise": 10 * action[2] ** 2}, rel=1e-4
    )


def test_a_policy_over_a_named_limit_says_so_and_resumes(tmp_path):
    config = toy("Throttles-v0", steps=768, snapshots="all", cost_limits={"noise": 0.01, "heat": None})
    warnings = sim2real.train(config, tmp_path)["warnings"]
    assert any("over the limit on noise" in each for each in warnings)
    sim2real.train(config, tmp_path / "snapshots/epoch-1")
    assert progress(tmp_path / "snapshots/epoch-1") == progress(tmp_path)


def test_policies_within_every_limit_come_first():
    assert excess_over({"heat": 2, "noise": 4}, {"heat": 3, "noise": 1}) == 0.5
    assert merit(1, 1, 3) > merit(9, 1, 3, excess=0.1) > merit(9, 1, 3, excess=0.5) > merit(9, 4, 3)


def test_the_best_seed_keeps_the_named_limits(tmp_path):
    config = toy("Throttles-v0", steps=256, cost_limits={"noise": 1e-3})
    result = sim2real.train_seeds(config, tmp_path, 4)
    scores = {seed: sim2real.evaluate(tmp_path / f"seed-{seed}", episodes=1) for seed in range(4)}
    quietest = min(scores, key=lambda seed: scores[seed]["costs"]["noise"])
    assert result["best_seed"] == quietest != max(scores, key=lambda seed: scores[seed]["return"])


def test_the_report_marks_a_named_cost_that_is_over_its_limit(tmp_path):
    config = toy("Throttles-v0", steps=256, cost_limits={"noise": 1e-3})
    sim2real.train(sim2real.load_config(config, {"real.env": "Throttles-v0"}), tmp_path)
    noise = sim2real.evaluate(tmp_path, "real", 1, force=True)["costs"]["noise"]
    report([tmp_path])
    assert f'"over">noise: cost {noise:.1f}, with a limit of 0.001' in (tmp_path / "report.html").read_text()


def test_a_limit_that_cannot_hold_is_refused(tmp_path):
    with pytest.raises(sim2real.InputError, match="no cost 'hazards'; this task names contact, hazard"):
        sim2real.train(tiny(train__cost_limits={"hazards": 1}), tmp_path)
    with pytest.raises(sim2real.InputError, match="only ppo_lagrangian"):
        toy("Throttles-v0", algorithm="cpo", cost_limits={"heat": 1})


def test_goals_named_costs_make_up_its_cost():
    env = embodiment_of(tiny(task__hazards=8, task__obstacles=6)).sim_env("planar", 64, None)
    env.reset(0)
    seen = np.zeros(2)
    for _ in range(25):
        step, named = env.step(np.tile(np.float32([1, 0]), (64, 1))), costs_named(env, ["hazard", "contact"])
        assert np.array_equal(step.cost, np.maximum(*named))
        seen += np.sum(named, axis=1)
    assert seen.all()
