import pickle
import shutil
import signal
import subprocess

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.pipeline.folders import load_grounding
from sim2real.runs.folder import RunFolder

from support import CLI, alive, assert_resumes_exactly, children, outcome, progress, tiny, wait_for

SWITCHING = {"sim__backend": "pybullet", "train__pretrain__share": 0.5, "task__obstacles": 2}


@pytest.mark.parametrize(
    "overrides",
    [{"task__obstacles": 2}, SWITCHING | {"sim__workers": 0}, {"env": "toys:CostlyPendulum-v0"}],
    ids=["planar", "planar then pybullet", "gymnasium"],
)
def test_resuming_after_every_epoch_changes_no_bit(tmp_path, grounding, overrides):
    config = tiny(**overrides)
    models = None if config.env else load_grounding(config, grounding)
    assert_resumes_exactly(config, tmp_path, models)


@pytest.mark.long
def test_kill_9_and_ctrl_c_change_no_bit_and_leave_no_process(tmp_path, grounding):
    config, out = tiny(**SWITCHING, train__steps=256 * 40), tmp_path / "killed"
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    command = [*CLI, "train", tmp_path / "config.yaml", "--out", out, "--grounding", grounding]
    for rows, how in ((8, signal.SIGKILL), (23, signal.SIGINT), (29, signal.SIGKILL)):
        with subprocess.Popen(command) as process:
            wait_for(lambda rows=rows: len(progress(out)) >= rows or process.poll() is not None)
            workers = children(process.pid)
            process.send_signal(how)
        assert process.returncode == (130 if how == signal.SIGINT else -9)
        wait_for(lambda workers=workers: not any(map(alive, workers)))
    assert workers

    assert sim2real.train(config, out, grounding)["resumed_from_step"] >= 23 * 256
    sim2real.train(config, tmp_path / "whole", grounding)
    assert outcome(out) == outcome(tmp_path / "whole")
    assert [row["phase"] for row in progress(out)] == ["planar"] * 20 + ["pybullet"] * 20


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    sim2real.train(tiny(), folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A finished training, moved to another path."""
    return shutil.copytree(finished, tmp_path / "moved")


def test_the_folder_holds_what_is_promised(folder):
    names = {path.name for path in folder.iterdir()}
    assert names >= {
        "config.yaml",
        "backup.pkl",
        "backup.previous.pkl",
        "progress.csv",
        "train.log",
        "policy.onnx",
    }
    assert any(name.startswith("events.out.tfevents") for name in names)
    assert sim2real.load_config(folder / "config.yaml") == tiny()
    assert isinstance(pickle.loads((folder / "backup.pkl").read_bytes())["learner"]["lengths"], np.ndarray)


def test_more_steps_stretch_the_schedule(folder):
    result = sim2real.train(tiny(train__steps=2048, device="cpu"), folder)
    assert (result["resumed_from_step"], result["steps"]) == (1024, 2048)
    assert float(progress(folder)[4]["learning_rate"]) == pytest.approx((2e-3 + 1e-4) / 2)


def test_any_other_change_is_refused_and_loses_nothing(folder, grounding):
    before = outcome(folder), (folder / "config.yaml").read_text()
    with pytest.raises(InputError, match=r"seed was 0, now 1; train\.steps was 1024, now 512"):
        sim2real.train(tiny(seed=1, train__steps=512), folder)
    with pytest.raises(InputError, match="begun ungrounded"):
        sim2real.train(tiny(), folder, grounding)
    assert (outcome(folder), (folder / "config.yaml").read_text()) == before


def test_a_damaged_backup_falls_back_to_the_one_before(folder, finished, caplog):
    (folder / "backup.pkl").write_bytes((folder / "backup.pkl").read_bytes()[:1000])
    assert sim2real.train(tiny(), folder)["resumed_from_step"] < 1024
    assert "using backup.previous.pkl" in caplog.text
    assert outcome(folder) == outcome(finished)


def test_a_folder_in_use_is_refused(folder):
    with RunFolder(folder).locked(), pytest.raises(InputError, match="another process"):
        sim2real.train(tiny(), folder)


def test_a_users_own_config_is_not_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("extends: demo  # mine\n")
    with pytest.raises(InputError, match="would be lost"):
        sim2real.train(tiny(), tmp_path)
