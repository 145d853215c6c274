"""Sound logs pass silently. A faulty one is refused, and the keys that the refusal names mend it."""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from toy_logs import Toy, write

import sim2real
from sim2real.config import parse_overrides
from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.logs.marker import MARKER, RECORDING
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding import procedure
from sim2real.wheeled.logs.checks import Keys, check_runs
from sim2real.wheeled.logs.cleaning import as_logged
from sim2real.wheeled.logs.reader import logged_runs

from support import LOGS, needs_logs, rig, tiny

PRESETS = ["turtlebot3", "jackal", "f1tenth", "robotino"]  # one of each drive
on_every_drive = pytest.mark.parametrize("preset", PRESETS)


@cache
def drive_of(preset):
    return rig(preset).drive


@cache
def sound(preset, seed=0):
    return Toy().log(drive_of(preset), seed)


def check(preset, *logs):
    return check_runs([as_logged(f"log {n}", *rows) for n, rows in enumerate(logs)], drive_of(preset))


def check_folder(preset, folder, keys=None):
    config = sim2real.load_config(preset, keys)
    runs = logged_runs(folder, config.spec, config.real.topics, config.log, config.real.pose)
    return runs, check_runs(runs, drive_of(preset), Keys(config.real.pose, config.log))


def mended(preset, folder, cause, keys=None):
    """The log, read with the keys that its refusal gives for `cause`."""
    with pytest.raises(InputError, match=cause) as refusal:
        check_folder(preset, folder, keys)
    advice = re.search(rf"{cause}.*?[Ss]et (.*?)([.,] |\.?$)", str(refusal.value))[1]
    runs, warnings = check_folder(preset, folder, (keys or {}) | parse_overrides(advice.split(" and ")))
    assert warnings == []
    return runs[0]


def assert_is(run, commands, poses):
    assert_allclose(run.commands.values, commands[:, 1:], rtol=1e-3, atol=1e-4)
    assert_allclose(run.states["poses"].values[:, :2], poses[:, 1:3], atol=1e-4)
    assert abs(geometry.wrap(run.states["poses"].values[:, 2] - poses[:, 3])).max() < 0.06


SOUND = {
    "weak": Toy(gain=0.3),
    "strong": Toy(gain=1.6),
    "dead band": Toy(dead_band=0.25),
    "prompt": Toy(delay=0, lag=0.01),
    "late": Toy(delay=2),
    "sluggish": Toy(lag=1.5),
    "late and sluggish": Toy(delay=2, lag=1.5, gain=0.5),
    "springy": Toy(damping=0.3),
    "weak reverse": Toy(reverse_gain=0.3),
    "rate limited": Toy(rate=0.3),
    "timing out": Toy(timeout=0.25, driven="bursts"),
    "sliding": Toy(slide=0.4),
    "tracked off centre": Toy(ahead=0.8),
    "short": Toy(seconds=10),
    "short and late": Toy(seconds=10, delay=1.5, lag=0.5, driven="steps"),
    "straight": Toy(used=(0.7, 0, 0)),
    "turning": Toy(used=(0, 0, 0.7)),
    "periodic": Toy(driven="waves", delay=1),
    "one command": Toy(driven="constant", lag=1, seconds=12),
}


@pytest.mark.parametrize(
    ("preset", "kind"),
    [pair for pair in product(PRESETS, SOUND) if pair != ("f1tenth", "turning")],  # a car must roll to turn
)
def test_a_sound_log_passes_silently(preset, kind):
    assert check(preset, SOUND[kind].log(drive_of(preset))) == []


@needs_logs
@pytest.mark.parametrize(
    "log",
    [
        *(f"{robot}/{part}" for robot in ("turtlebot3", "f1tenth", "robotino") for part in ("fit", "check")),
        *("turtlebot3/messy", "neato/fit.bag", "neato/check.bag"),
    ],
)
def test_physical_robots_pass_silently(log):
    assert check_folder(log.split("/")[0], LOGS / log)[1] == []


