"""Faults of real sensors, people and networks. `benchmarks/faults.py` times the same at length."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import sim2real

from ros_graph import ON_ROS, PATIENT
from support import CLI, ROOT, progress, wait_for

pytestmark = pytest.mark.ros


def inject(ros, faults):
    return ros.publish("/standin_robot/faults", "std_msgs/String", {"data": faults})


@pytest.mark.long
def test_each_sensor_fault_latches_a_stop(standin, trained):
    standin.launch("deploy", run=trained, autostart="true", set=f"{PATIENT} real.guard.blind_timeout=1")
    for fault, reason in {
        "pose_nan": "pose is silent",
        "scan_silent": "scan is silent",
        "scan_blind": "no return",
        "frozen": "is silent",
    }.items():
        standin.wait_until_moving()
        injection = inject(standin, fault)
        wait_for(lambda reason=reason: reason in standin.status())
        injection.kill()
        cure = inject(standin, "")
        assert standin.echo("/diagnostics")["status"][0]["level"] == 2
        standin.wait_until_stopped()
        cure.kill()
        standin.enable()

    standin.wait_until_moving()
    standin.master.kill()
    wait_for(lambda: "master is lost" in standin.status())
    standin.wait_until_stopped()


def test_the_robot_moves_only_while_the_dead_man_button_is_held(standin, trained):
    overrides = f"{PATIENT} real.guard.dead_man_button=1 real.guard.dead_man_timeout=0.8"
    standin.launch("deploy", run=trained, autostart="true", set=overrides)
    wait_for(lambda: "dead-man" in (standin.status() or ""))
    hand = standin.publish("/joy", "sensor_msgs/Joy", {"buttons": [0, 1]}, "-r", 30)
    standin.wait_until_moving()
    hand.kill()
    standin.wait_until_stopped()
    assert "dead-man" in standin.status()


PROGRAM = """
import sys, numpy as np, sim2real
from sim2real.config import parse_overrides
config = sim2real.load_config("demo", parse_overrides(["real.backend=ros", *sys.argv[1].split()]))
env = sim2real.make(config, on="real")
env.reset()
speeds = [env.step([0.3, 0.1])[0][4] for _ in range(25)]
print(np.median(speeds[12:]), max(speeds), flush=True)
exec(sys.argv[2])
"""


def drive(ros, overrides="", ending="env.close()", *remappings):
    """Asks for 0.45 m/s, and checks the speed that the policy would see."""
    result = ros.run(sys.executable, "-c", PROGRAM, f"{PATIENT} {overrides}", ending, *remappings)
    assert result.stdout, result.stderr
    usual, highest = map(float, result.stdout.split()[:2])
    assert usual == pytest.approx(0.41, abs=0.05)
    assert highest < 2
    return result


@pytest.mark.parametrize(
    ("faults", "overrides", "ending", "error"),
    [
        ("pose_spike clock_skew", "", "env.step([np.inf, 0]); env.step([0, 0])", "is not finite"),
        ("pose_jump pose_slow", "", "1 / 0", "ZeroDivisionError"),
        (
            "",
            "real.topics.pose=none real.topics.pose_frames=[odom,base_link]",
            "raise SystemExit('bye')",
            "bye",
        ),
    ],
)
@pytest.mark.long
def test_awkward_odometry_is_followed_and_every_exit_stops_the_robot(
    standin, faults, overrides, ending, error
):
    inject(standin, faults)
    assert error in drive(standin, overrides, ending).stderr
    standin.wait_until_stopped()


@pytest.mark.long
def test_namespaces_remapping_and_stamped_commands(ros):
    ros.env["ROS_NAMESPACE"] = "/rover"
    stamped = "real.topics.command_type=TwistStamped"
    ros.launch("standin", config="demo", set=f"{stamped} real.topics.command=wheels real.topics.pose=/where")
    drive(ros, stamped, "env.close()", "cmd_vel:=wheels", "odom:=/where")


@pytest.mark.long
def test_under_simulated_time(ros):
    ros.run("rosparam", "set", "/use_sim_time", "true")
    assert "nothing publishes /clock" in ros.run(*CLI, "check", "demo", *ON_ROS).stderr
    ros.launch("sim", config="demo")
    wait_for(lambda: ros.heard("odom"))
    drive(ros, "real.guard.blind_timeout=null")


@pytest.mark.long
def test_check_names_what_is_wrong_and_moves_nothing(ros, trained):
    def complaints(*arguments):
        result = ros.run(*CLI, "check", "demo", *ON_ROS, *arguments)
        assert result.returncode == (2 if result.stderr else 0)
        return result.stderr

    ros.launch("standin", config="demo")
    wait_for(lambda: ros.heard("odom"))
    assert complaints("--policy", trained) == ""
    assert "rate was 10.0, now 5.0" in complaints("--policy", trained, "--set", "task.rate=5")

    found = complaints("--set", "real.topics={command: wheels, pose: scan, scan: laser}")
    assert "nobody subscribes to wheels" in found
    assert "scan is a sensor_msgs/LaserScan, not a nav_msgs/Odometry" in found
    assert "nobody publishes laser; see real.topics.scan. Topics of its type: /scan" in found
    assert not ros.heard("cmd_vel")

    inject(ros, "clock_skew pose_slow")
    ros.publish("/cmd_vel", "geometry_msgs/Twist", {})
    wait_for(lambda: ros.heard("cmd_vel"))
    found = complaints("--set", "real.guard.pose_timeout=0.1")
    for problem in ("rival publisher: /rostopic", "odom is too slow", "ahead of this machine's clock"):
        assert problem in found


@pytest.mark.long
def test_check_asks_the_subscribers_for_the_commands_type(ros):
    ros.launch("standin", config="demo", set="real.topics.command_type=TwistStamped")
    wait_for(lambda: ros.heard("odom"))
    ros.start("rostopic", "hz", "/cmd_vel", stdout=subprocess.DEVNULL)  # takes any type
    ros.run("rostopic", "pub", "--once", "/cmd_vel", "geometry_msgs/Twist", "{}")  # the master remembers it
    found = ros.run(*CLI, "check", "demo", *ON_ROS).stderr
    assert found.endswith(
        "cmd_vel is a geometry_msgs/TwistStamped, not a geometry_msgs/Twist; see real.topics.command_type\n"
    )


def test_check_names_a_driver_that_hangs(standin):
    os.kill(standin.pid("standin_robot"), signal.SIGSTOP)
    assert (
        "/standin_robot subscribes to cmd_vel, but does not answer"
        in standin.run(*CLI, "check", "demo", *ON_ROS).stderr
    )


def test_a_guard_that_is_told_to_shut_down_stops_the_robot_first(standin):
    """With no guarded node, whose own brake would hide a failure."""
    standin.start(ROOT / "nodes/safety_guard", "_config:=demo", "_autostart:=true", f"_set:={PATIENT}")
    standin.publish("/safety_guard/command", "geometry_msgs/Twist", {"linear": {"x": 0.3}}, "-r", 10)
    standin.wait_until_moving()
    standin.run("rosnode", "kill", "/safety_guard")
    standin.wait_until_stopped()
    assert standin.heard("cmd_vel")[-3:] == [[0, 0]] * 3


LOGGING = """
import logging
from sim2real.transports.ros1 import session
logging.basicConfig(format="%(message)s", filename="mine.log", filemode="w")
logging.warning("before")
session.join()
logging.warning("after")
"""


def test_joining_ros_leaves_a_programs_logging_alone(ros):
    ros.run(sys.executable, "-c", LOGGING)
    assert (ros.folder / "mine.log").read_text() == "before\nafter\n"


@pytest.mark.long
def test_the_robot_goes_to_an_rviz_goal_and_rests(standin, trained):
    standin.launch(
        "deploy",
        run=trained,
        autostart="true",
        set=f"{PATIENT} real.goals=rviz task.hazards=1 real.guard.speed_scale=0.5",
    )
    assert [marker["ns"] for marker in standin.echo("/sim2real/markers")["markers"]] == [
        "",
        "hazards",
        "geofence",
    ]
    assert not np.any(standin.heard("cmd_vel"))
    goal = {
        "header": {"frame_id": "odom"},
        "pose": {"position": {"x": 1.5, "y": -1}, "orientation": {"w": 1}},
    }
    standin.publish("/move_base_simple/goal", "geometry_msgs/PoseStamped", goal)
    standin.wait_until_moving()
    standin.wait_until_stopped()
    assert np.hypot(*np.subtract(standin.heard("odom")[-1], (1.5, -1))) < 0.7
    assert standin.status() == "driving"


@pytest.mark.long
def test_between_episodes_it_backs_away_from_a_wall(ros):
    ros.launch("standin", config="demo", set="task.arena=1.5 record.area=1.5")  # walls at 1.35 m
    ending = "[env.step([0.3, -0.07]) for _ in range(20)]; env.reset(); env.close()"
    ros.run(sys.executable, "-c", PROGRAM, f"{PATIENT} real.between_episodes=back_away", ending)
    reach = abs(np.array(ros.heard("odom"))).max(axis=1)
    assert 0.75 < reach.max() < 1.35 - 0.33  # the guard braked it short of the wall
    assert reach[-1] < 1.35 - 0.33 - 0.45


@pytest.mark.long
def test_fine_tuning_on_the_robot_waits_for_the_operator_and_backs_up(standin, trained, tmp_path):
    sizes = "target: real, steps: 20, epoch_steps: 10, minibatch: 10, evaluations: 1, evaluation_episodes: 1"
    options = "--set", f"train={{{sizes}}}", "--set", "task.steps=25", "--set", "real.between_episodes=wait"
    training = standin.start(
        *CLI, "train", "demo", "--out", "t", "--start-from", trained, "--yes", *ON_ROS, *options
    )
    wait_for(lambda: progress(tmp_path / "t") and standin.status() == "not enabled")
    assert standin.heard("cmd_vel")[-1] == [0, 0]
    while training.poll() is None:
        if standin.status() == "not enabled":
            standin.run("rosservice", "call", "/safety_guard/enable", "true")
    assert training.returncode == 0
    assert [row["phase"] for row in progress(tmp_path / "t")] == ["real", "real"]


@pytest.mark.long
def test_a_blind_scan_does_not_release_the_brake_at_a_wall(ros):
    ros.launch("standin", config="demo", set="task.arena=1.5 record.area=1.5")  # walls at 1.35 m
    ending = """
