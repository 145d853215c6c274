import pytest

import sim2real

from ros_graph import PATIENT
from support import tiny, wait_for

pytestmark = pytest.mark.ros


def test_two_stand_ins_are_driven_each_by_its_own_runner_and_guard(ros, tmp_path):
    sizes = {"train__steps": 65536, "train__envs": 128, "train__epoch_steps": 4096, "train__minibatch": 512}
    sim2real.train(tiny(task__robots=2, task__steps=100, train__cost_limit=None, **sizes), tmp_path / "t")
    robots, standins = {name: ros.namespace(name) for name in ("a", "b")}, {}
    for (name, robot), x in zip(robots.items(), (-2, 2), strict=True):
        standins[name] = robot.launch("standin", config="demo", set=f"real.standin.start=[{x},0,0]")
        robot.launch("deploy", run=tmp_path / "t", set=f"{PATIENT} real.fleet=[a,b]")
    for robot, x in zip(robots.values(), (-2, 2), strict=True):
        assert wait_for(lambda robot=robot: robot.heard("odom"))[0] == pytest.approx([x, 0], abs=0.05)
        robot.enable()
    for robot in robots.values():
        robot.wait_until_moving()

    standins["b"].terminate()  # a robot that cannot be heard might be anywhere
    wait_for(lambda: robots["a"].status() == "not enabled")
    robots["a"].wait_until_stopped()
