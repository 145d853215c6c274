"""A doubtful grounding, a forecast and a real result, as each later command tells of them."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

import sim2real
from sim2real import summaries
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.wheeled.pictures import WheeledPictures
from sim2real.pipeline import policies
from sim2real.pipeline.deployment import deploy, export
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.forecasting import Forecaster
from sim2real.pipeline.reporting import report
from sim2real.pipeline.running import run

from support import ROOT
from toys import toy

STORED = ROOT / "tests/released/formats-1/run"
CONFIG = sim2real.load_config(STORED / "config.yaml")
DOUBT = "The delay sits on its bound."
WIDE = {
    "return": [-9.0, 9.0],
    "cost": [0.0, 99.0],
    "guard_share": [0, 1],
    "commands_outside_data": 0.0,
    "advice": [],
}


@pytest.fixture(autouse=True)
def forecast(monkeypatch):
    """What is forecast, for a test to change. The plots are left out, for speed."""
    said = dict(WIDE)
    for method in ("forecast", "regardless"):
        monkeypatch.setattr(Forecaster, method, lambda *_, **__: dict(said))
    monkeypatch.setattr(WheeledPictures, "plots", lambda *_: [])
    return said


@pytest.fixture(scope="module")
def doubtful(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubtful")
    load_grounding(CONFIG, STORED).model_copy(update={"warnings": [DOUBT]}).save(folder / "g")
    return folder / "t", sim2real.train(CONFIG, folder / "t", folder / "g")


@pytest.fixture
def folder(doubtful, tmp_path):
    return shutil.copytree(doubtful[0], tmp_path / "t")


def page(*folders):
    text = Path(report(list(folders))["file"]).read_text()
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


def stored(folder):
    return [entry["result"] for entry in json.loads((folder / "real_results.json").read_text())["results"]]


def test_every_stage_repeats_the_warnings(doubtful, folder, tmp_path):
    described = embodiment_of(CONFIG).grounder.describe(load_grounding(CONFIG, folder))
    assert summaries.ground(described).endswith(f"Verdict: doubtful\nWarning: {DOUBT}")
    warnings = doubtful[1]["warnings"]
    assert warnings[0] == DOUBT
    assert "learned nothing" in warnings[-1]
    assert sim2real.evaluate(folder, episodes=1)["warnings"] == warnings
    assert export(folder, tmp_path / "p.onnx")["warnings"] == warnings
    for text in (summaries.train(doubtful[1]), (folder / "train.log").read_text(), page(folder)):
        assert all(warning in text for warning in warnings)


def test_the_policy_file_alone_warns_before_the_robot_moves(doubtful, tmp_path, caplog):
    for name in ("policy.onnx", "config.yaml"):
        shutil.copy(doubtful[0] / name, tmp_path)
    logged = []
    result = deploy(tmp_path, before_moving=lambda config: logged.append(caplog.text))
    *carried, about_the_folder = result["warnings"]
    assert carried == doubtful[1]["warnings"]
    assert "grounding.pkl is missing" in about_the_folder
    assert "grounding is doubtful" in logged[0]
    assert DOUBT in logged[0]


def test_a_doubtful_fit_may_only_lengthen_the_guards_response_time(folder, monkeypatch):
    assert policies.load_trained(STORED, None)[0].real.guard.response_time < 0.6
    assert policies.load_trained(folder, None)[0].real.guard.response_time == 0.6
    monkeypatch.setattr("sim2real.embodiments.wheeled.grounder.response_time", lambda *_: 1.2)
    assert embodiment_of(CONFIG).grounder.measured(load_grounding(CONFIG, folder))["response_time"] == 1.2


def test_a_real_result_is_set_beside_its_forecast(folder, forecast):
    assert "outside the forecast" not in summaries.evaluate(sim2real.evaluate(folder, "real", 1))
    forecast["return"] = [9.7, 20.1]
    result = sim2real.evaluate(folder, "real", 2, {"real.standin.delay": 0.3})
    assert "outside the forecast of 9.70 to 20.10" in result["warnings"][-1]
    assert stored(folder)[1:] == [result]
    beside = r"On the stand-in .* -9.0 to 9.0 .* with real.standin.delay=0.3 .* 9.7 to 20.1 .* lies outside"
    assert re.search(beside, page(folder))


def test_a_real_result_is_stale_once_the_policy_has_trained_on(tmp_path):
    real = {"real.env": "Throttle-v0", "real.backend": "standin"}
    sim2real.train(toy("Throttle-v0", real, algorithm="ppo", steps=256), tmp_path)
    sim2real.evaluate(tmp_path, "real", 1)
    sim2real.train(toy("Throttle-v0", real, algorithm="ppo", steps=1024), tmp_path)
    text = page(tmp_path)
    assert "Left out: 1 of its evaluations" in text
    assert "On the stand-in" not in text


def test_only_a_real_result_of_the_trainings_own_task_is_stored(folder):
    sim2real.evaluate(folder, "sim", 1)
    sim2real.evaluate(folder, "real", 1, {"task.steps": 5})
    assert not (folder / "real_results.json").exists()
    sim2real.evaluate(folder, "real", 1, {"task.steps": CONFIG.task.steps})
    assert stored(folder)[0]["overrides"] == {}


def test_a_result_that_cannot_be_stored_is_still_given(folder, monkeypatch, caplog):
    def refuse(path, data):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr("sim2real.core.files.write_atomically", refuse)
    assert sim2real.evaluate(folder, "real", 1)["episodes"] == 1
    assert "not stored: [Errno 13]" in caplog.text


def test_run_keeps_its_own_evaluation_and_a_forecast_may_decline(tmp_path, forecast):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (folder / "round-1/training/evaluation.json").unlink()
    forecast.clear()
    forecast["declined"] = "Half of its commands were never recorded."
    assert forecast["declined"] in summaries.evaluate(sim2real.evaluate(folder, "real", 1))
    results = run(CONFIG, folder, before_moving=lambda: None)
    assert results["grounded"]["episodes"] == CONFIG.run.episodes
    assert forecast["declined"] in summaries.run(results)
    assert page(folder).count(forecast["declined"]) == 2


def test_scores_of_different_simulators_never_share_a_table(folder, tmp_path):
    sim2real.train(CONFIG, tmp_path / "bare")
    report([folder, tmp_path / "bare"], tmp_path / "r.html")
    sections = re.findall(
        r"<h3>On (planar, \w+).*?<table>(.*?)</table>", (tmp_path / "r.html").read_text(), re.S
    )
    rows = [(name, table.count("■")) for name, table in sections]
    assert rows == [("planar, grounded", 1), ("planar, ungrounded", 1)]
