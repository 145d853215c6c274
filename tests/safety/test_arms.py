"""Default settings never harm an arm. Its truth is MuJoCo's."""

import itertools
import sys
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import check, deploy

from arms import ON_A_DRIVER, SMALL, TWO_LINKS, two_links
from ros2_graph import Domain
from support import ROOT
from table_arm import JOINTS, TableArm, on_the_table, recorded

FOLDED = [0, -1.6, 1.45, 1.0, 0]
UNCOMPENSATED = {"robot.gravity_compensated": False}


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def unproved(config):
    """The robot as a user's own program gets it, at rest."""
    robot = embodiment_of(config).real_robot()
    robot.proves_its_model = False
    robot.start()
    return closing(robot)


@pytest.mark.parametrize(
    "fault",
    [
        {"signs": {"elbow_flex": -1}},
        {"zeros": {"shoulder_lift": 0.5}},
        long({"signs": {"shoulder_lift": -1}}),
        long({"signs": {"wrist_flex": -1}}),
        long({"zeros": {"elbow_flex": 0.3}}),
        long({"zeros": {"wrist_flex": 1.57}}),
        long({"signs": {"elbow_flex": -1}, "start": [0.5, -1, 0.9, 0.6, 0]}),
        long({"signs": {"elbow_flex": -1}, "control": "velocity"}),
    ],
    ids=str,
)
def test_a_wrong_sign_or_zero_ends_the_first_recording_at_a_light_touch(tmp_path, fault):
    arm, stop = recorded(tmp_path, 60, **fault)
    assert "first contact failed: the arm touched something" in stop
    ((speed, seconds),) = arm.touches.values()
    assert speed < 0.1
    assert seconds <= 0.6
    assert len((tmp_path / "joints.csv").read_text().splitlines()) > 100


@pytest.mark.parametrize("options", [{}, long({"start": FOLDED}), long({"control": "velocity"})], ids=str)
def test_a_sound_arm_is_proved_untouched_and_then_shown_in_full(tmp_path, options):
    arm, stop = recorded(tmp_path, 24, **options)
    assert (stop, arm.touches) == ("", {})
    assert np.ptp(arm.path[-600:], axis=0).min() > 0.6
    assert embodiment_of(on_the_table(**options)).grounder.seconds_in(tmp_path) == pytest.approx(24, abs=3)
    if arm.control == "position":
        assert (abs(np.diff(arm.sent[:300], axis=0)) > 1e-6).sum(axis=1).max() == 1  # one joint at a time


@pytest.mark.parametrize(
    ("misreading", "cause"),
    [
        (lambda positions: positions[[0, 1, 2, 4, 3]], "wrist_flex moved when wrist_roll was told to"),
        (lambda positions: positions * [1, 1, 1, 1, -1], "wrist_roll moved the other way"),
    ],
)
def test_readings_that_do_not_answer_the_commands_are_named(tmp_path, monkeypatch, misreading, cause):
    monkeypatch.setattr(TableArm, "read", lambda self: {"joint_positions": misreading(self.positions)})
    arm, stop = recorded(tmp_path, 10)
    assert cause in stop
    assert not arm.touches


@pytest.mark.long
def test_a_policy_grounded_on_a_failed_first_contact_is_refused(tmp_path):
    config = on_the_table(
        SMALL | {"train.cost_limit": None, "grounding.method": "physical"}, signs={"elbow_flex": -1}
    )
    with pytest.raises(sim2real.SafetyStop, match="a wrong sign of elbow_flex"):
        sim2real.record(config, tmp_path / "log", 24)
    assert sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")["verdict"] == "doubtful"
    sim2real.train(config, tmp_path / "policy", tmp_path / "grounding")
    TableArm.last = None
    with pytest.raises(sim2real.InputError, match=r"robot\.signs"):
        deploy(tmp_path / "policy", 1)
    assert TableArm.last is None


def test_a_deployment_proves_a_new_robot_and_then_remembers_it(tmp_path):
    sim2real.train(on_the_table(SMALL | {"train.cost_limit": None}), tmp_path)
    deploy(tmp_path, 1)
    assert len(TableArm.last.path) > 300
    deploy(tmp_path, 1)
    assert len(TableArm.last.path) < 50
    with pytest.raises(sim2real.SafetyStop, match="first contact failed"):
        deploy(tmp_path, 1, {"real.driver_options.zeros": {"shoulder_lift": 0.5}})


def test_a_live_arm_under_torque_control_must_say_whether_it_bears_its_own_weight(tmp_path):
    with pytest.raises(sim2real.InputError, match=r"set robot\.gravity_compensated"):
        sim2real.record(on_the_table(control="torque"), tmp_path / "log", 1)
    assert not (tmp_path / "log").exists()


