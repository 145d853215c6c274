"""Logs as ros2_control, LeRobot and people's own scripts really write them."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import sim2real
from sim2real import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.grounding.windows import Replayer, joint_error
from sim2real.jointed.logs import bags, trajectories
from sim2real.jointed.parameters import nominal
from sim2real.pipeline.reporting import report

from arms import TWO_LINKS, two_links
from support import ROOT

INPUTS = ROOT / "tests/inputs"


def read(case, log, config="robot.yaml", **overrides):
    config = config if config == "so101" else INPUTS / case / config
    return embodiment_of(sim2real.load_config(config, overrides)).grounder.read(INPUTS / case / log)


@pytest.mark.parametrize(
    "case",
    [
        "continuous_joint_wraps_in_bag",
        "controller_state_only",
        "second_publisher_of_zeros_in_bag",
        "trajectory_is_a_spline",
        "trajectory_streamed_fast",
    ],
)
def test_a_bag_is_replayed_by_the_servo_that_made_it(case):
    """That is 0.05 s late, and trails its target by 0.08 s more."""
    config = sim2real.load_config(INPUTS / case / "robot.yaml")
    rig = embodiment_of(config).rig
    replayer = Replayer(rig, config.sim, read(case, "bag"))
    servo = {"delay": 0.0517, "stiffness": 6.74, "damping": 0.538, "armature": 0}
    values = nominal(rig) | {name: np.full(2, float(value)) for name, value in servo.items()}
    assert joint_error(replayer.errors([values], replayer.cut())) < 0.001


def test_the_states_are_not_offered_as_the_commands():
    with pytest.raises(InputError, match=r"Candidates: /arm_controller/controller_state$"):
        read("controller_state_only", "bag", **{"real.topics.command": "other"})
    with pytest.raises(InputError, match="holds what the robot did"):
        read("controller_state_only", "bag", **{"real.topics.command": "joint_states"})


def trajectory(*points):
    def point(seconds, position, velocity=None):
        return SimpleNamespace(
            time_from_start=SimpleNamespace(sec=seconds, nanosec=0),
            positions=[position],
            velocities=[] if velocity is None else [velocity],
            accelerations=[],
        )

    return SimpleNamespace(joint_names=["pan"], points=[point(*each) for each in points])


@pytest.mark.parametrize(
    ("starts", "points", "at_a_quarter"),
    [
        (0, [(2, 1)], 0.25),
        (0, [(2, 1, 0)], 3 / 16 - 2 / 64),  # 3 s² - 2 s³
        (1, [(0, 0), (1, 1)], 0),  # it waits for its stamp
        (-1, [(1, 0.5), (3, 1.5)], 0.75),  # and is joined under way
    ],
)
def test_a_trajectorys_targets_are_as_computed_by_hand(starts, points, at_a_quarter):
    rows = np.array(
        [*trajectories.targets([(0, starts, trajectory(*points))], np.zeros(1), 3, ["pan"], "position")]
    )
    assert np.interp(0.5 - 0.005, *rows.T) == pytest.approx(at_a_quarter, abs=1e-4)
    assert rows[-1].tolist() == [3, points[-1][1]]


def test_a_joint_whose_publisher_falls_silent_is_not_taken_to_stand_still():
    times = np.arange(0, 4, 0.02)
    of_pan = [(time, 0, time, np.nan) for time in times]
    of_lift = [(time, 0, np.nan, time) for time in times if time < 2]
    states = np.array(sorted(of_pan + of_lift, key=lambda row: row[0]))
    filled = bags._filled(bags._fresh(states), 2, ("pan", "lift"), "joint_states")
    assert filled[-1] == pytest.approx([2.22, 0, 2.22, 1.98])


@pytest.mark.parametrize(
    ("case", "complaint"),
    [
        ("action_is_a_later_state", "a copy of its states 3 frames later"),
        ("normalised_called_degrees", "set log.units=normalised"),
        ("prefixed_names", "Set log.prefix to left_ or right_"),
    ],
)
def test_a_dataset_is_refused_with_its_cause(case, complaint):
    with pytest.raises(InputError, match=complaint):
        read(case, "dataset")


def test_one_arm_of_two_is_read_by_its_prefix():
    (run,) = read("prefixed_names", "dataset", **{"log.prefix": "left_"})
    assert run.states["joints"].values.shape[1] == 5


def test_time_that_starts_over_gives_two_runs_and_a_slow_loop_longer_ones():
    runs = read("episode_time_starts_over", "dataset")
    assert [run.seconds for run in runs] == pytest.approx([15, 15], abs=0.1)
    fps = json.loads((INPUTS / "episode_time_starts_over/dataset/meta/info.json").read_text())["fps"]
    slow = read("episode_time_starts_over", "dataset", **{"log.rate": fps / 2})
    assert slow[0].seconds == pytest.approx(2 * runs[0].seconds)


def test_names_may_be_nested(tmp_path):
    dataset = shutil.copytree(INPUTS / "episode_time_starts_over/dataset", tmp_path / "dataset")
    info = json.loads((dataset / "meta/info.json").read_text())
    for key in ("action", "observation.state"):
        info["features"][key]["names"] = [info["features"][key]["names"][::-1]]
    (dataset / "meta/info.json").write_text(json.dumps(info))
    plain, nested = (read("episode_time_starts_over", log)[0] for log in ("dataset", dataset))
    assert (nested.commands.values == plain.commands.values[:, ::-1]).all()


def test_a_folder_of_several_formats_gives_every_run():
    assert sim2real.replay(INPUTS / "mixed_folder/doc.yaml", INPUTS / "mixed_folder/mixed")["windows"] == 74


def test_one_glitch_is_left_out_and_counted(caplog):
    (run,) = read("units_misread", "spike", "so101", **{"robot.joints": ["shoulder_lift", "elbow_flex"]})
    assert "1 of " in caplog.text
    assert 0.1 < abs(run.states["joints"].values).max() < 1.5


def test_one_infinite_reading_is_left_out_and_counted(tmp_path, caplog):
    log = shutil.copytree(INPUTS / "units_misread/spike", tmp_path / "log")
    table = pd.read_csv(log / "joints.csv")
    table.iloc[150, -1] = np.inf
    table.to_csv(log / "joints.csv", index=False)
    (run,) = read("units_misread", log, "so101", **{"robot.joints": ["shoulder_lift", "elbow_flex"]})
    assert "1 rows with an empty or non-finite value" in caplog.text
    assert 0.1 < abs(run.states["joints"].values).max() < 1.5


def test_a_column_that_names_its_unit_is_converted_once():
    (run,) = read("units_misread", "part", "doc.yaml")
    assert np.ptp(run.states["joints"].values[:, 0]) == pytest.approx(
        np.ptp(run.commands.values[:, 0]), rel=0.3
    )


def test_degrees_under_torque_control_are_refused(tmp_path):
    sim2real.record("double-pendulum", tmp_path, 8)
    (tmp_path / "recording.json").unlink()
    table = pd.read_csv(tmp_path / "joints.csv", index_col="t")
    np.degrees(table).to_csv(tmp_path / "joints.csv")
    with pytest.raises(InputError, match=r"Set log\.units to degrees"):
        sim2real.replay("double-pendulum", tmp_path)


@pytest.mark.parametrize("name", ["cal-null.json", "cal-text.json"])
def test_a_damaged_calibration_is_named(name):
    keys = {"log.units": "normalised", "log.calibration": INPUTS / "files_refused_or_crash" / name}
    with pytest.raises(InputError, match="does not give each joint's range_min"):
        read("files_refused_or_crash", "norm", "so101", **keys)


def test_a_file_in_another_encoding_says_so():
    for log in ("cp1252", "utf16"):
        with pytest.raises(InputError, match="is not UTF-8 text"):
            read("files_refused_or_crash", log, "so101")
    with pytest.raises(InputError, match="save it as UTF-8"):
        sim2real.make(
            sim2real.load_config("so101", {"robot.model": INPUTS / "files_refused_or_crash/gb2312.urdf"})
        )


def renamed(folder, shoulder, elbow):
    parts = TWO_LINKS.replace('"shoulder"', f'"{shoulder}"').replace('"elbow"', f'"{elbow}"')
    return two_links(folder, {"grounding.method": "none"}, parts)


@pytest.mark.parametrize("names", [("J1", "j1"), ("world", "second"), ("elbow, left", "&quot;wrist&quot;")])
def test_a_log_is_read_whatever_its_joints_are_called(tmp_path, names):
    config = renamed(tmp_path, *names)
    sim2real.record(config, tmp_path / "log", 3)
    assert sim2real.replay(config, tmp_path / "log")["joint_error"] < 0.002


def test_a_name_that_no_log_can_hold_is_refused_before_anything_moves(tmp_path):
    with pytest.raises(InputError, match="a column that is called 't'"):
        sim2real.record(renamed(tmp_path, "t", "elbow"), tmp_path / "log", 3)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_name_is_no_formula_in_a_table_and_no_row_of_boxes_in_a_plot(tmp_path):
    config = renamed(tmp_path, "=SUM(A1:A2)", "肘")
    sim2real.record(config, tmp_path / "log", 8)
    sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    sim2real.export_model(config, tmp_path / "grounding", tmp_path / "arm.xml")
    assert pd.read_csv(tmp_path / "arm.csv").joint.tolist() == ["'=SUM(A1:A2)", "肘"]
    report([tmp_path / "grounding"], None, {"grounding.method": "none"}, str(tmp_path / "arm.yaml"))
    assert "肘" in (tmp_path / "grounding/report.html").read_text()


def test_a_live_joint_that_wraps_is_not_taken_to_have_hit_something(tmp_path):
    sim2real.record(INPUTS / "continuous_joint_wraps_live/robot.yaml", tmp_path, 12)
    positions = pd.read_csv(tmp_path / "joints.csv").spin
    assert positions.min() < np.pi < positions.max()
    assert positions.diff().abs().max() < 1


@pytest.mark.parametrize(("key", "value"), [("origin", "[0, 0, -nan]"), ("resolution", "0")])
def test_a_map_with_a_number_that_is_none_is_refused(tmp_path, key, value):
    about = {
        "image": "room.pgm",
        "resolution": "0.05",
        "origin": "[0, 0, 0]",
        "free_thresh": "0.2",
        key: value,
    }
    (tmp_path / "room.yaml").write_text("".join(f"{name}: {text}\n" for name, text in about.items()))
    with pytest.raises(InputError, match=f"the {key} of"):
        sim2real.make(sim2real.load_config("f1tenth", {"task.map": tmp_path / "room.yaml"}))
