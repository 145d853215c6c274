"""Legs on wheels, whose `robot.control` differs by joint."""

from contextlib import closing, suppress
from types import SimpleNamespace

import numpy as np
import pytest
from bipeds import Biped, on_a_driver, roller
from numpy.testing import assert_allclose

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed import messages
from sim2real.jointed.actuators import Actuators
from sim2real.jointed.legged import odometry
from sim2real.jointed.legged.rig import VELOCITY
from sim2real.jointed.parameters import nominal, stacked

from legs import SMALL
from support import ROOT, cli

WHEELS = np.array([0, 0, 1, 0, 0, 1], bool)


def test_a_wheel_takes_a_speed_and_a_knee_a_position(tmp_path):
    rig = embodiment_of(roller(tmp_path)).rig
    assert [channel.unit for channel in rig.channels] == ["rad", "rad", "rad/s"] * 2
    actuators = Actuators(stacked([nominal(rig)], np.zeros(1, int)), rig.controls)
    torque, _ = actuators.efforts(np.full((1, 6), 0.5), np.full((1, 6), 0.4), np.full((1, 6), 2.0))
    assert_allclose(torque[0], np.where(WHEELS, 0.3 * (0.5 - 2), 20 * 0.1 - 0.3 * 2), atol=1e-5)
    assert ([foot.radius for foot in rig.feet], rig.can_stand) == (pytest.approx([0.05, 0.05]), False)


def test_odometry_rolls_and_the_policy_does_not_see_how_far_a_wheel_has_turned(tmp_path):
    robot = embodiment_of(roller(tmp_path))
    rig = robot.rig
    turned = rig.home_positions[None] + 123.0 * WHEELS
    trunk = odometry.root_state(rig, turned, 10.0 * WHEELS[None], np.array([[1.0, 0, 0, 0, 0, 0, 0]]))
    assert_allclose(trunk[VELOCITY][0], [0.5, 0, 0], atol=0.005)
    state = rig.blank_state(1, robot.task.arrays)
    seen = [
        robot.task.observe_readings(state._replace(positions=each)) for each in (turned, turned * ~WHEELS)
    ]
    assert_allclose(*seen)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"robot.control.left_knee": "velocity"}, "only a wheel at the end of a leg"),
        ({"robot.control.left_wheel": "torque"}, "position control"),
        ({"robot.control.tail": "velocity"}, "tail is not among the joints"),
        ({"robot.base": "fixed"}, "an arm's joints share one kind"),
        ({"task.action": "stride"}, "takes target"),
        ({"task.gait": "walk"}, "`roll` just where"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, overrides, words):
    with pytest.raises(sim2real.InputError, match=words):
        embodiment_of(roller(tmp_path, overrides)).spaces()


def test_a_joint_state_carries_each_joints_own_kind_of_command():
    controls = ("position", "velocity")
    fields = messages.command_fields(messages.JOINT_STATE, (0.1, 7.0), ("knee", "wheel"), controls, 0.02)
    assert_allclose([fields["position"], fields["velocity"]], [[0.1, np.nan], [np.nan, 7.0]])
    assert messages.command_in(SimpleNamespace(**fields), ("wheel", "knee"), controls[::-1]) == (7.0, 0.1)


@pytest.mark.long
def test_its_wheels_are_grounded_in_the_air_and_it_trains(tmp_path):
    standin = {"gain": 1, "load_friction": 0, "backlash": 0, "friction": {"left_wheel": 0.1}}
    config = roller(tmp_path, {"grounding.method": "physical", "real.standin": standin, "sim.rate": 200})
    sim2real.record(config, tmp_path / "hung", 20)
    result = sim2real.ground(config, tmp_path / "hung", tmp_path / "grounding")
    wheel = result["joints"]["left_wheel"]
    assert not result["warnings"]
    assert (wheel["delay"], wheel["zero"]) == pytest.approx((0.03, 0), abs=0.008)
    assert wheel["friction"] / wheel["damping"] == pytest.approx(0.1 / 0.3, rel=0.3)
    sim2real.train(sim2real.load_config(config, SMALL), tmp_path / "training", tmp_path / "grounding")
    assert sim2real.load_policy(tmp_path / "training").metadata["channels"][2] == ["left_wheel", "rad/s"]


def test_it_is_held_until_it_is_driven_and_then_has_all_of_its_speed(tmp_path):
    legged = embodiment_of(on_a_driver(roller(tmp_path), tmp_path))
    with closing(legged.real_robot()) as robot:
        robot.start()
        assert Biped.last.tilt < 0.01
        assert not Biped.last.was_damped
        robot.step(legged.rig.home_positions[None] + 500.0 * WHEELS)
        assert_allclose(Biped.last.diary[-1], legged.rig.home_positions + 60 * WHEELS, atol=1e-6)


@pytest.mark.parametrize("end", ["e_stop", "close", "fall"])
def test_every_end_stops_its_wheels_and_leaves_it_soft(tmp_path, end):
    legged = embodiment_of(on_a_driver(roller(tmp_path), tmp_path))
    with closing(legged.real_robot()) as robot, suppress(sim2real.SafetyStop):
        robot.start()
        for step in range(100 if end == "fall" else 4):
            Biped.last.e_stop = end == "e_stop" and step > 1
            robot.step(legged.rig.home_positions[None] + 0.5 * WHEELS)
    *_, command, last = Biped.last.diary
    assert last == "damp"
    assert not command[WHEELS].any()


def test_a_stance_of_zeros_is_not_taken_for_a_rest(tmp_path):
    legged = embodiment_of(on_a_driver(roller(tmp_path, {"robot.stance": [0, 0]}), tmp_path))
    with closing(legged.real_robot()) as robot:
        robot.start()
        for _ in range(100):
            robot.step(np.zeros((1, 6)))
        assert not Biped.last.was_damped


def test_the_policy_sees_how_far_it_has_lately_rolled_beyond_its_twist(tmp_path):
    robot = embodiment_of(roller(tmp_path))
    task = robot.task
    state = robot.rig.blank_state(1, task.arrays)
    state = state._replace(velocities=4.0 * WHEELS[None])  # 0.2 m/s
    task.twist[:] = 0.15, 0, 0.1
    for _ in range(100):
        task.before_scoring(state, state)
    faded = 2 * (1 - 0.99**100)
    assert_allclose(task.observe_lead(state)[0], [0.05 * faded, -0.1 * faded], rtol=0.05)


def test_upkies_wheels_follow_the_test_signals_in_its_makers_simulator(tmp_path):
    real = {"backend": "driver", "driver": "upkie_driver:Upkie", "driver_folder": ROOT / "examples/upkie"}
    config = sim2real.load_config("upkie", {"real": real | {"driver_options": {"hung": True}}})
    (tmp_path / "upkie.yaml").write_text(config.to_yaml())
    # In a process of its own, since that simulator takes PyBullet's first connection for granted.
    assert (
        cli("record", tmp_path / "upkie.yaml", "--out", tmp_path / "hung", "--seconds=8", "--yes").returncode
        == 0
    )
    (run,) = embodiment_of(config).grounder.read(tmp_path / "hung")
    times = np.arange(run.span[0] + 0.1, run.span[1] - 0.3, 0.2)
    turned = run.states["joints"].at(times + 0.22) - run.states["joints"].at(times + 0.02)
    asked = run.commands.held_mean(times, 0.2)[:, WHEELS]
    assert abs(asked).max() > 1
    assert_allclose(turned[:, WHEELS] / 0.2, asked, atol=0.5)
