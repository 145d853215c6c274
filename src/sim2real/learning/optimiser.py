"""torch's fused Adam, with gradient clipping, over flat buffers.

With networks this small, the time goes on bookkeeping for each tensor. So each part's weights and
gradients become views of one vector.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sim2real.core.state import Stateful


class ClippedAdam(Stateful):
    """For one part of a learner, which must already be on its device."""

    saved = ("steps", "momentum", "variance")

    def __init__(self, part: nn.Module, max_norm: float) -> None:
        parameters, self._max_norm = list(part.parameters()), max_norm
        self._weights = nn.utils.parameters_to_vector(parameters).detach()
        self._gradient, self.momentum, self.variance = (torch.zeros_like(self._weights) for _ in range(3))
        self.steps = self._weights.new_zeros(())
        sizes = [parameter.numel() for parameter in parameters]
        for parameter, weights, gradient in zip(
            parameters, self._weights.split(sizes), self._gradient.split(sizes), strict=True
        ):
            parameter.data, parameter.grad = weights.view_as(parameter), gradient.view_as(parameter)

    def step(self, learning_rate: float) -> Tensor:
        """Follow the gradient, clear it, and give the norm that it had before clipping."""
        norm = torch.linalg.vector_norm(self._gradient)
        self._gradient *= (self._max_norm / (norm + 1e-6)).clamp(max=1)
        adam(
            [self._weights],
            [self._gradient],
            [self.momentum],
            [self.variance],
            [],
            [self.steps],
            fused=True,
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-5,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
        self._gradient.zero_()
        return norm
