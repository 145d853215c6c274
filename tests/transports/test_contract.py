"""What holds over every transport. Each robot keeps its last command, so only a zero stops it."""

import json
import os
import signal
import subprocess
from contextlib import closing

import numpy as np
import pytest

from processes import Processes
from ros2_graph import Domain, needs_rclpy
from ros_graph import ON_ROS, Graph
from support import CLI, ROOT, alive, children, wait_for
from toy_drivers import as_flags, entries, on_driver


class Ros1(Graph):
    flags = ON_ROS

    def open(self):
        self.start_master()
        self.start(ROOT / "nodes/standin_robot", "_config:=demo")
        wait_for(lambda: self.heard("odom"))

    def sent(self):
        return self.heard("cmd_vel")

    def inject(self, fault):
        if fault == "e_stop":
            self.publish("/e_stop", "std_msgs/Bool", {"data": True})
        else:
            self.publish("/standin_robot/faults", "std_msgs/String", {"data": fault})


class Ros2(Domain):
    def open(self):
        self.flags = as_flags(self.overrides)
        self.start_robot()

    def sent(self):
        return self.told("sent")


class Driver(Processes):
    def open(self):
        self.flags = as_flags(on_driver("RealTime", self.folder / "diary"))

    def sent(self):
        return entries(self.folder / "diary", "sent")

    def inject(self, fault):
        (self.folder / "diary.fault").write_text(fault)


@pytest.fixture(
    params=[
        pytest.param("ros1", marks=pytest.mark.ros),
        pytest.param("dds", marks=pytest.mark.ros2),
        pytest.param("rclpy", marks=[pytest.mark.ros2, needs_rclpy]),
        "driver",
    ]
)
def link(request, tmp_path):
    kind = {"ros1": Ros1, "driver": Driver}.get(request.param)
    with closing(kind(tmp_path) if kind else Ros2(tmp_path, request.param)) as link:
        link.open()
        yield link


def deploy(link, trained, *more):
    """Its process, once the robot is on its way."""
    process = link.start(
        *CLI, "deploy", trained, "--yes", *link.flags, *more, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: process.poll() is not None or np.count_nonzero(link.sent()) > 10)
    assert process.poll() is None, process.stderr.read()
    return process


def wait_until_stopped(link):
    wait_for(lambda: link.sent()[-1] == [0, 0], timeout=20)


def mismatch(commands, poses):
    """Of the logged advance with the commanded one, as a share of it, at the delay that suits them best.

    Which commands fall in a short drive depends on timing, and the robots here lag by different amounts.
    """
    times, (dx, dy), yaw = poses[1:, 0], np.diff(poses[:, 1:3], axis=0).T, poses[1:, 3]
    advance = np.cumsum(dx * np.cos(yaw) + dy * np.sin(yaw))
    told = np.append(0, np.cumsum(commands[:-1, 1] * np.diff(commands[:, 0])))
    errors = [
        np.std(advance - np.interp(times - delay, commands[:, 0], told)) for delay in np.arange(0, 0.6, 0.05)
    ]
    return min(errors) / np.std(told)


@pytest.mark.long
def test_check_moves_nothing_and_a_recording_holds_what_was_sent(link):
    result = link.run(*CLI, "check", "demo", "--json", *link.flags)
    assert result.returncode == 0, result.stderr
    assert any("Hz" in fact for fact in json.loads(result.stdout)["facts"])
    assert not link.sent()

    result = link.run(*CLI, "record", "demo", "--out", "log", "--seconds", 5, "--yes", *link.flags)
    assert result.returncode == 0, result.stderr
    wait_until_stopped(link)
    commands = np.loadtxt(link.folder / "log/commands.csv", delimiter=",", skiprows=1)
    assert commands[:, 1].max() == pytest.approx(np.max(link.sent(), axis=0)[0], abs=1e-5)
    assert len((link.folder / "log/scans.csv").read_text().splitlines()) > 20
    assert mismatch(commands, np.loadtxt(link.folder / "log/poses.csv", delimiter=",", skiprows=1)) < 0.4


@pytest.mark.parametrize(
    ("fault", "reason"), [("e_stop", "e-stop is pressed"), ("pose_silent", "pose is silent")]
)
def test_a_fault_is_a_safety_stop(link, trained, fault, reason):
    program = deploy(link, trained)
    link.inject(fault)
    assert program.wait(60) == 3
    assert reason in program.stderr.read()
    wait_until_stopped(link)


def test_the_guard_outlives_a_kill_9_to_stop_the_robot(link, trained):
    program = deploy(link, trained)
    (guard,) = children(program.pid)
    program.kill()
    wait_for(lambda: not alive(guard), timeout=20)
    wait_until_stopped(link)


def test_the_program_stops_the_robot_if_the_guard_is_killed(link, trained):
    program = deploy(link, trained)
    os.kill(*children(program.pid), signal.SIGKILL)
    assert program.wait(30) == 3
    assert "the safety guard went silent" in program.stderr.read()
    wait_until_stopped(link)


@pytest.mark.long
def test_enable_and_stop_reach_the_guard_from_another_process(link, trained):
    waiting = "--set", "real.between_episodes=wait", "--set", "task.steps=12"
    terminal, keyboard = os.pipe()
    program = link.start(
        *CLI,
        "deploy",
        trained,
        "--yes",
        *link.flags,
        *waiting,
        stdin=terminal,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any("Waiting" in line for line in program.stderr)
    wait_until_stopped(link)
    before = np.count_nonzero(link.sent())
    assert link.run(*CLI, "enable", trained, *link.flags).returncode == 0
    wait_for(lambda: np.count_nonzero(link.sent()) > before, timeout=20)
    program.terminate()
    program.wait(30)
    os.close(keyboard)
    os.close(terminal)

    before = np.count_nonzero(link.sent())
    program = link.start(*CLI, "deploy", trained, "--yes", *link.flags)
    wait_for(lambda: np.count_nonzero(link.sent()) > before)
    assert link.run(*CLI, "stop", "demo", *link.flags).returncode == 0
    assert program.wait(30) == 3
    wait_until_stopped(link)
