"""What is particular to a base that moves sideways. The back ends' and the guard's own tests cover it too."""

import math
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import export
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.reporting import report
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.grounding.reverse import CorrectedRobot
from sim2real.wheeled.live.rules import Surroundings, WheeledRules
from sim2real.wheeled.live.topics import commands
from sim2real.wheeled.settings import Topics

from support import LOGS, TINY, drive, needs_logs, rig
from toy_drivers import entries, on_driver

CONFIG = sim2real.load_config("mecanum", TINY)


@pytest.fixture(scope="module")
def grounded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mecanum")
    sim2real.record(CONFIG, folder / "log", 60)
    return folder, sim2real.ground(CONFIG, folder / "log", folder / "grounding")


def test_wheel_speeds_are_the_textbooks():
    """Rear left, rear right, front left and front right; and left, right and rear."""
    arm = (0.4 + 0.36) / 2
    mecanum = [[1, 1, 1, 1], [1, -1, -1, 1], [-arm, arm, -arm, arm]]
    assert_allclose(rig("mecanum").drive.wheel_speeds(np.eye(3)), mecanum, atol=1e-12)
    omni = [[math.sqrt(0.75), -math.sqrt(0.75), 0], [-0.5, -0.5, 1], [-0.13] * 3]
    assert_allclose(rig("robotino").drive.wheel_speeds(np.eye(3)), omni, atol=1e-12)


def test_a_wheel_limit_slows_the_whole_motion():
    spec = sim2real.load_config("mecanum", {"robot.max_wheel_speed": 1}).spec
    assert_allclose(spec.kinematics.clamp(np.array([1.0, -0.62, 1])), [0.5, -0.31, 0.5])


def test_its_log_has_a_sideways_column_and_its_fit_finds_the_stand_ins_faults(grounded):
    folder, result = grounded
    assert (folder / "log/commands.csv").read_text().startswith("t,v,vy,w\n")
    found = result["parameters"]
    assert found["gain_sideways"] == pytest.approx(0.75, rel=0.04)
    assert (found["delay"], found["speed_lag"]) == pytest.approx((0.18, 0.25), abs=0.025)
    assert result["grounded"]["position_error"] < result["ungrounded"]["position_error"] / 5


def test_its_policy_has_three_channels_and_drives_a_python_driver(grounded, tmp_path):
    sim2real.train(CONFIG, tmp_path / "t", grounded[0] / "grounding")
    metadata = export(tmp_path / "t", tmp_path / "policy.onnx")
    assert [name for name, _ in metadata["channels"]] == ["speed", "sideways_speed", "yaw_rate"]
    assert metadata["command_range"] == [[-1, -1, -2], [1, 1, 2]]
    sim2real.evaluate(tmp_path / "t", "real", 1, on_driver("Simulated", tmp_path / "diary"))
    assert np.any(entries(tmp_path / "diary", "sent"), axis=0).tolist() == [True] * 3
    report([tmp_path / "t"])
    assert "Under 1, they slip" in (tmp_path / "t/report.html").read_text()


def test_correcting_undoes_the_slip(grounded):
    fit = load_grounding(CONFIG, grounded[0] / "grounding").forward
    with closing(CorrectedRobot(embodiment_of(CONFIG).real_robot(), fit)) as robot:
        robot.start()
        before = drive(robot, (0, 0.5, 0), 15).pose[0]
        assert_allclose(drive(robot, (0, 0.5, 0), 10).pose[0] - before, [0, 0.5, 0], atol=0.04)


def limited(request, returns, velocity=(0, 0, 0), pose=(0, 0, 0), **settings):
    rules = WheeledRules(rig("mecanum"), GuardSettings(response_time=0.4, **settings))
    return rules.limit(request, (0, 0, 0), 0.1, Surroundings(pose, velocity, np.array(returns, complex)))


def test_the_guard_brakes_in_the_direction_of_travel():
    """At 1 m/s it goes 0.5 m while responding and 0.25 m while braking; its radius is 0.33 m."""
    post = [(0.33 + 1.15 * 0.75) * (0.6 - 0.8j)]  # and it may stray by 0.15 of that way
    assert limited((0.9, -1.2, 0), post) == pytest.approx((0.6, -0.8, 0), abs=0.01)
    assert limited((1.2, 0, 0), post) == (1.2, 0, 0)
    assert limited((-0.9, 1.2, 1), post) == pytest.approx((-0.9, 1.2, 1))
    facing_north = {"pose": (1.2, 0, np.pi / 2), "geofence": 4}
    assert limited((0, -1.2, 0), [], **facing_north) == pytest.approx((0, -1, 0))


def test_a_base_that_is_sliding_at_a_wall_may_only_brake():
    sliding = {"returns": [0.6j], "velocity": (0, 1, 0)}
    assert limited((1, 0, 0), **sliding) == (0, 0, 0)
    assert limited((0, -1, 0), **sliding) == (0, -1, 0)


@pytest.mark.parametrize("action", [(0, 1, 0), (0, -1, 0), (-0.7, 0.7, 0), (0.3, 1, 0.3)])
def test_behind_the_guard_it_never_reaches_a_wall(tmp_path, action):
    config = sim2real.load_config(CONFIG, on_driver("Simulated", tmp_path / "d", room=3) | {"task.steps": 99})
    with closing(sim2real.make(config, on="real")) as env:
        env.reset()
        poses = [env.step(action) and env.unwrapped.env.state.pose[0] for _ in range(80)]
    assert 1.0 < abs(np.array(poses)[:, :2]).max() < 1.5 - 0.33


def test_a_twist_carries_the_sideways_speed_and_an_ackermann_message_cannot():
    topic = commands(Topics(), rig("mecanum").drive)
    fields = topic.encode((0.1, 0.2, 0.3))
    assert fields == {"linear": {"x": 0.1, "y": 0.2}, "angular": {"z": 0.3}}
    assert topic.decode(SimpleNamespace(**{k: SimpleNamespace(**v) for k, v in fields.items()})) == (
        0.1,
        0.2,
        0.3,
    )
    with pytest.raises(sim2real.InputError, match="cannot say a sideways speed"):
        commands(Topics(command_type="AckermannDriveStamped"), rig("mecanum").drive)


@pytest.mark.parametrize(
    "heading", ["t,v,vy,w", "%time,field.linear.x,field.linear.y,field.angular.z"], ids=["ours", "rostopic"]
)
def test_a_logs_sideways_speed_is_read_and_is_needed(tmp_path, heading):
    (tmp_path / "poses.csv").write_text("t,x,y,yaw\n0,0,0,0\n1,0,0,0\n")
    (tmp_path / "commands.csv").write_text(f"{heading}\n0,0.1,0.2,0.3\n")
    (run,) = embodiment_of(CONFIG).grounder.read(tmp_path)
    assert run.commands.values.tolist() == [[0.1, 0.2, 0.3]]
    (tmp_path / "commands.csv").write_text("t,v,w\n0,0.1,0.3\n")
    with pytest.raises(sim2real.InputError, match="has no column vy"):
        embodiment_of(CONFIG).grounder.read(tmp_path)


@needs_logs
@pytest.mark.long
def test_the_physical_robotino_is_replayed_through_pybullet(tmp_path):
    found = sim2real.ground("robotino", LOGS / "robotino/fit", tmp_path)["parameters"]
    assert sim2real.replay("robotino", LOGS / "robotino/check", tmp_path)["position_error"] <= 0.017
    assert found["turn_gain"] == pytest.approx(1)  # it never turns in these logs
