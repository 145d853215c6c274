"""What a release stored opens in every later one. scripts/store_formats.py made these folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("formats-*")), ids=lambda path: path.name
)
def test_stored_files_load_act_the_same_and_resume(stored, tmp_path):
    training = shutil.copytree(stored / "training", tmp_path / "moved")
    expected, config = json.loads((stored / "expected.json").read_text()), training / "config.yaml"
    policy = sim2real.load_policy(training)
    assert_allclose([policy.act(np.full(30, step / 2)) for step in range(3)], expected["actions"], atol=1e-6)
    assert sim2real.replay(config, stored / "recording", training) == pytest.approx(
        expected["replay"], rel=1e-3
    )
    result = sim2real.train(sim2real.load_config(config, {"train.steps": 256}), training, training)
    assert (result["resumed_from_step"], result["steps"]) == (192, 256)
