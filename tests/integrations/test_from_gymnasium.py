import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal

import sim2real
from sim2real.integrations.spaces import codec_for
from sim2real.runs.folder import RunFolder

from support import assert_resumes_exactly, progress
from toys import toy

every_mode = pytest.mark.parametrize("mode", [mode.name for mode in gym.vector.AutoresetMode])


def test_rows_are_what_gymnasium_flattens_to():
    inner = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3])])
    space = spaces.Dict({"z": spaces.Box(0, 1, (2, 3)), "a": inner}, seed=0)
    observation, row = space.sample(), np.zeros(spaces.flatdim(space))
    codec_for(space, spaces.Discrete(2)).encode(observation, row)
    assert_array_equal(row, spaces.flatten(space, observation))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (spaces.Box(-0.1, 0.1, (1,), np.float64), 0.1),
        (spaces.Box(-0.1, 0.1, (1,)), np.float32(0.1)),
        (spaces.Box(0, 9, (1,), np.uint8), 3),
        (spaces.MultiDiscrete([3], np.int32), 2),
    ],
)
def test_an_action_is_one_that_its_space_contains(space, expected):
    action = codec_for(spaces.Discrete(2), space).decode(np.float32([2.7]))
    assert action in space
    assert action == expected


@every_mode
def test_no_reset_step_reaches_a_buffer_or_a_normaliser(tmp_path, mode):
    sim2real.train(toy("Countdowns-v0", {"env_options.mode": mode}, algorithm="ddpg", steps=512), tmp_path)
    state = RunFolder(tmp_path).load_backup()["learner"]
    steps = state["algorithm"]["replay"]["steps"]
    assert len(steps["reward"]) == state["steps"] == state["policy"]["normaliser.count"]
    assert (steps["reward"] == 1).all()
    assert_array_equal(steps["next_observation"], steps["observation"] - 1)
    assert_array_equal(steps["continuous_cost"], steps["next_observation"][:, 0] + 0.5)
    assert_array_equal(steps["terminated"], steps["next_observation"][:, 0] == 0)
    row = progress(tmp_path)[0]
    assert float(row["return"]) == pytest.approx(float(row["episode_length"]))
    assert sim2real.evaluate(tmp_path, episodes=300)["cost"] == pytest.approx((2 + 4.5 + 8) / 3, abs=0.5)


@every_mode
def test_a_vector_environment_resumes_exactly(tmp_path, mode):
    assert_resumes_exactly(toy("Countdowns-v0", {"env_options.mode": mode}, steps=640), tmp_path)


def test_a_step_of_six_values_gives_the_cost(tmp_path):
    for six in (False, True):
        sim2real.train(toy("Throttle-v0", {"env_options.six_values": six}, steps=512), tmp_path / str(six))
    assert progress(tmp_path / "True") == progress(tmp_path / "False")
    assert float(progress(tmp_path / "True")[0]["cost"]) > 2


def test_the_log_says_when_episodes_had_to_restart(tmp_path):
    for steps in (256, 512):
        sim2real.train(toy("toys:Restless-v0", steps=steps), tmp_path)
    assert "episodes restarted" in (tmp_path / "train.log").read_text()
    assert float(progress(tmp_path)[-1]["episode_length"]) == 10


def test_a_loaded_policy_takes_the_environments_own_observations(tmp_path):
    options = {"shown_as": "dict", "delay": 1}
    network = {"kind": "lstm", "memory": 8}
    sim2real.train(toy("Echo-v0", {"env_options": options}, steps=2048, passes=4, network=network), tmp_path)
    env, policy = gym.make("Echo-v0", **options), sim2real.load_policy(tmp_path)
    for seed in range(8):
        policy.reset()
        observation, *_ = env.step(policy.act(env.reset(seed=seed)[0]))
        assert env.step(policy.act(observation))[1] == 1


def test_an_episode_with_no_time_limit_still_ends():
    env = sim2real.make(toy("Throttle-v0", {"env_options.max_episode_steps": -1}))
    env.reset()
    assert next(step for step in range(1, 30_000) if env.step([0])[3]) == 20_000
