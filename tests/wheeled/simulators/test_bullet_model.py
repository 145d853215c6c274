from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import sim2real
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.wheeled.rig import Placement
from sim2real.wheeled.simulators.urdf import joint_names, urdf

from support import TINY, drive

INERTIA = '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
WHEEL = f"""
<link name="{{0}}"><inertial><mass value="0.03"/>{INERTIA.format(1e-5)}</inertial>
  <collision><geometry><cylinder radius="0.033" length="0.018"/></geometry></collision></link>
<joint name="{{0}}_joint" type="continuous"><parent link="base_link"/><child link="{{0}}"/>
  <origin xyz="0 {{1}} 0.023" rpy="{{2}} 0 0"/><axis xyz="0 0 1"/></joint>"""
# As ROS users write them: an empty root link, mass off centre, a fixed caster, wheels that face apart.
URDF = f"""<robot name="mine"><link name="base_footprint"/>
<joint name="lift" type="fixed"><parent link="base_footprint"/><child link="base_link"/>
  <origin xyz="0 0 0.01"/></joint>
<link name="base_link"><inertial><origin xyz="-0.01 0 0.04"/><mass value="0.9"/>
  {INERTIA.format(0.003)}</inertial>
  <collision><origin xyz="-0.03 0 0.07"/><geometry><box size="0.14 0.14 0.12"/></geometry></collision></link>
<link name="caster"><inertial><mass value="0.01"/>{INERTIA.format(1e-6)}</inertial>
  <collision><geometry><sphere radius="0.005"/></geometry></collision></link>
<joint name="pin" type="fixed"><parent link="base_link"/><child link="caster"/>
  <origin xyz="-0.08 0 -0.005"/></joint>
{WHEEL.format("left", 0.08, -1.5708)}{WHEEL.format("right", -0.08, 1.5708)}</robot>"""


# CAD exports turn a link's inertial frame to its principal axes.
FROM_CAD = URDF.replace(
    '<inertial><mass value="0.03"/>', '<inertial><origin rpy="3 0 0"/><mass value="0.03"/>'
)


def config(folder, left="left_joint", text=URDF):
    (folder / "mine.urdf").write_text(text)
    model = f"{{file: mine.urdf, left_wheels: [{left}], right_wheels: [right_joint]}}"
    (folder / "c.yaml").write_text(f"extends: turtlebot3\nrobot:\n  urdf: {model}")
    return sim2real.load_config(folder / "c.yaml")


@pytest.mark.parametrize("text", [URDF, FROM_CAD], ids=["plain", "from CAD"])
def test_a_users_urdf_drives_as_commanded(tmp_path, text):
    with closing(
        embodiment_of(config(tmp_path, text=text)).simulation.simulators.open("pybullet", 1)
    ) as robot:
        state = robot.start(Placement.at_origin(robot)._replace(pose=np.float32([[1, 2, 1]])))
        assert_allclose(state.pose, [[1, 2, 1]], atol=1e-5)
        drive(robot, (0.15, 0.8), 10)
        velocity = np.mean([drive(robot, (0.15, 0.8), 1).velocity[0] for _ in range(20)], axis=0)
    assert_allclose(velocity, [0.15, 0, 0.8], rtol=0.3, atol=0.01)  # wide wheels scrub


def test_xml_that_only_ros_would_take_is_the_same_robot(tmp_path):
    lax = "\n<?xml version='1.0'?><!-- -- wheels -- -->" + URDF.replace("\n", "\r\n  ")
    assert config(tmp_path, text=lax).robot.urdf.digests() == config(tmp_path).robot.urdf.digests()
    named = lax.replace('name="mine">', 'name="mine" xmlns="http://www.ros.org"><sensor:camera/>')
    with closing(
        embodiment_of(config(tmp_path, text=named)).simulation.simulators.open("pybullet", 1)
    ) as robot:
        robot.start()
        assert drive(robot, (0, 1.5), 3).velocity[0, 2] == pytest.approx(1.5, rel=0.1)


def test_links_that_are_only_frames_weigh_nothing(tmp_path):
    frame = """<link name="{0}"/>
    <joint name="{0}" type="fixed"><parent link="base_link"/><child link="{0}"/></joint>"""
    text = URDF.replace("</robot>", frame.format("imu") + frame.format("laser") + "</robot>")
    with closing(
        embodiment_of(config(tmp_path, text=text)).simulation.simulators.open("pybullet", 1)
    ) as robot:
        robot.start()
        assert drive(robot, (0, 1.5), 3).velocity[0, 2] == pytest.approx(1.5, rel=0.1)


def test_a_mesh_is_found_in_its_package_or_named(tmp_path):
    text = URDF.replace('<box size="0.14 0.14 0.12"/>', '<mesh filename="package://rover/body.obj"/>')
    (tmp_path / "rover/urdf").mkdir(parents=True)
    rover = config(tmp_path / "rover/urdf", text=text)
    with pytest.raises(InputError, match=r"the mesh rover/body\.obj is not in"):
        embodiment_of(rover).simulation.simulators.open("pybullet", 1)
    (tmp_path / "rover/body.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 2 3\nf 1 2 4\n")
    with closing(embodiment_of(rover).simulation.simulators.open("pybullet", 1)) as robot:
        robot.start()
        assert drive(robot, (0.1, 0), 10).velocity[0, 0] == pytest.approx(
            0.1, rel=0.04
        )  # cylinders roll fast


def test_steering_joints_may_point_down(tmp_path):
    config = sim2real.load_config("f1tenth")
    (tmp_path / "car.urdf").write_text(urdf(config.spec).replace('axis xyz="0 0 1"', 'axis xyz="0 0 -1"'))
    wheels, steering = joint_names(config.spec)
    model = {"left_wheels": wheels[::2], "right_wheels": wheels[1::2], "steering": steering}
    config = sim2real.load_config(config, {"robot.urdf": model | {"file": tmp_path / "car.urdf"}})
    with closing(embodiment_of(config).simulation.simulators.open("pybullet", 1)) as robot:
        robot.start()
        assert drive(robot, (1, 0.2), 50).velocity[0, 2] == pytest.approx(np.tan(0.2) / 0.33, rel=0.03)


def test_a_project_that_has_moved_resumes_unless_its_urdf_has_changed(tmp_path):
    (tmp_path / "old").mkdir()
    sim2real.train(sim2real.load_config(config(tmp_path / "old"), TINY), tmp_path / "old/run")
    new = (tmp_path / "old").rename(tmp_path / "new")
    with pytest.raises(InputError, match=r"give --set robot\.urdf\.file"):
        sim2real.evaluate(new / "run", overrides={"sim.backend": "pybullet"})
    assert sim2real.train(sim2real.load_config(config(new), TINY), new / "run")["resumed_from_step"] == 1024
    with pytest.raises(InputError, match=r"another robot\.urdf\.file"):
        sim2real.train(sim2real.load_config(config(new, text=FROM_CAD), TINY), new / "run")


def test_a_wrong_joint_name_lists_the_right_ones(tmp_path):
    with pytest.raises(InputError, match=r"no moving joint left; it has .*left_joint"):
        sim2real.make_vec(config(tmp_path, "left"), 8)


def test_evaluate_films_an_episode(trained, tmp_path):
    sim2real.evaluate(trained, overrides={"task.steps": 8}, video=tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as film:
        red, green, _ = np.asarray(film.convert("RGB"), int).T
        assert film.n_frames >= 6
    assert (green > red + 50).any()  # the goal
    assert (red > green + 50).any()  # hazards
