"""A LeRobot dataset whose loop ran slow is told by joints that seem too quick."""

import shutil

import numpy as np
import pandas as pd
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.grounding.slow_loops import slow_loop
from sim2real.jointed.parameters import nominal

from support import ROOT

CASE = ROOT / "tests/inputs/lerobot_before_its_new_calibration"
KEYS = {"log.units": "degrees"}
OTHER = {"robot.name": "other"}


def sentences(slowness=1.0, fastest=2.0, **keys):
    """For the servos of a physical SO-101, as a loop that was so many times too slow shows them."""
    embodiment = embodiment_of(sim2real.load_config("so101", KEYS | keys))
    fitted = {"delay": 0.009 / slowness, "stiffness": 23.0, "damping": 1.5 / slowness, "viscous": 0.0}
    values = nominal(embodiment.rig) | {name: np.full(5, value) for name, value in fitted.items()}
    recordings = embodiment.grounder.read(CASE / "dataset")
    return [each["sentence"] for each in slow_loop(recordings, values, fastest * np.ones(5), embodiment.rig)]


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"slowness": 2}, "by 37 ms, where an STS3215 with LeRobot's gains needs 62"),
        ({"slowness": 2, "robot.servo": "sts3215"} | OTHER, "may have made 18 or fewer"),
        ({"slowness": 2, "robot.stiffness": 20, "robot.damping": 1.4}, "the model and its gains need 70"),
        ({"fastest": 9.0} | OTHER, "at 9.0, and its top speed is 4.5"),
    ],
)
def test_joints_that_seem_too_quick_suggest_a_slow_loop(case, said):
    (sentence,) = sentences(**case)
    assert said in sentence
    assert "log.rate" in sentence


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"fastest": 5.6},
        {"fastest": np.array([9, 2, 2, 2, 2])},
        {"slowness": 2, "log.rate": 30},
        {"slowness": 2} | OTHER,
        {"slowness": 2, "robot.servo": "xl330"},
    ],
    ids=["sound", "at top speed", "one joint pushed", "rate given", "unknown servos", "other servos"],
)
def test_nothing_is_said_without_a_reason(case):
    assert sentences(**case) == []


@pytest.mark.long
def test_a_dataset_with_half_of_its_frames_is_doubted_until_its_rate_is_given(tmp_path):
    dataset = shutil.copytree(CASE / "dataset", tmp_path / "dataset")
    for path in dataset.glob("data/**/*.parquet"):
        frames = pd.read_parquet(path)[::2]
        frames.assign(timestamp=frames.timestamp / 2).to_parquet(path)

    def findings(name, **keys):
        config = sim2real.load_config("so101", KEYS | keys)
        return [each["kind"] for each in sim2real.ground(config, dataset, tmp_path / name)["findings"]]

    assert "suspicious_log" in findings("as stamped")
    assert "suspicious_log" not in findings("as it ran", **{"log.rate": 15})
