import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.integrations.gym.logs import Transitions


class LateAndWeak(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("Pendulum-v1"))

    def reset(self, **options):
        self.pending = np.zeros(1, np.float32)
        return self.env.reset(**options)

    def step(self, action):
        action, self.pending = self.pending, action
        return self.env.step(action / 2)


gym.register("LateAndWeak-v0", lambda: LateAndWeak())


def test_a_history_ends_at_its_episodes_start():
    steps = Transitions(np.array([0, 0, 1]), None, np.array([[1], [2], [3]]), None)
    assert steps.histories(2)[..., 0].tolist() == [[1, 0], [2, 1], [3, 0]]


@pytest.mark.long
def test_a_target_that_is_the_simulator_gives_a_doubtful_grounding(tmp_path):
    config = sim2real.load_config("ppo-pendulum", {"real.env": "Pendulum-v1"})
    sim2real.record(config, tmp_path / "log", 30)
    result = sim2real.ground(config, tmp_path / "log", tmp_path / "g")
    assert result["verdict"] == "doubtful"
    assert [each["kind"] for each in result["findings"]] == ["no_improvement"]
    assert "grounding.fields" in result["warnings"][0]


def test_a_grounded_pendulum_swings_as_its_target_does(tmp_path):
    config = sim2real.load_config(
        "ppo-pendulum", {"real.env": "LateAndWeak-v0", "grounding.fields": [2], "grounding.memory": 0.2}
    )
    sim2real.record(config, tmp_path / "log", 300)
    errors = sim2real.ground(config, tmp_path / "log", tmp_path / "g")
    assert errors["grounded"]["field_error"] < errors["ungrounded"]["field_error"] / 2
    assert errors["verdict"] == "good"

    def swing(**options):
        env = sim2real.make(config, **options)
        env.reset(seed=0)
        return [env.step([2 * (-1) ** (n // 3)])[0][2] for n in range(10)]

    real = swing(on="real")
    assert_allclose(swing(grounding=tmp_path / "g"), real, atol=0.15)
    assert not np.allclose(swing(), real, atol=0.5)
