import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sim2real
from sim2real.core.errors import InputError
from sim2real.runs.folder import RunFolder

from support import assert_resumes_exactly, progress, tiny
from toys import Relay, toy

CONTROLS = ["centralized", "decentralized", "concurrent"]
PURSUIT = {"env_options": {"x_size": 6, "y_size": 6, "n_pursuers": 2, "n_evaders": 2, "max_cycles": 7}}


def relay(control, reward="individual", **train):
    return toy("toys", {"agents": {"control": control, "reward": reward}}, **{"steps": 2048} | train)


@pytest.mark.parametrize(
    ("control", "algorithm"),
    [
        *((control, "ppo") for control in CONTROLS),
        ("centralized", "trpo"),
        ("decentralized", "dqn"),
        ("concurrent", "dqn"),
    ],
)
def test_unlike_agents_that_leave_in_turn_each_learn_their_part(tmp_path, control, algorithm):
    sim2real.train(
        relay(control, algorithm=algorithm, passes=4, replay__warm_up=64, trust_region__max_kl=0.1), tmp_path
    )
    scores = sim2real.evaluate(tmp_path, episodes=3)
    assert (scores["return"], scores["cost"]) == pytest.approx((2, 2))  # the mean of 1, 2 and 3 steps

    env, policy = Relay(), sim2real.load_policy(tmp_path)
    observations, _ = env.reset()
    assert policy.act(observations) == {"first": 0, "second": 1, "third": 2}
    env.step(policy.act(observations))
    assert policy.act({agent: observations[agent] for agent in env.agents}) == {"second": 1, "third": 2}


def test_a_policy_forgets_absent_agents_and_refuses_other_ones(tmp_path):
    sizes = {"steps": 1, "epoch_steps": 64, "evaluation_episodes": 1, "network": {"kind": "gru"}}
    sim2real.train(sim2real.load_config("ppo-pursuit", PURSUIT | {"train": sizes}), tmp_path)
    policy = sim2real.load_policy(tmp_path)
    policy.act({"pursuer_1": np.ones((5, 5, 3))})
    assert policy._memory.any(axis=1).tolist() == [False, True]
    with pytest.raises(InputError, match="trained for other agents"):
        sim2real.evaluate(tmp_path, overrides={"env_options.n_pursuers": 3})


def test_an_agent_that_has_left_teaches_nothing(tmp_path):
    sim2real.train(relay("concurrent", steps=288, epoch_steps=288), tmp_path)
    weights = RunFolder(tmp_path).load_backup()["learner"]["policy"]
    assert [weights[f"{agent}.normaliser.count"] for agent in range(3)] == [64, 128, 192]
    assert [weights[f"{agent}.normaliser.mean"].sum() for agent in range(3)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("reward", "expected"), [("individual", [[1, 0, 0], [1, 0]]), ("team", [[1 / 3] * 3, [0.5] * 2])]
)
def test_a_team_reward_is_the_mean_of_those_still_playing(reward, expected):
    env = sim2real.make(relay("decentralized", reward))
    env.reset()
    for actions, rewards in zip(
        [{"first": 0, "second": 0, "third": 0}, {"second": 1, "third": 1}], expected, strict=True
    ):
        assert list(env.step(actions)[1].values()) == pytest.approx(rewards)


@pytest.mark.parametrize(
    ("control", "train"),
    [
        ("centralized", {"algorithm": "trpo", "network.kind": "conv"}),
        ("decentralized", {"algorithm": "ppo_lagrangian", "network.kind": "lstm"}),
        ("concurrent", {"algorithm": "ppo", "network.kind": "gru", "network.features": "conv"}),
        ("concurrent", {"algorithm": "dqn", "replay.warm_up": 8, "minibatch": 8}),
    ],
)
def test_pursuit_resumes_exactly(tmp_path, control, train):
    train |= {"steps": 120, "epoch_steps": 40, "envs": 2, "evaluation_episodes": 2}
    overrides = PURSUIT | {f"train.{key}": value for key, value in train.items()}
    evaders = {"agents.control": control, "env_options.train_evaders": True, "env_options.n_catch": 1}
    assert_resumes_exactly(sim2real.load_config("ppo-pursuit", overrides | evaders), tmp_path)
    assert np.isfinite(sim2real.evaluate(tmp_path / "whole", episodes=2)["return"])


TEAMS = {
    "fleet": lambda control: tiny(task__robots=3, agents__control=control),
    "relay": relay,
    "pursuit": lambda control: toy("sisl/pursuit-v6", PURSUIT | {"agents.control": control}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("team", TEAMS)
def test_a_team_passes_pettingzoos_own_tests(team):
    parallel_api_test(sim2real.make(TEAMS[team]("decentralized")))
    parallel_seed_test(lambda: sim2real.make(TEAMS[team]("concurrent")))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("team", TEAMS)
def test_a_centralized_team_passes_gymnasiums(team):
    check_env(sim2real.make(TEAMS[team]("centralized")), skip_render_check=True)


def test_a_curriculum_changes_the_environment_as_training_goes(tmp_path):
    stages = [
        {"until": until, "set": {"env_options.max_cycles": cycles}} for until, cycles in ((40, 2), (80, 5))
    ]
    sizes = {"steps": 120, "epoch_steps": 40, "envs": 2, "evaluation_episodes": 1, "curriculum": stages}
    quiet = {"env_options.n_catch": 9, "env_options.tag_reward": 0, "env_options.urgency_reward": -1}
    assert_resumes_exactly(sim2real.load_config("ppo-pursuit", PURSUIT | quiet | {"train": sizes}), tmp_path)
    rows = [(row["phase"], float(row["return"])) for row in progress(tmp_path / "whole")]
    assert rows == [("env, stage 1", -2), ("env, stage 2", -5), ("env", -7)]


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"agents.control": "centralized", "train.algorithm": "dqn"}, "cannot take joint"),
        ({"train.algorithm": "es"}, "needs agents.control: centralized"),
        ({"env_options.constraint_window": 0.5}, "too little floor"),
        ({"env_vectorized": True}, "needs a Gymnasium"),
        ({"train.curriculum": [{"until": 9, "set": {"task.steps": 3}}]}, "do nothing with `env`"),
        ({"env_options.n_wolves": 1}, "n_wolves"),
        ({"train.curriculum": [{"until": 9, "set": {"env_options.obs_range": 3}}]}, "stage 1 changes"),
        ({"train.curriculum": [{"until": 9, "set": {"seed": 3}}]}, "not seed"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, overrides, reason):
    with pytest.raises(InputError, match=reason):
        sim2real.train(sim2real.load_config("ppo-pursuit", overrides), tmp_path)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(InputError, match="pip install pettingzoo"):
        sim2real.make("ppo-pursuit")
