import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.engines.base import Bodies
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.parameters import nominal, stacked

from arms import TWO_LINKS, joint, link, two_links
from support import LOGS, needs_logs

on_both = pytest.mark.parametrize("backend", ["mujoco", "pybullet"])

MJCF = """<mujoco><compiler angle="radian"/>
<asset><mesh file="gone.stl"/><texture name="t" type="2d" file="gone.png"/>
<material name="m" texture="t"/></asset>
<worldbody><geom type="plane" size="1 1 1" material="m"/>
<body name="loose" pos="1 0 1"><freejoint/><geom size="0.1"/></body>
<body name="upper" pos="0 0 0.8"><joint name="shoulder" axis="0 1 0" range="-2 2"/>
  <geom type="mesh" mesh="gone"/>
  <inertial pos="0.15 0 0" mass="1" diaginertia="1e-4 1e-4 1e-4"/>
  <body name="lower" pos="0.3 0 0" euler="0 0.5 0"><joint name="elbow" axis="0 1 0" range="-2 2" ref="0.5"/>
    <inertial pos="0.1 0 0" mass="0.5" diaginertia="1e-4 1e-4 1e-4"/><site name="hand" pos="0.2 0 0"/>
</body></body></worldbody>
<actuator><position joint="shoulder" kp="30" kv="2" forcerange="-7 7"/>
<motor joint="elbow" gear="3" ctrlrange="-1 1"/></actuator>
</mujoco>"""
FINGER = link("finger", 0.1, "0.05 0 0") + joint(
    "finger", "hand", "finger", "0 0 0", more='<mimic joint="elbow" multiplier="-2" offset="0.1"/>'
)


def rig_of(config):
    return embodiment_of(config).rig


def place(rig, name, *positions):
    body, at_zero = rig.frame(name)
    return (rig.tree.motions(np.array([positions]))[0, body] @ at_zero)[:3, 3]


def accelerations(backend, rig, torque, positions, friction=0.0, step=1e-4, **changes):
    values = nominal(rig) | {name: np.array(each, float) for name, each in changes.items()}
    engine = open_engine(backend, rig, stacked([values], np.zeros(1, int)), step, 1)
    start = np.array([positions], float)
    engine.place(np.arange(1), Bodies(start, np.zeros_like(start), engine.objects(), engine.trunks()))
    _, (velocities,) = engine.step(np.array([torque], float), np.full((1, len(torque)), friction))
    engine.close()
    return velocities / step


def test_a_urdf_and_an_mjcf_of_one_arm_are_the_same_robot(tmp_path):
    (tmp_path / "arm.xml").write_text(MJCF)
    urdf, mjcf = (
        rig_of(two_links(tmp_path)),
        rig_of(two_links(tmp_path, {"robot.model": tmp_path / "arm.xml"})),
    )
    assert place(urdf, "hand", np.pi / 2, -np.pi / 2) == pytest.approx([0.2, 0, 0.5])
    assert urdf.digest == mjcf.digest
    assert urdf.tree.inertias == pytest.approx([0.15**2 + 0.5 * 0.4**2 + 2e-4, 0.5 * 0.1**2 + 1e-4])
    assert [mjcf.tree.column(key).tolist() for key in ("max_effort", "stiffness", "damping")] == [
        [7, 3],
        [30, 0],
        [2, 0],
    ]


def test_signs_zeros_and_locked_joints_move_the_links(tmp_path):
    rig = rig_of(two_links(tmp_path, {"robot.signs.shoulder": -1, "robot.zeros.shoulder": 0.5}))
    assert place(rig, "hand", 0.5 - np.pi / 2, 0) == pytest.approx([0, 0, 0.3])
    assert rig.limits[:, 0] == pytest.approx([-1.5, 2.5])
    locked = rig_of(two_links(tmp_path, {"robot.joints": ["shoulder"], "robot.home.elbow": np.pi / 2}))
    assert place(locked, "hand", 0) == pytest.approx([0.3, 0, 0.6])
    assert locked.tree.bodies[0].mass.centre == pytest.approx([0.2, 0, 0.8 - 0.1 / 3])


