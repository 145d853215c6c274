import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

import sim2real
from sim2real import InputError, summaries
from sim2real.jointed.logs import first_contacts
from sim2real.logs.marker import mark
from sim2real.pipeline import bundling, doctor, running
from sim2real.pipeline.bundling import FOREIGN, LINK, NOT_NEEDED, OWN_CODE, TOO_LARGE, UNREADABLE, bundle
from sim2real.pipeline.training import train_with

from support import ROOT, cli, interrupt, tiny

STORED = ROOT / "tests/released/formats-2"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def training(tmp_path):
    return Path(shutil.copytree(STORED / "trainings/so101", tmp_path / "arm"))


def manifest(file):
    with zipfile.ZipFile(file) as archive:
        return json.loads(archive.read("bundle.json"))


def contents(file):
    with zipfile.ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def deployment(training, day, **sizes):
    """A log whose tables have those sizes, and do not compress."""
    log = training / "deployments" / f"202601{day:02}T120000Z-01"
    log.mkdir(parents=True)
    mark(log, {})
    for stream, size in sizes.items():
        (log / f"{stream}.csv").write_bytes(random.Random(day).randbytes(size))
    return log.relative_to(training).as_posix()


def test_a_run_is_bundled_whole_and_can_be_used_again(tmp_path):
    config = tiny(record__seconds=15, run__episodes=2, run__further_rounds=0, grounding__method="physical")
    running.run(config, "rover", before_moving=lambda: None)
    result = bundle(Path("rover"))
    assert list(result["left_out"]) == [NOT_NEEDED]  # so it knows every file that a run writes
    assert "no recording" not in summaries.bundle(result)
    assert {
        "config.yaml",
        "results.json",
        "round-1/recording/poses.csv",
        "round-1/grounding/grounding.pkl",
        "round-1/training/train.log",
        "round-1/training/policy.onnx",
        "ungrounded/evaluation.json",
    } <= set(result["included"])

    with zipfile.ZipFile("rover-bundle.zip") as archive:
        archive.extractall("unpacked")
    assert sim2real.evaluate(tmp_path / "unpacked/rover", episodes=2)["episodes"] == 2


def test_an_interrupted_training_is_bundled():
    with pytest.raises(KeyboardInterrupt):
        train_with(tiny(), Path("runs/seeds/seed-0"), None, on_epoch=interrupt)
    for folder in ("runs", "runs/seeds", "runs/seeds/seed-0"):
        names = {Path(name).name for name in bundle(Path(folder))["included"]}
        assert {"config.yaml", "train.log", "progress.csv"} <= names
    assert "It holds no recording" in summaries.bundle(bundle(Path("runs")))


def test_a_run_that_stopped_while_recording_is_bundled():
    shutil.copytree(STORED / "logs/a1", "run/round-1/recording.partial")
    assert "round-1/recording.partial/imu.csv" in bundle(Path("run"))["included"]


def test_a_first_contact_that_failed_before_any_row_is_bundled():
    Path("log").mkdir()
    first_contacts.store(Path("log"), "model", "setting", "the elbow is stuck", 1.0)
    assert bundle(Path("log"))["included"] == ["first_contact.json"]


def test_a_log_of_an_environment_is_bundled():
    sim2real.record(sim2real.load_config("ppo-pendulum", {"real.env": "Pendulum-v1"}), "log", 1)
    assert "steps.pkl" in bundle(Path("log"))["included"]


@pytest.mark.parametrize("name", ["formats-1/run", "formats-2/logs/navigate", "formats-2/trainings"])
def test_the_folders_of_earlier_releases_are_bundled(name):
    result = bundle(STORED.parent / name)
    assert set(result["left_out"]) <= {NOT_NEEDED}


def test_damaged_files_go_in_as_they_are(training):
    (training / "policy.onnx").write_bytes(b"cut short")
    assert b"cut short" in contents(bundle(training)["file"])


def test_it_says_what_it_left_out_and_takes_nothing_from_outside(training, tmp_path):
    outside = Path(shutil.copytree(STORED / "logs/a1", tmp_path / "outside"))
    (outside / "poses.csv").write_text("PRIVATE")
    (training / "deployments").symlink_to(outside)
    (training / "train.log").symlink_to(outside / "poses.csv")
    for name in ("snapshots/last", "superseded/1", "task_source", "notes"):
        (training / name).mkdir(parents=True)
        (training / name / "config.yaml").write_text("PRIVATE")
    for name in ("events.out.tfevents.1", "walk.mp4", "keys.json", "wages.csv", ".env"):
        (training / name).write_text("PRIVATE")
    os.mkfifo(training / "pipe.log")

    result = bundle(training)
    assert result["included"] == ["config.yaml", "grounding.pkl", "policy.onnx", "progress.csv"]
    assert result["left_out"] == {
        NOT_NEEDED: ["backup.pkl", "events.out.tfevents.1", "snapshots", "superseded", "walk.mp4"],
        LINK: ["deployments", "train.log"],
        FOREIGN: ["keys.json", "notes", "pipe.log", "wages.csv"],
        OWN_CODE: ["task_source"],
    }
    assert manifest(result["file"])["left_out"] == result["left_out"]
    assert b"PRIVATE" not in contents(result["file"])


