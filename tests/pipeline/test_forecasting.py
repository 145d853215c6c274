"""A forecast beside what then happens on a driver, and why the two differ when they do."""

import shutil

import numpy as np
import pytest

import sim2real
from sim2real import summaries
from sim2real.core import geometry
from sim2real.pipeline import misses, running
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.forecasting import Forecaster

from support import tiny


class Base:
    """A late and sluggish base, in a round room of the radius `room`."""

    def __init__(self, gain=0.9, noise=0.001, room=25.0, start=(0, 0, 0)):
        self.gain, self.noise, self.room = gain, noise, room
        self.pose, self.velocity = np.array(start, float), np.zeros(3)
        self.sent = [(0, 0), (0, 0)]
        self.random = np.random.default_rng(0)

    def send(self, command):
        self.sent[-1] = command

    def advance(self, seconds):
        speed, turn = self.sent.pop(0)
        self.sent.append(self.sent[-1])
        self.velocity += 0.5 * (self.gain * np.array([speed, 0, turn]) - self.velocity)
        self.pose = geometry.advance(self.pose, self.velocity, seconds)

    def read(self):
        place = complex(*self.pose[:2]) * np.exp(-1j * (self.pose[2] + geometry.fan(90)))
        scan = np.sqrt(self.room**2 - place.imag**2) - place.real
        return {"pose": self.pose + self.noise * self.random.normal(size=3), "scan": scan}

    def close(self): ...


ON_A_BASE = {
    "real": {"backend": "driver", "driver": "test_forecasting:Base", "guard": {"geofence": None}},
    "real.driver_folder": __file__.rpartition("/")[0],
    "real.guard.blind_timeout": None,
    "robot.lidar.beams": 90,
    "task.steps": 100,
    "train.cost_limit": None,
}


@pytest.fixture(scope="module")
def policy(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    config = sim2real.load_config(tiny(), ON_A_BASE)
    sim2real.record(config, folder / "log", 60)
    sim2real.ground(config, folder / "log", folder / "grounding")
    sim2real.train(config, folder / "policy", folder / "grounding", start_from=trained)
    return folder / "policy"


@pytest.fixture
def folder(policy, tmp_path):
    return shutil.copytree(policy, tmp_path / "policy")


def test_every_measure_has_an_interval_and_deploy_shows_it_before_it_asks(folder, monkeypatch, caplog):
    result = sim2real.evaluate(folder, "real", 6)
    forecast = result["forecast"]
    assert "misses" not in result
    assert forecast["return"][0] < result["return"] < forecast["return"][1]
    assert forecast["terms"].keys() == result["terms"].keys()
    assert forecast["guard_share"][0] <= result["guard_share"] <= forecast["guard_share"][1]

    def no_simulator(*_):
        raise ModuleNotFoundError("No module named 'mujoco'")

    monkeypatch.setattr(Forecaster, "forecast", no_simulator)
    caplog.set_level("INFO")
    caplog.clear()
    asked_after = []
    assert deploy(folder, before_moving=lambda _: asked_after.append(caplog.text))["forecast"] == forecast
    assert "Forecast for the real robot" in asked_after[0]
    assert "forecast" not in deploy(folder, overrides={"real.guard.speed_scale": 0.5})
    assert "No forecast can be made here" in caplog.text


def test_an_ungrounded_policy_is_said_to_have_no_forecast(trained, caplog):
    caplog.set_level("INFO")
    assert "forecast" not in sim2real.evaluate(trained, episodes=1)
    assert "ungrounded, so there is no forecast" in caplog.text


@pytest.mark.long
def test_deploy_makes_a_forecast_where_none_is_stored(folder):
    slowed, free = (deploy(folder, overrides={"real.guard.speed_scale": scale}) for scale in (0.3, 1))
    assert slowed["forecast"]["return"][1] < free["forecast"]["return"][0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "cause", "advice"),
    [
        ({"gain": 0.4}, "model", "ground again"),
        ({"room": 1.0}, "guard", "what it met on the robot alone"),
        ({"noise": 0.02}, "sensors", "Mend them"),
    ],
)
def test_a_miss_is_laid_to_its_cause(folder, fault, cause, advice):
    reads_noise = {"task.rewards.velocity_change": -0.2} if cause == "sensors" else {}
    result = sim2real.evaluate(folder, "real", 12, {"real.driver_options": fault} | reads_noise)
    miss = result["misses"][0]
    assert miss["cause"] == cause
    assert advice in miss["sentence"]
    assert ("ground again" in summaries.evaluate(result)) == (cause == "model")


@pytest.mark.long
def test_a_miss_is_laid_to_starts_that_the_task_never_has(folder):
    far = {"real.driver_options": {"start": [90, 0, 0], "room": 100}, "task.frame": "odom"}
    result = sim2real.evaluate(folder, "real", 6, far)
    assert result["misses"][0]["cause"] == "starts"


@pytest.mark.parametrize(
    ("cost", "interval", "is_narrow"),
    [(2.3, [1.5, 3.1], True), (2.5, [1.7, 3.3], False), (2.1, None, True), (2.2, None, False)],
)
def test_a_miss_within_a_standard_error_is_laid_to_chance(cost, interval, is_narrow):
    result = {"cost": cost, "cost_interval": interval, "forecast": {"cost": [0.4, 2.0]}}
    assert misses._is_narrow("cost", result) == is_narrow


@pytest.mark.parametrize(
    ("score", "outside", "cause", "reason"),
    [
        (11, 0.2, None, "20% of the policy's commands"),
        (5, 0.0, "model", "the model is wrong"),
        (20, 0.0, "model", ""),
        (5, 0.0, "guard", ""),
    ],
)
def test_only_what_a_recording_would_mend_is_a_reason_for_a_further_round(score, outside, cause, reason):
    forecast = {"return": [10, 12], "cost": [0, 1], "commands_outside_data": outside}
    found = [{"measure": "return", "cause": cause}] if cause else []
    said = running._reason_to_go_on({"return": score, "cost": 0, "forecast": forecast, "misses": found})
    assert reason in said
    assert bool(said) == bool(reason)


@pytest.mark.long
def test_run_takes_a_further_round_when_the_policy_goes_beyond_its_recording(tmp_path, monkeypatch):
    config = tiny(run={"compare": False, "episodes": 2}, record__seconds=30)
    assert "further_round" not in running.run(config, tmp_path, lambda: None)
    assert not (tmp_path / "round-2").exists()
    monkeypatch.setattr(running, "_BEYOND_THE_DATA", -1)
    result = running.run(config, tmp_path, lambda: None)
    assert "further round, since 0% of the policy's commands go beyond" in summaries.run(result)
    assert [path.name for path in sorted(tmp_path.glob("round-*"))] == ["round-1", "round-2"]
