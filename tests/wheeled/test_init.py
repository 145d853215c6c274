import shutil
import struct
import sys
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest
from rosbags import rosbag1

import sim2real
from sim2real import transports
from sim2real.core.errors import InputError
from sim2real.pipeline.deployment import check
from sim2real.pipeline.describing import init
from sim2real.wheeled.simulators.urdf import urdf

from ros_graph import Graph
from support import CLI, LOGS, ROOT, needs_logs, wait_for

INPUTS = ROOT / "tests/inputs/wheeled"
ONLY_TF = """
import pathlib, rospy
from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage
rospy.init_node("base")
tf = rospy.Publisher("/tf", TFMessage, queue_size=1)
pose = TransformStamped(child_frame_id="base_link")
pose.header.frame_id = "odom"
pose.transform.rotation.w = 1
pathlib.Path("started").touch()
while not rospy.is_shutdown():
    tf.publish([pose])
    rospy.sleep(0.05)
"""


@pytest.mark.parametrize("preset", ["turtlebot3", "jackal", "f1tenth"])
def test_a_urdf_gives_its_dimensions_and_a_task_that_fits(tmp_path, preset):
    spec = sim2real.load_config(preset).spec
    (tmp_path / "a.urdf").write_text(urdf(spec))
    guessed = init([str(tmp_path / "a.urdf")], tmp_path / "mine.yaml")["guessed"]
    config = sim2real.load_config(tmp_path / "mine.yaml", {"real.backend": "standin"})
    assert (config.spec.name, config.spec.drive) == ("mine", spec.drive)
    assert (config.spec.track, config.spec.wheel_radius) == pytest.approx((spec.track, spec.wheel_radius))
    assert "robot.max_speed" in guessed
    assert "robot.track" not in guessed
    assert check(config)["warnings"] == []


@pytest.mark.parametrize("given", [{"robot.urdf.arguments.load": 5}, {"robot.urdf.arguments": {"load": 5}}])
def test_a_xacro_gets_its_arguments(tmp_path, given):
    spec = sim2real.load_config("jackal").spec
    load = """<link name="load"><inertial><mass value="$(arg load)"/>
    <inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial></link>
    <joint name="load" type="fixed"><parent link="base_link"/><child link="load"/></joint>"""
    text = urdf(spec).replace("<robot ", '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" ')
    (tmp_path / "a.xacro").write_text(text.replace("</robot>", f"{load}</robot>"))
    init([str(tmp_path / "a.xacro")], tmp_path / "mine.yaml", given)
    assert sim2real.load_config(tmp_path / "mine.yaml").spec.mass == pytest.approx(spec.mass + 5, abs=0.1)


def test_a_base_gets_a_small_task_on_request(tmp_path):
    init([], tmp_path / "my base.yaml", task=True)
    config = sim2real.load_config(tmp_path / "my base.yaml", {"real.backend": "standin"})
    assert config.task.name == "my_base_task:GoTo"
    assert check(config)["warnings"] == []


def test_it_writes_over_nothing(tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    with pytest.raises(InputError, match="already there"):
        init(["ros"], tmp_path / "mine.yaml")
    assert (tmp_path / "mine.yaml").read_text() == "mine"


def test_a_size_that_is_no_number_is_named(tmp_path):
    with pytest.raises(InputError, match=r"robot\.track must be a positive number"):
        init([], tmp_path / "mine.yaml", {"robot.track": "30cm"})


@pytest.mark.parametrize("source", ["csv_clean/log", "csv_clean", "plotjuggler_two_cmd_vel/log.csv"])
def test_a_log_in_csv_is_refused(tmp_path, source):
    with pytest.raises(InputError, match="is a log in CSV"):
        init([str(INPUTS / source)], tmp_path / "mine.yaml")
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_no_bag_is_refused(tmp_path):
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="a folder with no bag"):
        init([str(tmp_path / "runs")], tmp_path / "mine.yaml")
    shutil.copytree(INPUTS / "bag_pose_in_tf", tmp_path / "runs/monday")
    with pytest.raises(InputError, match=r"Give one of them, such as .*runs/monday"):
        init([str(tmp_path / "runs")], tmp_path / "mine.yaml")


def test_a_bag_with_its_pose_only_in_tf_gives_the_frames(tmp_path):
    bag = INPUTS / "bag_pose_in_tf/log.bag"
    guessed = init([str(bag)], tmp_path / "mine.yaml")["guessed"]
    config = sim2real.load_config(tmp_path / "mine.yaml", {"sim.backend": "planar"})
    assert config.real.topics.pose_frames == ("odom", "base_link")
    assert "real.topics.pose" not in guessed
    assert sim2real.replay(config, bag)["position_error"] < 0.01


def test_the_most_that_a_bag_asked_for_is_only_a_guess_at_the_limits(tmp_path):
    bag = str(INPUTS / "bag_pose_in_tf/log.bag")
    guessed = init([bag], tmp_path / "mine.yaml", {"robot.max_yaw_rate": 2})["guessed"]
    assert "robot.max_speed" in guessed
    assert "robot.max_yaw_rate" not in guessed


