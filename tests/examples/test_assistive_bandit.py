import importlib
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT

EXAMPLE = ROOT / "examples" / "assistive_bandit"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module


def test_each_person_by_hand(example):
    people, random = example("people"), np.random.default_rng(0)

    def shares(name, won=True):
        history = [[20, 1, 20, 20], [16, 0, 2, 2], [0, 0, 1, 0]]
        seen = people.Experience(*np.repeat(np.array(history)[:, None], 4000, axis=1), np.full(4000, won))
        return np.bincount(people.PEOPLE[name](seen, random), minlength=4) / 4000

    assert shares("epsilon-greedy") == pytest.approx([0.925, 0.025, 0.025, 0.025], abs=0.012)
    assert shares("win-stay-lose-shift").tolist() == [0, 0, 1, 0]
    assert shares("win-stay-lose-shift", won=False) == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3], abs=0.025)
    assert shares("ucb").tolist() == [0, 1, 0, 0]  # 0 + 2.87, against 0.8 + 0.64
    assert shares("thompson")[1] == pytest.approx(5 * 6 / (22 * 23), abs=0.012)  # E (1 - Beta(17, 5))²


def test_an_override_is_penalised(example):
    rewards = []
    for penalty in (0, 0.25):
        bandit = example("bandit").AssistiveBandit(20, override_penalty=penalty)
        bandit.reset(seed=0)
        overridden = bandit.choice != 0
        rewards.append(bandit.step(np.zeros(20, int))[1])
    assert rewards[0] - rewards[1] == pytest.approx(0.25 * overridden)


def test_information_by_hand(example):
    games = example("games").Games(np.arange(4), None, None, None)
    arms = np.array([[1, 2, 3, 0], [0, 0, 2, 2], [1, 1, 1, 1]])
    assert games.information(arms) == pytest.approx([2, 1, 0])
    assert games.accuracy(arms).tolist() == [0, 0.5, 0.25]


@pytest.mark.long
def test_it_runs_as_its_readme_says(tmp_path):
    command = [sys.executable, EXAMPLE / "run.py", tmp_path, "--person", "ucb", "--steps", "1"]
    output = subprocess.check_output(command, text=True)
    assert output.count("±") == 8
    assert output.count("The best arm is") == 3
    assert (tmp_path / "rounds.png").stat().st_size > 10_000
