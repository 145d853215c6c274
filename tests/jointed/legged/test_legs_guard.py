"""A live robot on legs stands up gently, is steered, and damps on any stop."""

import math
import sys
import time
from contextlib import closing, suppress
from itertools import groupby

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.signals import Signals
from sim2real.pipeline.deployment import check, deploy

from legs import LYING, SMALL, Dog, on_a_driver
from ros2_graph import Domain
from ros_graph import Graph

PATIENT = [
    f"real.guard.{key}=5" for key in ("command_grace", "guard_timeout", "joint_states_timeout", "imu_timeout")
]


@pytest.fixture(scope="module")
def stander(tmp_path_factory):
    """A policy that has learned next to nothing, and so stands."""
    sim2real.train(sim2real.load_config("a1", SMALL), folder := tmp_path_factory.mktemp("stander"))
    return folder


def live(kind="Dog", **options):
    return embodiment_of(sim2real.load_config("a1", on_a_driver(kind, **options)))


@pytest.mark.parametrize(
    ("kind", "fault", "reason"),
    [
        ("Dog", "tilt", "its orientation turn different ways"),  # since the gyro shows none of it
        ("Dog", "imu_silent", "the IMU is silent"),
        ("Dog", "imu_zero", "the IMU is silent"),
        ("Dog", "gyro_nan", "the IMU is silent"),
        ("Dog", "e_stop", "e-stop"),
        ("Dog", "stalls", "the commands are silent"),
        ("DampingDog", "joints_silent", "the joint states are silent"),
    ],
)
def test_it_rises_gently_and_a_fault_lets_it_down(kind, fault, reason):
    with closing((legged := live(kind)).real_robot()) as robot:
        robot.start()
        dog = Dog.last
        assert min(dog.heights) < 0.11 < 0.22 < dog.heights[-1]
        assert np.diff(dog.heights[5:]).max() / 0.02 < 0.2  # m/s
        dog.fault = fault
        with suppress(sim2real.SafetyStop):
            for _ in range(0 if fault == "stalls" else 10):
                robot.step(legged.rig.home_positions[None])
        for _ in range(100):
            robot.transport.idle()
        with pytest.raises(sim2real.SafetyStop, match=reason):
            robot.step(legged.rig.home_positions[None])
        assert dog.heights[-1] < 0.11
        assert np.diff(dog.heights).min() / 0.02 > -1  # a free fall would reach 1.6 m/s
    assert (
        np.array(dog.sent)[:, 2::3].max() < -1.5
    )  # so the request to rest, which is zeros, never reached it


@pytest.mark.parametrize(
    ("fault", "sensor"), [("joints_frozen", "the joint states"), ("imu_frozen", "the IMU")]
)
def test_a_sensor_that_repeats_itself_stops_it(fault, sensor):
    with closing((legged := live("DampingDog")).real_robot()) as robot:
        robot.start()
        Dog.last.fault, sent = fault, len(Dog.last.sent)
        swaying = (legged.rig.home_positions[None] + 0.2 * np.sin(step / 2) for step in range(50))
        with pytest.raises(sim2real.SafetyStop, match=f"robot: {sensor} stayed the same"):
            list(map(robot.step, swaying))
        assert len(Dog.last.sent) - sent < 20


def in_real_time(diary, **options):
    patient = {key.partition("=")[0]: 5 for key in PATIENT} | {"real.guard.command_grace": 0.5}
    return sim2real.load_config("a1", on_a_driver("HungInRealTime", diary=str(diary), **options) | patient)


@pytest.mark.long
def test_in_real_time_it_damps_while_the_signals_are_planned(tmp_path, monkeypatch):
    plan = Signals.path

    def plan_slowly(*arguments):
        """A fast computer would have its plan before the legs had sat down."""
        deadline = time.monotonic() + 30
        while (tmp_path / "diary").read_text().split()[-1] != "damp" and time.monotonic() < deadline:
            time.sleep(0.05)
        return plan(*arguments)

    monkeypatch.setattr(Signals, "path", plan_slowly)
    config = in_real_time(tmp_path / "diary")
    sim2real.record(config, tmp_path / "log", 1)
    calls = [call for call, _ in groupby((tmp_path / "diary").read_text().split())]
    assert calls[-5:] == ["damp", "send", "damp", "send", "damp"]
    (run,) = embodiment_of(config).grounder.read(tmp_path / "log")
    assert (np.diff(run.states["imu"].values[:, 1:], axis=0) != 0).all(axis=1).mean() > 0.95


def test_it_damps_if_the_guards_process_dies(tmp_path):
    config = sim2real.load_config(
        in_real_time(tmp_path / "diary", crash_after=20), {"real.guard.guard_timeout": 1}
    )
    with pytest.raises(sim2real.SafetyStop), closing(embodiment_of(config).real_robot()) as robot:
        robot.start()
    assert (tmp_path / "diary").read_text().split()[-2:] == ["send", "damp"]


