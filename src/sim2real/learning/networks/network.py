"""The network that `train.network` describes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sim2real.core.spaces import Spaces
from sim2real.learning.networks.layers import Convolutions, Mlp
from sim2real.learning.networks.recurrent import LayerNormRecurrent, Recurrent
from sim2real.learning.settings import NetworkSettings


class NetworkInput(NamedTuple):
    """A network's inputs, with a row for each sample. With memory, an episode's samples lie in order.

    Each stores its starting memory, so any slice of them is a valid sequence.
    """

    inputs: Tensor
    """Normalised observations."""
    memory: Tensor
    """The recurrent state that the step began with, and then any last action."""
    follows: Tensor
    """Whether each sample is the step after the one before it."""


class Network(nn.Module):
    """Any features, then any recurrent cell, then dense layers."""

    def __init__(
        self,
        spaces: Spaces,
        outputs: int,
        settings: NetworkSettings,
        output_gain: float,
        last_action_size: int = 0,
    ) -> None:
        """`last_action_size` is the width of a last action, for a recurrent cell to see."""
        super().__init__()
        self._cell_width = settings.memory

        size = spaces.observation_size  # of what the next part takes
        self.features: nn.Module | None = None
        if settings.convolutional:
            self.features = Convolutions(spaces, settings)
            size = self.features.size
        elif settings.features == "mlp":
            dense = Mlp([size, *settings.feature_widths], settings.activation, 1.0)
            self.features = nn.Sequential(dense, nn.Tanh())
            size = settings.feature_widths[-1]

        self.cell: Recurrent | None = None
        self.memory_size = 0
        if settings.recurrent:
            kind = LayerNormRecurrent if settings.layer_norm else Recurrent
            self.cell = kind(size + last_action_size, settings)
            self.memory_size = self.cell.state_size + last_action_size
            size = settings.memory

        self.dense = Mlp([size, *settings.hidden, outputs], settings.activation, output_gain)
        self.is_mlp = not (self.features or self.cell)

    def forward(self, inputs: Tensor, memory: Tensor, follows: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The outputs, and the recurrent state after each sample."""
        if self.is_mlp:
            return self.dense.forward(inputs), memory
        x = inputs if self.features is None else self.features(inputs)
        if self.cell is None:
            return self.dense(x), memory
        stored = memory[:, : self.cell.state_size]
        last_action = memory[:, self.cell.state_size :]
        state = self.cell(torch.cat([x, last_action], dim=1), stored, follows)
        return self.dense(state[:, : self._cell_width]), state

    def differentiable(self, *network_input: Tensor) -> tuple[Tensor, Callable[[Tensor], None]]:
        """The outputs, and what adds to the weights' gradients given the outputs' own."""
        if self.is_mlp:
            return self.dense.differentiable(network_input[0])
        outputs, _ = self.forward(*network_input)
        return outputs.detach(), outputs.backward
