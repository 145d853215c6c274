"""Logs, models and maps of bases, as other people's tools write them. Each once gave a wrong result."""

import pytest

import sim2real
from sim2real import InputError

from support import ROOT

INPUTS = ROOT / "tests/inputs/wheeled"
PLANAR = {"sim.backend": "planar"}


def replay(preset, log, **keys):
    return sim2real.replay(sim2real.load_config(preset, PLANAR | keys), INPUTS / log)


def ground(preset, log, folder):
    return sim2real.ground(sim2real.load_config(preset, PLANAR), INPUTS / log, folder)


def error_with_urdf(case, name="robot.urdf"):
    config = sim2real.load_config(INPUTS / case / "robot.yaml", {"robot.urdf.file": INPUTS / case / name})
    return sim2real.replay(config, INPUTS / case / "log")["position_error"]


@pytest.mark.parametrize(
    ("log", "keys"),
    [
        ("bag_compressed_file_given/log/log.mcap", {}),
        ("bag_pose_in_tf/log.bag", {"real.topics.pose_frames": ["odom", "base_link"]}),
        ("bag_transform_stamped/log.bag", {"real.topics.pose": "/vicon/bot/bot"}),
        ("csv_bagpy/log", {}),
        ("csv_sim_time/log", {}),
        ("plotjuggler_two_cmd_vel/log.csv", {"real.topics.command": "/cmd_vel"}),
    ],
)
def test_an_ideal_robots_log_replays_with_no_error(log, keys):
    assert replay("turtlebot3", log, **keys)["position_error"] < 0.001


@pytest.mark.parametrize(
    "case", ["csv_commands_in_ms", "csv_hash_in_note", "csv_repeated_heading", "csv_unit_in_heading"]
)
def test_a_table_that_is_saved_another_way_gives_the_same(case):
    assert replay("jackal", f"{case}/log") == pytest.approx(replay("jackal", "csv_clean/log"), rel=1e-3)


@pytest.mark.parametrize(
    ("preset", "log", "cause"),
    [
        ("demo", "commands_stamped_late/log", "moves 0.3 s before it is told to"),
        ("jackal", "csv_commands_whole_seconds/log", "coarse stamps"),
        ("turtlebot3", "mocap_heading/turned_180", "180° from the way it is told to"),
        ("demo", "poses_once_a_second/log", "poses are 1.001 s apart"),
    ],
)
def test_a_log_that_would_mislead_is_refused_with_its_cause(tmp_path, preset, log, cause):
    with pytest.raises(InputError, match=cause):
        ground(preset, log, tmp_path)


@pytest.mark.long
def test_a_delay_of_a_second_is_fitted(tmp_path):
    result = ground("demo", "delay_of_a_second/log", tmp_path)
    assert result["parameters"]["delay"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("case", "name", "most"),
    [
        ("urdf_box_wheels", "robot.urdf", 0.001),
        ("urdf_inertial_offset", "robot.urdf", 0.002),
        ("urdf_over_8kb", "robot.urdf", 0.017),
        ("urdf_over_8kb", "silent.urdf", 0.017),
    ],
)
def test_two_urdfs_of_one_body_give_the_same(case, name, most):
    error = error_with_urdf(case, name)
    assert error < most
    assert error == pytest.approx(error_with_urdf(case, "control.urdf"), abs=2e-4)


def test_a_urdf_loads_without_a_mesh_that_is_only_drawn():
    assert error_with_urdf("urdf_visual_mesh") < 0.002


def test_a_urdf_with_another_track_than_the_config_is_warned_of(caplog):
    error_with_urdf("urdf_other_dimensions")
    assert "track is 0.288 m, and robot.track is 0.160 m" in caplog.text


def test_a_map_whose_origin_is_not_finite_is_refused_with_that_cause():
    config = sim2real.load_config("f1tenth", {"task.map": INPUTS / "map_origin_not_finite/room.yaml"})
    with pytest.raises(InputError, match=r"^task\.map: the origin of .* must be finite$"):
        sim2real.make(config)
