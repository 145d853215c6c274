"""`real.pose` does the same to every source, and does it once."""

import struct
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags import rosbag1

import sim2real
from sim2real import InputError
from sim2real.core import geometry
from sim2real.core.topics import Sample
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.transports.graph import Graph

from support import tiny
from toy_drivers import on_driver

# The robot's centre is at (1, 2), and it faces along y. Its markers are 0.1 m ahead, and face backwards.
CENTRE = (1, 2, np.pi / 2)
Y_UP = {"axes": ["x", "-z", "y"], "unit": "mm", "mount": [0.1, 0, -np.pi]}
POINT, QUATERNION = (1000, 300, -2100), (0, -np.sqrt(0.5), 0, np.sqrt(0.5))


def wheeled(**overrides):
    return embodiment_of(tiny(real__pose=Y_UP, **overrides))


def test_a_bag(tmp_path):
    with rosbag1.Writer(tmp_path / "a.bag") as bag:
        commands, poses = (
            bag.add_connection(topic, f"geometry_msgs/msg/{kind}", msgdef="", md5sum="0" * 32)
            for topic, kind in (("/cmd_vel", "Twist"), ("/odom", "PoseStamped"))
        )
        for nanoseconds in (10**9, 2 * 10**9):
            bag.write(commands, nanoseconds, struct.pack("<6d", 100, 0, 0, 0, 0, 0.5))
            bag.write(poses, nanoseconds, struct.pack("<4I7d", 0, 0, 0, 0, *POINT, *QUATERNION))
    (run,) = wheeled(log={"command_scale": [0.001, -1], "command_offset": -0.25}).grounder.read(
        tmp_path / "a.bag"
    )
    assert_allclose(run.states["poses"].values, [CENTRE] * 2)
    assert_allclose(np.column_stack(run.commands), [[0.75, 0.1, -0.5], [1.75, 0.1, -0.5]])


def test_a_table_whose_heading_names_another_unit(tmp_path):
    (tmp_path / "commands.csv").write_text("t,v [mm/s],w\n0,100,0\n")
    (tmp_path / "poses.csv").write_text("t,a [cm],b,c,yaw (deg)\n0,100,300,-2100,-90\n1,100,300,-2100,-90\n")
    (run,) = wheeled(log__position=["a", "b", "c"]).grounder.read(tmp_path)
    assert_allclose(run.states["poses"].values, [CENTRE] * 2)
    assert_allclose(run.commands.values, [[0.1, 0]])


@pytest.mark.parametrize("frames", [None, ["map", "markers"]], ids=["topic", "tf"])
def test_a_live_source(frames):
    graph = Mock(Graph, shared_clock=False, now=lambda: 1.0, monotonic=lambda: 1.0)
    sensors = wheeled(real__topics={"pose_frames": frames, "scan": None}).link().sensors(graph)
    point = SimpleNamespace(**dict(zip("xyz", POINT, strict=True)))
    quaternion = SimpleNamespace(**dict(zip("xyzw", QUATERNION, strict=True)))
    if frames:
        take = graph.follow_frames.call_args.args[-1]
        take(Sample(SimpleNamespace(translation=point, rotation=quaternion), frame="map"))
    else:
        topic, take = graph.subscribe.call_args.args
        header = SimpleNamespace(stamp=SimpleNamespace(to_sec=float), frame_id="map")
        pose = SimpleNamespace(position=point, orientation=quaternion)
        take(topic.decode(SimpleNamespace(header=header, pose=pose)))
    assert_allclose(sensors.track.at(1.0)[0], CENTRE)
    assert sensors.frame.of_poses == "map_floor"


def test_a_drivers_poses_are_converted_once_live_and_once_in_its_log(tmp_path):
    keys = on_driver("Simulated", tmp_path / "diary") | {"real.pose.mount": [0.2, 0, np.pi / 2]}
    config = sim2real.load_config(tiny(), keys)
    with closing(embodiment_of(config).real_robot()) as robot:
        robot.start()
        for _ in range(3):
            state = robot.step(np.float32([[0.5, 0]]))
    assert_allclose(state.velocity, [[0, 0.5, 0]], atol=1e-5)

    sim2real.record(config, tmp_path / "log", 1)
    (run,) = embodiment_of(config).grounder.read(tmp_path / "log")
    logged = np.loadtxt(tmp_path / "log/poses.csv", delimiter=",", skiprows=1)[:, 1:]
    assert_allclose(logged[0], 0, atol=0.3)  # one step from the driver's origin
    assert_allclose(geometry.relative(logged, run.states["poses"].values)[-1], [0.2, 0, np.pi / 2], atol=1e-5)


def test_what_cannot_apply_is_refused(tmp_path):
    with pytest.raises(InputError, match="each of x, y and z"):
        tiny(real__pose__axes=["x", "-x", "z"])
    with pytest.raises(InputError, match=r"real\.pose=null"):
        sim2real.record(tiny(real__pose=Y_UP), tmp_path, 1)
    assert tiny(real__pose=None).real.pose == tiny().real.pose
    with pytest.raises(InputError, match="must end in z"):
        wheeled(real=on_driver("Simulated", "")["real"]).link()
    with pytest.raises(InputError, match="a factor for each of speed, yaw_rate"):
        tiny(log__command_scale=[1]).log.command_factors(wheeled().rig.channels)
