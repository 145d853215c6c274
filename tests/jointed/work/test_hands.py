"""Grippers, zones, inverse kinematics and the action that moves a tool."""

import mujoco
import numpy as np
import pytest

import sim2real
from sim2real.config import PRESETS
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.clearances import Clearances
from sim2real.jointed.inverse_kinematics import InverseKinematics

from arms import two_links

PANDA = embodiment_of(sim2real.load_config("panda-pick"))
PUSHER = embodiment_of(sim2real.load_config("so101-push"))


def at_rest(embodiment, positions):
    positions = np.float32(np.atleast_2d(positions))
    blank = embodiment.rig.blank_state(len(positions), embodiment.task.arrays)
    return blank._replace(positions=positions, commands=positions)


def test_two_sliding_fingers_are_found_from_their_shapes():
    rig = PANDA.rig
    assert rig.gripper.gap(np.array([0, 0.01, 0.04])) == pytest.approx([0, 0.02, 0.08], abs=1e-5)
    assert rig.gripper.position(0.04) == pytest.approx(0.02, abs=1e-5)
    hand = rig.frame("hand").place
    assert (np.linalg.inv(hand) @ rig.tool.place)[:3, 3] == pytest.approx([0, 0, 0.0584 + 0.054], abs=1e-4)
    assert rig.tool_axis == pytest.approx(hand[:3, 2], abs=1e-4)


def test_a_hinged_jaw_holds_its_object_against_the_fixed_one():
    rig = embodiment_of(sim2real.load_config("so101-pick")).rig
    fixed_face = 0.062 + 0.055 + 0.112 + 0.005 - 0.013 + 0.005
    assert rig.tool.place[2, 3] == pytest.approx(fixed_face + 0.03 / 2, abs=2e-3)
    assert rig.gripper.positions[0] == -0.175


def test_a_gripper_that_the_robot_counts_the_other_way_shuts_at_its_other_end():
    rig = embodiment_of(sim2real.load_config("panda-pick", {"robot.signs.finger_joint1": -1})).rig
    assert rig.gripper.positions[[0, -1]] == pytest.approx([0, -0.04])