def test_a_file_that_cannot_be_read_is_left_out(training, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "config.yaml")  # root reads all
    assert bundle(training)["left_out"][UNREADABLE] == ["config.yaml"]


def test_it_gives_the_versions_and_only_the_ros_variables(training, monkeypatch):
    for name, value in {"ROS_DOMAIN_ID": "7", "WANDB_API_KEY": "PRIVATE", "ROS_TOKEN": "PRIVATE"}.items():
        monkeypatch.setenv(name, value)
    file = bundle(training)["file"]
    about = manifest(file)
    assert about["machine"]["sim2real"] == version("sim2real")
    assert {"Python", "OS", "Sourced ROS"} <= set(about["machine"])
    assert about["dependencies"]["numpy"] == version("numpy")
    assert about["ros_environment"]["ROS_DOMAIN_ID"] == "7"
    assert b"PRIVATE" not in contents(file)


def test_the_largest_and_oldest_logs_go_first(training):
    newest = deployment(training, 3, commands=10_000, scans=300_000)
    middle = deployment(training, 2, commands=10_000, scans=300_000)
    oldest = deployment(training, 1, commands=10_000, scans=300_000)  # written last, as in a copy
    whole = bundle(training)["bytes"]
    for short_by, dropped in [
        (1, [oldest]),
        (350_000, [oldest, middle]),
        (700_000, [oldest, middle, newest]),
    ]:
        result = bundle(training, max_bytes=whole - short_by)
        assert result["left_out"][TOO_LARGE] == [f"{log}/scans.csv" for log in dropped]
        assert Path(result["file"]).stat().st_size == result["bytes"] <= whole - short_by
        assert f"{oldest}/scans.csv" in summaries.bundle(result)


def test_many_small_logs_keep_to_the_limit(training):
    for day in range(1, 29):
        deployment(training, day, **{f"stream{number}": 500 for number in range(10)})
    limit = bundle(training)["bytes"] - 100_000
    result = bundle(training, max_bytes=limit)
    assert result["bytes"] <= limit
    assert "policy.onnx" in result["included"]
    assert "more, which its bundle.json lists" in summaries.bundle(result)


def test_a_log_counts_at_its_compressed_size(training):
    (training / "train.log").write_bytes(b"the same line\n" * 2_000_000)
    assert "train.log" in bundle(training)["included"]


def test_odd_dates_and_names_do_no_harm(training):
    os.utime(training / "config.yaml", (0, 0))
    (training / os.fsdecode(b"caf\xe9.log")).write_text("in Latin-1")
    assert b"in Latin-1" in contents(bundle(training)["file"])


def test_it_replaces_only_its_own_zip(training):
    out = training / "report.zip"
    assert bundle(training, out) == bundle(training, out)
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("thesis.tex", "the only copy")
    with pytest.raises(InputError, match="not written by sim2real"):
        bundle(training, out)
    assert contents(out) == b"the only copy"


def test_a_failed_write_leaves_the_earlier_bundle(training, monkeypatch):
    out = Path(bundle(training, Path("reports/arm.zip"))["file"])
    earlier = out.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    deployment(training, 1, commands=100)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        bundle(training, out)
    assert list(out.parent.iterdir()) == [out]
    assert out.read_bytes() == earlier


@pytest.mark.parametrize(
    ("folder", "out", "cause"),
    [
        ("absent", None, "is not a folder;"),
        ("arm/policy.onnx", None, "is not a folder;"),
        ("theirs", None, "is not a folder that `run`"),
        ("arm", "theirs", "is a folder; name a file"),
        ("arm", "arm/policy.onnx", "must end in .zip"),
    ],
)
def test_bad_input_is_refused_before_any_work(training, monkeypatch, folder, out, cause):
    Path("theirs").mkdir()
    for name in ("config.yaml", "recording.json", "train.log", "poses.csv"):
        Path("theirs", name).write_text("{}")
    monkeypatch.delattr(doctor, "survey")
    with pytest.raises(InputError, match=cause):
        bundle(Path(folder), out and Path(out))
    assert sorted(path.name for path in Path().iterdir()) == ["arm", "theirs"]


def test_the_command_refuses_a_strange_folder_with_one_message():
    done = cli("bundle", ".", "--json")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_the_command_needs_neither_torch_nor_a_simulator(training):
    absent = [
        "torch",
        "mujoco",
        "pybullet",
        "numba",
        "tensorboard",
        "gymnasium",
        "matplotlib",
        "onnx",
        "rich",
    ]
    program = f"import sys; sys.modules.update(dict.fromkeys({absent})); import sim2real.__main__"
    printed = subprocess.check_output([sys.executable, "-c", program, "bundle", training, "--json"])
    result = json.loads(printed)
    assert result["file"] == "arm-bundle.zip"
    assert result["bytes"] <= bundling.MAX_BYTES
    assert "not installed" in manifest(result["file"])["machine"]["torch"]
