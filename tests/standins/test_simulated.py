"""`sim2real.simulated` gives the grounded robot to anyone's own controller."""

from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sim2real
from sim2real.embodiments.catalogue import embodiment_of

from support import drive, tiny


def followed(driver, command, seconds, period):
    with closing(driver):
        driver.send(command)
        for _ in range(round(seconds / period)):
            driver.advance(period)
        return driver.read()


def test_an_ungrounded_base_does_as_it_is_told_and_sees_its_room():
    config = tiny()
    readings = followed(sim2real.simulated(config), [0.5, 0], 2, 0.1)
    assert_allclose([readings["pose"], readings["velocity"]], [[1, 0, 0], [0.5, 0, 0]], atol=0.03)
    wall = 0.9 * max(config.task.arena, config.record.area)
    ahead = readings["scan"][config.robot.lidar.beams // 2]
    assert ahead == pytest.approx(wall - readings["pose"][0], abs=1e-3)


def test_a_grounded_base_moves_as_the_robot_does_and_each_seed_draws_another(grounding):
    with closing(embodiment_of(tiny()).real_robot()) as standin:
        standin.start()
        (real,) = drive(standin, [0.8, 0], 20).pose
    poses = np.array(
        [
            followed(sim2real.simulated(tiny(), grounding, seed), [0.8, 0], 2, 0.1)["pose"]
            for seed in (0, 0, 1, 2, 3)
        ]
    )
    ungrounded = followed(sim2real.simulated(tiny()), [0.8, 0], 2, 0.1)["pose"]
    assert np.hypot(*(poses - real)[:, :2].T).mean() < 0.25 * np.hypot(*(ungrounded - real)[:2])
    assert_array_equal(poses[0], poses[1])
    assert len(np.unique(poses[:, 0])) == 4


def test_an_arm_moves_alike_however_its_time_is_cut_up():
    target = [0.3, 0, -0.2, 0, 0.1]
    coarse, fine = (followed(sim2real.simulated("so101"), target, 0.12, period) for period in (0.04, 0.002))
    assert_array_equal(coarse["joint_positions"], fine["joint_positions"])
    assert coarse["joint_positions"][0] > 0.05
    settled = followed(sim2real.simulated("so101"), target, 2, 0.04)
    assert_allclose(settled["joint_positions"], target, atol=0.1)
    assert_allclose(settled["joint_velocities"], 0, atol=0.01)


def test_velocities_are_those_of_the_positions_and_a_reset_puts_it_back():
    with closing(sim2real.simulated("double-pendulum")) as pendulum:
        first = pendulum.read()
        pendulum.send([1, 0])
        pendulum.advance(0.05)
        second = pendulum.read()
        assert second["joint_velocities"][0] > 0.1
        assert_allclose(
            second["joint_velocities"], (second["joint_positions"] - first["joint_positions"]) / 0.05
        )
        pendulum.reset()
        pendulum.advance(0.5)
        assert_allclose(pendulum.read()["joint_positions"], first["joint_positions"], atol=1e-3)


def test_legs_stand_upright_and_sink_when_they_are_damped():
    with closing(sim2real.simulated("a1")) as dog:
        dog.advance(1)
        standing = dog.read()
        assert_allclose(standing["orientation"], [0, 0, 0, 1], atol=0.05)
        assert standing["angular_velocity"].shape == (3,)
        dog.damp()
        dog.advance(2)
        assert dog.read()["joint_positions"][2] < standing["joint_positions"][2] - 0.5


@pytest.mark.parametrize("command", [[1], [1, np.nan], [[1, 0]]])
def test_a_bad_command_is_refused(command):
    with pytest.raises(sim2real.InputError, match="a finite number for each of speed, yaw_rate"):
        sim2real.simulated(tiny()).send(command)


def test_an_env_is_no_driver():
    with pytest.raises(sim2real.InputError, match="only a `robot` can be a driver"):
        sim2real.simulated("ppo-pendulum")