def test_a_stop_never_sends_back_a_reading_that_cannot_be_true():
    rules, lying = live().link().rules(), np.array(LYING, float)
    misread = Surroundings(np.degrees(lying), 0 * lying, 0.0, lying + 0.1, 0.0, 0 * lying, imu_silence=0.0)
    assert "far outside its limits" in rules.missing(misread, 0.0)
    assert rules.safe_command(misread) == pytest.approx(lying + 0.1)
    assert rules.safe_command(misread._replace(last=None)) == ()
    assert rules.safe_command(misread._replace(positions=lying)) == pytest.approx(lying)


def test_a_trunk_that_leans_too_far_stops_it():
    lying = np.array(LYING, float)
    leaning = Surroundings(lying, 0 * lying, 0.0, lying, 0.0, 0 * lying, tilt=0.8, imu_silence=0.0)
    assert "the trunk leans by 0.80 rad" in live().link().rules().missing(leaning, 0.0)
    assert live().link().rules().missing(leaning._replace(tilt=0.3), 0.0) == ""


@pytest.mark.parametrize(("kind", "warnings"), [("Dog", 1), ("DampingDog", 0)])
def test_check_warns_of_a_driver_that_cannot_damp(kind, warnings):
    said = check(sim2real.load_config("a1", on_a_driver(kind)))["warnings"]
    assert sum("no damp()" in each for each in said) == warnings


def test_check_names_what_the_imu_lacks_and_the_order_of_the_joints(tmp_path, caplog):
    upside_down = in_real_time(tmp_path / "diary", orientation=[1, 0, 0, 0], angular_velocity=[math.nan] * 3)
    with pytest.raises(sim2real.InputError, match=r"no usable angular velocity\n.*quaternion is x, y, z, w"):
        check(upside_down)
    assert "FR_hip_joint, FR_upper_joint, FR_lower_joint, FL_hip_joint" in caplog.text


def test_test_signals_need_it_hung(tmp_path):
    with pytest.raises(sim2real.SafetyStop, match="Hang it in the air"):
        sim2real.record(live().config, tmp_path / "standing", 2)
    sim2real.record(config := live(hung=True).config, tmp_path / "hung", 4)
    commands = np.loadtxt(tmp_path / "hung/commands.csv", delimiter=",", skiprows=1)
    signals = commands[commands[:, 0] > commands[-1, 0] - 4]
    assert np.ptp(signals, axis=0).min() > 0.005
    assert sim2real.replay(config, tmp_path / "hung")["joint_error"] < 0.1


def test_a_twist_steers_it_until_that_is_old_and_episodes_run_on(stander):
    with closing(live().loop(Plan(is_deployed=True))) as env:
        env.reset(0)
        Dog.last.twist = (5, 0, -0.3)
        for _ in range(30):
            env.step(env.safe_action())
        sent = len(Dog.last.sent)
        assert env.reset(1)[0, :3] == pytest.approx([1, 0, -0.3])
        assert len(Dog.last.sent) == sent
        Dog.last.twist = None
        assert not [env.step(env.safe_action()) for _ in range(55)][-1].observation[0, :3].any()

    result = deploy(stander, 2, on_a_driver())
    assert (result["cost"], Dog.last.sent[0]) == (0, pytest.approx(LYING, abs=0.15))


@pytest.mark.parametrize(
    "backend", [pytest.param("ros", marks=pytest.mark.ros), pytest.param("ros2", marks=pytest.mark.ros2)]
)
@pytest.mark.long
def test_on_ros_it_stands_up_and_is_logged(stander, tmp_path, backend):
    known = set(stander.glob("deployments/*"))
    with closing(Graph(tmp_path) if backend == "ros" else Domain(tmp_path)) as ros:
        if backend == "ros":
            ros.start_master()
            ros.launch("standin", config="a1", set="real.backend=ros")
        else:
            ros.overrides = {"real.ros2.transport": "dds"}  # the usual ones are a wheeled robot's
            ros.start_node("standin_robot", config="a1", set="real.backend=ros2")
        sets = (f"--set={key}" for key in [f"real.backend={backend}", "real.ros2.transport=dds", *PATIENT])
        done = ros.run(sys.executable, "-m", "sim2real", "deploy", stander, "--episodes=2", "--yes", *sets)
        assert done.returncode == 0, done.stderr
    legged = embodiment_of(sim2real.load_config("a1"))
    (run,) = legged.grounder.read(*set(stander.glob("deployments/*")) - known)
    knees = run.states["joints"].values[:, 2::3]
    assert knees[len(knees) // 2 :].mean(axis=1).max() > -2.1
    assert abs(run.states["imu"].values[:, 0]).min() > 0.95
