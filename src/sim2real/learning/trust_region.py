"""Steps that stay within a KL divergence of the policy that acted."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sim2real.learning.algorithm_settings import TrustRegionSettings


def conjugate_gradient(times: Callable[[Tensor], Tensor], b: Tensor, iterations: int) -> Tensor:
    """The x for which `times(x)` is `b`, where `times` is a positive definite matrix's product."""
    x = torch.zeros_like(b)
    residual = direction = b
    error = first_error = b @ b
    for _ in range(iterations):
        if error <= 1e-12 * first_error:
            break
        product = times(direction)
        length = error / (direction @ product)
        x = x + length * direction
        residual = residual - length * product
        last_error = error
        error = residual @ residual
        direction = residual + error / last_error * direction
    return x


class TrustRegion:
    def __init__(self, policy: nn.Module, weights: Tensor, kl: Tensor, settings: TrustRegionSettings) -> None:
        """`kl` is the mean divergence of the policy from a copy of itself: zero, but with its graph."""
        self._parameters = list(policy.parameters())
        self._weights = weights
        self._settings = settings
        self._kl_slope = self.gradient(kl, create_graph=True)

    def gradient(self, value: Tensor, create_graph: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            value, self._parameters, retain_graph=True, create_graph=create_graph, materialize_grads=True
        )
        return torch.cat([part.reshape(-1) for part in parts])

    def natural(self, gradient: Tensor) -> Tensor:
        """`gradient`, divided by the Fisher matrix."""

        def fisher(vector: Tensor) -> Tensor:
            return self.gradient(self._kl_slope @ vector) + self._settings.damping * vector

        return conjugate_gradient(fisher, gradient, self._settings.iterations)

    @torch.no_grad()
    def search(self, step: Tensor, acceptable: Callable[[], bool]) -> float:
        """Take the longest part of `step` that is acceptable, if any, and give its share."""
        start = self._weights.clone()
        for backtracks in range(self._settings.backtracks):
            share = self._settings.shrink**backtracks
            self._weights.copy_(start + share * step)
            if acceptable():
                return share
        self._weights.copy_(start)
        return 0.0
