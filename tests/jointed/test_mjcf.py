"""The user's model is simulated as its file has it. The truth here is plain MuJoCo."""

import json
import logging
import re
import shutil
from contextlib import closing
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from mjcf_models import FOUR_BAR, GRIPPER, arm, config_of, ours, rig_of, theirs, waves

import sim2real
from sim2real.core.errors import InputError
from sim2real.jointed.engines.base import Bodies
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.jointed.model.notices import tell
from sim2real.jointed.model.stored import tree_from_plain, tree_to_plain
from sim2real.jointed.parameters import STANDING, nominal, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings, StandinSettings
from sim2real.jointed.simulator import JointSimulator
from sim2real.jointed.state import FreeObject
from sim2real.standins.jointed import JointStandin

from support import ROOT, cli

INPUTS = ROOT / "tests" / "inputs"
DOG = INPUTS / "mjcf_start_pose_turns_trunk"

SPRUNG = {"elbow": 'stiffness="3" springref="40"'}
TENDON = """<tendon><fixed stiffness="4" damping="0.1" springlength="0.2">
<joint joint="shoulder" coef="1"/><joint joint="elbow" coef="-0.7"/></fixed></tendon>"""
CABLE = """<tendon><spatial stiffness="60" springlength="0.2">
<site site="mast"/><site site="hand"/></spatial></tendon>"""
POST = '<geom name="post" size="0.05" pos="0.45 0 0.82" contype="0" conaffinity="0"/>'
ELBOW_SERVO = '<position joint="elbow" kp="8" kv="0.3"/>'

# Each differs from the plain arm by far more than the tolerance, which a test below holds them to.
FEATURES = {
    "spring": SPRUNG,
    "gravcomp": {"lower": 'gravcomp="1"'},
    "gravity": {"option": 'gravity="3 0 -4"'},
    "fixed tendon": {"more": TENDON},
    "spatial tendon": {"more": CABLE},
    "contact pair": {"scene": POST, "more": '<contact><pair geom1="post" geom2="forearm"/></contact>'},
    "fixture": {"scene": '<geom size="0.05" pos="0.45 0 0.82"/>'},
    "no damping": {"servo": '<position joint="elbow" kp="8"/>'},
    "filter": {"servo": '<position joint="elbow" kp="8" kv="0.3" timeconst="0.1"/>'},
    "delay": {"servo": '<position joint="elbow" kp="8" kv="0.3" delay="0.06" nsample="40"/>'},
    "force limit": {"servo": '<position joint="elbow" kp="8" kv="0.3" forcerange="-0.5 0.5"/>'},
    "lopsided limit": {"servo": '<position joint="elbow" kp="8" kv="0.3" forcerange="-0.5 3"/>'},
    "gain and bias": {
        "servo": '<general joint="elbow" gainprm="6" biastype="affine" biasprm="0.5 -8 -0.3"/>'
    },
    "fluid": {"option": 'density="1000" viscosity="1"'},
    "two actuators": {"servo": ELBOW_SERVO + '<velocity joint="elbow" kv="1"/>'},
    "actuator's rotor": {"servo": '<position joint="elbow" kp="8" kv="0.3" armature="0.1" damping="0.5"/>'},
    "friction": {"elbow": 'frictionloss="0.3"'},
    "passive joint": {
        "tip": '<body pos="0.2 0 0"><joint axis="0 1 0" stiffness="1" damping="0.1"/>{weight}</body>'
    },
    "ball joint": {
        "tip": '<body pos="0.2 0 0"><joint type="ball" stiffness="1" damping="0.1"/>{weight}</body>'
    },
}
BOTH = {"robot.joints": ["shoulder", "elbow"]}


@pytest.fixture
def notices(caplog):
    tell.cache_clear()
    with caplog.at_level(logging.WARNING):
        yield caplog


@pytest.mark.parametrize(
    "case", ["mjcf_gain_on_speed_invented", "mjcf_gravcomp_dropped", "urdf_limit_minus_one"]
)
def test_a_log_replays_from_the_file_that_made_it(case):
    assert sim2real.replay(INPUTS / case / "robot.yaml", INPUTS / case / "log")["joint_error"] < 0.002


@pytest.mark.parametrize("feature", FEATURES)
def test_the_simulator_moves_as_mujoco_moves_the_file(tmp_path, feature):
    text = arm(**FEATURES[feature])
    commands = waves(2)
    truth = theirs(text, ["shoulder", "elbow"], commands)
    assert abs(truth - theirs(arm(), ["shoulder", "elbow"], commands))[50:].mean() > 0.006
    assert abs(ours(rig_of(tmp_path, text, BOTH), commands) - truth)[50:].mean() < 0.002


