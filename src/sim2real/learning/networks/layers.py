"""Networks with no memory."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, activated
from sim2real.core.errors import InputError
from sim2real.core.mirror import Mirror
from sim2real.core.spaces import Spaces
from sim2real.learning.settings import NetworkSettings

_HAS_ONEDNN = torch.backends.mkldnn.is_available()
_LARGE = 2**21  # products
_WIDE = 32
_IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "elu": nn.functional.elu_,
    "silu": partial(nn.functional.silu, inplace=True),
}


class Mlp(nn.Module):
    def __init__(self, widths: Sequence[int], activation: str, output_gain: float) -> None:
        """`widths` run from the inputs to the outputs."""
        super().__init__()
        *hidden, last = itertools.pairwise(widths)
        layers = [_linear(*sizes, gain=math.sqrt(2)) for sizes in hidden]
        layers.append(_linear(*last, gain=output_gain))
        self.layers = nn.ModuleList(layers)
        self.activation = activation
        # Calling each layer as a module would take longer than its arithmetic.
        self.weights = [(layer.weight, layer.bias) for layer in layers]

    def forward(self, x: Tensor) -> Tensor:
        for weight, bias in self.weights[:-1]:
            x = activate_(_affine(x, weight, bias), self.activation)
        return nn.functional.linear(x, *self.weights[-1])

    def weight_mirror(self, inputs: Mirror, outputs: Mirror) -> Mirror:
        """The mirror of its weights. Where they equal their image, mirrored inputs give mirrored outputs.

        Each hidden layer's units are in pairs, which swap.
        """
        hidden = [np.arange(len(bias))[::-1] for _, bias in self.weights[:-1]]
        sides = [inputs, *(Mirror(order, np.ones(len(order), np.float32)) for order in hidden), outputs]
        parts = []
        for before, after in itertools.pairwise(sides):
            order = after.order[:, None] * len(before.order) + before.order
            parts += [Mirror(order.ravel(), np.outer(after.signs, before.signs).ravel()), after]
        return Mirror.side_by_side(parts)

    @torch.no_grad()
    def differentiable(self, x: Tensor) -> tuple[Tensor, Callable[[Tensor], None]]:
        """The outputs, and backpropagation from their gradient. Autograd takes half as long again."""
        inputs = [x]
        kept = [x]  # what each activation's slope follows from: its output, but for SiLU its input
        for weight, bias in self.weights[:-1]:
            summed = _affine(inputs[-1], weight, bias)
            kept.append(summed.clone() if self.activation == "silu" else summed)
            inputs.append(activate_(summed, self.activation))

        @torch.no_grad()
        def backward(gradient: Tensor) -> None:
            for (weight, bias), layer_input, at in reversed([*zip(self.weights, inputs, kept, strict=True)]):
                cast(Tensor, weight.grad).add_(_affine(gradient.T, layer_input.T))  # its optimiser made these
                cast(Tensor, bias.grad).add_(gradient.sum(dim=0))
                if layer_input is not x:
                    gradient = _through_activation(_affine(gradient, weight.T), at, self.activation)

        return nn.functional.linear(inputs[-1], *self.weights[-1]), backward


def mlp_function(layers: Sequence[tuple[Array, Array]], activation: str) -> Callable[[Array], Array]:
    """What an `Mlp` computes, from transposed weights and biases in either kind of array."""

    def forward(x: Array) -> Array:
        for weight, bias in layers[:-1]:
            x = activated(x @ weight + bias, activation)
        return x @ layers[-1][0] + layers[-1][1]

    return forward


class ActionValues(nn.Module):
    """Several critics of an observation and an action, computed at once."""

    def __init__(self, count: int, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        self._activation = settings.activation
        self.weights = nn.ParameterList()
        self.biases = nn.ParameterList()
        for fan_in, fan_out in itertools.pairwise([inputs, *settings.hidden, 1]):
            self.weights.append(torch.empty(count, fan_in, fan_out).uniform_(-1, 1) / math.sqrt(fan_in))
            self.biases.append(torch.empty(count, 1, fan_out).uniform_(-1, 1) / math.sqrt(fan_in))
        self._layers = list(zip(self.biases, self.weights, strict=True))

    def forward(self, inputs: Tensor, action: Tensor) -> Tensor:
        """(critic, sample) values."""
        *hidden, (last_bias, last_weight) = self._layers
        x = torch.cat([inputs, action], dim=1).expand(len(last_bias), -1, -1)
        for bias, weight in hidden:
            x = activate_(torch.baddbmm(bias, x, weight), self._activation)
        return torch.baddbmm(last_bias, x, last_weight)[..., 0]


class Convolutions(nn.Module):
    """Turns each picture in a row into features, and passes the row's other columns on."""

    others: Tensor

    def __init__(self, spaces: Spaces, settings: NetworkSettings) -> None:
        super().__init__()
        if not spaces.picture:
            raise InputError(
                "train.network: convolutions need an observation with an image, and this has none"
            )
        self._shape = (1, *spaces.picture)[-3:]  # a picture of two dimensions has one channel
        self._channels_last = self._shape[0] >= min(self._shape[1:])
        if self._channels_last:
            *sides, channels = self._shape
        else:
            channels, *sides = self._shape
        self.layers = nn.Sequential()
        for filters, kernel, stride in settings.convolutions:
            if kernel > min(sides):
                raise InputError(f"train.network.convolutions leave nothing of a {spaces.picture} image")
            self.layers.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()])
            channels = filters
            sides = [(side - kernel) // stride + 1 for side in sides]
        self._pictures = [slice(start, start + math.prod(self._shape)) for start in spaces.picture_starts]
        others = torch.ones(spaces.observation_size, dtype=torch.bool)
        for picture in self._pictures:
            others[picture] = False
        self.register_buffer("others", others.nonzero()[:, 0], persistent=False)
        self._features = len(self._pictures) * channels * math.prod(sides)
        self.size = self._features + len(self.others)

    def forward(self, x: Tensor) -> Tensor:
        pictures = torch.stack([x[:, picture] for picture in self._pictures], dim=1)
        pictures = pictures.reshape(-1, *self._shape)
        if self._channels_last:
            pictures = pictures.permute(0, 3, 1, 2)
        features = self.layers(pictures).reshape(-1, self._features)
        return torch.cat([features, x[:, self.others]], dim=1) if len(self.others) else features


def _affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `linear`. On an AMD processor oneDNN does a large one in half the time, but it has no gradient."""
    is_large = x.ndim == 2 and x.numel() * len(weight) >= _LARGE and min(*x.shape, len(weight)) >= _WIDE
    if is_large and x.is_cpu and _HAS_ONEDNN and not torch.is_grad_enabled():
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return nn.functional.linear(x, weight, bias)


def activate_(x: Tensor, activation: str) -> Tensor:
    return _IN_PLACE[activation](x)


def _through_activation(gradient: Tensor, at: Tensor, activation: str) -> Tensor:
    operators = torch.ops.aten
    match activation:
        case "tanh":
            return operators.tanh_backward.default(gradient, at)
        case "elu":
            return operators.elu_backward.default(gradient, 1, 1, 1, True, at)
        case "silu":
            return operators.silu_backward.default(gradient, at)
    return operators.threshold_backward.default(gradient, at, 0)


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
