"""A command replaces only what sim2real wrote and can make again, and a refused one changes nothing."""

import shutil
from contextlib import contextmanager

import pytest

import sim2real
from sim2real.core.ownership import claim_folder, is_ours
from sim2real.pipeline.adapting import adapt
from sim2real.pipeline.deployment import deploy, export
from sim2real.pipeline.grounding import export_model
from sim2real.pipeline.reporting import report
from sim2real.pipeline.running import run

from support import ROOT, tiny
from toy_drivers import on_driver

RELEASED = ROOT / "tests/released"
BRIEF = {"record__seconds": 30, "run__episodes": 1, "grounding__method": "physical"}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def refused(folder, cause):
    before = contents(folder)
    with pytest.raises(sim2real.InputError, match=cause):
        yield
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("train", name) for name in ("config.yaml", "progress.csv", "policy.onnx", "train.log")),
        *(("run", name) for name in ("config.yaml", "results.json", "report.html")),
        ("ground", "grounding.pkl"),
    ],
)
def test_somebody_elses_file_in_the_folder_is_left_alone(log, tmp_path, command, name):
    (tmp_path / name).write_text("my own")
    with refused(tmp_path, name):
        {
            "train": lambda: sim2real.train(tiny(), tmp_path),
            "run": lambda: run(tiny(), tmp_path, lambda: None),
            "ground": lambda: sim2real.ground(tiny(), log, tmp_path),
        }[command]()


@pytest.mark.parametrize("name", ["config.yaml", "backup.pkl", "mine.txt"])
@pytest.mark.parametrize(
    "command", [export, lambda folder, out: report([folder], out)], ids=["export", "report"]
)
def test_out_replaces_only_a_file_of_the_same_kind(trained, tmp_path, command, name):
    folder = shutil.copytree(trained, tmp_path / "policy")
    (folder / "mine.txt").write_text("my own")
    with refused(tmp_path, "would be lost"):
        command(folder, folder / name)
    for _ in range(2):
        command(folder, tmp_path / "result")


@pytest.mark.parametrize("name", ["arm.xml", "arm.csv"])
def test_an_exported_model_spares_the_users_own(tmp_path, name):
    (tmp_path / name).write_text("<mujoco/>")
    training = RELEASED / "formats-2/trainings/so101"
    with refused(tmp_path, name):
        export_model(training / "config.yaml", training, tmp_path / "arm.xml")


def test_an_exported_model_that_was_edited_is_set_aside(tmp_path):
    training = RELEASED / "formats-2/trainings/so101"
    export_model(training / "config.yaml", training, model := tmp_path / "arm.xml")
    model.write_text(edited := model.read_text() + "<!-- mine -->")
    export_model(training / "config.yaml", training, model)
    assert (tmp_path / "superseded/1/arm.xml").read_text() == edited


def test_the_files_of_every_release_are_known_for_ours():
    names = ("config.yaml", "progress.csv", "policy.onnx", "grounding.pkl", "evaluation.json", "results.json")
    files = [path for name in names for path in RELEASED.rglob(name)]
    assert len(files) > 50
    assert [path for path in files if not is_ours(path)] == []


def test_adapt_spares_a_recording_in_its_folder(log, grounding, tmp_path):
    sim2real.train(tiny(), tmp_path / "policy", grounding)
    mine = shutil.copytree(log, tmp_path / "out/recording")
    (mine / "commands.csv").write_text((mine / "commands.csv").read_text()[:2000])
    with refused(tmp_path, "recording"):
        adapt(tmp_path / "policy", tmp_path / "out", log)


def test_ground_and_train_keep_each_other_out(log, tmp_path):
    with claim_folder(tmp_path):
        for command in (
            lambda: sim2real.ground("demo", log, tmp_path),
            lambda: sim2real.train(tiny(), tmp_path),
        ):
            with refused(tmp_path, "another process is using"):
                command()


def test_ground_refuses_a_run_folder(log, tmp_path):
    folder = shutil.copytree(RELEASED / "formats-2/run", tmp_path / "run")
    with refused(tmp_path, "run"):
        sim2real.ground("demo", log, folder)


def test_a_log_remembers_its_robot(tmp_path):
    live = sim2real.load_config("demo", on_driver("Simulated", tmp_path / "diary"))
    sim2real.record(live, tmp_path / "log", 2)
    with refused(tmp_path, "a log of another robot.*real.backend"):
        sim2real.record("demo", tmp_path / "log", 2)
    sim2real.record(live, tmp_path / "log", 2)


def test_a_log_remembers_its_control(tmp_path):
    sim2real.record("so101", tmp_path, 1)
    with refused(tmp_path, "robot.control"):
        sim2real.record(sim2real.load_config("so101", {"robot.control": "velocity"}), tmp_path, 1)


def test_run_keeps_a_robots_interrupted_recording_and_adds_to_it(tmp_path):
    def on(fault):
        return sim2real.load_config(tiny(**BRIEF), on_driver("Simulated", "", fault=fault))

    with pytest.raises(sim2real.SafetyStop):
        run(on("e_stop"), tmp_path, lambda: None)
    driven = (tmp_path / "round-1/recording.partial/commands.csv").read_text()
    assert driven.count("\n") > 5
    with refused(tmp_path, "real.backend"):
        run(tiny(**BRIEF), tmp_path, lambda: None)
    run(on(""), tmp_path, lambda: None, force=True)
    assert (tmp_path / "round-1/recording/commands.csv").read_text().startswith(driven)


@pytest.mark.parametrize("command", ["deploy", "evaluate"])
def test_a_drive_that_the_guard_stops_keeps_its_log(trained, tmp_path, command):
    folder = shutil.copytree(trained, tmp_path / "policy", ignore=shutil.ignore_patterns("deployments"))
    live = on_driver("Simulated", "", fault="e_stop")
    drive = {
        "deploy": lambda: deploy(folder, 1, live),
        "evaluate": lambda: sim2real.evaluate(folder, "real", 1, overrides=live),
    }[command]
    with pytest.raises(sim2real.SafetyStop, match="deployments"):
        drive()
    (commands,) = folder.glob("deployments/*/commands.csv")
    assert commands.read_text().count("\n") > 5