def test_signs_zeros_and_a_locked_joint_keep_the_tendon_and_the_spring(tmp_path):
    stiff = '<position joint="elbow" kp="3000" kv="10"/>'
    commands = waves(1)
    truth = theirs(
        arm(more=TENDON, servo=stiff), ["shoulder"], np.hstack([0.3 - commands, 0 * commands + 0.8])
    )
    keys = {
        "joints": ["shoulder"],
        "signs": {"shoulder": -1},
        "zeros": {"shoulder": 0.3},
        "home": {"elbow": 0.8},
    }
    played = ours(rig_of(tmp_path, arm(more=TENDON), {"robot": keys}), commands)
    assert abs(0.3 - played - truth)[50:].mean() < 0.002


def test_commands_are_clipped_as_the_files_servo_clips_them(tmp_path):
    rig = rig_of(tmp_path, arm(servo='<position joint="elbow" kp="8" gear="2" ctrlrange="-0.4 0.6"/>'))
    assert rig.as_received(np.array([[5.0, 5.0], [-5.0, -5.0]])).tolist() == [[5, 0.3], [-5, -0.2]]
    assert nominal(rig)["stiffness"][1] == 32


def test_a_linkage_follows_its_driver_in_the_simulator_and_in_the_tree(tmp_path):
    rig = rig_of(tmp_path, FOUR_BAR)
    assert rig.tree.names == ("crank",)
    commands = waves(1)
    assert abs(ours(rig, commands) - theirs(FOUR_BAR, ["crank"], commands))[25:].mean() < 0.002
    body, place = rig.frame("platform")
    turned = rig.tree.motions(np.array([[0.6]]))[0, body] @ place
    assert turned[:3, :3] == pytest.approx(np.eye(3), abs=0.01)  # a parallelogram's coupler stays level


def test_a_linkage_that_is_placed_far_from_its_reference_is_closed(tmp_path):
    rig = rig_of(tmp_path, FOUR_BAR)
    engine = open_engine("mujoco", rig, stacked([nominal(rig)], np.zeros(1, int)), 0.002, 1)
    engine.place(
        np.arange(1), Bodies(np.array([[0.9]]), np.array([[1.0]]), engine.objects(), engine.trunks())
    )
    assert engine.passive()[0] == pytest.approx([-0.9, 0.9, -1, 1], abs=0.03)


def test_a_gripper_is_driven_through_its_tendon_in_its_joints_units(tmp_path):
    rig = rig_of(tmp_path, GRIPPER, {"robot.joints": ["left"]})
    assert rig.limits[:, 0] == pytest.approx([0, 0.04])
    commands = 0.02 + waves(1) / 30
    assert abs(ours(rig, commands) - theirs(GRIPPER, ["left"], commands * 255 / 0.04))[25:].mean() < 1e-4


def test_a_servo_with_no_damping_is_grounded(tmp_path):
    case = INPUTS / "mjcf_gain_on_speed_invented"
    (tmp_path / "arm.xml").write_text((case / "arm.xml").read_text().replace('kp="13"', 'kp="15"'))
    keys = {"robot.model": tmp_path / "arm.xml", "grounding.method": "physical"}
    result = sim2real.ground(sim2real.load_config(case / "robot.yaml", keys), case / "log", tmp_path / "out")
    assert result["grounded"]["joint_error"] < 0.002 < result["ungrounded"]["joint_error"]


def test_a_joint_with_no_actuator_gets_no_motor(tmp_path):
    text = arm(servo="", **SPRUNG)
    commands = waves(2)
    truth = theirs(text, ["shoulder", "elbow"], commands[:, :1])
    assert abs(ours(rig_of(tmp_path, text), commands) - truth)[50:].mean() < 0.002


def test_an_actuator_that_is_no_servo_is_refused_until_the_config_gives_gains(tmp_path):
    text = arm(servo='<intvelocity joint="elbow" kp="8" actrange="-1 1"/>')
    with pytest.raises(InputError, match=r"drives elbow by something other.*robot\.stiffness"):
        nominal(rig_of(tmp_path, text))
    assert nominal(rig_of(tmp_path, text, {"robot.stiffness": {"elbow": 5}}))["stiffness"].tolist() == [30, 5]


@pytest.mark.parametrize(
    ("parts", "sentence"),
    [
        ({"servo": '<motor joint="elbow"/>'}, "no position servo for elbow"),
        (
            {"scene": '<body name="cube"><freejoint/><geom size="0.1"/></body>'},
            "left out of the simulator: cube",
        ),
        ({"more": '<asset><mesh file="gone.stl"/></asset>'}, "such as gone.stl"),
    ],
)
def test_whatever_is_not_as_the_file_has_it_is_said(tmp_path, notices, parts, sentence):
    ours(rig_of(tmp_path, arm()), waves(2)[:1])
    assert not notices.text
    ours(rig_of(tmp_path, arm(**parts)), waves(2)[:1])
    assert sentence in notices.text


