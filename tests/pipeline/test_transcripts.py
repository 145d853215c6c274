"""A drive saves what was logged in words, and its resolved config, with its log."""

import errno
import logging
import shutil
import time
from functools import partial

import pytest

import sim2real
from sim2real.logs import transcript
from sim2real.logs.runs import digest_of
from sim2real.pipeline.bundling import bundle
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.recording import record_with
from sim2real.runs.folder import RunFolder

from toy_drivers import on_driver

package = logging.getLogger("sim2real")


@pytest.fixture(autouse=True)
def _as_on_the_command_line(caplog):
    caplog.set_level(logging.INFO, "sim2real")


@pytest.mark.parametrize("command", ["record", "deploy", "evaluate"])
def test_a_bundle_of_a_stopped_drive_says_why_and_under_which_config(trained, tmp_path, command):
    folder = tmp_path / "first"
    live = on_driver("Simulated", "", fault="e_stop") | {"real.guard.speed_scale": 0.9}
    if command != "record":
        shutil.copytree(trained, folder, ignore=shutil.ignore_patterns("deployments"))
    drive = {
        "record": lambda: sim2real.record(sim2real.load_config("demo", live), folder, 60),
        "deploy": partial(deploy, folder, 1, live),
        "evaluate": partial(sim2real.evaluate, folder, "real", 1, live),
    }[command]
    with pytest.raises(sim2real.SafetyStop) as stop:
        drive()

    included = bundle(folder, tmp_path / "report.zip")["included"]
    text, config = (folder / name for name in included if "transcript-1." in name)
    assert "INFO This will move" in text.read_text()
    assert text.read_text().endswith(f"ERROR {stop.value}\n")
    assert sim2real.load_config(config).real.guard.speed_scale == 0.9


def test_each_drive_in_a_log_has_its_own_and_spares_the_users_files(tmp_path):
    for name in ("config.yaml", "transcript-1.yaml"):
        (tmp_path / name).write_text("my own")
    for seed in (2, 3):
        sim2real.record(sim2real.load_config("demo", {"seed": seed}), tmp_path, 1)
    assert [sim2real.load_config(tmp_path / f"transcript-{n}.yaml").seed for n in (2, 3)] == [2, 3]
    assert {(tmp_path / name).read_text() for name in ("config.yaml", "transcript-1.yaml")} == {"my own"}


def test_a_drive_that_is_declined_leaves_none(tmp_path):
    def decline(config):
        raise sim2real.InputError("not confirmed")

    sim2real.record("demo", tmp_path / "old", 1)
    before = sorted(tmp_path.rglob("*"))
    for name in ("old", "new"):
        with pytest.raises(sim2real.InputError, match="not confirmed"):
            record_with(sim2real.load_config("demo"), tmp_path / name, 1, before_moving=decline)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_logs_digest_is_of_its_motion_alone(tmp_path):
    sim2real.record("demo", tmp_path, 1)
    digest = digest_of(tmp_path)
    for name in ("transcript-1.log", "transcript-1.yaml"):
        (tmp_path / name).unlink()
    assert digest_of(tmp_path) == digest


def test_it_is_written_during_the_drive(tmp_path):
    text = tmp_path / "transcript-1.log"
    with transcript.transcribed() as kept:
        kept.save_in(tmp_path, "")
        (tmp_path / "poses.csv").touch()
        package.warning("the power may go")
        deadline = time.monotonic() + 10
        while not (text.exists() and "the power may go" in text.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_one_that_cannot_be_written_stops_no_drive(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(transcript, "append", full_disk)
    assert sim2real.record("demo", tmp_path, 1)["seconds"] == 1


@pytest.mark.parametrize("copy", ["transcript", "train.log"])
def test_a_program_with_no_logging_of_its_own_is_still_warned(tmp_path, monkeypatch, capsys, copy):
    monkeypatch.setattr(package, "handlers", [])
    monkeypatch.setattr(package, "propagate", False)
    with transcript.transcribed() if copy == "transcript" else RunFolder(tmp_path).logging():
        package.info("all is well")
        package.warning("the robot may still be moving")
    assert capsys.readouterr().err == "the robot may still be moving\n"
    assert package.handlers == []