@on_every_drive
@pytest.mark.parametrize(("offset", "cause"), [(0.3, "late"), (2, "late"), (25, "late"), (-4, "early")])
def test_a_clock_offset_is_measured(preset, offset, cause, tmp_path):
    commands, poses = Toy(seconds=60).log(drive_of(preset))
    write(tmp_path, drive_of(preset), commands + offset * np.eye(commands.shape[1])[0], poses)
    assert_allclose(mended(preset, tmp_path, f"stamped {cause}").commands.times, commands[:, 0], atol=0.15)


def test_clocks_that_never_meet_get_an_offset_too(tmp_path):
    commands, poses = sound("jackal")
    write(tmp_path, drive_of("jackal"), commands + np.array([3600, 0, 0]), poses)
    assert_is(mended("jackal", tmp_path, "do not overlap"), commands, poses)


POSE_FAULTS = {
    "turned by 90": ("frame is turned", lambda x, y, yaw: (x, y, yaw + np.pi / 2)),
    "turned by 180": ("frame is turned", lambda x, y, yaw: (x, y, yaw + np.pi)),
    "turned by -40": ("frame is turned", lambda x, y, yaw: (x, y, yaw - 0.7)),
    "clockwise": ("runs clockwise", lambda x, y, yaw: (x, y, -yaw)),
    "mirrored": ("are mirrored", lambda x, y, yaw: (x, -y, -yaw)),
    "swapped": ("are swapped", lambda x, y, yaw: (y, x, yaw)),
    "y reversed": ("y is reversed", lambda x, y, yaw: (x, -y, yaw)),
    "a compass": ("runs clockwise and", lambda x, y, yaw: (x, y, np.pi / 2 - yaw)),
    "mm": ("not in m", lambda x, y, yaw: (1000 * x, 1000 * y, yaw)),
    "cm": ("not in m", lambda x, y, yaw: (100 * x, 100 * y, yaw)),
}


@on_every_drive
@pytest.mark.parametrize("fault", POSE_FAULTS)
def test_a_fault_of_the_poses_is_mended(preset, fault, tmp_path):
    (commands, poses), (cause, spoil) = sound(preset), POSE_FAULTS[fault]
    write(tmp_path, drive_of(preset), commands, np.column_stack([poses[:, 0], *spoil(*poses.T[1:])]))
    assert_is(mended(preset, tmp_path, cause), commands, poses)


def test_a_turned_frame_on_a_straight_drive_is_not_taken_for_degrees(tmp_path):
    commands, poses = Toy(used=(0.7, 0, 0)).log(drive_of("jackal"))
    poses[:, 1:] = geometry.relative(poses[:, 1:], np.array([0, 0, 0.7]))  # along x
    write(tmp_path, drive_of("jackal"), commands, poses + np.array([0, 0, 0, np.pi / 2]))
    assert_is(mended("jackal", tmp_path, "frame is turned"), commands, poses)


def test_advice_allows_for_the_keys_that_are_set(tmp_path):
    commands, poses = sound("jackal")
    write(tmp_path, drive_of("jackal"), commands, poses)
    keys = {"real.pose.axes": ["x", "y", "-z"], "real.pose.mount": [0, 0, 1]}
    assert_is(mended("jackal", tmp_path, "runs clockwise", keys), commands, poses)


@on_every_drive
@pytest.mark.parametrize("heading", ["quaternion", "yaw"])
def test_y_up_is_mended(preset, heading, tmp_path):
    commands, poses = sound(preset)
    t, x, y, yaw = poses.T
    quaternion = {"a": 0 * t, "b": np.sin(yaw / 2), "c": 0 * t, "d": np.cos(yaw / 2)}
    angles = {"yaw": yaw} if heading == "yaw" else quaternion
    rows = np.column_stack([t, x, 0.2 + 0.001 * np.sin(t), -y, *angles.values()])
    write(tmp_path, drive_of(preset), commands, rows, ",".join(["x,y,z", *angles]))
    assert_is(
        mended(preset, tmp_path, "y is the height", {"log": None, "log.heading": [*angles]}), commands, poses
    )