@pytest.mark.parametrize("feature", ["spring", "gravcomp", "gravity", "gain and bias", "fixed tendon"])
def test_the_standin_has_the_whole_model_and_says_when_it_is_mujoco(tmp_path, notices, feature):
    text = arm(**FEATURES[feature])
    rig = rig_of(tmp_path, text)
    commands = waves(2)
    with closing(JointStandin(rig, 1, StandinSettings(), SimSettings())) as standin:
        standin.start()
        played = np.array([standin.step(command[None]).positions[0] for command in commands])
    assert abs(played - theirs(text, ["shoulder", "elbow"], commands))[50:].mean() < 0.002
    assert ("The stand-in is MuJoCo too" in notices.text) == (feature == "fixed tendon")


def test_pybullet_refuses_to_train_what_it_cannot_simulate(tmp_path):
    with pytest.raises(InputError, match="PyBullet cannot simulate this model, which has a closed chain"):
        sim2real.make(config_of(tmp_path, FOUR_BAR, {"sim.backend": "pybullet"}))


@pytest.mark.parametrize("feature", ["spring", "gravcomp", "gravity"])
def test_the_guard_holds_a_pose_with_the_torque_that_mujoco_needs(tmp_path, feature):
    text = arm(**FEATURES[feature])
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    data.qpos = [0.4, -0.9]
    mujoco.mj_forward(model, data)
    holding = dynamics_at(rig_of(tmp_path, text).tree, data.qpos).holding_torques
    assert holding == pytest.approx(data.qfrc_bias - data.qfrc_passive)


def test_a_checkpoint_keeps_a_swinging_passive_joint(tmp_path):
    rig = rig_of(tmp_path, arm(**FEATURES["passive joint"]), BOTH)
    first, second, unbroken = (
        JointSimulator(rig, stacked([nominal(rig)], np.zeros(1, int)), SimSettings()) for _ in range(3)
    )
    commands = waves(2)[:30, None]
    for robot in (first, unbroken):
        robot.start()
        for command in commands[:5]:
            robot.step(command)
    second.restore(first.checkpoint())
    for command in commands[5:]:
        ends = [robot.step(command).positions for robot in (first, second, unbroken)]
        assert (ends[0] == ends[1]).all()
        assert ends[0] == pytest.approx(ends[2], abs=1e-6)


def test_an_mjcf_arm_sweeps_an_object_off_its_place(tmp_path):
    config = config_of(tmp_path, arm(), {"robot.table": 0.45})
    rig = JointRig(config.robot, 0.02, (FreeObject((0.1, 0, 0.5), (0.05, 0.05, 0.05)),))
    robot = JointSimulator(rig, stacked([nominal(rig)], np.zeros(1, int)), SimSettings())
    robot.start()
    resting = [robot.step(np.zeros((1, 2))).objects[0, 0, :3] for _ in range(20)][-1]
    assert resting == pytest.approx([0.1, 0, 0.5], abs=0.002)
    swept = [robot.step(np.array([[angle, 0]])).objects[0, 0, :3] for angle in np.linspace(0, 1.8, 60)][-1]
    assert np.linalg.norm(swept - resting) > 0.03


def dog(tmp_path, spawn):
    text = (DOG / "dog.xml").read_text().replace('quat="0 0 0 1"', spawn)
    (tmp_path / "dog.xml").write_text(text)
    return LeggedRig(
        sim2real.load_config(DOG / "robot.yaml", {"robot.model": tmp_path / "dog.xml"}).robot, 0.02
    )


def trunk_after_a_drop(rig):
    standing = {name: np.array(row.neutral) for name, row in STANDING.items()}
    engine = open_engine("mujoco", rig, stacked([nominal(rig) | standing], np.zeros(1, int)), 0.002, 1)
    positions = rig.home_positions[None]
    velocities = np.zeros((1, 12))
    trunk = np.array([[0, 0, rig.height + 0.02, 1, 0, 0, 0, 0.2, 0, 0, 0, 0, 0.5]])
    engine.place(np.arange(1), Bodies(positions, velocities, engine.objects(), trunk))
    assert engine.trunks() == pytest.approx(trunk)
    for _ in range(300):
        positions, velocities = engine.step(60 * (rig.home_positions - positions) - velocities, 0 * positions)
    return engine.trunks()[0]


@pytest.mark.parametrize("spawn", ['quat="0 0 0 1"', 'euler="0.2 -0.3 1"', 'quat="0 1 0 0"'])
def test_the_pose_in_which_a_trunk_is_spawned_is_no_part_of_the_robot(tmp_path, spawn):
    plain = dog(tmp_path, "")
    expected = trunk_after_a_drop(plain)
    assert expected[2] == pytest.approx(plain.height, abs=0.03)
    rig = dog(tmp_path, spawn)
    assert [rig.tree.bodies[foot.body].joint.name[0] for foot in rig.feet] == list("FFRR")
    assert rig.digest == plain.digest
    assert trunk_after_a_drop(rig) == pytest.approx(expected, abs=1e-4)


