from contextlib import closing

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image

import sim2real
from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import export
from sim2real.wheeled.rig import RobotState

from support import TINY

CONFIG = sim2real.load_config("f1tenth", {"real.backend": "standin", "sim.workers": 0})


@pytest.mark.parametrize(
    ("nearest", "cost", "smooth", "ends"),
    [
        (0.6, 0, 1 / (1 + np.e), False),
        (0.4, 1, 1 / (1 + 1 / np.e), False),
        (0.1, 101, 100 + 1 / (1 + np.e**-4), True),
    ],
)
def test_reward_and_cost_by_hand(nearest, cost, smooth, ends):
    state = RobotState(
        np.zeros((1, 3)), np.float32([[2.5, 0, 1]]), np.float32([[3, nearest, 5]]), np.array([False])
    )
    outcome = embodiment_of(CONFIG).task.score(state, state)
    assert [part[0] for part in outcome[:4]] == pytest.approx([2.5, cost, smooth, ends])


def test_rays_meet_walls_by_hand():
    walls = np.array([[[-5, 2, 5, 2], [1, -5, 1, 0.5]]])
    ranges = geometry.cast_at_walls(np.zeros((1, 3)), np.pi * np.array([0, 0.25, 0.5, 1]), walls, 10)
    assert_allclose(ranges, [[1, 2 * 2**0.5, 2, 10]])


def test_generated_courses_differ_and_begin_between_their_walls():
    env = embodiment_of(CONFIG).sim_env("planar", 200, None)
    env.reset(0)
    scan = env.state.scan
    assert 0.65 < scan.min() < scan[:, [0, -1]].max() < 1.7
    assert len(set(scan[:, 9].tolist())) > 190
    assert 70 < (env.state.pose[:, 2] > 0).sum() < 130


@pytest.mark.parametrize("back_end", ["pybullet", "standin"])
def test_every_back_end_sees_the_same_course_and_crashes_into_it(back_end):
    planar = embodiment_of(CONFIG).sim_env("planar", 3, None)
    planar.reset(0)
    wheeled = embodiment_of(CONFIG)
    is_standin = back_end == "standin"  # which is taken from behind its guard, to let it crash
    with closing(
        wheeled.env_on(wheeled.real_robot(3).robot) if is_standin else wheeled.sim_env(back_end, 3, None)
    ) as other:
        other.reset(0)
        assert np.percentile(abs(other.state.scan - planar.state.scan), 95) < 0.03
        for env in (planar, other):
            ended = [env.step(np.float32([[0, 1]] * 3)).terminated for _ in range(50)]
            assert np.any(ended, axis=0).all()
            assert not np.any(ended[:10])


def test_a_step_on_a_device_never_waits_for_it():
    env = embodiment_of(CONFIG).sim_env("planar", 4, None, "meta")
    env.reset(0)
    assert env.restart(env.step(torch.zeros(4, 2, device="meta")).terminated).is_meta


def test_a_ros_map_becomes_a_course(tmp_path):
    cells = np.zeros((140, 200), np.uint8)  # a ring 2 m wide, with its bottom at y = -3 + 0.25
    cells[15:-5, 10:-10] = 254
    cells[55:-45, 50:-50] = 205
    Image.fromarray(cells).save(tmp_path / "ring.pgm")
    about = "image: ring.pgm\nresolution: 0.05\norigin: [1, -3, 0]\nnegate: 0\nfree_thresh: 0.196\n"
    (tmp_path / "ring.yaml").write_text(about)
    (tmp_path / "c.yaml").write_text("extends: f1tenth\ntask: {map: ring.yaml}")
    env = embodiment_of(sim2real.load_config(tmp_path / "c.yaml")).sim_env("planar", 50, None)
    env.reset(0)
    corners = env.robot.robot.walls[0].reshape(-1, 2)
    assert len(corners) <= 2 * 12
    assert_allclose([corners.min(axis=0), corners.max(axis=0)], [[1.5, -2.75], [10.5, 3.25]], atol=0.03)
    assert env.state.scan.min() > 0.8
    assert env.state.scan[:, 9].min() > 1.2

    sim2real.train(sim2real.load_config(tmp_path / "c.yaml", TINY), tmp_path / "trained")
    (tmp_path / "ring.yaml").write_text(about.replace("0.05", "5e-2"))  # the same map
    sim2real.train(sim2real.load_config(tmp_path / "c.yaml", TINY), tmp_path / "trained")
    (tmp_path / "ring.yaml").write_text(about.replace("0.05", "0.06"))
    with pytest.raises(InputError, match=r"another task\.map"):
        sim2real.train(sim2real.load_config(tmp_path / "c.yaml", TINY), tmp_path / "trained")
    (tmp_path / "ring.yaml").unlink()  # as on the robot's computer
    assert export(tmp_path / "trained", tmp_path / "p.onnx")["task"] == "drive"


def test_a_missing_map_is_named(tmp_path):
    with pytest.raises(InputError, match="not a readable ROS map"):
        sim2real.make(sim2real.load_config("f1tenth", {"task.map": tmp_path / "absent.yaml"}))
