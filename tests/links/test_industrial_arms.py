"""An arm that cannot take a step gets smooth setpoints, and trains on the same."""

from contextlib import closing, suppress

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed import messages
from sim2real.jointed.interpolation import Interpolator

from arms import SMALL, two_links
from industrial_arm import HEAVY, LARGEST_ACCELERATION, LARGEST_STEP, IndustrialArm, industrial
from support import assert_resumes_exactly


def followed(rig, commands, ticks):
    """The setpoints, from rest at zero."""
    interpolator = Interpolator(rig, 1)
    setpoints = []
    for command in commands:
        interpolator.aim(np.array([command]))
        setpoints += [interpolator.advance(rig.period / ticks)[0] for _ in range(ticks)]
    return np.array(setpoints)


def test_a_small_step_is_a_quadratic_spline_and_a_large_one_takes_the_least_time(tmp_path):
    rig = embodiment_of(two_links(tmp_path, {"robot.max_acceleration": 10, "task.rate": 10})).rig
    setpoints = followed(rig, [[0.06, 0.9]] * 8, ticks=1)
    assert setpoints[:3, 0] == pytest.approx([0.01, 0.05, 0.06])  # a sixth, and five sixths
    # 0.3 s at 10 rad/s², and as long to stop. The first period's mean is a t² / 6.
    assert setpoints[[0, 5, 6], 1] == pytest.approx([1 / 60, 0.9 - 1 / 60, 0.9])


def test_setpoints_keep_the_acceleration_and_never_pass_their_commands(tmp_path):
    rig = embodiment_of(two_links(tmp_path, {"robot.max_acceleration": {"elbow": 3}})).rig
    commands = (
        np.random.default_rng(0).uniform(-0.5, 0.5, (60, 2)).repeat([1, 2, 7] * 19 + [1, 2, 40], axis=0)
    )
    setpoints = followed(rig, commands, ticks=20)
    assert abs(np.diff(setpoints, 2, axis=0)).max(axis=0) / 0.002**2 == pytest.approx([9.9, 3])
    assert (setpoints <= np.maximum.accumulate(commands.clip(min=0)).repeat(20, axis=0) + 1e-9).all()
    assert setpoints[-1] == pytest.approx(commands[-1])


def test_only_a_heavy_or_long_arm_is_interpolated_unasked(tmp_path):
    assert not embodiment_of(sim2real.load_config("so101")).rig.interpolates
    assert not embodiment_of(sim2real.load_config("a1")).rig.interpolates
    assert embodiment_of(two_links(tmp_path, None, HEAVY)).rig.interpolates
    assert not embodiment_of(two_links(tmp_path, {"robot.max_acceleration": None}, HEAVY)).rig.interpolates
    with pytest.raises(sim2real.InputError, match="position or velocity control"):
        two_links(tmp_path, {"robot": {"max_acceleration": 5, "control": "torque"}})


@pytest.mark.parametrize("control", ["position", "velocity"])
@pytest.mark.parametrize("fault", ["exits", "e_stop", "silent", "spike", "jammed", "stalls", "nan"])
def test_no_request_and_no_fault_makes_a_step_or_a_jolt(tmp_path, control, fault):
    config = industrial(tmp_path, {"robot.control": control, "real.driver_options.control": control})
    random = np.random.default_rng(0)
    with suppress(sim2real.SafetyStop), closing(embodiment_of(config).real_robot()) as robot:
        robot.start()
        arm = IndustrialArm.last
        for step in range(56 if fault == "exits" else 100):
            arm.fault = fault if step > 55 else ""
            if arm.fault == "stalls":
                robot.transport.idle()
            else:
                wild = random.uniform(-3, 3, (1, 2)) if step < 48 else np.full((1, 2), 3.0)
                robot.step(wild * np.nan if arm.fault == "nan" else wild)
    assert arm.ticks == {0.01}
    assert 9 < arm.hardest_acceleration < LARGEST_ACCELERATION
    if control == "position":
        assert abs(np.diff(arm.setpoints, axis=0)).max() < LARGEST_STEP
    else:
        assert not arm.setpoint.any()