@on_every_drive
@pytest.mark.parametrize(
    ("cause", "speed", "turn"),
    [
        ("in (deg/s|degrees)", 1, 180 / np.pi),
        ("in mm/s", 1000, 1),
        ("in percent", None, None),
        ("turn has the wrong sign", 1, -1),
    ],
)
def test_a_fault_of_the_commands_is_mended(preset, cause, speed, turn, tmp_path):
    (commands, poses), drive = sound(preset), drive_of(preset)
    factors = drive.per_channel(speed, turn) if speed else 100 / drive.limits
    write(tmp_path, drive, commands * (1, *factors), poses)
    assert_is(mended(preset, tmp_path, cause.replace("(", "(?:")), commands, poses)


@pytest.mark.parametrize(("preset", "channel"), [*((preset, 1) for preset in PRESETS), ("robotino", 2)])
def test_a_speeds_sign_is_mended(preset, channel, tmp_path):
    commands, poses = sound(preset)
    write(tmp_path, drive_of(preset), commands * (1 - 2 * np.eye(commands.shape[1])[channel]), poses)
    assert_is(mended(preset, tmp_path, "speed has the wrong sign"), commands, poses)


@on_every_drive
def test_another_drives_commands_are_refused(preset):
    with pytest.raises(InputError, match="explain only"):
        check(preset, (sound(preset, seed=1)[0], sound(preset)[1]))


@on_every_drive
def test_a_robot_that_did_not_move_is_refused_alone_and_doubted_among_others(preset):
    still = Toy(gain=0).log(drive_of(preset))
    with pytest.raises(InputError, match="no commanded motion"):
        check(preset, still)
    assert check(preset, sound(preset), still) == ["log 1: the robot is told to move, and does not."]


def test_one_faulty_log_is_named():
    commands, poses = sound("jackal", seed=1)
    with pytest.raises(InputError, match=r"^log 1: .*clockwise.* 1 of 3 logs"):
        check("jackal", sound("jackal"), (commands, poses * (1, 1, 1, -1)), sound("jackal", seed=2))


def test_runs_of_one_command_each_show_together_what_none_shows_alone(tmp_path):
    drive, toy = drive_of("robotino"), Toy(driven="constant", seconds=6, used=(0.7, 0.7, 0))
    for seed in range(8):
        commands, poses = toy.log(drive, seed)
        write(tmp_path / str(seed), drive, commands * (1, 1, -1, 1), poses)
    assert_is(mended("robotino", tmp_path, "sideways speed has the wrong sign"), *toy.log(drive))


def test_a_mount_mends_what_record_wrote_and_a_commands_sign_is_left_to_the_driver(tmp_path):
    commands, poses = sound("jackal")
    write(tmp_path, drive_of("jackal"), commands, poses + np.array([0, 0, 0, np.pi]))
    RECORDING.write_json(tmp_path / MARKER, {})
    assert_is(mended("jackal", tmp_path, "frame is turned"), commands, poses)
    with pytest.raises(InputError, match="mend the robot's driver"):
        check_folder("jackal", tmp_path, {"log.command_scale": [-1, 1]})


def test_a_slightly_turned_frame_makes_the_grounding_doubtful(grounding, tmp_path, monkeypatch):
    fitted = load_grounding(tiny(), grounding)
    monkeypatch.setattr(procedure, "ground", lambda *_: fitted)
    commands, poses = sound("jackal")
    write(tmp_path, drive_of("jackal"), commands, poses + np.array([0, 0, 0, 0.35]))
    doubted = embodiment_of(tiny()).grounder.ground([tmp_path])
    assert doubted.verdict == "doubtful"
    assert "real.pose.mount=[0,0,0.3" in doubted.warnings[-1]