def test_a_dog_that_its_file_spawns_turned_round_walks_nose_first(tmp_path):
    """The policy gives zeros, so the reference stride walks alone."""
    policy = shutil.copy(DOG / "stride.onnx", tmp_path)
    done = cli("deploy", policy, "--config", "robot.yaml", "--yes", "--episodes", 1, cwd=DOG)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"went (\S+) m nose first", done.stderr)[1]) > 1.4


def test_a_model_that_is_drawn_with_y_up_keeps_the_pose_that_stands_it_upright(tmp_path):
    text = (
        (DOG / "dog.xml")
        .read_text()
        .replace('quat="0 0 0 1"><freejoint/>', 'euler="1.5708 0 0"><freejoint/>')
    )
    text = text.replace("<freejoint/>", '<freejoint/><frame euler="-1.5708 0 0">')
    (tmp_path / "y.xml").write_text(text.replace("</body>\n  </worldbody>", "</frame></body></worldbody>"))
    rig = LeggedRig(sim2real.load_config(DOG / "robot.yaml", {"robot.model": tmp_path / "y.xml"}).robot, 0.02)
    assert trunk_after_a_drop(rig) == pytest.approx(trunk_after_a_drop(dog(tmp_path, "")), abs=1e-4)


def test_feet_that_touch_only_the_files_floor_by_pairs_stand_on_ours(tmp_path):
    text = (
        (DOG / "dog.xml")
        .read_text()
        .replace('<geom conaffinity="0"/>', '<geom contype="0" conaffinity="0"/>')
    )
    for foot in range(4):
        text = text.replace('<geom pos="0 0 -0.2"', f'<geom name="foot {foot}" pos="0 0 -0.2"', 1)
    pairs = "".join(f'<pair geom1="floor" geom2="foot {foot}"/>' for foot in range(4))
    text = text.replace(
        "</worldbody>",
        f'<geom name="floor" type="plane" size="0 0 1"/></worldbody><contact>{pairs}</contact>',
    )
    (tmp_path / "paired.xml").write_text(text)
    rig = LeggedRig(
        sim2real.load_config(DOG / "robot.yaml", {"robot.model": tmp_path / "paired.xml"}).robot, 0.02
    )
    assert not rig.mechanisms
    assert trunk_after_a_drop(rig)[2] == pytest.approx(rig.height, abs=0.03)


def test_a_rig_from_a_stored_tree_needs_no_file(tmp_path):
    rig = rig_of(tmp_path, FOUR_BAR, {"robot.signs.crank": -1})
    stored = json.dumps(tree_to_plain(rig.model_tree), allow_nan=False)
    shutil.rmtree(tmp_path)
    revived = replace(rig, known_tree=tree_from_plain(json.loads(stored)))
    assert tree_to_plain(revived.tree) == tree_to_plain(rig.tree)
    assert (revived.digest, revived.mechanisms) == (rig.digest, rig.mechanisms)
    poses = np.linspace(-1, 1, 5)[:, None]
    assert (revived.points(poses) == rig.points(poses)).all()
    with pytest.raises(InputError, match="stored model is damaged"):
        tree_from_plain({"bodies": [{}]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FOUR_BAR[: FOUR_BAR.index("<actuator>")] + "</mujoco>", "list its motors in robot.joints"),
        (arm(scene='<replicate count="100000"><geom size="1"/></replicate>'), "too many for a robot"),
        (arm(elbow='range="1 2 3"'), "not an MJCF that MuJoCo can load"),
    ],
    ids=["no motor", "replicate", "malformed"],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        _ = rig_of(tmp_path, text).tree


def test_limits_of_whole_half_turns_are_not_taken_for_degrees(tmp_path):
    assert rig_of(tmp_path, arm(elbow='range="-540 540"')).limits[1, 1] == pytest.approx(3 * np.pi)


@pytest.mark.parametrize("name", ["robot.mjcf", "ROBOT.XML"])
def test_an_mjcf_is_read_under_any_suffix_with_what_it_includes(tmp_path, name):
    (tmp_path / "parts.xml").write_text(arm())
    (tmp_path / name).write_text('<mujoco><include file="parts.xml"/></mujoco>')
    rig = rig_of(tmp_path, "", {"robot.model": tmp_path / name})
    truth = theirs(arm(), ["shoulder", "elbow"], waves(2))
    assert ours(rig, waves(2)) == pytest.approx(truth, abs=2e-3)
