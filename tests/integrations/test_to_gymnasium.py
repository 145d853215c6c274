import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_array_equal

import sim2real
import sim2real.envs.ids

from support import tiny


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", [name for name in gym.registry if name.startswith("sim2real/")])
def test_registered_environments_pass_gymnasiums_checker(env_id):
    with closing(gym.make(env_id, render_mode=None)) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("where", ["real", "grounded"])
def test_the_stand_in_and_a_grounded_simulator_pass_too(where, grounding):
    with closing(
        sim2real.make("demo", on="real") if where == "real" else sim2real.make("demo", grounding=grounding)
    ) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize("imports", ["sim2real.envs.ids, gymnasium", "gymnasium, sim2real"])
def test_ids_are_registered_whichever_is_imported_first(imports):
    program = f"import {imports}; print(gymnasium.spec('sim2real/JackalGoal-v0').kwargs)"
    assert "jackal" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_vector_environment_serves_gymnasiums_wrappers():
    envs = gym.make_vec("sim2real/JackalGoal-v0", 3, config=tiny(task__steps=4))
    assert envs.metadata["autoreset_mode"] is gym.vector.AutoresetMode.SAME_STEP
    with closing(gym.wrappers.vector.DictInfoToList(envs)) as wrapped:
        wrapped.reset(seed=0)
        steps = [wrapped.step(np.ones((3, 2))) for _ in range(5)]
    assert [truncated.tolist() for *_, truncated, _ in steps] == [[n == 3] * 3 for n in range(5)]
    observation, *_, infos = steps[3]
    assert observation in envs.observation_space
    assert_array_equal(infos[0]["final_obs"][-8:], 1)  # the last actions
    assert_array_equal(observation[0, -8:], 0)
    assert "cost" in infos[0]


def test_a_reset_mask_restarts_only_its_robots():
    with closing(sim2real.make_vec(tiny(), 2)) as envs:
        envs.reset(seed=0)
        before, *_ = envs.step(np.ones((2, 2)))
        after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert_array_equal(after[0, -8:], 0)
    assert_array_equal(after[1], before[1])
