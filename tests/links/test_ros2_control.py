"""Against ros2_control's own manager and controllers."""

from contextlib import closing

import numpy as np
import pytest

from peers import Ros2ControlArm, needs
from support import wait_for

pytestmark = [needs("ROS2_CONTROL_ARM", "ros2_control"), pytest.mark.long]


def test_check_finds_a_controller_that_would_drop_the_commands(tmp_path):
    with closing(Ros2ControlArm(tmp_path)) as arm:
        assert arm.check().returncode == 0
        cases = [
            ({"real__topics__command": "forward/commands"}, "switch_controllers --activate forward"),
            ({"robot__joints": ["pan", "lift"]}, "leave out elbow. Set its allow_partial_joints_goal"),
            ({"robot__control": "velocity"}, "refuses points without positions"),
        ]
        for overrides, cause in cases:
            done = arm.check(**overrides)
            assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_forward_controller_with_another_order_of_joints_is_sent_nothing(tmp_path):
    with closing(Ros2ControlArm(tmp_path, "forward", "trajectory")) as arm:
        done = arm.run(*arm.recording(2, robot__joints=["lift", "pan", "elbow"]))
        assert (done.returncode, "the same joints, in that order" in done.stderr) == (2, True), done.stderr
        assert np.ptp(arm.cycles()[2][-1000:], axis=0).max() < 1e-3
        assert "See robot.control" in arm.check(robot__control="velocity").stderr


@pytest.mark.parametrize(
    "controllers", [("trajectory", "forward"), ("forward", "trajectory")], ids=lambda c: c[0]
)
def test_the_hardware_gets_the_very_setpoints_that_are_logged(tmp_path, controllers):
    """The arm sags by 0.02 rad. A controller that began from where it is would show that."""
    with closing(Ros2ControlArm(tmp_path, *controllers)) as arm:
        done = arm.run(*arm.recording(12))
        assert done.returncode == 0, done.stderr
        _, commands, _ = arm.cycles()
    logged = np.loadtxt(tmp_path / "log/commands.csv", delimiter=",", skiprows=1)[:, 1:]
    commands = commands[abs(commands - commands[-1]).max(axis=1) > 0.05]
    moving = commands[len(commands) // 2 :: 10]
    assert len(moving) > 50
    assert np.median(abs(moving[:, None] - logged).max(axis=2).min(axis=1)) < 2e-6
    assert len(logged) > 12 * 200


def test_some_of_a_trajectory_controllers_joints_are_driven_where_it_allows_that(tmp_path):
    with closing(Ros2ControlArm(tmp_path, allow_partial_joints_goal=True)) as arm:
        done = arm.run(*arm.recording(4, robot__joints=["pan", "lift"]))
        assert done.returncode == 0, done.stderr
        travel = np.ptp(arm.cycles()[1][100:], axis=0)
    assert travel[:2].min() > 0.03
    assert travel[2] == 0


def test_listening_logs_a_trajectory_controllers_own_targets(tmp_path):
    with closing(Ros2ControlArm(tmp_path)) as arm:
        driving = arm.start(*arm.recording(12))
        wait_for((tmp_path / "log/commands.csv").exists)
        done = arm.run(*arm.words("record", "--listen", "--seconds=3", "--out=heard"))
        assert done.returncode == 0, done.stderr
        assert driving.wait() == 0
    sent, heard = (
        np.loadtxt(tmp_path / f"{log}/commands.csv", delimiter=",", skiprows=1) for log in ("log", "heard")
    )
    assert np.ptp(heard[:, 1]) > 0.03
    assert np.median(abs(heard[:, 1] - np.interp(heard[:, 0], sent[:, 0], sent[:, 1]))) < 0.003
