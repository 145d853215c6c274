import numpy as np
import pytest

from sim2real.core import geometry
from sim2real.safety.settings import GuardSettings
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled.footprint import Polygon
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.settings import StandinSettings

from support import rig


def limited(request, last=(0, 0), pose=(0, 0, 0), speed=0, turn=0, returns=(), preset="demo", **settings):
    around = Surroundings(pose, (speed, 0, turn), np.array(returns, complex))
    return WheeledRules(rig(preset), GuardSettings(**settings)).limit(request, last, 0.1, around)


def test_the_speed_scale_keeps_the_path():
    assert limited((1, 2), speed_scale=0.3) == pytest.approx((0.3, 0.6))
    assert limited((1, 0.4), speed_scale=0.3, preset="f1tenth") == pytest.approx((0.3, 0.4))


@pytest.mark.parametrize(("last", "asked", "speed"), [(0.5, 2, 0.7), (2, 0.1, 0.1), (2, -2, -0.2)])
def test_only_speeding_up_is_limited(last, asked, speed):
    assert limited((asked, 0), (last, 0), max_acceleration=2)[0] == pytest.approx(speed)


def test_braking_by_hand():
    """At 1 m/s it goes 0.5 m while responding and 0.25 m while braking, and may stray by 0.15 of that."""
    post = {"returns": [1.15 * (0.5 + 0.25) + 0.33], "response_time": 0.4}
    assert limited((2, 0), **post) == pytest.approx((1, 0), abs=0.01)
    assert limited((2, 0), speed=1.2, **post) == (0, 0)
    assert limited((-2, 0), **post) == (-2, 0)
    assert limited((1, 0), returns=[0.5 + 0.45j], response_time=0.4) == (1, 0)


def test_it_is_the_arc_that_counts():
    """On a circle of 1 m, a post lies 0.9 m along."""
    post = {"returns": [1j - 1j * np.exp(0.9j)], "response_time": 0.4}
    assert limited((1, -1), turn=-1, **post) == (1, -1)
    assert limited((1, 1), turn=1, **post)[0] < 0.8
    assert limited((1, -1), **post)[0] < 0.9  # until its turn has begun, it would graze the post


def test_a_polygon_passes_where_its_disc_would_not():
    door = {"returns": [0.6 + 0.28j, 0.6 - 0.28j], "response_time": 0.1}
    assert limited((1.5, 0), preset="f1tenth", **door) == (1.5, 0)
    assert limited((1.5, 0), **door)[0] < 1


def test_distances_from_a_polygon_by_hand():
    box = Polygon(np.array([2 + 1j, -2 + 1j, -2 - 1j, 2 - 1j]))
    assert box.distance(np.array([3, 5 + 5j, 0.25j, -1.5])) == pytest.approx([1, 5, -0.75, -0.5])


def test_from_outside_the_geofence_it_may_only_come_back():
    assert limited((1, 0), pose=(2.1, 0, 0), geofence=4)[0] == 0
    assert limited((-1, 0), pose=(2.1, 0, 0), geofence=4)[0] == -1


@pytest.mark.parametrize(("delay", "lag"), [(0, 0), (0.18, 0.25), (0.4, 0.05), (0.05, 0.5)])
@pytest.mark.parametrize("room", [0.3, 1, 4])
@pytest.mark.parametrize("barrier", ["obstacle", "geofence"])
def test_a_late_robot_at_full_throttle_stops_short(delay, lag, room, barrier):
    robot = StandinRobot(rig(), 1, StandinSettings(delay=delay, lag=lag))
    state, furthest = robot.start(), 0
    for _ in range(70):
        pose, speed = state.pose[0], state.velocity[0, 0]
        post = geometry.relative(np.array([room + 0.33, 0, 0]), pose)[:2]
        around = {"returns": [complex(*post)]} if barrier == "obstacle" else {"geofence": 2 * room}
        command = limited((2, 0), pose=pose, speed=speed, response_time=delay + lag, **around)
        state = robot.step(np.array([command]))
        furthest = max(furthest, state.pose[0, 0])
    assert 0.85 * room - 0.15 < furthest < room
