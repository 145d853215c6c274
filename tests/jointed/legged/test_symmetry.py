"""Left and right: what the model shows of them, and the policy that treats them alike."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.legged.symmetry import foot_mirror, is_symmetric, joint_mirror
from sim2real.jointed.parameters import nominal

from legs import SMALL
from support import outcome

RIG = embodiment_of(sim2real.load_config("a1")).rig


def symmetry_of(keys):
    legged = embodiment_of(sim2real.load_config("a1", keys)).in_training
    with closing(legged.learners_env("mujoco", 1, None)) as env:
        return env.symmetry


def test_the_a1s_legs_swap_sides_and_its_hips_turn_the_other_way():
    joints = joint_mirror(RIG)
    assert joints.order.tolist() == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    assert joints.signs.tolist() == [-1, 1, 1] * 4
    assert foot_mirror(RIG).order.tolist() == [1, 0, 3, 2]


def test_a_model_with_one_long_shin_has_no_mirror(tmp_path):
    model = RIG.spec.model.read_text()
    toe = model.index('name="FR_toe_fixed"')
    (tmp_path / "limping.urdf").write_text(model[:toe] + model[toe:].replace("0 0 -0.2", "0 0 -0.22", 1))
    limping = sim2real.load_config("a1", {"robot.model": str(tmp_path / "limping.urdf")})
    assert joint_mirror(embodiment_of(limping).rig) is None


def test_a_weak_leg_or_a_load_on_one_side_is_no_symmetry():
    values = nominal(RIG) | {"trunk_left": np.array(0.0)}
    assert is_symmetric(RIG, values)
    assert not is_symmetric(RIG, values | {"stiffness": values["stiffness"] * [0.6, *[1] * 11]})
    assert not is_symmetric(RIG, values | {"trunk_left": np.array(0.03)})


def test_a_mirrored_state_is_seen_as_the_mirrored_observation():
    task = embodiment_of(sim2real.load_config("a1")).task
    random = np.random.default_rng(0)
    joints = joint_mirror(RIG)
    shifts, speeds = random.normal(0, 0.2, (2, 1, 12)).astype(np.float32)
    orientation = np.float32([0.9, 0.3, -0.1, 0.3])
    trunk = np.float32([[0, 0, 0.3, *orientation, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]])
    reflected = trunk * np.float32([1, -1, 1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1])
    blank = RIG.blank_state(1, task.arrays)
    home = RIG.home_positions.astype(np.float32)
    state = blank._replace(positions=home + shifts, velocities=speeds, trunk=trunk)
    image = blank._replace(positions=home + joints(shifts), velocities=joints(speeds), trunk=reflected)
    readings = list(task.features).index("readings")
    seen = task.observe(state)[readings]
    assert task.observe(image)[readings] == pytest.approx(task.mirrors()["readings"](seen), abs=1e-6)


@pytest.mark.parametrize("mirror", [True, False])
def test_the_exported_policy_gives_mirrored_actions_for_mirrored_observations(tmp_path, mirror):
    sim2real.train(sim2real.load_config("a1", SMALL | {"train.mirror": mirror}), tmp_path)
    policy = sim2real.load_policy(tmp_path)
    seen, action, _ = symmetry_of({})
    observations = np.random.default_rng(0).normal(size=(5, len(seen.order))).astype(np.float32)
    actions = policy.act(observations)
    assert abs(actions).max() > 1e-3
    assert np.allclose(policy.act(seen(observations)), action(actions), atol=1e-5) == mirror


def test_a_policy_that_was_trained_lopsided_is_not_cut_in_half_to_train_on(tmp_path):
    sim2real.train(sim2real.load_config("a1", SMALL | {"train.mirror": False}), tmp_path / "lopsided")
    for mirror in (True, False):
        config = sim2real.load_config("a1", SMALL | {"train.mirror": mirror})
        sim2real.train(config, tmp_path / str(mirror), start_from=tmp_path / "lopsided")
    observations = np.random.default_rng(0).normal(size=(5, len(symmetry_of({}).observation.order)))
    first, second = (sim2real.load_policy(tmp_path / each).act(observations) for each in ("True", "False"))
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] > 0.9


def test_the_result_does_not_depend_on_the_engines_threads(tmp_path):
    for workers in (1, 3):
        keys = SMALL | {"sim.workers": workers, "train.envs": 80}
        sim2real.train(sim2real.load_config("a1", keys), tmp_path / str(workers))
    assert outcome(tmp_path / "1")[1:] == outcome(tmp_path / "3")[1:]
