from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.live.topics import commands
from sim2real.wheeled.scans import returns_of, sectors_of
from sim2real.wheeled.settings import Topics

from support import LOGS, needs_logs, rig

FOUR = rig(ray_angles=tuple(np.pi * np.array([-1, -0.5, 0, 0.5])))  # behind, right, ahead, left


def sectors(message, **lidar):
    return sectors_of(returns_of(message, Lidar(**lidar)), FOUR)


def scan(ranges, first=0.0, step=np.pi / 2):
    return SimpleNamespace(ranges=ranges, angle_min=first, angle_increment=step, range_min=0.1, range_max=8)


@pytest.mark.parametrize(
    "message",
    [
        scan([1, 2, 3, 4]),
        scan([3, 4, 1, 2], first=-np.pi),
        scan([1, 4, 3, 2], step=-np.pi / 2),
        scan([1, 7, 2, 7, 3, 7, 4, 7], 0.1, np.pi / 4),
    ],
)
def test_beams_go_by_angle(message):
    assert_allclose(sectors(message), [3, 4, 1, 2])


def test_readings_follow_rep_117():
    assert_allclose(sectors(scan([0, np.nan, np.inf, -np.inf])), [10, 0.1, 10, 10])


def test_an_ackermann_twist_carries_yaw_rate_or_steering():
    steering = np.arctan(0.33)
    for meaning, turn in {"yaw_rate": -2, "steering_angle": steering}.items():
        topic = commands(Topics(angular_z=meaning), rig("f1tenth").drive)
        fields = topic.encode((-2, steering))
        assert fields == {"linear": {"x": -2, "y": 0}, "angular": {"z": pytest.approx(turn)}}
        message = SimpleNamespace(**{name: SimpleNamespace(**part) for name, part in fields.items()})
        assert_allclose(topic.decode(message), [-2, steering])


def test_a_scan_is_moved_from_its_mount_to_the_centre():
    assert_allclose(sectors(scan([1, 2, 3, 4]), upside_down=True), [3, 2, 1, 4])
    assert_allclose(sectors(scan([1, 0, 3, 0]), mount=(0.25, 0, np.pi)), [0.75, 10, 3.25, 10])


@needs_logs
@pytest.mark.parametrize(
    ("log", "preset", "shapes"), [("turtlebot3/messy", "turtlebot3", 10), ("neato/fit.bag", "neato", 1)]
)
def test_scans_of_physical_robots_match_a_beam_by_beam_reading(log, preset, shapes):
    setup, counts = rig(preset, ray_angles=FOUR.ray_angles), set()
    lidar = setup.spec.lidar.model_copy(update={"mount": (0, 0, 0)})
    with AnyReader([LOGS / log], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
        for connection, _, raw in bag.messages([c for c in bag.connections if c.topic == "/scan"]):
            message = bag.deserialize(raw, connection.msgtype)
            counts.add((len(message.ranges), message.angle_min))
            # Turned by a hair, so that no beam lies on the edge between two sectors.
            message.angle_min += 1e-4
            expected = [lidar.max_range] * 4
            for beam, reading in enumerate(message.ranges.tolist()):
                if max(lidar.min_range, message.range_min) <= reading <= message.range_max:
                    sector = round((message.angle_min + beam * message.angle_increment) / (np.pi / 2) + 2) % 4
                    expected[sector] = min(expected[sector], reading)
            assert_allclose(sectors_of(returns_of(message, lidar), setup), expected, rtol=1e-6)
    assert len(counts) >= shapes


@pytest.mark.parametrize("seed", range(20))
def test_a_room_looks_the_same_to_any_lidar(seed):
    """A round room about the robot's centre, with one post ahead and to the left."""
    random = np.random.default_rng(seed)
    mount, way, flipped = (
        random.uniform(-1, 1, 3) * (0.3, 0.3, 3),
        random.choice([-1, 1]),
        random.random() < 0.5,
    )
    first, step = random.uniform(-7, 7), way * 2 * np.pi / (count := random.integers(700, 1500))
    angles = mount[2] + (-1 if flipped else 1) * (first + step * np.arange(count))
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    along, to_post = rays @ mount[:2], rays @ ((0.5, 2) - mount[:2])
    chord = to_post**2 - np.sum(((0.5, 2) - mount[:2]) ** 2) + 0.2**2
    ranges = np.sqrt(along**2 - mount[:2] @ mount[:2] + 5**2) - along
    ranges = np.where((chord > 0) & (to_post > 0), to_post - np.sqrt(abs(chord)), ranges)
    ranges = np.where(random.random(count) < 0.2, random.choice([0, np.nan, np.inf, 99], count), ranges)
    seen = sectors(scan(ranges, first, step), mount=mount.tolist(), upside_down=flipped)
    assert_allclose(seen, [5, 5, 5, np.hypot(0.5, 2) - 0.2], atol=0.01)
