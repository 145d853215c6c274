"""Every command, with an environment in the place of robot and task."""

import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import sim2real
from sim2real.integrations.gym import logs
from sim2real.pipeline.deployment import check, deploy
from sim2real.pipeline.running import run

from support import cli, progress


class Rig(gym.Wrapper):
    """A weak pendulum that writes down what is done to it, as hardware that must not be doubled would."""

    diary: list
    fails_at = None

    def __init__(self):
        super().__init__(gym.make("Pendulum-v1", max_episode_steps=20))
        self.diary.append("made")

    def reset(self, **options):
        self.diary.append("reset")
        return self.env.reset(**options)

    def step(self, action):
        if self.diary.count("step") == self.fails_at:
            raise OSError("the cable is out")
        self.diary.append("step")
        return self.env.step(action / 2)

    def close(self):
        self.diary.append("closed")


gym.register("PendulumRig-v0", lambda: Rig())

TRAIN = {"steps": 128, "epoch_steps": 64, "envs": 4, "minibatch": 32, "evaluation_episodes": 2}
CONFIG = sim2real.load_config(
    "ppo-pendulum",
    {"real.env": "PendulumRig-v0", "train": TRAIN, "env_options.max_episode_steps": 20, "record.seconds": 60},
)


@pytest.fixture
def diary():
    Rig.diary, Rig.fails_at = [], None
    return Rig.diary


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    Rig.diary, folder, asked = [], tmp_path_factory.mktemp("run"), []
    return folder, run(CONFIG, folder, before_moving=lambda: asked.append(len(Rig.diary))), asked


def test_run_asks_before_each_drive_and_reports(finished):
    folder, result, asked = finished
    assert asked[0] == 0
    assert len(asked) == 2
    assert (result["grounding"]["seconds"], result["grounded"]["episodes"]) == (60, 5)
    assert result["grounded"]["played_on"] == "real environment"
    assert "off by field error" in (folder / "report.html").read_text()


def test_grounding_lowers_the_replay_error_on_another_drive(finished, diary, tmp_path):
    for seed in (1, 2):
        sim2real.record(sim2real.load_config(CONFIG, {"seed": seed}), tmp_path / str(seed), 10)
    before, after = sim2real.replay(CONFIG, tmp_path), sim2real.replay(CONFIG, tmp_path, finished[0])
    assert before["windows"] == after["windows"] == 200
    assert after["field_error"] < before["field_error"] / 2


def test_hardware_is_made_once_and_a_stand_in_many_times(finished, diary):
    sim2real.evaluate(finished[0], "real", 3)
    assert (diary.count("made"), diary.count("step"), diary[-1]) == (1, 60, "closed")
    assert sim2real.evaluate(finished[0], "real", 3, {"real.backend": "standin"})["played_on"] == "stand-in"
    assert diary.count("made") == 4


@pytest.mark.parametrize("command", [("evaluate", "--on", "real"), ("deploy", "--episodes", 1)])
def test_the_command_line_asks_first(finished, command):
    arguments = command[0], finished[0], *command[1:], "--json", "--set", "real.env=Pendulum-v1"
    refused = cli(*arguments)
    assert (refused.returncode, "the environment 'Pendulum-v1'" in refused.stderr) == (2, True)
    assert json.loads(cli(*arguments, "--yes").stdout)["return"] < 0


def test_check_moves_nothing_and_compares_the_two(diary):
    assert check(CONFIG)["ready"]
    assert diary == ["made", "closed"]
    with pytest.raises(sim2real.InputError, match="other observations or actions"):
        check(sim2real.load_config(CONFIG, {"real.env": "MountainCarContinuous-v0"}))
    with pytest.raises(sim2real.InputError, match=r"real\.env names, and that is unset"):
        check(sim2real.load_config("ppo-pendulum"))


def test_a_failure_is_a_stop_and_loses_no_step(finished, diary, tmp_path):
    Rig.fails_at = 30
    with pytest.raises(sim2real.SafetyStop, match="raised OSError"):
        sim2real.record(CONFIG, tmp_path, 10)
    assert (len(logs.read(tmp_path).action), diary[-1]) == (30, "closed")
    with pytest.raises(sim2real.SafetyStop, match="raised OSError"):
        deploy(finished[0])


def test_an_action_that_is_not_finite_is_not_sent(diary):
    env = sim2real.make(CONFIG, on="real")
    env.reset()
    with pytest.raises(sim2real.SafetyStop, match="not finite"):
        env.step([np.nan])
    assert "step" not in diary


def test_resuming_on_hardware_repeats_no_action(diary, tmp_path):
    on_it = {"train": {"target": "real", "steps": 30, "epoch_steps": 30, "evaluations": 1}}
    sim2real.train(sim2real.load_config(CONFIG, on_it), tmp_path)
    diary.clear()
    sim2real.train(sim2real.load_config(CONFIG, on_it | {"train.steps": 60}), tmp_path)
    assert [row["steps"] for row in progress(tmp_path)] == ["30", "60"]
    assert (diary.count("made"), diary.count("step")) == (1, 30 + 2 * 20)


def test_an_episode_is_filmed(finished, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    sim2real.evaluate(finished[0], video=tmp_path / "swing.gif")
    with Image.open(tmp_path / "swing.gif") as film:
        assert (film.n_frames, film.size) == (20, (500, 500))
