"""Against a robot in C++, which shares nothing with us but the wire."""

import json
import os
import sys

import numpy as np
import pytest

import sim2real

from support import wait_for

pytestmark = pytest.mark.ros2

JACKAL = {
    "namespace": "/j100_0001",
    "type": "TwistStamped",
    "pose": "platform/odom/filtered",
    "scan": "sensors/lidar2d_0/scan",
    "e_stop": "platform/emergency_stop",
}


def succeed(domain, *words, **overrides):
    result = domain.run(*domain.command(*words, "--json", **overrides))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def complaint(domain, *words, **overrides):
    result = domain.run(*domain.command(*words, **overrides))
    assert result.returncode == 2, result.stderr
    return result.stderr


@pytest.mark.long
def test_under_simulated_time_it_is_recorded_grounded_and_driven(domain, trained, tmp_path):
    domain.start_robot(pace=2)
    succeed(domain, "record", "demo", "--out", "log", "--seconds", 30, "--yes")
    config = sim2real.load_config("demo", {"sim.backend": "planar"})
    grounded = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert grounded["seconds"] == pytest.approx(30, abs=2)
    assert grounded["grounded"]["position_error"] < grounded["ungrounded"]["position_error"] / 4
    assert (
        succeed(domain, "evaluate", trained, "--on", "real", "--episodes", 1, "--yes", task__steps=80)[
            "return"
        ]
        > 1
    )
    assert domain.told("sent")[-1] == [0, 0]
    assert "safety_guard" in domain.told("node")
    assert not domain.told("disturbed")


@pytest.mark.long
def test_a_jazzy_jackal_needs_only_its_namespace(domain):
    on_humble = domain.overrides["real.ros2.transport"] == "rclpy" and os.environ["ROS_DISTRO"] == "humble"
    domain.start_robot(**JACKAL, id_bytes=24 if on_humble else 16)  # two distributions disturb each other
    assert "set real.ros2.namespace to /j100_0001" in complaint(domain, "check", "jackal")
    domain.env["ROS_NAMESPACE"] = "j100_0001"
    *_, e_stop, lidar = succeed(domain, "check", "jackal")["facts"]
    assert e_stop == "/j100_0001/platform/emergency_stop, the e-stop, has a publisher"
    assert "at [0.1, 0, 0] by tf" in lidar
    recorder = domain.start(*domain.command("record", "jackal", "--out", "log", "--seconds", 60, "--yes"))
    wait_for(lambda: np.any(domain.told("sent")))
    domain.inject("e_stop")  # once, and best-effort
    assert recorder.wait(30) == 3
    assert (domain.told("sent")[-1], domain.told("disturbed")) == ([0, 0], [])


@pytest.mark.long
def test_a_car_takes_ackermann_messages_with_its_pose_in_tf_and_another_clock_about(domain, tmp_path):
    domain.start_robot(type="AckermannDriveStamped", command="drive", pose="unused", pace=1, own_clock=1)
    words = "record", "f1tenth", "--out", "log", "--seconds", 3, "--yes"
    succeed(domain, *words, real__topics__pose_frames=["odom", "base_link"], real__ros2__clock="wall")
    assert np.max(domain.told("sent"), axis=0)[0] >= 0.75
    poses = np.loadtxt(tmp_path / "log/poses.csv", delimiter=",", skiprows=1)
    assert poses[:, 1].max() == pytest.approx(np.max(domain.told("pose"), axis=0)[0], abs=0.4)


@pytest.mark.long
def test_a_clock_that_the_robot_does_not_go_by_is_let_be(domain):
    domain.start_robot(pace=1, own_clock=1)
    assert succeed(domain, "check", "demo")["ready"]
    assert "ahead of this machine's clock" in complaint(
        domain, "check", "demo", real__ros2__clock="simulated"
    )


def test_an_e_stop_that_was_latched_before_we_came_holds(domain, trained):
    domain.start_robot(e_stop_qos="latched")
    domain.inject("e_stop")
    result = domain.run(*domain.command("deploy", trained, "--yes"))
    assert (result.returncode, "e-stop is pressed" in result.stderr) == (3, True)
    assert not np.any(domain.told("sent"))


@pytest.mark.long
def test_check_names_a_mismatch_of_domain_qos_or_type(domain):
    assert f"no other node is in ROS domain {domain.env['ROS_DOMAIN_ID']}" in complaint(
        domain, "check", "demo"
    )
    domain.start_robot(command_qos="latched")
    found = complaint(domain, "check", "demo", real__topics__pose="scan", real__topics__e_stop="odom")
    assert "asks for transient local durability on /cmd_vel" in found
    assert "/scan is a sensor_msgs/LaserScan, not a nav_msgs/Odometry" in found
    assert "/odom is a nav_msgs/Odometry, not a std_msgs/Bool" in found
    found = complaint(
        domain, "record", "demo", "--out", "log", "--seconds", 1, "--yes", real__topics__command="go"
    )
    assert "nobody subscribes to /go; see real.topics.command. Topics of its type: /cmd_vel" in found
    assert not domain.told("sent")


def test_a_program_that_dies_without_closing_stops_the_robot(domain):
    domain.start_robot()
    program = f"""
import sim2real
env = sim2real.make(sim2real.load_config("demo", {domain.overrides}), on="real")
env.reset()
[env.step([0.3, 0]) for _ in range(5)]
1 / 0"""
    result = domain.run(sys.executable, "-c", program)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "ZeroDivisionError: division by zero")
    assert np.any(domain.told("sent"))
    assert domain.told("sent")[-1] == [0, 0]


def test_init_reads_the_graph(domain, tmp_path):
    domain.start_robot(type="TwistStamped")
    succeed(domain, "init", "ros2", "--out", "mine.yaml")
    config = sim2real.load_config(tmp_path / "mine.yaml")
    assert (config.real.backend, config.real.topics.command_type) == ("ros2", "TwistStamped")
    assert config.spec.lidar.mount == (0.1, 0, 0)
