"""MuJoCo Warp, on a GPU if there is one, and else on the CPU."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of

from legs import SMALL


def walked(backend):
    """Three robots, each on its own floor, with bumps and pushes, through the end of an episode."""
    legged = embodiment_of(sim2real.load_config("a1", {"task.steps": 30}))
    with closing(legged.in_training.sim_env(backend, 3, None)) as env:
        env.reset(0)
        return np.array([env.step(np.zeros((3, 12), np.float32)).observation for _ in range(40)])


@pytest.mark.long
def test_robots_walk_in_warp_as_in_mujoco():
    ours, other = walked("mujoco"), walked("warp")
    assert ours.std(axis=0).max() > 0.3
    assert other == pytest.approx(ours, abs=0.002)


@pytest.mark.cuda
def test_on_a_gpu_legs_train_in_warp(tmp_path):
    result = sim2real.train(sim2real.load_config("a1", SMALL | {"device": "cuda"}), tmp_path)
    assert result["steps"] == 320
