"""What a release stored opens in every later one. scripts/store_formats.py made these folders."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.pipeline.running import run
from sim2real.runs.folder import RunFolder

from support import progress

HERE = Path(__file__).parent


def keys(tree):
    """Every dotted path through nested dicts, and through lists of them."""
    if isinstance(tree, list):
        return {name for item in tree for name in keys(item)}
    if not isinstance(tree, dict):
        return set()
    return {*map(str, tree), *(f"{key}.{name}" for key, value in tree.items() for name in keys(value))}


def assert_no_stored_name_is_lost(older, resumed):
    """A name that is no longer written is no longer read either, and its state would be lost.

    A backup is migrated as it is loaded, so a name that has moved is looked for in its new place.
    """
    assert keys(RunFolder(older).load_backup()) - keys(RunFolder(resumed).load_backup()) == set()


def every(pattern):
    folders = sorted(HERE.glob(pattern))
    assert folders
    return pytest.mark.parametrize("stored", folders, ids=lambda path: str(path.relative_to(HERE)))


@every("formats-*")
def test_a_stored_run_acts_the_same_and_goes_on(stored, tmp_path):
    folder = shutil.copytree(stored / "run", tmp_path / "moved")
    expected, config = json.loads((stored / "expected.json").read_text()), folder / "config.yaml"
    policy = sim2real.load_policy(folder)
    assert_allclose([policy.act(np.full(30, step / 2)) for step in range(3)], expected["actions"], atol=1e-6)
    replayed = sim2real.replay(config, folder / "round-1/recording", folder)
    assert replayed == pytest.approx(expected["replay"], rel=1e-3)

    results = run(sim2real.load_config(config, {"train.steps": 96}), folder, before_moving=lambda: None)
    assert results["grounded"]["steps"] == 96
    assert keys(results) >= keys(json.loads((stored / "run/results.json").read_text())) - {
        "format",
        "version",
    }
    assert "Resuming from step 64" in (folder / "round-1/training/train.log").read_text()
    assert_no_stored_name_is_lost(stored / "run/round-1/training", folder / "round-1/training")


@every("formats-*/trainings/*")
@pytest.mark.long
def test_a_stored_training_is_evaluated_and_resumes(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "moved")
    assert np.isfinite(sim2real.evaluate(folder, episodes=1)["return"])
    config = sim2real.load_config(folder / "config.yaml", {"train.steps": 200})
    result = sim2real.train(config, folder, folder if (folder / "grounding.pkl").exists() else None)
    assert 64 <= result["resumed_from_step"] < 200 <= result["steps"]
    for was, now in zip(progress(stored), progress(folder)[: len(progress(stored))], strict=True):
        assert {name: value for name, value in now.items() if value or name in was} == was
    assert_no_stored_name_is_lost(stored, folder)


@every("formats-*/imported")
def test_a_stored_import_is_evaluated_and_fine_tuned(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "moved")
    assert np.isfinite(sim2real.evaluate(folder, episodes=1)["return"])
    assert sim2real.train(folder / "config.yaml", tmp_path / "tuned", start_from=folder)["steps"] == 64


@every("formats-*/logs/*.json")
def test_a_stored_robot_replays_its_log_and_keeps_its_observation(stored):
    training, expected = stored.parents[1] / "trainings" / stored.stem, json.loads(stored.read_text())
    config = training / "config.yaml"
    assert sim2real.replay(config, stored.with_suffix(""), training) == pytest.approx(
        expected["replay"], rel=0.01
    )
    with closing(sim2real.make(config, grounding=training)) as env:
        assert_allclose(env.reset(seed=0)[0], expected["observation"], atol=1e-3)
    assert_allclose(
        sim2real.load_policy(training).act(expected["observation"]), expected["action"], atol=1e-6
    )
