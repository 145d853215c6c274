import math

import pytest

import sim2real
from sim2real.core.errors import Diverged, InputError
from sim2real.learning.algorithms import ALGORITHMS
from sim2real.learning.selection import Score, merit
from sim2real.learning.traits import TRAITS
from sim2real.runs.folder import RunFolder

from support import assert_resumes_exactly, progress
from toys import toy

SHORT = {"steps": 144, "epoch_steps": 48, "envs": 2, "evaluation_episodes": 1}
SHORT |= {"replay": {"warm_up": 20, "capacity": 70, "burst_steps": 10}}
SWINGS = {"env_options.max_episode_steps": 17}


@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": name} for name in ("trpo", "ddpg")),
        {"algorithm": "ppo", "ppo__objective": "adaptive_kl", "network__kind": "lstm"},
        {"algorithm": "vpg", "baseline": "linear"},
        {"algorithm": "cpo", "cost_limit": 1, "network__kind": "gru"},
        {"algorithm": "sac", "cost_limit": 1},
        {"algorithm": "dqn", "dqn__target_interval": 7, "network": {"kind": "gru", "last_action": True}},
        {"algorithm": "es", "steps": 300, "es__episodes": 2},
    ],
    ids=lambda settings: settings["algorithm"],
)
def test_every_algorithm_resumes_exactly(tmp_path, settings):
    assert_resumes_exactly(toy("CostlyPendulum-v0", SWINGS, **SHORT | settings), tmp_path)


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "es"])
def test_epochs_of_one_step_give_no_nan(tmp_path, algorithm):
    ones = {"epoch_steps": 1, "minibatch": 1, "envs": 1, "evaluation_episodes": 1, "replay__warm_up": 0}
    limit = 1 if TRAITS[algorithm].honours_cost_limit else None
    sim2real.train(toy("Throttle-v0", algorithm=algorithm, steps=5, cost_limit=limit, **ones), tmp_path)
    rows = progress(tmp_path)
    assert [row["return"] for row in rows] == [""] * 5
    assert any(row["critic_loss"] for row in rows)  # there was an update, to give a NaN
    assert all(math.isfinite(float(x)) for row in rows for name, x in row.items() if x and name != "phase")


@pytest.mark.parametrize(
    ("env", "settings", "reason"),
    [
        ("Throttle-v0", {"algorithm": "trpo", "cost_limit": 1}, "trpo cannot honour a cost limit"),
        ("Throttle-v0", {"algorithm": "sac", "network__kind": "gru"}, "takes only train.network.kind: mlp"),
        ("Throttle-v0", {"network__kind": "conv"}, "need an observation with an image"),
        ("Throttle-v0", {"network__last_action": True}, "are for kind: gru or lstm"),
        ("Throttle-v0", {"baseline": "zero", "gae_lambda": 0.9}, "gae_lambda must be 1"),
        ("Throttle-v0", {"algorithm": "dqn", "dqn__grid": 2000}, "gives 2000 actions"),
        ("Throttle-v0", {"algorithm": "sarsa"}, r"train.algorithm: Input should be [^;]*$"),
        ("Echo-v0", {"algorithm": "ddpg"}, "ddpg needs continuous actions"),
        ("Nothing-v0", {}, "cannot make 'Nothing-v0'"),
        ("nowhere:Echo-v0", {}, "No module named 'nowhere'"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(tmp_path, env, settings, reason):
    with pytest.raises(InputError, match=reason):
        sim2real.train(toy(env, **settings), tmp_path)
    assert not progress(tmp_path)


def test_defaults_follow_the_algorithm_unless_they_were_set():
    config = sim2real.load_config("demo", {"train.minibatch": 77})
    train = sim2real.load_config(config, {"train.algorithm": "sac"}).train
    assert (config.train.steps, train.steps, train.minibatch) == (3_000_000, 100_000, 77)


def test_policies_within_the_limit_rank_by_return_and_the_rest_by_cost():
    ranked = [(50, 9), (1, 4), (5, 0), (20, 3)]
    merits = [merit(*scores, limit=3) for scores in ranked]
    assert merits == sorted(set(merits))  # rising, with no ties


def test_a_nan_stops_training_and_the_last_good_backup_stays(tmp_path):
    with pytest.raises(
        Diverged, match="epoch 3: nan first appeared in the reward of environment 0, at step 6"
    ):
        sim2real.train(toy("Throttle-v0", {"env_options.breaks_after": 70}), tmp_path)
    assert RunFolder(tmp_path).load_backup()["learner"]["steps"] == 512


@pytest.mark.parametrize("scores", [(math.nan, 0), (1, math.nan), (math.inf, 0)])
def test_a_policy_whose_evaluation_is_not_finite_never_replaces_the_best(tmp_path, monkeypatch, scores):
    evaluations = iter([Score(1, 0, 0, 1), Score(*scores, 0, 1)])
    monkeypatch.setattr("sim2real.learning.learner.score", lambda *_: next(evaluations))
    with pytest.raises(Diverged, match="epoch 2: an evaluation's return or cost is not finite"):
        sim2real.train(toy("Throttle-v0", steps=512, evaluations=2, cost_limit=1), tmp_path)
    assert RunFolder(tmp_path).load_backup()["learner"]["best"]["steps"] == 256


def test_the_last_stage_gets_an_epoch_however_short_it_is(tmp_path):
    stages = [{"until": 500, "set": {"env_options.delay": 1}}]
    sim2real.train(toy("Echo-v0", steps=510, curriculum=stages), tmp_path)
    assert [row["phase"] for row in progress(tmp_path)] == ["env, stage 1", "env, stage 1", "env"]
    assert RunFolder(tmp_path).load_backup()["learner"]["best"]["steps"] == 768


def test_a_robot_is_never_handed_to_a_random_policy(tmp_path):
    with pytest.raises(InputError, match="--start-from"):
        sim2real.train(sim2real.load_config("jackal", {"train.target": "real"}), tmp_path)
    config = toy("Echo-v0", algorithm="dqn", steps=256, replay__burst_steps=256)
    sim2real.train(config, tmp_path / "first")
    sim2real.train(config, tmp_path / "next", start_from=tmp_path / "first")
    assert [progress(tmp_path / name)[0]["epsilon"] for name in ("first", "next")] == ["1.0", "0.05"]


def test_with_patience_a_training_ends_when_it_stops_improving_and_can_go_on_without(tmp_path):
    mode = {"env_options.mode": "NEXT_STEP"}
    endless = {"evaluations": 32, "steps": 8192}
    patient = toy("Countdowns-v0", mode, patience=3, **endless)  # no policy does better than another
    steps = sim2real.train(patient, tmp_path)["steps"]
    assert steps == pytest.approx(4 * 256, abs=512)
    assert sim2real.train(patient, tmp_path)["steps"] == steps
    assert sim2real.train(toy("Countdowns-v0", mode, **endless), tmp_path)["steps"] >= 8192
