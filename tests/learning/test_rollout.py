import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sim2real.core.arrays import DeviceArrays
from sim2real.core.errors import Diverged
from sim2real.learning.networks import GaussianPolicy, Normaliser
from sim2real.learning.rollout import Collector, Rollout, generalised_advantages
from sim2real.learning.settings import NetworkSettings
from sim2real.pipeline.assembly import sim_batch

from support import tiny


@pytest.mark.parametrize(
    ("terminated", "ended", "expected"),
    [
        (False, False, [1 + 0.25 * 4.625, 4 + 0.25 * 2.5, 2.5]),
        (False, True, [2, 4, 2.5]),
        (True, True, [1, 0, 2.5]),
    ],
    ids=["going on", "truncated", "terminated"],
)
def test_advantages_by_hand(terminated, ended, expected):
    """The errors are 1, 4 and 2.5; or 0 in the middle, if it may not bootstrap from the 8."""
    gains, values, next_values = torch.tensor([[1.0, 2, 3], [1, 2, 1], [2, 8, 1]])[..., None, None]
    flags = [torch.tensor([[False], [flag], [False]]) for flag in (terminated, ended)]
    assert generalised_advantages(gains, values, next_values, *flags, 0.5, 0.5).flatten().tolist() == expected


def test_the_normaliser_matches_numpy_over_uneven_batches():
    data, normaliser = np.random.default_rng(0).normal(5, 3, (100, 2)), Normaliser(2)
    for batch in np.split(data, [1, 30]):
        normaliser.update(torch.tensor(batch, dtype=torch.float32))
    assert_allclose(normaliser.mean, data.mean(axis=0), rtol=1e-5)
    assert_allclose(normaliser.variance, data.var(axis=0), rtol=1e-5)


def test_episodes_are_totalled_across_epochs_and_end_on_their_true_observation():
    batch = sim_batch(tiny(task__steps=6), "planar", 1, None)
    collector, random = Collector(batch, 4, seed=0, device="cpu"), DeviceArrays("cpu")
    policy = GaussianPolicy(batch.observation_size, batch.action_low, batch.action_high, NetworkSettings())
    rollout = collector.collect(policy, random)
    early = rollout.result.reward.sum().item()
    assert len(collector.finished_episodes(rollout)) == 0
    torch.testing.assert_close(rollout.mean_action, policy.mean(policy.normaliser(rollout.observation)))
    rollout = collector.collect(policy, random)
    assert_allclose(
        collector.finished_episodes(rollout), [[early + rollout.result.reward[:2].sum(), 0, 6]], atol=1e-6
    )
    assert rollout.result.observation[1, 0, -8:].all()  # its last actions
    assert not rollout.observation[2, 0, -8:].any()


def test_the_first_nan_is_named():
    rollout = Rollout.empty(4, sim_batch(tiny(), "planar", 3, None)).on("cpu")
    rollout.result.observation[1, 2, 4] = rollout.observation[2:, 2] = rollout.action[2:, 2] = np.nan
    with pytest.raises(Diverged, match=r"next observation\[4\] of environment 2, at step 1"):
        rollout.check_finite()
