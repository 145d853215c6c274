import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.pipeline.deployment import check
from sim2real.pipeline.describing import init
from sim2real.wheeled.simulators.urdf import urdf

from support import LOGS, needs_logs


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


@needs_logs
def test_a_neatos_bag_gives_its_topics_and_its_turned_lidar(tmp_path):
    init([str(next((LOGS / "neato").glob("fit*")))], tmp_path / "mine.yaml")
    config = sim2real.load_config(tmp_path / "mine.yaml")
    assert (config.real.topics.command, config.real.topics.pose) == ("cmd_vel", "odom")
    assert list(map(abs, config.spec.lidar.mount)) == pytest.approx([0.102, 0, 3.142], abs=0.01)
