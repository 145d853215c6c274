"""Default settings never harm a wheeled base."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pybullet_data
import pytest

import sim2real
from sim2real.pipeline.deployment import check
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.topics import commands

from standin_driver import Room, guarded, in_room
from support import rig

HUSKY = str(Path(pybullet_data.getDataPath(), "husky", "husky.urdf"))
POSTS = [[1.5, 1.2, 0.15], [-1, 1.6, 0.1], [0.4, -1.5, 0.2]]


def misread(monkeypatch, change):
    """From now on, each scan passes through `change`."""
    read = Room.read

    def changed(self):
        samples = read(self)
        return samples | {"scan": change(np.array(samples["scan"]))} if "scan" in samples else samples

    monkeypatch.setattr(Room, "read", changed)


def drive_at_the_wall(config, steps=200):
    with closing(guarded(config, side=6, posts=POSTS)) as robot:
        robot.start()
        for _ in range(steps):
            robot.step(np.array([[config.spec.max_speed, 0]]))


@pytest.mark.parametrize("noise", [0, 0.005], ids=["to the bit", "with fresh noise"])
@pytest.mark.parametrize("preset", ["turtlebot3", "jackal"])
def test_a_frozen_scan_stops_the_robot_before_it_touches_anything(monkeypatch, preset, noise):
    scans = []
    random = np.random.default_rng(0)

    def frozen(scan):
        scans.append(scan)
        return scans[0] + random.normal(0, noise, len(scan))

    misread(monkeypatch, frozen)
    with pytest.raises(sim2real.SafetyStop, match="scan"):
        drive_at_the_wall(sim2real.load_config(preset, {"real.guard.geofence": None}))
    assert Room.last.least_gap() > 0.3
    assert np.hypot(*Room.last.path[-1][:2]) < 1.2


def test_a_pose_that_was_silent_while_it_stopped_does_not_keep_it_stopped(monkeypatch):
    """Meanwhile its pose was carried forward, and a simulated lidar at rest repeats itself to the bit."""
    read = Room.read
    config = sim2real.load_config("turtlebot3", {"real.standin.scan_noise": 0})
    with closing(guarded(config, side=5, posts=POSTS)) as robot:
        robot.start()
        for _ in range(10):
            robot.step(np.array([[0.2, 0]]))
        scan = np.array(robot.transport._guard._sensors._memory.views[0].beams.ranges)
        for keeps in ({"scan"}, {"scan", "pose"}):

            def partly(self, keeps=keeps):
                return {name: each for name, each in (read(self) | {"scan": scan}).items() if name in keeps}

            monkeypatch.setattr(Room, "read", partly)
            for _ in range(30):
                robot.transport.idle()
        assert robot.transport._guard._sensors.surroundings().lost == ""


def test_wheels_that_slipped_do_not_keep_it_stopped(monkeypatch):
    read, slip = Room.read, np.zeros(3)
    monkeypatch.setattr(Room, "read", lambda self: (samples := read(self)) | {"pose": samples["pose"] + slip})
    config = sim2real.load_config("turtlebot3", {"real.standin.scan_noise": 0.005})
    with closing(guarded(config, side=5, posts=POSTS)) as robot:
        robot.start()
        sensors = robot.transport._guard._sensors

        def complaint_after(steps, slipping):
            for _ in range(steps):
                slip[0] += slipping
                robot.transport.idle()
            return sensors.surroundings().lost

        assert "the wheels slip" in complaint_after(25, slipping=0.02)
        assert complaint_after(25, slipping=0) == ""


@pytest.mark.parametrize(
    ("preset", "seed", "seconds", "lidar"),
    [
        ("neato", 0, 60, {}),
        (
            "f1tenth",
            1,
            6,
            {"scan_age": 0.08, "scan_rate": 4.5, "scan_noise": 0.01, "delay": 0.06, "lag": 0.1},
        ),
        ("neato", 3, 60, {"scan_age": 0.25, "scan_rate": 7, "delay": 0.06, "lag": 0.1}),
        (
            "turtlebot4",
            2,
            20,
            {"scan_age": 0.15, "scan_rate": 5, "scan_noise": 0.01, "delay": 0.06, "lag": 0.1},
        ),
    ],
)
def test_scans_that_come_late_are_not_taken_for_a_fault(tmp_path, preset, seed, seconds, lidar):
    config = sim2real.load_config(preset, {"seed": seed, "real.standin": lidar})
    side = config.record.area + 3
    room = in_room(config, side=side, posts=[[side / 2 - 0.5, 0.7, 0.15]], seed=seed)
    sim2real.record(sim2real.load_config(config, room), tmp_path, seconds)
    assert Room.last.seconds > seconds


def test_a_lidar_that_is_mounted_backwards_is_named(monkeypatch):
    misread(monkeypatch, lambda scan: np.roll(scan, len(scan) // 2))
    with pytest.raises(sim2real.SafetyStop, match=r"turned by 180°; see robot\.lidar\.mount"):
        drive_at_the_wall(sim2real.load_config("turtlebot3", {"real.guard.geofence": None}))
    assert not Room.last.touched


def test_a_sound_scan_lets_the_robot_drive_up_to_the_wall():
    drive_at_the_wall(sim2real.load_config("turtlebot3", {"real.guard.geofence": None}))
    assert 0 < Room.last.least_gap() < 0.3


@pytest.mark.parametrize("in_a_file", [True, False])
def test_a_larger_model_brings_its_own_footprint_to_a_preset(tmp_path, in_a_file):
    if in_a_file:
        (tmp_path / "husky.yaml").write_text(f"extends: turtlebot3\nrobot: {{urdf: {{file: {HUSKY}}}}}")
        config = sim2real.load_config(tmp_path / "husky.yaml")
    else:
        config = sim2real.load_config("turtlebot3", {"robot.urdf.file": HUSKY})
    assert footprint_of(config.spec).reach == pytest.approx(0.58, abs=0.02)


def test_a_live_robot_whose_model_is_far_larger_than_its_footprint_is_refused():
    small = sim2real.load_config("turtlebot3", {"robot.urdf.file": HUSKY, "robot.footprint_radius": 0.1})
    on_a_driver = in_room(sim2real.load_config("turtlebot3"), side=6)
    with pytest.raises(sim2real.InputError, match=r"robot\.footprint_radius reaches 0.1 m"):
        check(sim2real.load_config(small, on_a_driver))


@pytest.mark.parametrize(
    ("overrides", "reverse"),
    [
        ({}, None),
        ({"robot.lidar.field_of_view": 4.7}, 0.1),
        ({"robot.lidar.field_of_view": 4.7, "real.guard.creep": 0.05}, 0.05),
        ({"robot.lidar.field_of_view": 4.7, "task.max_reverse": None}, None),
        ({"robot.lidar.field_of_view": 4.7, "robot.lidar.mount": [0, 0, 3.14]}, None),
    ],
)
def test_a_robot_that_is_blind_behind_backs_up_no_faster_than_the_guard_lets_it(overrides, reverse):
    assert sim2real.load_config("turtlebot3", overrides).task.max_reverse == reverse


def test_a_stamped_command_carries_no_time_of_ours():
    config = sim2real.load_config("jackal", {"real.topics.command_type": "TwistStamped"})
    message = commands(config.real.topics, rig().drive).encode((0.5, 0.0))
    assert message["twist"]["linear"]["x"] == 0.5
    assert "stamp" not in message["header"]
