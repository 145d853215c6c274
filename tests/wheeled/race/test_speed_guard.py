from contextlib import closing

import numpy as np
import pytest
import racing_car
from racing_car import BEAMS, KNOWN

from sim2real.core import geometry
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import SafetyStop
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.safety.settings import Handling
from sim2real.wheeled.live.dead_reckoning import DeadReckoning
from sim2real.wheeled.live.memory import View
from sim2real.wheeled.live.racing_batch import EscapeModel, RacingBatchRules
from sim2real.wheeled.live.racing_rules import _in_view
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.scans import Beams, Scan
from sim2real.wheeled.tracking import ZERO


def embodiment(**overrides):
    return embodiment_of(racing_car.config(real__guard__handling=KNOWN, **overrides))


def limited(ranges, speed, request=(8.0, 0.0), **overrides):
    link = embodiment(**overrides).link()
    rules = link.rules()
    lidar = link.rig.spec.lidar
    memory = rules.memory().with_view(View(Beams.of(Scan.spread(ranges, lidar), lidar), 12.0, ZERO, 0.0))
    return rules.limit(request, request, 0.04, Surroundings(ZERO, (speed, 0, 0), memory.obstacles, memory))


def corridor(length, posts=()):
    walls = np.array([[[-5, 1, 40, 1], [-5, -1, 40, -1], [length, -1, length, 1]]], float)
    pose = np.zeros((1, 3))
    to_posts = geometry.cast(pose, BEAMS, np.reshape(posts, (1, -1, 3)), 30)
    return np.minimum(geometry.cast_at_walls(pose, BEAMS, walls, 30), to_posts)[0]


def test_it_brakes_only_once_a_dead_end_is_within_its_stopping_distance():
    """From 6 m/s at 7 m/s², after 0.08 s, a stop takes 3.05 m; the body and its clearance need 0.4 more."""
    assert limited(corridor(5.5), 6.0, (6.0, 0.0)) == (6.0, 0.0)
    assert limited(corridor(3.4), 6.0, (6.0, 0.0))[0] < 4.5


def test_a_post_that_it_can_steer_round_is_no_reason_to_brake_until_it_must_steer():
    assert limited(corridor(30, [(3.5, 0.1, 0.03)]), 6.0, (6.0, 0.0)) == (6.0, 0.0)
    speed, steering = limited(corridor(30, [(1.9, 0.1, 0.03)]), 6.0, (6.0, 0.0))
    assert speed < 6
    assert steering < 0


def test_beams_that_failed_show_no_room():
    ranges = corridor(30)
    ranges[abs(BEAMS) < 0.5] = np.nan
    assert limited(ranges, 6.0, (6.0, 0.0))[0] < 6


def test_what_a_corner_hid_from_an_old_scan_is_no_room():
    """The scan saw 2 m on its left, and 10 m on its right. The car has since gone 1 m, and 0.5 m left."""
    ranges = np.where(BEAMS > 0, 2.0, 10.0)
    lidar = embodiment().rig.spec.lidar
    view = View(Beams.of(Scan.spread(ranges, lidar), lidar), 10.0, ZERO, 0.0)
    ahead, right = _in_view(view, (1.0, 0.5, 0.0), np.array([0.0, -np.pi / 4]), reach=10.0)
    assert ahead == pytest.approx(np.sqrt(2**2 - 0.5**2) - 1, abs=0.2)
    assert right > 8


def test_it_brakes_for_the_geofence():
    assert limited(corridor(30), 6.0, (6.0, 0.0), real__guard__geofence=6, record__area=4)[0] < 6


@pytest.mark.parametrize(("yaw", "speed"), [(0.0, 0.0), (np.pi, 2.0)])
def test_from_outside_the_geofence_it_may_only_come_back(yaw, speed):
    rules = embodiment(real__guard__geofence=6, record__area=4).link().rules()
    around = Surroundings((3.5, 0.0, yaw), ZERO, np.zeros(0, complex))
    assert rules.limit((2.0, 0.0), (0.0, 0.0), 0.04, around) == (speed, 0.0)


def test_a_simulated_car_gathers_speed_no_faster_than_a_live_one():
    racing = embodiment(real__guard__max_acceleration=2)
    rules = RacingBatchRules(racing.rig, racing.config.real.guard)
    state = racing.rig.blank_state(2, Arrays())
    state = state._replace(scan=state.scan + 12)
    requests = np.float32([[3, 0], [3, 0]])
    for mask in ([True, True], [False, True]):
        rules.begin(np.array(mask), None, state)
        commands = rules.limit(requests, state)
    assert commands[:, 0] == pytest.approx([4 * racing.rig.period, 2 * racing.rig.period])


def test_a_car_of_which_nothing_is_known_is_held_to_a_jog():
    assert limited(corridor(30), 1.0, real__guard={"handling": None}) == (3.4, 0.0)


@pytest.mark.parametrize("steering", [0.0, 0.3, -0.26])
def test_a_driver_who_never_brakes_or_steers_never_touches_a_wall(steering):
    with closing(embodiment().real_robot()) as robot:
        robot.start()
        for _ in range(250):
            robot.step(np.array([[8.0, steering]]))
    car = racing_car.Car.last
    assert car.nearest > 0
    assert abs(car.turned) > (3 if steering == 0 else 0)


