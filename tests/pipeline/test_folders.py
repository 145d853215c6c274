"""Folders that people have copied in part, pruned or changed."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.pipeline import deployment, running
from sim2real.pipeline.reporting import report
from sim2real.runs.folder import RunFolder

from support import CLI, ROOT, progress, tiny, wait_for

CONFIG = tiny(record__seconds=15, run={"episodes": 2, "compare": False}, grounding__method="randomize")


def run(folder, **overrides):
    """Its results, and how often it drove the robot."""
    drives = []
    config = sim2real.load_config(CONFIG, {key.replace("__", "."): value for key, value in overrides.items()})
    return running.run(config, folder, lambda: drives.append(1)), len(drives)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_a_training_without_its_grounding_is_not_evaluated_ungrounded(folder):
    training = folder / "round-1/training"
    (training / "grounding.pkl").unlink()
    with pytest.raises(InputError, match="lacks the grounding"):
        report([training])
    for backup in training.glob("backup*"):
        backup.unlink()
    with pytest.raises(InputError, match=r"grounding\.pkl is missing"):
        sim2real.evaluate(training)
    assert "will go unnoticed" in deployment.deploy(training)["warnings"][-1]


def test_nor_on_another_grounding(folder, grounding):
    shutil.copy(grounding / "grounding.pkl", folder / "round-1/training")
    with pytest.raises(InputError, match="not the grounding that this policy was trained on"):
        sim2real.evaluate(folder)


def test_nor_is_one_of_the_first_release(tmp_path):
    stored = next((ROOT / "tests/released/formats-1").rglob("round-1/training"))
    for name in ("config.yaml", "policy.onnx"):
        shutil.copy(stored / name, tmp_path)
    with pytest.raises(InputError, match=r"grounding\.pkl is missing"):
        sim2real.evaluate(tmp_path)


@pytest.mark.parametrize("name", ["config.yaml", "policy.onnx"])
def test_a_missing_file_is_named_and_comes_back(folder, name):
    (folder / "round-1/training" / name).unlink()
    with pytest.raises(InputError, match=f"{name} is missing; repeat the command"):
        sim2real.evaluate(folder)
    assert run(folder)[1] == 0
    assert sim2real.evaluate(folder, episodes=1)["episodes"] == 1


def test_with_its_backup_gone_the_new_policy_is_the_one_that_is_scored(folder):
    old = (folder / "round-1/training/policy.onnx").read_bytes()
    before = json.loads((folder / "results.json").read_text())["grounded"]
    for backup in folder.glob("round-1/training/backup*"):
        backup.unlink()
    results, drives = run(folder, train__minibatch=64)
    assert drives == 1
    assert results["grounded"]["return"] != before["return"]
    assert (folder / "superseded/1/round-1-training/policy.onnx").read_bytes() == old


def test_a_policy_with_no_backup_is_not_written_over(trained, log, tmp_path):
    for name in ("config.yaml", "policy.onnx"):
        shutil.copy(trained / name, tmp_path)
    with pytest.raises(InputError, match="holds a training"):
        sim2real.ground(tiny(), log, tmp_path)
    sim2real.train(tiny(), tmp_path)
    kept, was = (
        sim2real.evaluate(path, episodes=2) for path in (tmp_path / "superseded/1/training", trained)
    )
    assert kept["return"] == was["return"]


def test_the_keys_that_mend_a_log_may_change_until_it_is_grounded(original, tmp_path):
    shutil.copytree(original / "round-1/recording", tmp_path / "round-1/recording")
    shutil.copy(original / "config.yaml", tmp_path)
    assert run(tmp_path, log__command_offset=0.01)[1] == 1


def test_a_replaced_recording_is_grounded_again(folder, log):
    shutil.rmtree(folder / "round-1/recording")
    shutil.copytree(log, folder / "round-1/recording")
    results, drives = run(folder)
    assert (round(results["grounding"]["seconds"], -1), drives) == (60, 1)
    assert {path.name for path in folder.glob("superseded/1/*")} == {"round-1-grounding", "round-1-training"}
    assert run(folder)[1] == 0


def test_a_changed_key_is_refused_before_anything_moves_or_is_written(folder):
    shutil.rmtree(folder / "round-1/recording")
    with pytest.raises(InputError, match=r"task\.hazards was 8, now 2"):
        running.run(sim2real.load_config(CONFIG, {"task.hazards": 2}), folder, pytest.fail)
    assert run(folder)[1] == 1  # the stand-in drives the same again, so all else stands
    assert not (folder / "superseded").exists()


def test_a_finished_run_carries_on_under_other_run_keys(folder):
    assert run(folder, sim__workers=1)[1] == 0
    results, drives = run(folder, run__episodes=3)
    assert (results["grounded"]["episodes"], drives) == (3, 1)
    assert "ungrounded" in run(folder, run__episodes=3, run__compare=True, run__rounds=2)[0]
    assert (folder / "round-2/training/evaluation.json").exists()


def test_a_terminal_that_closes_leaves_a_backup_of_the_last_epoch(tmp_path):
    (tmp_path / "c.yaml").write_text(tiny(train__steps=10**8).to_yaml())
    terminal, its_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    with subprocess.Popen(
        [*CLI, "train", tmp_path / "c.yaml", "--out", tmp_path / "t"], **streams
    ) as training:
        try:
            wait_for(lambda: os.read(terminal, 2**16) and len(progress(tmp_path / "t")) > 3)
            training.send_signal(signal.SIGHUP)
            assert training.wait(60) == 130
        finally:
            training.kill()
            os.close(terminal)
            os.close(its_end)
    assert len(RunFolder(tmp_path / "t").load_backup()["rows"]) >= len(progress(tmp_path / "t"))


def test_several_seeds_are_trained_and_reported_together(tmp_path):
    result = sim2real.train_seeds(tiny(seed=3, train__cost_limit=None), tmp_path, 2)
    returns = {each["seed"]: each["return"] for each in result["seeds"]}
    assert len(set(returns.values())) == 2
    assert result["return"] == pytest.approx((returns[3] + returns[4]) / 2)
    assert sim2real.evaluate(tmp_path, overrides={"seed": 3})["return"] == max(returns.values())
    assert all(f"seed-{seed}" in (tmp_path / "report.html").read_text() for seed in returns)
    (tmp_path / "seeds.json").unlink()  # as if it had been interrupted
    with pytest.raises(InputError, match="several seeds"):
        sim2real.train(tiny(), tmp_path)
