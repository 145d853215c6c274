"""The policy and its parts."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.learning.settings import NetworkSettings

_LARGEST_INPUT = 10.0  # standard deviations


def mlp(inputs: int, outputs: int, settings: NetworkSettings, output_gain: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    widths = [inputs, *settings.hidden]
    for before, after in itertools.pairwise(widths):
        layers += [
            _linear(before, after, math.sqrt(2)),
            nn.ReLU(inplace=True) if settings.activation == "relu" else nn.Tanh(),
        ]
    return nn.Sequential(*layers, _linear(widths[-1], outputs, output_gain))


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
        scaled = (observation - self.mean) * torch.rsqrt(self.variance + 1e-6)
        return scaled.clamp(-_LARGEST_INPUT, _LARGEST_INPUT)

    def update(self, observations: Tensor) -> None:
        mean = observations.mean(dim=0)
        variance = (observations - mean).square().mean(dim=0)
        self.count += len(observations)
        weight, shift = len(observations) / self.count, mean - self.mean
        self.variance += weight * (variance - self.variance + (1 - weight) * shift**2)
        self.mean += weight * shift


class GaussianPolicy(nn.Module):
    """Its own actions run from -1 to 1; `to_environment` clips and scales them."""

    low: Tensor
    high: Tensor

    def __init__(
        self, observation_size: int, low: np.ndarray, high: np.ndarray, settings: NetworkSettings
    ) -> None:
        super().__init__()
        self.normaliser = Normaliser(observation_size)
        self.mean = mlp(observation_size, len(low), settings, output_gain=0.01)
        self.log_std = nn.Parameter(torch.full((len(low),), math.log(settings.initial_std)))
        self.register_buffer("low", torch.tensor(low, dtype=torch.float32))
        self.register_buffer("high", torch.tensor(high, dtype=torch.float32))

    def forward(self, observation: Tensor) -> Tensor:
        """The deterministic action, as the environment takes it."""
        return self.to_environment(self.mean(self.normaliser(observation)))

    def to_environment(self, action: Tensor) -> Tensor:
        return torch.addcmul(self.high + self.low, self.high - self.low, action.clamp(-1, 1)) / 2

    def log_probability(self, mean: Tensor, action: Tensor) -> Tensor:
        """Less a constant, which cancels in every ratio."""
        return (
            -0.5 * ((action - mean) / self.log_std.exp()).square().sum(dim=-1) - self.log_std.sum()
        )
