from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from sim2real.embodiments.catalogue import embodiment_of
from sim2real.learning.learner import Phase
from sim2real.pipeline.training import train_with
from sim2real.runs.folder import RunFolder

from support import progress
from toys import Throttle, toy


class Geared(Throttle):
    """Pays `gain` for each unit of throttle, and costs the throttle itself."""

    def __init__(self, gain=1):
        self.gain = gain

    def step(self, action):
        return np.zeros(1, np.float32), self.gain * float(action[0]), False, False, {"cost": float(action[0])}


gym.register("Geared-v0", Geared, max_episode_steps=10)


def geared(gain, count):
    return embodiment_of(toy("Geared-v0", {"env_options.gain": gain})).sim_env("env", count, None)


def train(folder, *stretches, **settings):
    """Each stretch is a name, its last step, and the gains that it trains and evaluates with."""
    starts = [0, *(stretch[1] for stretch in stretches)]
    phases = [
        Phase(name, start, end, partial(geared, trained, 8), partial(geared, judged, 1))
        for start, (name, end, trained, judged) in zip(starts, stretches, strict=False)
    ]
    config = toy("Geared-v0", steps=starts[-1], epoch_steps=80, evaluation_episodes=1, **settings)
    train_with(config, folder, None, phases=phases)
    return RunFolder(folder).load_backup()["learner"]["best"]


def last(folder, name):
    return float(progress(folder)[-1][f"evaluation_{name}"])


def test_a_finish_that_spoils_the_policy_loses_to_the_one_before_it(tmp_path):
    best = train(tmp_path, ("fast", 160, 1, 1), ("final", 640, -1, 2))
    assert (best["steps"], best["phase"]) == (160, "final")
    assert best["return"] == pytest.approx(2 * float(progress(tmp_path)[1]["evaluation_return"]))
    assert best["return"] > last(tmp_path, "return")


def test_a_finish_that_improves_the_policy_wins_whatever_was_scored_before(tmp_path):
    assert train(tmp_path, ("fast", 80, 1, 100), ("final", 240, 1, 1))["steps"] == 240


def test_a_finish_over_the_limit_loses_to_a_policy_within_it(tmp_path):
    heedless = {"cost_limit": 5, "multiplier": {"proportional": 0, "integral": 0, "derivative": 0}}
    best = train(tmp_path, ("fast", 80, -1, 1), ("final", 800, 1, 1), **heedless)
    assert best["cost"] < 5 < last(tmp_path, "cost")


def test_with_more_steps_a_finished_policy_is_beaten_only_on_the_final_simulator(tmp_path):
    first = train(tmp_path, ("fast", 80, 1, 1), ("final", 160, 1, 1))
    second = train(tmp_path, ("fast", 640, -1, -1), ("final", 720, -1, 1))
    assert second["steps"] == first["steps"]
    third = train(tmp_path, ("fast", 2400, 1, 1), ("final", 3200, -1, 1))
    assert third["steps"] == 2400
