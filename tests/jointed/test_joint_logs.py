import json

import numpy as np
import pandas as pd
import pytest
from rosbags import rosbag2

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.logs.reader import read_logs

from arms import two_links
from support import LOGS, needs_logs

TIMES = np.arange(0, 6, 0.02)
COMMANDS, POSITIONS = (0.8 * np.sin(np.outer(TIMES - lag, [2, 3])) for lag in (0, 0.102))  # no copy
CALIBRATION = {
    "shoulder": {"range_min": 1000, "range_max": 3000, "drive_mode": 0},
    "elbow": {"range_min": 500, "range_max": 3500, "drive_mode": 1},
}


def read(config, path):
    return read_logs(path, embodiment_of(config).rig, config.real.topics, config.log)


def assert_is_the_log(run, tolerance=1e-5):
    assert run.commands.at(TIMES[5:-5] + run.commands.times[0]) == pytest.approx(
        COMMANDS[5:-5], abs=tolerance
    )
    assert run.states["joints"].values == pytest.approx(POSITIONS, abs=1e-5)


def write_tables(folder, commands=COMMANDS, positions=POSITIONS, unit="", times=TIMES):
    folder.mkdir()
    for name, values, stamps in (("commands", commands, times), ("joints", positions, TIMES)):
        columns = {
            "t": stamps,
            f"elbow{unit}": values[:, 1],
            "elbow.velocity": 0,
            f"shoulder{unit}": values[:, 0],
        }
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return folder


def write_dataset(
    folder, convert=lambda each: each, commands=COMMANDS, names=("elbow.pos", "shoulder.pos"), version=3
):
    (folder / "meta").mkdir(parents=True)
    (folder / "data/chunk-000").mkdir(parents=True)
    feature = {"shape": [2], "names": names}
    (folder / "meta/info.json").write_text(
        json.dumps({"features": {"action": feature, "observation.state": feature}})
    )
    vectors = {
        key: list(np.float32(convert(each))[:, ::-1])
        for key, each in (("action", commands), ("observation.state", POSITIONS))
    }
    episodes = [pd.DataFrame(vectors | {"timestamp": TIMES, "episode_index": number}) for number in range(2)]
    for number, table in enumerate([pd.concat(episodes)] if version == 3 else episodes):
        table.to_parquet(folder / f"data/chunk-000/{number}.parquet")
    return folder


def test_tables_are_matched_by_name_in_the_unit_of_their_headings(tmp_path):
    for folder in (
        write_tables(tmp_path / "a"),
        write_tables(tmp_path / "b", np.degrees(COMMANDS), np.degrees(POSITIONS), " [deg]"),
    ):
        assert_is_the_log(*read(two_links(tmp_path), folder))


@pytest.mark.parametrize(
    ("units", "convert", "dataset"),
    [
        ("auto", lambda each: each, {"version": 2, "names": {"motors": ["main_elbow", "main_shoulder"]}}),
        ("degrees", np.degrees, {}),
        ("auto", lambda each: each * 4095 / (2 * np.pi) / [10, -15], {}),
        ("auto", lambda each: each * 4095 / (2 * np.pi) + 2000, {}),
    ],
    ids=["radians", "degrees", "normalised", "ticks"],
)
def test_a_lerobot_dataset_gives_each_episode_in_radians(tmp_path, units, convert, dataset):
    (tmp_path / "arm.json").write_text(json.dumps(CALIBRATION))
    config = two_links(tmp_path, {"log": {"units": units, "calibration": tmp_path / "arm.json"}})
    first, second = read(config, write_dataset(tmp_path / "set", convert, **dataset))
    assert_is_the_log(first)
    assert_is_the_log(second)


def by_an_encoder(units):
    per_tick = {"degrees": 360 / 4095, "normalised": 1 / np.array([10, -15])}[units]
    return lambda radians: np.round(radians * 4095 / (2 * np.pi)) * per_tick


@pytest.mark.parametrize(("true", "other"), [("degrees", "normalised"), ("normalised", "degrees")])
def test_the_encoders_ticks_tell_degrees_from_normalised(tmp_path, true, other):
    (calibration := tmp_path / "arm.json").write_text(json.dumps(CALIBRATION))
    dataset = write_dataset(tmp_path / "set", by_an_encoder(true))
    first, _ = read(two_links(tmp_path, {"log.calibration": calibration}), dataset)
    assert first.states["joints"].values == pytest.approx(POSITIONS, abs=np.pi / 4095 + 1e-6)
    with pytest.raises(sim2real.InputError, match=f"log.units is {other}, .* only if they are {true}"):
        read(two_links(tmp_path, {"log": {"units": other, "calibration": calibration}}), dataset)


