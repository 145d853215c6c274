from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sim2real.core.arrays import DeviceArrays
from sim2real.core.errors import Diverged
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.learning.algorithms import make_algorithm
from sim2real.learning.collector import Collector
from sim2real.learning.networks.network import NetworkInput
from sim2real.wheeled.simulators.planar import PlanarRobot

from support import drive, tiny
from toys import toy


def collecting(config, rows, steps):
    collector = Collector(partial(embodiment_of(config).sim_env, "planar", rows, None), steps, "cpu")
    algorithm, random = make_algorithm(collector.env.spaces, config.train, "cpu", 0), DeviceArrays("cpu")
    collector.begin(0, algorithm.memory_size)
    return algorithm, lambda: algorithm.collect(collector, 0, random)


def test_episodes_are_totalled_across_epochs_and_end_on_their_true_observation():
    _, collect = collecting(tiny(task__steps=6), 1, 4)
    rollout, summary = collect()
    early = rollout.result.reward.sum().item()
    assert abs(early) > 1e-4  # or else losing it would not show
    assert (len(summary.episodes), summary.longest) == (0, 4)
    rollout, summary = collect()
    assert_allclose(summary.episodes, [[early + rollout.result.reward[:2].sum(), 0, 6]], atol=1e-6)
    assert rollout.result.observation[1, 0, -8:].all()  # its last actions
    assert not rollout.observation[2, 0, -8:].any()


@pytest.mark.parametrize(
    "network",
    [{}, {"kind": "gru", "last_action": True}, {"kind": "lstm", "layer_norm": True, "features": "mlp"}],
)
def test_an_update_sees_the_outputs_that_acted(network):
    """Through episodes' ends, idle steps and cut sequences, and so from the right memories."""
    config = toy("Countdowns-v0", {"env_options.mode": "NEXT_STEP"}, network=network | {"truncation": 3})
    algorithm, collect = collecting(config, 4, 40)
    collect()
    rollout, _ = collect()
    policy, flat = algorithm.policy, rollout.flat
    network_input = NetworkInput(
        policy.normaliser(flat(rollout.observation)), flat(rollout.memory), rollout.follows()
    )
    torch.testing.assert_close(policy(network_input), flat(rollout.policy_step.output))
    first = flat(rollout.totals[..., 2]) == 1
    assert first.any()
    assert not network_input.memory[first].any()
    assert not network_input.follows[first].any()
    assert network_input.memory[~first].any(dim=1).all() == bool(network)


def test_ornstein_uhlenbeck_noise_persists_within_an_episode_only():
    _, collect = collecting(toy("Throttle-v0", algorithm="ddpg", replay__warm_up=0), 2000, 40000)
    noise = collect()[0].policy_step.memory[..., 0].numpy()
    assert_allclose(noise[[0, 1, 10]].std(axis=1), [0.2, 0.2 * np.hypot(1, 0.85), 0.2], rtol=0.06)
    assert np.polyfit(noise[8], noise[9], 1)[0] == pytest.approx(0.85, abs=0.04)
    assert np.polyfit(noise[9], noise[10], 1)[0] == pytest.approx(0, abs=0.04)


class Coasting(PlanarRobot):
    """Rolls to a stop during a pause, as a physical robot does."""

    def unpause(self):
        return drive(self, (0, 0), 20)


def test_after_an_update_a_robot_acts_on_what_it_has_come_to():
    config = tiny(train__network__initial_std=2)
    wheeled = embodiment_of(config)
    collector = Collector(lambda: wheeled.env_on(Coasting(wheeled.rig, 1)), 4, "cpu")
    algorithm, random = make_algorithm(collector.env.spaces, config.train, "cpu", 0), DeviceArrays("cpu")
    collector.begin(0, 0)
    velocity, actions = slice(4, 6), slice(-8, None)
    assert algorithm.collect(collector, 0, random)[0].result.observation[-1, 0, velocity].all()
    first = algorithm.collect(collector, 0, random)[0].observation[0, 0]
    assert not first[velocity].any()
    assert not first[actions].any()


def test_the_first_nan_is_named():
    rollout, _ = collecting(tiny(), 3, 12)[1]()
    rollout.result.observation[1, 2, 4] = rollout.observation[2:, 2] = rollout.policy_step.action[2:, 2] = (
        np.nan
    )
    with pytest.raises(Diverged, match=r"next observation\[4\] of environment 2, at step 1"):
        rollout.check_finite()
