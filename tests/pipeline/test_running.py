import json
import re

import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.learning.selection import merit_of
from sim2real.pipeline import running
from sim2real.pipeline.folders import load_grounding, training_folder
from sim2real.pipeline.reporting import report
from sim2real.runs.folder import RunFolder

from support import tiny

CONFIG = tiny(
    task__steps=80,
    record__seconds=15,
    run={"rounds": 3, "episodes": 2, "compare": False},
    grounding__method="gat",
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounds") / "<b>run & $x$"
    return folder, running.run(CONFIG, folder, before_moving=lambda: None)


def test_rounds_accumulate_data_start_warm_and_keep_the_best(finished):
    folder, results = finished
    rounds = sorted(folder.glob("round-*"))
    assert training_folder(folder) == rounds[results["round"] - 1] / "training"
    scores = [json.loads((path / "training/evaluation.json").read_text()) for path in rounds]
    merits = [merit_of(each, 3) for each in scores]
    assert merits[:-1] == sorted(merits[:-1])
    assert len(rounds) == 3 or merits[-1] <= merits[-2]
    best = max(scores, key=lambda each: merit_of(each, 3))
    kept = scores[results["round"] - 1]
    assert results["grounded"]["return"] == kept["return"]
    assert kept is best or (kept is scores[-1] and kept["return"] >= best["return_interval"][0])

    second = RunFolder(rounds[1] / "training").load_backup()["learner"]["algorithm"]
    assert second["policy"]["normaliser.count"] == 2 * 1024
    assert 20 < load_grounding(CONFIG, rounds[1] / "grounding").coverage.sum() <= 30


@pytest.mark.long
def test_a_run_interrupted_at_each_drive_ends_the_same(finished, tmp_path):
    moves = []

    def every_other_time():
        moves.append(None)
        if len(moves) % 2:
            raise KeyboardInterrupt

    while True:
        try:
            results = running.run(CONFIG, tmp_path, every_other_time)
            break
        except KeyboardInterrupt:
            pass
    assert len(moves) >= 8
    assert results["grounded"] == finished[1]["grounded"]


def test_the_report_is_offline_and_names_stay_text(finished, trained, tmp_path):
    report([finished[0], trained], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;run &amp; $x$/round-1" in page
    assert "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}


def test_the_forecast_is_narrow_and_near_the_stand_ins_result(grounding, tmp_path):
    """One 90% interval may miss, and each kind of CPU draws another. The benchmark counts how many hold."""
    sizes = {"train__steps": 131072, "train__envs": 256, "train__epoch_steps": 4096, "train__minibatch": 512}
    sim2real.train(tiny(task__steps=100, train__cost_limit=None, **sizes), tmp_path, grounding)
    forecast, real = sim2real.evaluate(tmp_path)["forecast"], sim2real.evaluate(tmp_path, on="real")
    low, high = forecast["return"]
    assert high < 1.3 * low
    assert real["return"] == pytest.approx((low + high) / 2, rel=0.2)
    assert forecast["cost"][0] < real["cost"] < forecast["cost"][1]
    assert forecast["commands_outside_data"] < 0.5


def test_stages_do_not_write_over_each_others_folders(finished, trained, log):
    with pytest.raises(InputError, match="belongs to `run`"):
        sim2real.train(CONFIG, finished[0])
    with pytest.raises(InputError, match="belongs to `train`"):
        running.run(CONFIG, trained, before_moving=pytest.fail)
    with pytest.raises(InputError, match="holds a training"):
        sim2real.ground(CONFIG, log, trained)
    with pytest.raises(InputError, match="is a folder"):
        report([trained], trained)


def test_a_run_folder_serves_as_its_grounding(finished):
    assert (
        load_grounding(CONFIG, finished[0]).identity
        == load_grounding(CONFIG, training_folder(finished[0])).identity
    )


def test_a_key_may_change_until_its_stage_has_run(tmp_path):
    def run(overrides):
        quick = {"run.rounds": 1, "run.episodes": 0, "grounding.method": "none"}
        return running.run(
            sim2real.load_config(CONFIG, quick | overrides), tmp_path, lambda: drives.append(1)
        )

    drives = []
    with pytest.raises(InputError, match="too little driving"):
        run({"grounding.held_out": 0.5, "record.seconds": 9})
    run({"record.seconds": 9, "train.steps": 256})
    assert len(drives) == 1
    with pytest.raises(InputError, match=r"grounding\.held_out was 0.2, now 0.3"):
        run({"record.seconds": 9, "train.steps": 256, "grounding.held_out": 0.3})
