import gymnasium as gym
import numpy as np
import pytest
import torch

import sim2real
from sim2real.core.errors import Diverged
from sim2real.learning.learner import merit
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.ppo import Ppo
from sim2real.learning.ppo_lagrangian import PidMultiplier
from sim2real.learning.settings import MultiplierSettings, TrainSettings
from sim2real.runs.folder import RunFolder

from support import progress, tiny


class Throttle(gym.Env):
    """Ten steps, each paying the action x and costing x²: under a limit of 2.5, the best x is 0.5."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Box(0, 1, (1,))

    def __init__(self, breaks_after=np.inf):
        self.steps_left = breaks_after

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps_left -= 1
        reward = float(action[0]) if self.steps_left >= 0 else np.nan
        return np.zeros(1, np.float32), reward, False, False, {"cost": float(action[0] ** 2)}


gym.register("Throttle-v0", Throttle, max_episode_steps=10)
gym.register("BrokenThrottle-v0", Throttle, max_episode_steps=10, kwargs={"breaks_after": 70})


def throttle(**overrides):
    settings = {
        "env": "Throttle-v0",
        "train__steps": 25600,
        "train__discount": 0.1,
        "train__evaluations": 1,
        "train__learning_rate": 0.01,
        "train__final_learning_rate": 0.003,
    }
    return tiny(**settings | overrides)


def test_ppo_maximises_return(tmp_path):
    config = throttle(train__algorithm="ppo", train__cost_limit=None)
    assert sim2real.train(config, tmp_path)["return"] > 9.5


def test_constrained_ppo_settles_at_the_limit(tmp_path):
    result = sim2real.train(
        throttle(
            train__cost_limit=2.5, train__multiplier={"margin": 0.1, "proportional": 1, "integral": 0.1}
        ),
        tmp_path,
    )
    assert 3.8 < result["return"] <= 5
    assert result["cost"] <= 2.5


def test_a_policy_learns_to_reach_goals(trained):
    assert sim2real.evaluate(trained, episodes=20)["return"] > 8


def test_the_multiplier_by_hand():
    gains = MultiplierSettings(margin=0.5, proportional=1, integral=0.1, derivative=2, smoothing=0.5)
    multiplier = PidMultiplier(4, gains)
    assert multiplier.update(6) == pytest.approx(0.5 + 0.1 + 2 * 0.5)  # (6 - 2) / 4 is an error of 1
    assert multiplier.update(2) == pytest.approx(0.25 + 0.1)  # a falling cost has no derivative term
    assert multiplier.update(0) == 0


def test_policies_within_the_limit_rank_by_return_and_the_rest_by_cost():
    ranked = [(50, 9), (1, 4), (5, 0), (20, 3)]
    assert sorted(set(ranked), key=lambda scores: merit(*scores, limit=3)) == ranked


def test_the_learning_rate_falls_and_a_large_kl_ends_an_update(tmp_path):
    config = tiny(
        train__learning_rate=0.004, train__final_learning_rate=0, train__passes=5, train__max_kl=1e-12
    )
    sim2real.train(config, tmp_path)
    assert [float(row["learning_rate"]) for row in progress(tmp_path)] == pytest.approx(
        [0.004, 0.003, 0.002, 0.001]
    )
    optimiser = RunFolder(tmp_path).load_backup()["learner"]["algorithm"]["policy_optimiser"]
    assert optimiser["steps"] == 4 * 2  # in each epoch, the second step finds that the policy has moved


def test_a_nan_stops_training_and_the_last_good_backup_stays(tmp_path):
    with pytest.raises(
        Diverged, match="epoch 3: nan first appeared in the reward of environment 0, at step 6"
    ):
        sim2real.train(throttle(env="BrokenThrottle-v0"), tmp_path)
    assert RunFolder(tmp_path).load_backup()["learner"]["steps"] == 512


def test_a_step_follows_the_gradient_of_the_clipped_objective():
    torch.manual_seed(0)
    settings = TrainSettings(algorithm="ppo", max_gradient_norm=1e9)
    policy = GaussianPolicy(3, -np.ones(2), np.ones(2), settings.network)
    inputs, action, advantage = torch.randn(64, 3), torch.randn(64, 2), torch.randn(64)
    exact = torch.distributions.Normal(policy.mean(inputs), policy.log_std.exp()).log_prob(action).sum(dim=1)
    old = exact.detach() + 0.3 * torch.randn(64)
    ratio = (exact - old).exp()
    loss = -torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()
    expected = torch.nn.utils.parameters_to_vector(torch.autograd.grad(loss, list(policy.parameters())))

    ppo = Ppo(policy, settings, "cpu")
    figures = ppo._descend(0.0, inputs, action, old + np.log(2 * np.pi), advantage, torch.zeros(64, 1))
    assert figures["policy_loss"] == pytest.approx(loss.item(), abs=1e-5)
    torch.testing.assert_close(ppo.policy_optimiser.momentum, 0.1 * expected)