def test_the_robot_gets_the_setpoints_that_the_simulator_applies(tmp_path):
    jointed = embodiment_of(
        industrial(tmp_path, {"real.guard": {"rate": 400, "ease_in": 0, "first_contact": False}})
    )
    commands = np.array([0.1, -0.1]) + np.random.default_rng(0).uniform(-0.06, 0.06, (30, 1, 2)).cumsum(
        axis=0
    )
    with closing(jointed.real_robot()) as robot:
        robot.start()
        IndustrialArm.last.setpoints.clear()
        states = [robot.step(command) for command in commands]
        live = np.array(IndustrialArm.last.setpoints)
    assert np.array([state.commands for state in states]) == pytest.approx(commands, abs=1e-6)
    with closing(jointed.simulation.standin(1)) as standin:
        standin.start(jointed.rig.home(1, standin.arrays)._replace(positions=np.array([[0.1, -0.1]])))
        standin.traffic = {"commands": [], "joints": []}
        for command in commands:
            standin.step(command)
    assert np.array(standin.traffic["commands"])[:, 1:] == pytest.approx(live, abs=1e-6)


def test_a_log_holds_the_setpoints(tmp_path):
    sim2real.record(industrial(tmp_path), tmp_path / "log", 3)
    times, *commands = np.loadtxt(tmp_path / "log/commands.csv", delimiter=",", skiprows=1).T
    assert np.median(np.diff(times)) == pytest.approx(0.01)
    assert np.isin(commands[0][50:], np.round(IndustrialArm.last.setpoints, 6)).all()


def test_its_training_resumes_exactly(tmp_path):
    assert_resumes_exactly(two_links(tmp_path, SMALL, HEAVY), tmp_path)


def test_a_checkpoint_that_was_made_with_steps_goes_on_from_its_commands(tmp_path):
    stepped, smooth = (
        embodiment_of(two_links(tmp_path, {"robot.max_acceleration": most}, HEAVY)).simulation.simulator(
            "mujoco", 1, None
        )
        for most in (None, "auto")
    )
    with closing(stepped), closing(smooth):
        stepped.start()
        stepped.step(np.array([[0.3, 0.2]]))
        smooth.restore({name: part for name, part in stepped.checkpoint().items() if name != "interpolator"})
        assert smooth.interpolator.setpoints[0] == pytest.approx([0.3, 0.2])
        assert smooth.path.history[:, 0, 0] == pytest.approx(0.3)


def test_a_trajectory_starts_at_its_command_and_is_only_for_positions(tmp_path):
    fields = messages.command_fields(messages.TRAJECTORY, (0.1, 0.2), ("a", "b"), "position", 0.04)
    assert fields["points"] == [{"positions": [0.1, 0.2], "time_from_start": each} for each in (0, 0.04)]
    keys = {"robot.control": "velocity", "real.topics.command_type": "JointTrajectory"}
    with pytest.raises(sim2real.InputError, match="refuses points without positions"):
        embodiment_of(two_links(tmp_path, keys)).link().command()


def test_setpoints_do_not_run_on_through_an_outage_of_the_network(tmp_path):
    with closing(embodiment_of(industrial(tmp_path)).real_robot()) as robot:
        robot.transport.loses_messages = True
        robot.start()
        arm = IndustrialArm.last
        for step in range(30):
            robot.step(np.array([[0.1 + 0.01 * step, -0.1]]))
        arm.fault = "silent"
        last_received = arm.setpoint
        with pytest.raises(sim2real.SafetyStop, match="silent"):  # noqa: PT012
            for step in range(30, 60):
                robot.step(np.array([[0.1 + 0.01 * step, -0.1]]))
        arm.fault = ""
        robot.transport.wait_until(lambda: False, 2)
    assert 0.02 < (arm.setpoint - last_received)[0] < LARGEST_STEP