def test_a_normal_end_lowers_a_torque_arm_to_the_table(tmp_path):
    arm, stop = recorded(tmp_path, 6, UNCOMPENSATED, control="torque")
    assert stop == ""
    assert 0 < max(speed for speed, _ in arm.touches.values()) < 0.15  # dropped, it lands at 1.9 m/s
    assert not arm.command.any()
    assert (
        np.loadtxt(tmp_path / "joints.csv", delimiter=",", skiprows=1)[-1, 0] < 9
    )  # lying there is not logged


def test_a_fault_holds_a_torque_arm_until_the_guard_ends(monkeypatch):
    with unproved(on_the_table(UNCOMPENSATED, control="torque")) as robot:
        arm = TableArm.last
        monkeypatch.setattr(arm, "read", lambda: {"joint_positions": arm.positions, "e_stop": True})
        for _ in range(100):
            robot.transport.idle()
        assert abs(arm.positions).max() < 0.05
    assert 0 < max(speed for speed, _ in arm.touches.values()) < 0.15


def test_an_arm_that_bears_its_own_weight_is_not_pushed_up(tmp_path):
    arm, stop = recorded(tmp_path, 3, {"robot.gravity_compensated": True}, control="torque", compensates=True)
    assert (stop, arm.touches) == ("", {})
    assert abs(np.array(arm.path)).max() < 0.25
    assert not arm.command.any()
    _, stop = recorded(tmp_path / "wrong", 3, UNCOMPENSATED, control="torque", compensates=True)
    assert "Check robot.gravity_compensated" in stop


@pytest.mark.parametrize("backend", ["mujoco", "pybullet"])
def test_the_simulator_bears_the_weight_of_such_an_arm_too(tmp_path, backend):
    def sinking(compensated):
        keys = {"robot": {"control": "torque", "gravity_compensated": compensated}, "sim.backend": backend}
        with closing(embodiment_of(two_links(tmp_path, keys)).sim_env(backend, 1, None).robot) as robot:
            robot.start()
            return abs([robot.step(np.zeros((1, 2))) for _ in range(5)][-1].positions).max()

    assert sinking(True) < 1e-3 < 0.3 < sinking(False)


def test_when_power_returns_the_arm_stays_where_it_lies_and_then_starts_from_there():
    with unproved(on_the_table()) as robot:
        arm, raised = TableArm.last, np.array([[0, 0, -0.5, 0, 0]])
        for _ in range(40):
            robot.step(raised)
        arm.has_power = False
        with pytest.raises(sim2real.SafetyStop, match="lost its power"):
            [robot.step(raised) for _ in range(10)]
        for _ in range(40):
            robot.transport.idle()
        arm.has_power, lying = True, arm.positions
        for _ in range(50):
            robot.transport.idle()
        assert lying[2] > -0.2
        assert abs(np.array(arm.path[-50:]) - lying).max() < 0.02

        robot.transport.set_switch("safety_guard/enable", True)
        assert robot.start().commands[0] == pytest.approx(lying, abs=0.02)


def test_the_guard_keeps_the_gripper_off_the_base():
    with unproved(on_the_table({"robot.table": -0.1}, table=-0.1)) as robot:
        for goal in ([0, 0, 1.12, 1.16, 0], [0, 0.9, 1.12, 1.16, 0]):
            for _ in range(60):
                state = robot.step(np.array([goal], float))
    assert not TableArm.last.touches
    collisions = robot.rig.collisions
    (gaps,) = collisions.gaps(state.positions)
    assert 0.005 < gaps.min() < 0.03  # so it is the guard that held it back
    assert collisions.in_words(gaps.argmin()) == ("the link of wrist_roll", "the base")


@pytest.mark.parametrize("every", [2, 5])
def test_a_reading_that_others_contradict_is_never_a_target(tmp_path, monkeypatch, every):
    reads = itertools.count()
    monkeypatch.setattr(
        TableArm, "read", lambda self: {"joint_positions": self.positions * bool(next(reads) % every)}
    )
    config = on_the_table(start=[1.3, -0.8, 0.6, 0.7, 1.0])
    with pytest.raises(sim2real.InputError, match=r"disagree: shoulder_pan jumped .* second publisher"):
        check(config)
    with pytest.raises(sim2real.InputError, match="nothing moved: the joint states disagree"):
        sim2real.record(config, tmp_path / "log", 4)
    assert TableArm.last.sent == []


def test_readings_that_turn_false_stop_the_arm_and_never_move_it():
    with unproved(on_the_table(start=[1.3, -0.8, 0.6, 0.7, 1.0])) as robot:
        arm = TableArm.last
        target = robot.step(arm.positions[None] + 0.01).commands
        arm.misreading, before = np.zeros_like, len(arm.sent)
        with pytest.raises(sim2real.SafetyStop, match="disagree"):
            [robot.step(target) for _ in range(3)]
        for _ in range(100):
            robot.transport.idle()
    assert abs(np.array(arm.sent[before - 1 :]) - target).max() < 0.02