def test_degrees_that_are_called_radians_are_refused(tmp_path):
    with pytest.raises(sim2real.InputError, match="but a joint that has limits reaches 46"):
        read(two_links(tmp_path, {"log.units": "radians"}), write_dataset(tmp_path / "set", np.degrees))


def test_a_gripper_runs_from_0_to_100_among_joints_in_degrees(tmp_path, caplog):
    motors = {"shoulder": CALIBRATION["shoulder"], "gripper": CALIBRATION["shoulder"]}
    (calibration := tmp_path / "arm.json").write_text(json.dumps(motors))
    dataset = write_dataset(
        tmp_path / "set",
        lambda each: each * [180 / np.pi, 4095 / (2 * np.pi) / 20] + [0, 50],
        names=("gripper.pos", "shoulder.pos"),
    )
    keys = {"robot": {"model": None, "joints": list(motors)}, "log.units": "degrees"}
    assert_is_the_log(
        read(sim2real.load_config("so101", keys | {"log.calibration": calibration}), dataset)[0]
    )
    assert "gripper" not in caplog.text
    read(sim2real.load_config("so101", keys), dataset)
    assert "leave the gripper out" in caplog.text


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda folder: write_dataset(folder, commands=POSITIONS), "a copy of its states"),
        (
            lambda folder: write_dataset(folder, commands=np.roll(POSITIONS, -1, axis=0)),
            "a copy of its next states",
        ),
        (lambda folder: write_dataset(folder, np.degrees), "may be degrees, or LeRobot's -100 to 100"),
        (
            lambda folder: write_dataset(folder, names=["knee", "shoulder"]),
            "lacks elbow of robot.joints. It has knee",
        ),
        (lambda folder: write_dataset(folder) / "data", "give the folder that holds meta/info.json"),
        (lambda folder: write_tables(folder, COMMANDS * [1, -1]), "elbow moves -1 times as far"),
        (lambda folder: write_tables(folder, np.degrees(COMMANDS)), "same signs, units"),
        (lambda folder: write_tables(folder, times=TIMES + 0.8), "0.70 s before their commands"),
        (lambda folder: write_tables(folder, positions=0 * POSITIONS), "no joint moves"),
    ],
)
def test_a_log_that_would_mislead_is_refused(tmp_path, write, cause):
    with pytest.raises(sim2real.InputError, match=cause):
        sim2real.ground(two_links(tmp_path), write(tmp_path / "log"), tmp_path / "grounding")


def test_a_joint_that_is_missing_or_empty_is_named(tmp_path):
    with pytest.raises(sim2real.InputError, match=r"no number under elbow$"):
        read(two_links(tmp_path), write_tables(tmp_path / "empty", positions=POSITIONS * [1, np.nan]))
    with pytest.raises(sim2real.InputError, match="no column shoulder, elbow; it needs the headings t, "):
        read(two_links(tmp_path), write_tables(tmp_path / "other", unit="_joint"))


@pytest.mark.parametrize(
    "kind", ["std_msgs/Float64MultiArray", "trajectory_msgs/JointTrajectory", "sensor_msgs/JointState"]
)
def test_a_bag_is_read_whatever_its_command_message(tmp_path, kind):
    dds_types = pytest.importorskip("sim2real.transports.ros2.dds_types")
    names = ["shoulder", "elbow"]
    with rosbag2.Writer(tmp_path / "bag", version=9) as bag:
        states, commands = (
            bag.add_connection(topic, each.replace("/", "/msg/"), typestore=dds_types._TYPES)
            for topic, each in (
                ("/joint_states", "sensor_msgs/JointState"),
                ("/arm_controller/command", kind),
            )
        )
        for time, command, position in zip(TIMES, COMMANDS.tolist(), POSITIONS.tolist(), strict=True):
            said = {
                "data": command,
                "name": names,
                "position": command,
                "joint_names": names,
                "points": [{"positions": command}],
            }
            bag.write(commands, round(1e9 * (1 + time)), dds_types.encoded(kind, said))
            for fields in (
                {"name": names[::-1], "position": position[::-1]},
                {"name": ["gripper"], "position": [9]},
            ):
                bag.write(
                    states, round(1e9 * (1 + time)), dds_types.encoded("sensor_msgs/JointState", fields)
                )
    assert_is_the_log(*read(two_links(tmp_path), tmp_path / "bag"))


@needs_logs
@pytest.mark.long
def test_a_physical_reachys_unnamed_columns_are_servos_to_ground(tmp_path):
    config = sim2real.load_config("so101", {"robot": {"model": None, "joints": [8, 10, 11]}})
    assert sim2real.ground(config, LOGS / "reachy2/fit", tmp_path)["verdict"] == "good"
    before, after = (
        sim2real.replay(config, LOGS / "reachy2/check", each)["joint_error"] for each in (None, tmp_path)
    )
    assert after < before / 3
