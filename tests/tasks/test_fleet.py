import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sim2real
from sim2real.core import geometry
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.rig import RobotState

from support import assert_resumes_exactly, tiny


def test_a_fleet_shares_its_arena_and_starts_apart():
    env = embodiment_of(tiny(task__robots=3, task__obstacles=1)).sim_env("planar", 50, None)
    env.reset(0)
    for circles in (env.task.hazards, env.task.posts):
        arenas = circles.reshape(50, 3, -1)
        assert_array_equal(arenas, arenas[:, [0, 0, 0]])
        assert len(np.unique(arenas[:, 0], axis=0)) == 50
        assert (geometry.clearance(env.state.pose, circles) > 0).all()
    assert not env.step(np.zeros((150, 2), np.float32)).cost.any()


def test_a_fleet_starts_outside_its_keep_out_zones():
    env = embodiment_of(tiny(task__robots=2, task__keep_out=[[0, 0, 1.5]])).sim_env("planar", 50, None)
    env.reset(0)
    assert np.hypot(*env.state.pose[:, :2].T).min() > 1.5


def test_robots_see_each_other_and_pay_for_coming_close():
    task = embodiment_of(tiny(task__robots=3, task__hazards=0, task__separation=1)).task
    pose = np.float32([[0, 0, np.pi / 2], [0, 0.9, np.pi], [2.5, 0, 0]])
    state = RobotState(
        pose, np.float32([[0, 0, 0], [1, 0, 0], [2, 0, 0]]), np.full((3, 16), 10), np.zeros(3, bool)
    )
    assert task.score(state, state).cost.tolist() == [1, 1, 0]
    *_, nearness, neighbours = task.observe(state)
    # One is dead ahead and crossing to the left. The other is far to the right, and leaving.
    assert_allclose(neighbours[0], [1, 0, 0, 1, 0, -0.25, 0, -0.5], atol=1e-6)
    assert nearness[2, 0] == pytest.approx(0.25, abs=0.01)  # straight behind it


@pytest.mark.parametrize("control", ["centralized", "decentralized", "concurrent"])
def test_a_grounded_fleet_resumes_exactly_and_drives_the_stand_ins(tmp_path, grounding, control):
    config = tiny(task__robots=2, agents__control=control, train__steps=768)
    assert_resumes_exactly(config, tmp_path, load_grounding(config, grounding))
    assert deploy(tmp_path / "whole")["episodes"] == 1
    env, policy = sim2real.make(config), sim2real.load_policy(tmp_path / "whole")
    env.step(policy.act(env.reset(seed=0)[0]))
