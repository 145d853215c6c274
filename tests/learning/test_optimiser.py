import copy

import torch
from torch import nn

from sim2real.learning.optimiser import ClippedAdam


def test_it_takes_the_steps_of_torchs_own_adam_and_clipping():
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))
    theirs = copy.deepcopy(ours)
    flat, reference = ClippedAdam(ours, 0.5), torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    for scale in (100, 0.01, 1, 10):  # both over and under the limit
        inputs = torch.randn(8, 3)
        for network in (ours, theirs):
            (scale * network(inputs).square().mean()).backward()
        torch.testing.assert_close(flat.step(0.01), nn.utils.clip_grad_norm_(theirs.parameters(), 0.5))
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))
