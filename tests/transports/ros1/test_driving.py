import json
import os
import signal
import time

import numpy as np
import pytest

import sim2real

from ros_graph import ON_ROS, PATIENT
from support import CLI, wait_for

pytestmark = pytest.mark.ros


@pytest.mark.long
def test_record_launch_logs_a_drive_that_the_grounding_explains(standin, tmp_path, grounding):
    standin.launch("record", config="demo", out="log", seconds=10, autostart="true", set=PATIENT).wait(120)
    standin.wait_until_stopped()
    commands = np.loadtxt(tmp_path / "log/commands.csv", delimiter=",", skiprows=1)
    assert len(commands) >= 95
    before, after = (
        sim2real.replay("demo", tmp_path / "log", folder)["position_error"] for folder in (None, grounding)
    )
    assert after < before / 2


@pytest.mark.long
def test_deploy_launch_waits_to_be_enabled_and_obeys_the_e_stop(standin, trained):
    launch = standin.launch("deploy", run=trained, set=PATIENT)
    standin.pid("policy_runner")
    wait_for(lambda: standin.status() == "not enabled")
    time.sleep(2)
    assert not standin.heard("cmd_vel")

    standin.enable()
    standin.wait_until_moving()
    pressed = standin.start("rostopic", "pub", "/e_stop", "std_msgs/Bool", "true")
    wait_for(lambda: "e-stop" in standin.status())
    standin.wait_until_stopped()

    pressed.kill()
    standin.run("rostopic", "pub", "--once", "/e_stop", "std_msgs/Bool", "false")
    assert standin.heard("cmd_vel")[-1] == [0, 0]
    standin.enable()
    standin.wait_until_moving()
    launch.send_signal(signal.SIGINT)
    standin.wait_until_stopped()
    assert (abs(np.array(standin.heard("cmd_vel"))) <= (1.5, 2.5)).all()


@pytest.mark.parametrize(
    ("node", "how"),
    [
        ("policy_runner", signal.SIGSTOP),
        ("policy_runner", signal.SIGKILL),
        ("safety_guard", signal.SIGKILL),
        ("safety_guard", signal.SIGSTOP),
    ],
)
def test_the_robot_stops_when_a_node_hangs_or_dies(standin, trained, node, how):
    standin.launch("deploy", run=trained, autostart="true", set=PATIENT)
    standin.wait_until_moving()
    os.kill(standin.pid(node), how)
    standin.wait_until_stopped()


@pytest.mark.long
def test_a_policy_earns_return_on_a_ros_robot(standin, trained):
    result = standin.run(
        *CLI,
        "evaluate",
        trained,
        "--on",
        "real",
        "--episodes",
        2,
        "--yes",
        "--json",
        *ON_ROS,
        "--set",
        "task.steps=40",
    )
    assert json.loads(result.stdout)["return"] > 1, result.stderr


def test_without_a_master_nothing_hangs(ros, trained):
    ros.master.kill()
    ros.master.wait()
    result = ros.run(*CLI, "deploy", trained, "--yes", *ON_ROS)
    assert result.returncode == 2
    assert "no ROS master" in result.stderr
    said = ros.run(*CLI, "stop").stderr
    assert all(each in said for each in ("nothing was stopped", "--set real.backend=ros2"))


@pytest.mark.long
def test_a_holonomic_base_is_recorded_through_twists(ros, tmp_path):
    ros.launch(
        "standin",
        config="mecanum",
        set=" ".join(f"real.standin.{key}=0" for key in ("delay", "lag", "sideways_slip")),
    )
    wait_for(lambda: ros.heard("odom"))
    assert (
        ros.run(*CLI, "record", "mecanum", "--out", "log", "--seconds", 10, "--yes", *ON_ROS).returncode == 0
    )
    assert abs(np.loadtxt(tmp_path / "log/commands.csv", delimiter=",", skiprows=1)[:, 2]).max() > 0.5
    assert sim2real.replay("mecanum", tmp_path / "log")["position_error"] < 0.3  # of about 1 m driven
