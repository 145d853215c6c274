"""The algorithms' arithmetic."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from torch import distributions

import sim2real
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.cpo import Case, solve
from sim2real.learning.algorithms.es import centred_ranks
from sim2real.learning.algorithms.ppo import Ppo
from sim2real.learning.algorithms.sac import squashed_sample
from sim2real.learning.networks.network import NetworkInput
from sim2real.learning.settings import TrainSettings
from sim2real.runs.folder import RunFolder

from support import progress, tiny
from toys import toy


@pytest.mark.parametrize("objective", ["clipped", "adaptive_kl"])
def test_a_ppo_step_follows_its_objectives_gradient(objective):
    torch.manual_seed(0)
    settings = TrainSettings(
        algorithm="ppo", max_gradient_norm=None, entropy_bonus=0.1, ppo={"objective": objective}
    )
    ppo = Ppo(Spaces(observation_size=3, low=(-1, -1), high=(1, 1)), settings, "cpu")
    network_input, action, advantage = (
        NetworkInput(torch.randn(64, 3), None, None),
        torch.randn(64, 2),
        torch.randn(64),
    )
    output = ppo.policy(network_input)
    old = output.detach() + 0.1 * torch.randn(64, 4)
    now, then = (distributions.Normal(part[:, :2], part[:, 2:].exp()) for part in (output, old))
    ratio = (now.log_prob(action) - then.log_prob(action)).sum(dim=1).exp()
    gain = {
        "clipped": torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage),
        "adaptive_kl": ratio * advantage - distributions.kl_divergence(then, now).sum(dim=1),
    }[objective]
    loss = -(gain + 0.1 * now.entropy().sum(dim=1)).mean()
    expected = torch.nn.utils.parameters_to_vector(torch.autograd.grad(loss, list(ppo.policy.parameters())))

    ppo._gradient_step(None, network_input, old, action, ppo.head.log_probability(old, action), advantage)
    first_gradient = ppo.optimiser.momentum / 0.1
    torch.testing.assert_close(first_gradient, expected, atol=1e-6, rtol=1e-4)


def test_the_learning_rate_falls_and_a_large_kl_ends_an_update(tmp_path):
    rates = {"train__learning_rate": 0.004, "train__final_learning_rate": 0}
    sim2real.train(tiny(**rates, train__passes=5, train__ppo__max_kl=1e-7), tmp_path)
    assert_allclose([float(row["learning_rate"]) for row in progress(tmp_path)], [0.004, 0.003, 0.002, 0.001])
    optimiser = RunFolder(tmp_path).load_backup()["learner"]["algorithm"]["optimiser"]
    assert optimiser["steps"] == 4 * 2  # in each epoch, the second step finds that the policy has moved


@pytest.mark.parametrize(("target", "penalties"), [(1e-12, [2, 4, 8, 16]), (100, [0.5, 0.25, 0.125, 0.0625])])
def test_the_kl_penalty_follows_its_target(tmp_path, target, penalties):
    sim2real.train(tiny(train__ppo={"objective": "adaptive_kl", "target_kl": target}), tmp_path)
    assert [float(row["kl_penalty"]) for row in progress(tmp_path)] == penalties


def test_trpo_stays_in_its_region(tmp_path):
    sim2real.train(toy("Throttle-v0", algorithm="trpo", steps=1024), tmp_path)
    assert [0.004 < float(row["kl"]) <= 0.01 for row in progress(tmp_path)] == [True] * 4


def test_cpos_step_matches_a_general_solver_in_every_case():
    random, met = np.random.default_rng(0), set()
    for _ in range(200):
        root, (g, b), excess = random.normal(size=(4, 4)), random.normal(size=(2, 4)), random.normal(0, 0.3)
        h = root @ root.T + np.eye(4)
        up, costly = np.linalg.solve(h, g), np.linalg.solve(h, b)
        solution = solve(g @ up, g @ costly, b @ costly, excess, 0.05)

        region = {"type": "ineq", "fun": lambda x, h=h: 0.05 - x @ h @ x / 2}
        limit = {"type": "ineq", "fun": lambda x, b=b, excess=excess: -excess - b @ x}
        expected = minimize(b.dot, np.zeros(4), constraints=[region], tol=1e-12).x
        if feasible := excess + b @ expected < 0:
            expected = minimize((-g).dot, expected, constraints=[region, limit], tol=1e-12).x
        assert (solution.case is not Case.RECOVERY) == feasible
        assert_allclose(solution.reward * up - solution.cost * costly, expected, atol=1e-4)
        met.add((solution.case, bool(excess > 0)))
    assert len(met) == 5  # free and bound, from either side of the limit; and recovery


@pytest.mark.parametrize(
    ("products", "excess", "expected"),
    [
        ((0, 0, 0), 1, (Case.FREE, 1e6, 0)),  # a step along a gradient of zero
        ((4, 0, 0), 1, (Case.FREE, 0.5, 0)),
        ((1, 1, 1), -0.25, (Case.BOUND, 0, -0.25)),  # reward and cost are one: go as far as the limit
    ],
)
def test_cpos_step_with_degenerate_gradients(products, excess, expected):
    assert solve(*products, excess, 0.5) == pytest.approx(expected)


def test_sacs_log_probability_matches_torchs():
    torch.manual_seed(0)
    output, noise = 0.5 * torch.randn(20, 4, dtype=torch.float64), torch.randn(20, 2, dtype=torch.float64)
    action, log_probability = squashed_sample(output, noise)
    normal = distributions.Normal(output[:, :2], output[:, 2:].exp())
    squashed = distributions.TransformedDistribution(normal, distributions.TanhTransform())
    torch.testing.assert_close(log_probability, squashed.log_prob(action).sum(dim=1))


@pytest.mark.parametrize("target", [0.2, -0.5])
def test_sacs_temperature_steers_its_entropy(tmp_path, target):
    settings = {"steps": 2048, "replay__warm_up": 0, "learning_rate": 0.02}
    sim2real.train(toy("Throttle-v0", algorithm="sac", sac__entropy_per_action=target, **settings), tmp_path)
    assert float(progress(tmp_path)[-1]["entropy"]) == pytest.approx(target, abs=0.07)


@pytest.mark.parametrize(("env", "value"), [("Throttle-v0", 1 / (1 - 0.5)), ("Echo-v0", 1)])
def test_dqn_bootstraps_past_a_truncation_and_not_a_termination(tmp_path, env, value):
    settings = {
        "replay__warm_up": 0,
        "replay__capacity": 256,
        "dqn": {"final_epsilon": 0, "target_interval": 16},
    }
    sim2real.train(toy(env, algorithm="dqn", steps=2048, **settings), tmp_path)
    rows = progress(tmp_path)
    assert float(rows[-1]["value"]) == pytest.approx(value, abs=0.03)
    assert [float(row["epsilon"]) for row in rows[:2]] == pytest.approx([1 - 192 / 409.6, 0])


def test_ranks_are_centred_and_ties_pull_nowhere():
    assert_allclose(centred_ranks(np.array([[9, -3], [4, 4]])), [[0.5, -0.5], [0, 0]])


def test_es_merges_what_its_workers_saw_and_plays_its_minimum(tmp_path):
    sim2real.train(
        toy("Echo-v0", {"env_options.delay": 1}, algorithm="es", steps=1, es__episodes=200), tmp_path
    )
    state = RunFolder(tmp_path).load_backup()["learner"]
    assert state["steps"] == state["policy"]["normaliser.count"] == 2 * 224  # rounds of 2 × 8 pairs
    mean, variance = state["policy"]["normaliser.mean"][0], state["policy"]["normaliser.variance"][0]
    ones = mean - 1  # half of the observations are 2, and the rest 0 or 1
    assert ones == pytest.approx(0.25, abs=0.05)
    assert variance == pytest.approx(2 + ones - mean**2)


def test_cpo_takes_the_steps_that_its_allowance_asks_for(tmp_path):
    sim2real.train(toy("Throttle-v0", algorithm="cpo", cost_limit=1.5, steps=256 * 40), tmp_path)
    assert sum(float(row["step_share"]) == 0 for row in progress(tmp_path)) <= 2


def test_cpo_allows_for_the_cost_that_its_steps_keep_missing_by(tmp_path):
    config = toy("Throttle-v0", algorithm="cpo", cost_limit=1, cost_margin=0.5, steps=1024)
    sim2real.train(config, tmp_path)
    rows = progress(tmp_path)
    excesses = [min(float(row["estimated_cost"]) - 0.5, 1) for row in rows]
    assert min(excesses) > 0
    assert [float(row["optimism"]) for row in rows] == pytest.approx(0.02 * np.cumsum(excesses))
