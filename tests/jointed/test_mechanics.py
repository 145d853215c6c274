"""What the guard works out with no simulator, beside what MuJoCo makes of the same model."""

import mujoco
import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.jointed.model.mjcf.source import read_spec

from arms import two_links


def in_mujoco(rig, pose):
    _, model = read_spec(rig.spec, with_looks=False)
    data = mujoco.MjData(model)
    data.qpos[:] = pose
    mujoco.mj_forward(model, data)
    return model, data


def test_weight_and_inertia_by_hand(tmp_path):
    weight, mass_matrix, tip_heights = dynamics_at(embodiment_of(two_links(tmp_path)).rig.tree, np.zeros(2))
    assert weight == pytest.approx([-9.81 * (1 * 0.15 + 0.5 * 0.4), -9.81 * 0.5 * 0.1])
    assert mass_matrix == pytest.approx(np.array([[0.1027, 0.0201], [0.0201, 0.0051]]))
    assert tip_heights == pytest.approx(np.array([[-0.3, 0], [-0.5, -0.2]]))


def test_weight_and_inertia_are_mujocos():
    rig, pose = embodiment_of(sim2real.load_config("so101")).rig, np.array([0.4, -0.7, 0.9, 0.3, 1.1])
    model, data = in_mujoco(rig, pose)
    weight, mass_matrix, _ = dynamics_at(rig.tree, pose)
    assert weight == pytest.approx(data.qfrc_bias, abs=1e-5)
    columns = np.zeros((5, 5))
    for column, unit in zip(columns, np.eye(5), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    assert mass_matrix == pytest.approx(columns, abs=1e-6)


def test_gaps_between_links_are_mujocos_to_a_centimetre():
    rig = embodiment_of(sim2real.load_config("so101")).rig
    poses = np.random.default_rng(0).uniform(*rig.limits, (150, 5))
    model, data = in_mujoco(rig, poses[0])
    errors = []
    for pose, gaps in zip(poses, rig.collisions.gaps(poses), strict=True):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        for (link, other), gap in zip(rig.collisions.pairs, gaps, strict=True):
            if other >= -1 and 0 < gap < 0.08:  # the geoms are numbered as the bodies are, after the base's
                errors.append(gap - mujoco.mj_geomDistance(model, data, link + 1, other + 1, 1, None))
    assert len(errors) > 200
    assert abs(np.array(errors)).max() < 0.01


def test_the_gap_to_the_table_is_that_of_a_links_lowest_corner():
    rig = embodiment_of(sim2real.load_config("so101")).rig
    (gaps,) = rig.collisions.gaps(np.array([[0, 0.5, 0, 0, 0]]))
    corner = 0.117 + 0.117 * np.cos(0.5) - 0.3215 * np.sin(0.5) - 0.0175 * np.cos(0.5)
    assert gaps[rig.collisions.of_the_table].min() == pytest.approx(corner, abs=0.004)
