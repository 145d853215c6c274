"""A layout's observation and targets, by hand; and each tool's description of one."""

from pathlib import Path

import numpy as np
import pytest
from foreign_policies import JOINTS, STANCE, written
from numpy.testing import assert_allclose

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.integrations.policies import mjlab_metadata
from sim2real.integrations.policies.descriptions import Context, of_file
from sim2real.jointed.layouts.adapter import Adapter, Senses
from sim2real.jointed.layouts.layout import Layout

TWO = ("FL_upper_joint", "FR_hip_joint")


def adapter(overrides=None, **layout):
    rig = embodiment_of(sim2real.load_config("a1", overrides)).rig
    return Adapter(Layout(joints=TWO, stance={"FL_upper_joint": 0.5, "FR_hip_joint": 0.1}, **layout), rig)


def senses():
    """Rolled by a quarter turn, 0.1 s in."""
    numbers = np.arange(12.0)[None] / 10
    rolled = np.array([[0.5**0.5, 0.5**0.5, 0, 0]])
    vectors = np.array([[[1.0, 2, 3]], [[4, 5, 6]], [[7, 8, 9]]])
    return Senses(numbers, 10 * numbers, rolled, *vectors, np.array([[-1.0, 1]]), np.array([0.1]))


@pytest.mark.parametrize(
    ("term", "wanted"),
    [
        ("joint_positions", [0.4 - 0.5, 0 - 0.1]),
        ({"term": "joint_positions", "absolute": True, "joints": ["RL_lower_joint"]}, [1.1]),
        ({"term": "joint_velocities", "scale": 0.05}, [0.2, 0]),
        ("projected_gravity", [0, -1, 0]),
        ({"term": "orientation", "order": "xyzw"}, [0.5**0.5, 0, 0, 0.5**0.5]),
        ({"term": "angular_velocity", "clip": [-2, 2], "scale": 0.5}, [0.5, 1, 1]),
        ({"term": "twist", "scale": [2, 2, 0.25]}, [14, 16, 2.25]),
        ("last_action", [-1, 1]),
        ({"term": "clock", "period": 0.4, "phases": [0, 0.5]}, [1, -1, 0, 0]),
        ({"term": "constant", "values": [3]}, [3]),
    ],
)
def test_each_term(term, wanted):
    assert_allclose(adapter(observation=[term]).frame(senses())[0], wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("layout", "wanted"),
    [
        ({}, [1, 1, 2, 10, 10, 20]),
        ({"history_order": "newest_first"}, [2, 1, 1, 20, 10, 10]),
        ({"history_by": "frame"}, [1, 10, 1, 10, 2, 20]),
        ({"history_by": "frame", "history_start": "zeros"}, [0, 0, 1, 10, 2, 20]),
    ],
)
def test_a_history_at_its_second_step(layout, wanted):
    terms = [{"term": "constant", "values": [0], "history": 3}] * 2
    frames = np.array([[1, 10], [2, 20]])
    assert adapter(observation=terms, **layout).observations_along(frames)[1].tolist() == wanted


def test_a_robot_that_counts_otherwise_than_its_model_gets_the_same_pose():
    counts = {"robot.signs.FR_hip_joint": -1, "robot.zeros.FR_hip_joint": 0.05}
    other = adapter(counts, observation=["joint_positions"], action_scale=0.25, action_clip=1)
    assert_allclose(other.targets(np.array([[4.0, 0.4]])), [[0.75, -(0.2 - 0.05)]])
    reading = senses()._replace(positions=np.full((1, 12), -0.15))
    assert other.frame(reading)[0, 1] == pytest.approx(0.1)


def described(path):
    return of_file(Context(tuple(JOINTS), tuple(JOINTS), path))


def test_unitrees_gains_are_in_the_robots_order_and_its_python_is_not_run(tmp_path):
    ran = tmp_path / "ran"
    (tmp_path / "deploy.yaml").write_text(
        f"""
joint_ids_map: [3, 0]
step_dt: 0.01
stiffness: [10, 11, 12, 13]
damping: [1, 2, 3, 4]
default_joint_pos: [0.1, -0.1]
actions:
  JointPositionAction: {{clip: null, scale: [0.25, 0.25], offset: [0.1, -0.1],
    joint_ids: !!python/object/apply:os.mkdir ["{ran}"]}}
observations:
  base_ang_vel: {{params: {{}}, clip: null, scale: [0.2, 0.2, 0.2], history_length: 5}}
""".replace(f'["{ran}"]', f'{{args: ["{ran}"]}}')
    )
    found = described(tmp_path / "deploy.yaml")
    assert not ran.exists()
    assert (found["joints"], found["rate"]) == (["FL_hip_joint", "FR_hip_joint"], 100)
    assert (found["stiffness"]["FL_hip_joint"], found["stance"]["FL_hip_joint"]) == (13, 0.1)
    assert found["observation"] == [{"term": "angular_velocity", "scale": 0.2, "history": 5}]


def test_isaac_labs_descriptors(tmp_path):
    robot = {"joint_names": JOINTS, "default_joint_pos": STANCE.tolist()}
    robot |= {"default_joint_stiffness": [25] * 12, "default_joint_damping": [0.5] * 12}
    overloads = {"scale": 0.05, "clip": [-9, 9], "history_length": 0}
    tree = {
        "observations": {
            "policy": [{"name": "joint_vel_rel", "joint_names": JOINTS[:2], "overloads": overloads}]
        },
        "actions": [
            {"name": "joint_position_action", "joint_names": JOINTS[::-1], "scale": 0.5, "offset": 0}
        ],
        "articulations": {"robot": robot},
        "scene": {"dt": 0.02},
    }
    found = described(written(tmp_path / "IO_descriptors.yaml", tree))
    term = {"term": "joint_velocities", "scale": 0.05, "clip": [-9, 9], "history": 1, "joints": JOINTS[:2]}
    assert found["observation"] == [term]
    assert (found["joints"], found["action_scale"], found["rate"]) == (JOINTS[::-1], 0.5, 50)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "expected keys"),
        ("colour: red", "no layout that is known"),
        ("joint_ids_map: [0]", "lacks 'actions'"),
        ("joint_ids_map: 7", "not as its tool writes it"),
    ],
)
def test_a_file_that_is_no_layout_is_refused(tmp_path, text, words):
    Path(tmp_path, "layout.yaml").write_text(text)
    with pytest.raises(sim2real.InputError, match=words):
        described(tmp_path / "layout.yaml")


@pytest.mark.parametrize(
    ("changes", "can_be_said"),
    [
        ({}, True),
        ({"target_ranges": [[-100, 100]] * 2}, True),
        ({"target_ranges": [[-0.1, 0.6]] * 2}, False),
        ({"history_start": "zeros"}, False),
        ({"action_offset": [0.5, 0.1]}, True),
        ({"action_offset": [0, 0], "stance": {}}, False),
    ],
)
def test_mjlabs_metadata_is_left_out_where_a_runner_would_be_misled_by_it(changes, can_be_said):
    rig = embodiment_of(sim2real.load_config("a1")).rig
    layout = adapter(observation=[{"term": "joint_positions", "history": 2}]).layout
    changed = Adapter(Layout(**layout.model_dump() | changes), rig)
    assert bool(mjlab_metadata.properties(changed, rig)) == can_be_said