def round_the_ring(car):
    """At 6 m/s, near the outer wall."""
    outwards = (np.exp(1j * car.yaw) * np.conj(car.place)).real / abs(car.place) + car.sideways / 6
    return np.array([[6.0, 0.055 + 0.1 * (abs(car.place) - 7.6) + 0.4 * outwards]])


def at_speed(robot):
    robot.start()
    car = racing_car.Car.last
    for _ in range(150):
        robot.step(round_the_ring(car))
    assert car.forward > 5
    car.sent.clear()
    return car


def assert_was_steered_to_rest(car):
    """With straight wheels, it would need 3.2 m to stop, and meet the outer wall after 2.8."""
    assert car.nearest > 0
    assert any(speed > 3 and steering for speed, _, steering in car.sent)
    assert car.command == (0, 0)
    assert car.forward < 0.2


def test_at_a_fault_it_keeps_steering_until_it_is_at_rest():
    with closing(embodiment().real_robot()) as robot:
        car = at_speed(robot)
        with pytest.raises(SafetyStop):
            robot.step(np.array([[np.nan, 0.0]]))
    assert_was_steered_to_rest(car)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_when_the_pose_fails_it_is_steered_to_rest_by_dead_reckoning(is_frozen):
    with closing(embodiment().real_robot()) as robot:
        car = at_speed(robot)
        car.pose_fault = {"pose": car.read()["pose"]} if is_frozen else {}
        with pytest.raises(SafetyStop, match="the pose is silent"):  # noqa: PT012
            for _ in range(8):
                robot.step(round_the_ring(car))
    assert_was_steered_to_rest(car)


def test_a_pose_that_is_frozen_from_the_start_lets_it_gather_little_speed():
    with closing(embodiment().real_robot()) as robot:
        robot.start()
        car = racing_car.Car.last
        car.pose_fault = {"pose": car.read()["pose"]}
        with pytest.raises(SafetyStop, match="the pose is silent"):  # noqa: PT012
            for _ in range(15):
                robot.step(np.array([[8.0, 0.05]]))
    assert max(speed for speed, *_ in car.sent) < 4
    assert car.nearest > 0


def test_a_rough_pose_on_a_plain_track_is_not_taken_for_a_frozen_scan():
    """On a ring, every scan is like the last."""
    with closing(embodiment(real__driver_options={"noise": 0.02}).real_robot()) as robot:
        assert at_speed(robot).nearest > 0


def test_dead_reckoning_follows_the_commands_after_their_delay():
    handling = Handling(**KNOWN | {"delay": 0.1})
    reckoning = DeadReckoning(embodiment().rig.spec, handling)
    reckoning.tell(-1.0, (2.0, 0.0))
    reckoning.correct(0.0, (2.0, 0.0, 0.0))
    reckoning.tell(0.0, (3.0, 0.1))
    assert reckoning.at(0.1) == (2.0, 0.0, 0.0)
    assert reckoning.at(0.3)[0] == pytest.approx(3 - np.exp(-1), abs=0.02)
    reckoning.at(1.2)
    yaw_rate = 3 * np.tan(0.1) / racing_car.WHEELBASE
    assert reckoning.at(2.0) == pytest.approx((3, -3 * 3 * yaw_rate / 60, yaw_rate), rel=0.01)


def test_the_learners_model_steps_in_where_the_live_guard_does():
    racing = embodiment()
    model = EscapeModel(racing.rig, racing.config.real.guard, Arrays(), caution=1.0)
    generator = np.random.default_rng(0)
    agreed = []
    for length, speed in generator.uniform((1.5, 2), (9, 8), (40, 2)).tolist():
        ranges = corridor(length)
        sectors = [ranges[abs(BEAMS - angle) < 0.0426].min() for angle in racing.rig.ray_angles]
        state = racing.rig.blank_state(1, Arrays())
        state = state._replace(scan=np.float32([sectors]).clip(max=12), velocity=np.float32([[speed, 0, 0]]))
        _, steps_in = model.allowed(np.float32([[speed, 0]]), state)
        agreed.append(steps_in[0] == (limited(ranges, speed, (speed, 0.0))[0] < speed))
    assert sum(agreed) >= 38


def test_it_is_the_same_compiled_and_on_torch():
    racing = embodiment()
    generator = np.random.default_rng(0)
    scan = generator.uniform(0.8, 1.2, (64, 1)) * corridor(6)[::20][6:47]
    velocity = generator.uniform((0, -0.5, -1), (8, 0.5, 1), (64, 3))
    command = generator.uniform((0, -0.2), (8, 0.2), (64, 2))
    results = []
    for arrays in (Arrays(), DeviceArrays("cpu")):
        state = racing.rig.blank_state(64, arrays)._replace(
            scan=arrays.asarray(scan), velocity=arrays.asarray(velocity)
        )
        model = EscapeModel(racing.rig, racing.config.real.guard, arrays)
        results.append(np.asarray(model.allowed(arrays.asarray(command), state)[0]))
    assert 5 < (abs(results[0] - command).max(axis=1) > 0.01).sum() < 59
    np.testing.assert_allclose(*results, atol=1e-3)
