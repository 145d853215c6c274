import torch

from sim2real.learning.algorithm_settings import TrustRegionSettings
from sim2real.learning.optimiser import flattened
from sim2real.learning.trust_region import TrustRegion, conjugate_gradient


def test_conjugate_gradient_matches_a_direct_solve():
    torch.manual_seed(0)
    root, b = torch.randn(6, 6, dtype=torch.float64), torch.randn(6, dtype=torch.float64)
    matrix = root @ root.T + torch.eye(6)
    torch.testing.assert_close(conjugate_gradient(matrix.mv, b, 20), torch.linalg.solve(matrix, b))
    assert not conjugate_gradient(matrix.mv, 0 * b, 20).any()


def test_the_natural_gradient_and_the_line_search_by_hand():
    policy = torch.nn.ParameterList([torch.zeros(2)])
    weights = flattened(policy)
    kl = (torch.tensor([1.0, 3]) * policy[0] ** 2).sum() / 2
    region = TrustRegion(policy, weights, kl, TrustRegionSettings(damping=1, shrink=0.5))
    step = region.natural(torch.tensor([2.0, 2]))
    torch.testing.assert_close(step, torch.tensor([1, 0.5]))
    assert region.search(step, lambda: False) == 0
    assert not policy[0].any()
    assert region.search(step, lambda: policy[0][0] < 0.3) == 0.25
    torch.testing.assert_close(policy[0].data, step / 4)
