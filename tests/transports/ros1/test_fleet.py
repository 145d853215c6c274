import numpy as np
import pytest

import sim2real

from ros_graph import ON_ROS, PATIENT
from support import CLI, tiny, wait_for

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    sizes = {"train__steps": 65536, "train__envs": 128, "train__epoch_steps": 4096, "train__minibatch": 512}
    sim2real.train(tiny(task__robots=2, task__steps=100, train__cost_limit=None, **sizes), folder)
    return folder


@pytest.mark.long
def test_two_stand_ins_are_driven_each_by_its_own_runner_and_guard(ros, fleet):
    robots, standins = {name: ros.namespace(name) for name in ("a", "b")}, {}
    for (name, robot), x in zip(robots.items(), (-2, 2), strict=True):
        standins[name] = robot.launch("standin", config="demo", set=f"real.standin.start=[{x},0,0]")
        robot.launch("deploy", run=fleet, set=f"{PATIENT} real.fleet=[a,b]")
    for robot, x in zip(robots.values(), (-2, 2), strict=True):
        assert wait_for(lambda robot=robot: robot.heard("odom"))[0] == pytest.approx([x, 0], abs=0.05)
        robot.enable()
    for robot in robots.values():
        robot.wait_until_moving()

    standins["b"].terminate()  # a robot that cannot be heard might be anywhere
    wait_for(lambda: robots["a"].status() == "not enabled")
    robots["a"].wait_until_stopped()


@pytest.mark.long
def test_robots_whose_odometry_each_begins_at_zero_do_not_move(ros, fleet):
    robots = [ros.namespace(name) for name in "ab"]
    for robot in robots:
        robot.launch("standin", config="demo")
    options = "--set", "real.fleet=[a,b]", "--yes"
    result = robots[0].run(*CLI, "deploy", fleet, *ON_ROS, *options)
    assert (result.returncode, "not in one frame" in result.stderr) == (3, True)
    assert not np.any(robots[0].heard("cmd_vel"))