@pytest.mark.parametrize(
    ("preset", "keys", "words"),
    [
        ("panda-pick", {"robot.gripper": "joint7"}, "must be the last of robot.joints"),
        ("panda-pick", {"robot.control": "velocity"}, "position control"),
        ("so101-push", {"task.name": "pick_place"}, "needs robot.gripper"),
        ("so101", {"task.name": "push"}, "needs task.start_area"),
        ("so101-push", {"task.target_area": [[0.2, 0], [0.6, 0.1]]}, r"cannot reach \(0.6, "),
        ("so101-push", {"task.start_area": [[0.3, 0], [0.2, 0.1]]}, "lowest x and y first"),
        ("so101-push", {"task.distance": [1, 2]}, "task.distance apart"),
        ("panda-pick", {"task.object.sides": [0.07, 0.07, 0.04]}, "opens to 80 mm"),
        ("so101", {"robot.keep_out": [[[0, 0, 1], [1, 1, 0]]]}, "lowest corner first"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(preset, keys, words):
    with pytest.raises(sim2real.InputError, match=words):
        embodiment_of(sim2real.load_config(preset, keys)).task.place(np.ones(1, bool))


def test_another_arms_joints_take_the_presets_gripper_and_leave_its_home():
    config = sim2real.load_config("panda-pick", {"robot.joints": ["joint2", "wrist", "claw"]})
    assert (config.robot.gripper, config.robot.home) == ("claw", {"joint2": 0.15})


def test_the_tools_jacobians_are_mujocos():
    model = mujoco.MjModel.from_xml_path(str(PRESETS / "panda.xml"))
    data = mujoco.MjData(model)
    data.qpos[:7] = positions = np.random.default_rng(0).uniform(-1, -0.1, 7)
    mujoco.mj_forward(model, data)
    pose = InverseKinematics(PANDA.rig).of(np.append(positions, 0)[None])
    linear, angular = np.zeros((2, 3, model.nv))
    mujoco.mj_jac(model, data, linear, angular, pose.point[0], model.body("hand").id)
    assert pose.linear[0, :7] == pytest.approx(linear[:, :7].T, abs=1e-6)
    assert pose.angular[0, :7] == pytest.approx(angular[:, :7].T, abs=1e-6)


def test_a_step_moves_the_tool_by_that_much_and_keeps_it_pointing_down():
    term = PANDA.task.tool_step
    state = at_rest(PANDA, PANDA.rig.home_positions)
    commands = term.command(np.float32([[0.025, 0, -0.025, 0.05, -0.004]]), state)
    before, after = map(term.kinematics.of, (state.commands, commands))
    assert (after.point - before.point)[0] == pytest.approx([0.025, 0, -0.025], abs=2e-3)
    assert after.axis[0] == pytest.approx([0, 0, -1], abs=0.01)
    step = commands - state.commands
    assert (step @ before.angular[0])[0] == pytest.approx([0, 0, -0.05], abs=0.01)
    assert step[0, 7] == pytest.approx(-0.004, abs=1e-6)


def test_zero_holds_an_arm_exactly_however_its_tool_leans():
    state = at_rest(PANDA, PANDA.rig.home_positions + 0.01)
    term = PANDA.task.tool_step
    assert (term.command(term.at_rest(state), state) == state.commands).all()


def test_no_steps_take_a_joint_near_its_limit_or_too_fast_nor_the_tool_out_of_its_box():
    rig = PUSHER.rig
    term = PUSHER.task.tool_step
    generator = np.random.default_rng(0)
    commands = np.tile(rig.home_positions, (64, 1))
    shifts = 0.015 * generator.uniform(-1, 1, (64, 3))
    for _ in range(40):
        last, commands = commands, term.stepped(commands, shifts)
        assert abs(commands - last).max() <= 1.5 * rig.period + 1e-6
        points = term.kinematics.of(commands).point
        assert points == pytest.approx(points.clip(*PUSHER.task.tool_box), abs=0.002)
    assert np.minimum(commands - rig.limits[0], rig.limits[1] - commands).min() > 0.1


def test_where_one_joint_is_at_its_limit_the_others_make_up_for_it():
    rig = embodiment_of(sim2real.load_config("panda", {"robot.home.joint1": 2.8973 - 0.12})).rig
    solver = InverseKinematics(rig)
    positions = rig.home_positions[None]
    point = solver.of(positions).point
    shift = 0.01 * np.cross([0, 0, 1], point) / np.linalg.norm(point[:, :2])
    moved = solver.moved(positions, shift)
    assert moved[0, 0] == pytest.approx(positions[0, 0])
    assert solver.of(moved).point - point == pytest.approx(shift, abs=5e-4)


@pytest.mark.parametrize(
    ("zone", "gap"),
    [([0.25, 0, 1.0, 0.1], 0.1), ([[0.1, -1, 0.9], [0.3, 1, 2]], 0.1), ([0.35, 0, 0.8, 0.05], -0.05)],
)
def test_a_zone_is_kept_from_every_link_and_not_only_from_the_tool(tmp_path, zone, gap):
    """The arm lies level at a height of 0.8, with its tool at x = 0.5."""
    embodiment = embodiment_of(two_links(tmp_path, {"robot.keep_out": [zone], "robot.table": None}))
    girth = embodiment.rig.tree.bodies[0].solids[0].size[0]
    level = at_rest(embodiment, [0, 0])
    assert embodiment.rig.collisions.room(level.positions, 1)[0] == pytest.approx(gap - girth, abs=0.012)
    assert embodiment.task.keep_out_cost(level, level)[0] == (gap < 0)


def test_the_guard_and_the_test_signals_keep_out_of_a_zone():
    embodiment = embodiment_of(sim2real.load_config("so101", {"robot.keep_out": [[0.3, -0.15, 0.23, 0.04]]}))
    rules = embodiment.link().rules()
    pose = np.zeros((1, 5))
    for _ in range(30):
        pose = rules.limited(pose + np.array([0.02, 0, 0, 0, 0]), pose, pose, 0.04, np.array([np.inf]))
    assert 0.1 < pose[0, 0] < 0.4
    assert embodiment.rig.collisions.room(pose)[0] == pytest.approx(0.02, abs=0.007)
    breach = Clearances(embodiment.rig, 0.02, np.zeros(5)).breach(np.array([[0.5, 0, 0, 0, 0]]))
    assert "too near a zone of robot.keep_out" in breach


def test_the_guard_keeps_a_sagging_arm_off_the_table():
    rules = embodiment_of(sim2real.load_config("so101")).link().rules()
    down = np.array([[0, 0.01, 0, 0, 0]])
    told = np.zeros((1, 5))
    for _ in range(80):
        told = rules.limited(told + down, told, told + 10 * down, 0.04, np.array([np.inf]))
    assert rules.rig.points(told + 10 * down)[0, -1, 2] == pytest.approx(0.022, abs=0.003)


@pytest.mark.parametrize(
    ("stiffness", "gap"), [(100, 0), (4000, 0.04 - 20 * 2**2 / 4000), (1e6, 0.65 * 0.04)]
)
def test_a_stiff_gripper_is_not_told_to_shut_fully(stiffness, gap):
    task = embodiment_of(
        sim2real.load_config("panda-pick", {"robot.stiffness.finger_joint1": stiffness})
    ).task
    assert 2 * task.tool_step.jaws[0] == pytest.approx(gap, abs=1e-5)
