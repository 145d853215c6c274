"""The policy and its parts."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays, namespace
from sim2real.learning.settings import NetworkSettings

_LARGEST_INPUT = 10.0  # standard deviations


class Mlp(nn.Module):
    def __init__(self, inputs: int, outputs: int, settings: NetworkSettings, output_gain: float) -> None:
        super().__init__()
        widths, self._tanh = [inputs, *settings.hidden], settings.activation == "tanh"
        hidden = [_linear(*sizes, math.sqrt(2)) for sizes in itertools.pairwise(widths)]
        layers = [*hidden, _linear(widths[-1], outputs, output_gain)]
        self.layers = nn.ModuleList(layers)
        # Calling each layer as a module would take longer than its arithmetic.
        self._weights = [(layer.weight, layer.bias) for layer in layers]

    def forward(self, x: Tensor) -> Tensor:
        for weight, bias in self._weights[:-1]:
            x = nn.functional.linear(x, weight, bias)
            x = x.tanh_() if self._tanh else x.relu_()
        return nn.functional.linear(x, *self._weights[-1])

    def frozen(self, convert: Callable[[Tensor], Array]) -> Callable[[Array], Array]:
        """The same function, of the arrays that `convert` makes."""
        *hidden, last = [(convert(weight.T), convert(bias)) for weight, bias in self._weights]

        def forward(x: Array) -> Array:
            for weight, bias in hidden:
                x = x @ weight + bias
                x = namespace(x).tanh(x) if self._tanh else x.clip(0, math.inf)
            return x @ last[0] + last[1]

        return forward


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Normaliser(nn.Module):
    """Scales observations by the mean and variance of all that it was shown."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    def forward(self, observation: Tensor) -> Tensor:
        return _normalised(observation, self.mean, self.variance)

    def update(self, observations: Tensor) -> None:
        mean = observations.mean(dim=0)
        variance = (observations - mean).square().mean(dim=0)
        self.count += len(observations)
        weight, shift = len(observations) / self.count, mean - self.mean
        self.variance += weight * (variance - self.variance + (1 - weight) * shift**2)
        self.mean += weight * shift


class GaussianPolicy(nn.Module):
    """Its own actions run from -1 to 1, and are clipped and scaled for the environment."""

    low: Tensor
    high: Tensor

    def __init__(
        self, observation_size: int, low: np.ndarray, high: np.ndarray, settings: NetworkSettings
    ) -> None:
        super().__init__()
        self.normaliser = Normaliser(observation_size)
        self.mean = Mlp(observation_size, len(low), settings, output_gain=0.01)
        self.log_std = nn.Parameter(torch.full((len(low),), math.log(settings.initial_std)))
        self.register_buffer("low", torch.tensor(low, dtype=torch.float32))
        self.register_buffer("high", torch.tensor(high, dtype=torch.float32))

    def forward(self, observation: Tensor) -> Tensor:
        """The deterministic action, as the environment takes it."""
        return _scaled(self.mean(self.normaliser(observation)), self.low, self.high)

    def actor(self, arrays: Arrays) -> "Actor":
        """The policy as it is now, in an environment's arrays: on the CPU, without torch's overhead."""

        def convert(tensor: Tensor) -> Array:
            return arrays.asarray(tensor.detach().to(arrays.device))

        network = self.mean.frozen(convert)
        parts = self.normaliser.mean, self.normaliser.variance, self.low, self.high
        centre, variance, low, high = map(convert, parts)
        return Actor(
            mean=lambda observation: network(_normalised(observation, centre, variance)),
            std=convert(self.log_std.exp()),
            for_environment=lambda action: _scaled(action, low, high),
        )

    def log_probability(self, mean: Tensor, action: Tensor) -> Tensor:
        """Less a constant, which cancels in every ratio."""
        deviation = (action - mean) / self.log_std.exp()
        return torch.addcmul(self.log_std, deviation, deviation, value=0.5).sum(dim=-1).neg()


class Actor(NamedTuple):
    mean: Callable[[Array], Array]
    std: Array
    for_environment: Callable[[Array], Array]

    def best(self, observation: Array) -> Array:
        return self.for_environment(self.mean(observation))


def _normalised(observation: Array, mean: Array, variance: Array) -> Array:
    return ((observation - mean) * (variance + 1e-6) ** -0.5).clip(-_LARGEST_INPUT, _LARGEST_INPUT)


def _scaled(action: Array, low: Array, high: Array) -> Array:
    return (high + low + (high - low) * action.clip(-1, 1)) / 2