def test_a_pose_topic_that_is_given_comes_before_tf(tmp_path):
    init([str(INPUTS / "bag_pose_in_tf/log.bag")], tmp_path / "mine.yaml", {"real.topics.pose": "where"})
    topics = sim2real.load_config(tmp_path / "mine.yaml").real.topics
    assert (topics.pose, topics.pose_frames) == ("where", None)


@pytest.mark.parametrize(
    ("links", "frames"),
    [
        ("map>odom odom>base_footprint base_footprint>base_link", ("odom", "base_link")),
        ("a/odom>a/base_footprint", ("a/odom", "a/base_footprint")),
        ("world>base_link base_link>laser", ("world", "base_link")),
        ("base_footprint>base_link base_link>wheel", None),
        ("a/odom>a/base_link b/odom>b/base_link", None),
    ],
)
def test_the_frames_of_the_pose_follow_from_tf(tmp_path, links, frames):
    with rosbag1.Writer(tmp_path / "a.bag") as bag:
        commands = bag.add_connection("/cmd_vel", "geometry_msgs/msg/Twist", msgdef="", md5sum="0" * 32)
        bag.write(commands, 1, struct.pack("<6d", 0.2, 0, 0, 0, 0, 1))
        tf = bag.add_connection("/tf", "tf2_msgs/msg/TFMessage", msgdef="", md5sum="0" * 32)
        for link in links.split():
            names = b"".join(struct.pack("<I", len(name)) + name.encode() for name in link.split(">"))
            bag.write(tf, 1, struct.pack("<4I", 1, 0, 0, 0) + names + struct.pack("<7d", 0, 0, 0, 0, 0, 0, 1))
    guessed = init([str(tmp_path / "a.bag")], tmp_path / "mine.yaml")["guessed"]
    assert sim2real.load_config(tmp_path / "mine.yaml").real.topics.pose_frames == frames
    assert ("real.topics.pose" in guessed) == (frames is None)


def graph_with(published, subscribed, has_tf):
    def subscribe(topic, callback):
        if has_tf and topic.name == "/tf":
            header = SimpleNamespace(frame_id="odom")
            callback([SimpleNamespace(header=header, child_frame_id="base_link", transform=None)])

    graph = create_autospec(transports.graph.Graph, instance=True, namespace="/")
    graph.topic_types.return_value = published | subscribed
    graph.published_topics.return_value = set(published)
    graph.description.return_value = ""
    graph.subscribe.side_effect = subscribe
    graph.wait_until.side_effect = lambda condition, timeout: condition()
    return graph


@pytest.mark.parametrize(
    ("published", "has_tf", "expected"),
    [
        ({}, True, {"pose_frames": ("odom", "base_link"), "scan": "scan"}),
        ({}, False, {"pose_frames": None, "pose": "odom"}),
        ({"/wheels/odometry": "nav_msgs/Odometry"}, True, {"pose_frames": None, "pose": "wheels/odometry"}),
        ({"/front_laser": "sensor_msgs/LaserScan"}, True, {"scan": "front_laser"}),
    ],
)
def test_a_sensors_topic_that_is_merely_subscribed_to_comes_last(
    tmp_path, monkeypatch, published, has_tf, expected
):
    subscribed = {
        "/cmd_vel": "geometry_msgs/Twist",
        "/odom": "nav_msgs/Odometry",
        "/scan": "sensor_msgs/LaserScan",
    }
    monkeypatch.setattr(transports.ros1, "join", lambda: graph_with(published, subscribed, has_tf))
    init(["ros"], tmp_path / "mine.yaml")
    topics = sim2real.load_config(tmp_path / "mine.yaml").real.topics
    assert {key: getattr(topics, key) for key in expected} == expected


@pytest.mark.ros
@pytest.mark.long
def test_a_live_graph_with_its_pose_only_in_tf_gives_the_frames(tmp_path):
    with closing(Graph(tmp_path)) as ros:
        ros.start_master()  # whose listener subscribes to `odom`
        ros.start(sys.executable, "-c", ONLY_TF)
        wait_for((tmp_path / "started").exists)
        result = ros.run(*CLI, "init", "ros", "--out", "mine.yaml")
    assert result.returncode == 0, result.stderr
    assert sim2real.load_config(tmp_path / "mine.yaml").real.topics.pose_frames == ("odom", "base_link")


@needs_logs
def test_a_neatos_bag_gives_its_topics_and_its_turned_lidar(tmp_path):
    init([str(next((LOGS / "neato").glob("fit*")))], tmp_path / "mine.yaml")
    config = sim2real.load_config(tmp_path / "mine.yaml")
    assert (config.real.topics.command, config.real.topics.pose) == ("cmd_vel", "odom")
    assert list(map(abs, config.spec.lidar.mount)) == pytest.approx([0.102, 0, 3.142], abs=0.01)