def test_the_jacobian_is_the_slope_of_a_mimicking_fingers_place(tmp_path):
    rig, pose = rig_of(two_links(tmp_path, parts=TWO_LINKS + FINGER)), np.array([0.3, -0.4])
    assert rig.tree.names == ("shoulder", "elbow")
    tip = rig.points(pose[None])[:, 2]
    slopes = (rig.points(pose + 1e-6 * np.eye(2))[:, 2] - tip) / 1e-6
    assert rig.tree.jacobian(rig.tree.motions(pose[None]), 2, tip)[0] == pytest.approx(slopes, abs=1e-5)
    assert rig.points(np.zeros((1, 2)))[0, 2] == pytest.approx(
        [0.5 + 0.05 * np.cos(0.1), 0, 0.8 - 0.05 * np.sin(0.1)]
    )


@on_both
def test_an_engine_gives_the_hand_computed_accelerations(tmp_path, backend):
    rig = rig_of(two_links(tmp_path, {"robot.control": "torque"}))
    # The lower link is twice as heavy, with 0.2 kg at the hand, and each rotor has 0.05 kg m².
    coupled = 1 * 0.1 * 0.4 + 0.2 * 0.2 * 0.5 + 2e-4
    inertia = [
        [0.15**2 + 0.4**2 + 0.2 * 0.5**2 + 3e-4 + 0.05, coupled],
        [coupled, 0.1**2 + 0.2 * 0.2**2 + 2e-4 + 0.05],
    ]
    gravity = 9.81 * np.array([0.15 + 0.4 + 0.2 * 0.5, 0.1 + 0.2 * 0.2])
    changes = {"mass": [1, 2], "payload": [0, 0.2], "armature": [0.05, 0.05]}
    assert accelerations(backend, rig, [1, -2], [0, 0], **changes) == pytest.approx(
        np.linalg.solve(inertia, gravity + np.array([1, -2])), rel=2e-3
    )
    assert accelerations(backend, rig, 0.2 - gravity, [0, 0], 0.3, 0.005, **changes) == pytest.approx(
        [0, 0], abs=0.1
    )


def test_the_engines_agree_on_a_mimic_and_a_slide(tmp_path):
    slide = link("rod", 0.2, "0 0 0") + joint("slide", "upper", "rod", "0 0 0", "1 0 0", "prismatic")
    rig = rig_of(two_links(tmp_path, {"robot.control": "torque"}, TWO_LINKS + FINGER + slide))
    ours, theirs = (
        accelerations(each, rig, [1, 0.5, -0.2], [0.3, 0.2, 0.1], armature=[0.01] * 3)
        for each in ("mujoco", "pybullet")
    )
    assert ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"robot.joints": ["knee"]}, "knee is not among the joints shoulder, elbow"),
        ({"robot.stiffness": {"knee": 1}}, "robot.stiffness: knee"),
        ({"robot.tool": "claw"}, "no link 'claw'"),
        ({"robot.model": "nowhere.urdf"}, "robot.model=PATH"),
        ({"robot.model": None}, "list robot.joints"),
        ({"task.name": "swing_up"}, "under torque control"),
        ({"robot.wheel_radius": 0.1}, "unknown key"),
    ],
)
def test_a_config_that_does_not_fit_its_model_says_why(tmp_path, keys, cause):
    with pytest.raises(sim2real.InputError, match=cause):
        sim2real.make(two_links(tmp_path, keys))


def test_a_presets_model_is_found_on_another_computer():
    assert sim2real.load_config(
        "so101", {"robot.model": "/elsewhere/presets/so101.urdf"}
    ) == sim2real.load_config("so101")


@needs_logs
@pytest.mark.parametrize(
    ("preset", "published"), [("so101", "so101_new_calib.urdf"), ("double-pendulum", "double_pendulum.urdf")]
)
def test_a_preset_moves_as_the_published_model_does(preset, published):
    ours = rig_of(sim2real.load_config(preset, {"robot.control": "torque"}))
    keys = {"robot": {"model": LOGS / preset / published, "joints": ours.tree.names, "control": "torque"}}
    pose, rotors = np.linspace(0.3, -0.6, len(ours.channels)), np.full(len(ours.channels), 0.01)
    found = [
        accelerations("mujoco", rig, 0 * pose, pose, armature=rotors)
        for rig in (ours, rig_of(sim2real.load_config(preset, keys)))
    ]
    assert found[0] == pytest.approx(found[1], rel=0.02, abs=0.1)
