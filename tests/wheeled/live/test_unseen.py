"""The guard behind real lidars, on the stand-in. `benchmarks/deployment.py` does the same at length."""

from contextlib import closing

import numpy as np
import pytest

import sim2real

from standin_driver import Room, guarded, hostile_episode
from support import drive


def config_of(preset, **overrides):
    faults = {"real.standin": {"delay": 0.06, "lag": 0.1}, "real.guard.geofence": None}
    return sim2real.load_config(preset, faults | overrides)


@pytest.mark.parametrize("preset", ["jackal", "turtlebot3", "neato", "f1tenth", "robotino"])
def test_hostile_commands_touch_nothing(preset):
    room = hostile_episode(config_of(preset), seed=0, seconds=12)
    assert np.ptp(np.array(room.path)[:, :2], axis=0).max() > 0.2
    assert not room.touched
    assert room.least_gap() > 0


@pytest.mark.parametrize("seed", [1106, 1027], ids=["speeding up in a spin", "spinning as it creeps closer"])
def test_a_sluggish_and_lopsided_base_keeps_clear(seed):
    assert hostile_episode(sim2real.load_config("demo"), seed).least_gap() > 0.02


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("preset", ["turtlebot3", "neato"])
def test_a_wall_is_still_there_inside_the_least_range_and_behind_a_turned_lidar(preset, way):
    config = config_of(preset)
    with closing(guarded(config, side=1.4)) as robot:
        robot.start()
        drive(robot, (way * config.spec.max_speed, 0), 100)
    assert 0 < Room.last.least_gap() < 0.1


def test_into_unseen_space_it_only_creeps():
    with closing(guarded(config_of("jackal", **{"real.guard.response_time": 0.16}), side=12)) as robot:
        robot.start()
        assert drive(robot, (-1.5, 0), 20).pose[0, 0] == pytest.approx(-0.2, abs=0.07)
        drive(robot, (1.5, 0), 25)
        assert drive(robot, (-1.5, 0), 12).velocity[0, 0] < -0.5  # it has just seen that way clear


def test_with_no_creep_it_stays_out_of_unseen_space():
    with closing(guarded(config_of("jackal", **{"real.guard.creep": 0}), side=12)) as robot:
        robot.start()
        assert drive(robot, (-1.5, 0), 30).pose[0, 0] > -0.03


def test_a_post_that_was_last_seen_from_afar_is_still_there():
    config = config_of("jackal", **{"real.guard.response_time": 0.16, "real.guard.creep": 0.5})
    with closing(guarded(config, side=19, posts=[(8, 0, 0.15)])) as robot:
        robot.start()
        for step in range(220):  # it turns its blind side to the post, and backs up to it
            x, y, yaw = Room.last.path[-1]
            bearing = np.angle(complex(x - 8, y) * np.exp(-1j * yaw))
            robot.step(np.array([[-2.0 * (step > 30), np.clip(3 * bearing, -2, 2)]]))
    assert 0 < Room.last.least_gap() < 0.15
