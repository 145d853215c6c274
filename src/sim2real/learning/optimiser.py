"""torch's fused Adam, with gradient clipping, over flat buffers.

With networks this small, the time goes on bookkeeping for each tensor. So each part's weights and
gradients become views of one vector. With `torch.optim.Adam` and `clip_grad_norm_` instead, a whole
training takes about 20% longer for PPO and SAC on Pendulum, and 9% for the planar demo
(benchmarks/stock_torch.py).
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sim2real.core.mirror import Mirror
from sim2real.core.state import Checkpoint, Stateful

_DRIFT = 1e-3  # by rounding, between a weight and its image


def flattened(part: nn.Module) -> Tensor:
    """All of the part's weights. To change this vector is to change them."""
    weights = nn.utils.parameters_to_vector(part.parameters()).detach()
    for parameter, view in _views(part, weights):
        parameter.data = view
    return weights


def _views(part: nn.Module, vector: Tensor) -> Iterator[tuple[nn.Parameter, Tensor]]:
    parameters = list(part.parameters())
    for parameter, piece in zip(parameters, vector.split([p.numel() for p in parameters]), strict=True):
        yield parameter, piece.view_as(parameter)


class ClippedAdam(Stateful):
    """Adam for one part of a learner, which must already be on its device."""

    saved = ("steps", "momentum", "variance")

    def __init__(self, part: nn.Module, max_norm: float | None) -> None:
        self.weights = flattened(part)
        self._max_norm = max_norm
        self.mirror: Mirror | None = None
        self.gradient = torch.zeros_like(self.weights)
        self.momentum = torch.zeros_like(self.weights)
        self.variance = torch.zeros_like(self.weights)
        self.steps = self.weights.new_zeros(())
        for parameter, view in _views(part, self.gradient):
            parameter.grad = view

    def tie(self, mirror: Mirror | None) -> None:
        """Keep the weights equal to their `mirror`, by following the mean of the gradient and its image.

        New weights are made so. Those that were trained otherwise stay untied.

        Tied weights cost nothing extra, and export as a plain network. Learning from mirrored samples would
        double an update's work, for no better policy.
        """
        self.mirror = mirror and mirror.on(self.weights)
        if self.mirror and not self.steps:
            places = torch.arange(len(self.weights), device=self.weights.device)
            images = self.mirror(self.weights)
            own = torch.where(self.mirror.order == places, (self.weights + images) / 2, self.weights)
            self.weights.copy_(torch.where(self.mirror.order < places, images, own))
        self._untie_if_lopsided()

    def restore(self, checkpoint: Checkpoint) -> None:
        """Restore the moments. The part's weights must have been restored first."""
        super().restore(checkpoint)
        self._untie_if_lopsided()

    def _untie_if_lopsided(self) -> None:
        if self.mirror and not torch.allclose(self.weights, self.mirror(self.weights), atol=_DRIFT):
            self.mirror = None

    def step(self, learning_rate: float | Tensor, skip: Tensor | None = None) -> Tensor:
        """Follow the gradient, clear it, and give the norm that it had before clipping.

        Where `skip` is 1, nothing is followed. The host need not know whether it is.
        """
        if self.mirror:
            self.gradient.add_(self.mirror(self.gradient)).div_(2)
        norm = torch.linalg.vector_norm(self.gradient)
        if self._max_norm:
            self.gradient *= (self._max_norm / (norm + 1e-6)).clamp(max=1)
        adam(
            [self.weights],
            [self.gradient],
            [self.momentum],
            [self.variance],
            [],
            [self.steps],
            fused=True,
            found_inf=skip,
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-5,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
        self.gradient.zero_()
        return norm