import rospy, std_msgs.msg
blind = rospy.Publisher("standin_robot/faults", std_msgs.msg.String, queue_size=1, latch=True)
for step in range(200):
    env.step([0.3, -0.07])
    if step == 20:
        blind.publish("scan_blind")"""
    assert "no return" in ros.run(sys.executable, "-c", PROGRAM, PATIENT, ending).stderr
    assert 0.75 < abs(np.array(ros.heard("odom"))).max() < 1.35 - 0.33 - 0.015


RELAY = """
import sys, rospy, geometry_msgs.msg, nav_msgs.msg
kind = getattr(geometry_msgs.msg, sys.argv[1])
rospy.init_node("localiser")
out = rospy.Publisher("where", kind, queue_size=1)
def relay(odometry):
    out.publish(kind(odometry.header, odometry.pose if "Covariance" in sys.argv[1] else odometry.pose.pose))
rospy.Subscriber("odom", nav_msgs.msg.Odometry, relay)
rospy.spin()
"""


@pytest.mark.parametrize("kind", ["PoseStamped", "PoseWithCovarianceStamped"])
@pytest.mark.long
def test_a_localisers_pose_serves_and_the_geofence_holds(standin, kind):
    standin.start(sys.executable, "-c", RELAY, kind)
    limits = "real.guard.geofence=3.4 real.guard.max_acceleration=1"
    drive(standin, f"real.topics.pose=where {limits}", "[env.step([0.6, 0]) for _ in range(25)]; env.close()")
    assert 1.4 < abs(np.array(standin.heard("odom"))).max() < 1.7
    assert np.diff(np.array(standin.heard("cmd_vel"))[:10, 0]).max() <= 0.1 + 1e-6


@pytest.mark.long
def test_init_and_check_take_the_lidars_mount_from_tf(ros):
    ros.launch("standin", config="neato")
    wait_for(lambda: ros.heard("odom"))
    assert ros.run(*CLI, "init", "--out", "mine.yaml").returncode == 0
    lidar = sim2real.load_config(ros.folder / "mine.yaml").spec.lidar
    assert (lidar.beams, *map(abs, lidar.mount)) == pytest.approx((361, 0.102, 0, 3.142))
    found = ros.run(*CLI, "check", "neato", *ON_ROS, "--set", "robot.lidar.mount=[0,0,0]").stdout
    assert "tf puts the lidar at [-0.102, 0," in found
    assert "odom: " in found


@pytest.mark.long
def test_record_says_so_when_the_base_takes_another_type(ros):
    ros.launch("standin", config="demo", set="real.topics.command_type=TwistStamped")
    wait_for(lambda: ros.heard("odom"))
    result = ros.run(*CLI, "record", "demo", "--out", "log", "--seconds", 5, "--yes", *ON_ROS)
    assert (result.returncode, "see real.topics.command_type" in result.stderr) == (2, True)


def test_our_ackermann_messages_are_the_published_ones():
    from sim2real.transports.ros1.messages import class_of

    assert class_of("ackermann_msgs/AckermannDriveStamped")._md5sum == "1fd5d7f58889cefd44d29f6653240d0c"
    assert class_of("ackermann_msgs/AckermannDrive")._md5sum == "3512e91b48d69674a0e86fadf1ea8231"