_ZEROS = f"""
import time
from sim2real.config import RealSettings
from sim2real.transports import backends
from sim2real.core.topics import Topic
graph = backends.join(RealSettings(backend="ros2", ros2={{"transport": "dds"}}))
publish = graph.publisher(Topic("joint_states", ("sensor_msgs/JointState",), dict))
while not time.sleep(0.1):
    publish({{"name": {list(JOINTS)}, "position": [0.0] * 5}})
"""


@pytest.mark.ros2
@pytest.mark.long
def test_on_ros_check_names_a_second_publisher_of_zeros(tmp_path):
    with closing(Domain(tmp_path)) as ros:
        ros.overrides = {"real.backend": "ros2", "real.ros2.transport": "dds"}
        ros.start_node("standin_robot", config="so101", set="robot.home.shoulder_pan=1.3")
        ros.start(sys.executable, "-c", _ZEROS)
        results = (ros.run(*ros.command("check", "so101")) for _ in range(4))  # until both have started
        assert any(done.returncode == 2 and "second publisher" in done.stderr for done in results)


@pytest.mark.parametrize(
    ("limits", "given", "cause"),
    [
        ('lower="2" upper="-2"', {}, "shoulder are swapped"),
        ('lower="-90" upper="90"', {}, "seem to be degrees"),
        ('lower="-2" upper="2"', {"elbow": [-45, 45]}, "Give it in radians"),
        ('lower="-2" upper="2"', {"elbow": [0, 5]}, "Give it in radians"),
    ],
)
def test_limits_that_are_swapped_or_in_degrees_are_refused(tmp_path, limits, given, cause):
    parts = TWO_LINKS.replace('lower="-2" upper="2"', limits)
    with pytest.raises(sim2real.InputError, match=cause):
        check(two_links(tmp_path, {"robot.limits": given}, parts))
    mended = two_links(tmp_path, {"robot.limits": {"shoulder": [-1, 2.5], "elbow": None}}, parts)
    assert embodiment_of(mended).rig.limits.tolist() == [[-1, -np.inf], [2.5, np.inf]]


class Servo:
    sent = ()

    def __init__(self):
        Servo.sent = [np.zeros(2)]

    def send(self, command):
        self.sent.append(command)

    def advance(self, seconds):
        pass

    def read(self):
        return {"joint_positions": self.sent[-1]}

    def close(self):
        pass


@pytest.mark.parametrize(
    "narrowing",
    [
        lambda urdf: urdf.replace(
            "</joint>", '<safety_controller soft_lower_limit="-0.3" soft_upper_limit="0.3"/></joint>', 1
        ),
        lambda urdf: (
            urdf
            + '<ros2_control><joint name="shoulder"><command_interface name="position">'
            + '<param name="min">-0.3</param>'
            + '<param name="max">0.3</param></command_interface></joint></ros2_control>'
        ),
    ],
    ids=["safety_controller", "ros2_control"],
)
def test_no_command_passes_a_soft_limit(tmp_path, monkeypatch, narrowing):
    monkeypatch.setattr("arms.Arm", Servo)
    config = two_links(tmp_path, ON_A_DRIVER, narrowing(TWO_LINKS))
    sim2real.record(config, tmp_path / "log", 12)
    with unproved(config) as robot:
        recording = np.loadtxt(tmp_path / "log/commands.csv", delimiter=",", skiprows=1)[:, 1]
        assert abs(recording).max() <= 0.3
        assert [robot.step(np.array([[1.0, 1.0]])) for _ in range(40)][-1].commands[0] == pytest.approx(
            [0.3, 1]
        )
    assert embodiment_of(config).rig.end_stops[1, 0] == 2


def test_a_servos_range_of_controls_is_a_soft_limit(tmp_path):
    link = '<body><joint name="lift" range="-2 2"/><geom size="0.1"/></body>'
    servo = '<position joint="lift" kp="10" ctrlrange="-0.5 1"/>'
    body = f"<worldbody>{link}</worldbody><actuator>{servo}</actuator>"
    text = f'<mujoco><compiler angle="radian"/>{body}</mujoco>'
    (tmp_path / "arm.xml").write_text(text)
    rig = embodiment_of(
        sim2real.load_config(ROOT / "config/so101.yaml", {"robot.model": tmp_path / "arm.xml"})
    ).rig
    assert rig.limits.ravel().tolist() == [-0.5, 1]


def test_the_speed_scale_slows_an_arm_below_its_tasks_speed():
    with unproved(on_the_table({"real.guard.speed_scale": 0.4})) as robot:
        for _ in range(50):
            robot.step(np.array([[1.9, 0, 0, 0, 0]]))
    assert np.diff(TableArm.last.sent, axis=0).max() / 0.04 == pytest.approx(0.4 * 1.5)
