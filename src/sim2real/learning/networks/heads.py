"""How a network's outputs become actions.

A head's own actions run from -1 to 1, or count from 0. What acting needs takes either kind of array.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, distributions, nn

from sim2real.core.arrays import Array, DeviceArrays, namespace
from sim2real.core.errors import InputError
from sim2real.core.spaces import Spaces

Convert = Callable[[Tensor], Array]

_LARGEST_GRID = 1024
_LOG_ROOT_2_PI = math.log(2 * math.pi) / 2


class Head(nn.Module, ABC):
    low: Tensor
    high: Tensor

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.action_size = self.output_size = self.encoded_size = len(spaces.low)
        """The widths of an action, of the network's output, and of what `encode` gives."""
        self.register_buffer("low", torch.tensor(spaces.low), persistent=False)
        self.register_buffer("high", torch.tensor(spaces.high), persistent=False)

    @abstractmethod
    def mode(self, output: Array) -> Array: ...

    def complete(self, output: Array, convert: Convert) -> Array:
        """The network's output, with any parameters of the head's own."""
        return output

    def encode(self, action: Tensor) -> Tensor:
        """An action as a network's input."""
        return action.clip(-1, 1)

    def to_environment(self, convert: Convert) -> Callable[[Array], Array]:
        centre = convert((self.high + self.low) / 2)
        reach = convert((self.high - self.low) / 2)
        return lambda action: centre + reach * action.clip(-1, 1)


class Stochastic(Head):
    """A head that samples. Learning uses torch's distributions; acting adds noise drawn beforehand."""

    @abstractmethod
    def noise(self, random: DeviceArrays, *shape: int) -> Tensor: ...

    @abstractmethod
    def sample(self, output: Array, noise: Array) -> Array: ...

    @abstractmethod
    def distribution(self, output: Tensor) -> distributions.Distribution:
        """A distribution for each sample and column, unvalidated, since that would wait for a GPU."""

    def log_probability(self, output: Tensor, action: Tensor) -> Tensor:
        return self.distribution(output).log_prob(action).sum(dim=1)

    def entropy(self, output: Tensor) -> Tensor:
        return self.distribution(output).entropy().sum(dim=1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        return distributions.kl_divergence(self.distribution(old), self.distribution(new)).sum(dim=1)


class Gaussian(Stochastic):
    """Its output is the means, then the logs of standard deviations that no observation changes."""

    def __init__(self, spaces: Spaces, std: float, output: str = "clipped") -> None:
        super().__init__(spaces)
        self._output = output
        self.log_std = nn.Parameter(torch.full((self.action_size,), math.log(std)))

    def to_environment(self, convert: Convert) -> Callable[[Array], Array]:
        clipped = super().to_environment(convert)
        if self._output == "tanh":
            return lambda action: clipped(namespace(action).tanh(action))
        return clipped if self._output == "clipped" else lambda action: action

    def complete(self, output: Array, convert: Convert) -> Array:
        xp = namespace(output)
        return xp.concatenate([output, xp.zeros_like(output) + convert(self.log_std)], axis=1)

    def mode(self, output: Array) -> Array:
        return output[:, : self.action_size]

    def noise(self, random: DeviceArrays, *shape: int) -> Tensor:
        return random.normal(*shape, self.action_size)

    def sample(self, output: Array, noise: Array) -> Array:
        return output[:, : self.action_size] + namespace(output).exp(output[:, self.action_size :]) * noise

    def distribution(self, output: Tensor) -> distributions.Normal:
        mean, log_std = output.chunk(2, dim=1)
        return distributions.Normal(mean, log_std.exp(), validate_args=False)

    def log_probability(self, output: Tensor, action: Tensor) -> Tensor:
        # With the samples along each row: torch is several times slower over rows of two or three.
        mean, log_std = output.T.contiguous().chunk(2)
        deviation = (mean - action.T) * (-log_std).exp()
        return -(deviation * deviation / 2 + log_std).sum(dim=0) - self.action_size * _LOG_ROOT_2_PI

    def entropy(self, output: Tensor) -> Tensor:
        """The entropy, less that of a standard deviation of 1, which is how progress.csv gives it."""
        return output[:, self.action_size :].sum(dim=1)


class Categorical(Stochastic):
    """Its output is the logits of each column's choices."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        self.choices = spaces.choices
        self.output_size = self.encoded_size = self.action_size * self.choices

    def mode(self, output: Array) -> Array:
        logits = output.reshape(-1, self.action_size, self.choices)
        choice = 0 * logits[..., 0]  # so that it has their type, and a NaN stays one
        choice += logits.argmax(-1)
        return choice

    def encode(self, action: Tensor) -> Tensor:
        one_hot = action[..., None] == torch.arange(self.choices, device=action.device)
        return one_hot.flatten(1).float()

    def to_environment(self, convert: Convert) -> Callable[[Array], Array]:
        low = convert(self.low)
        return lambda action: low + action

    def noise(self, random: DeviceArrays, *shape: int) -> Tensor:
        """Gumbel noise: the largest of the noisy logits is a draw from their softmax."""
        uniform = ((random.uniform(*shape, self.output_size) + 1) / 2).clip(min=1e-20)
        return -(-uniform.log()).log()

    def sample(self, output: Array, noise: Array) -> Array:
        return self.mode(output + noise)

    def distribution(self, output: Tensor) -> distributions.Categorical:
        logits = output.reshape(-1, self.action_size, self.choices)
        return distributions.Categorical(logits=logits, validate_args=False)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        """The KL divergence. torch's is infinite once a new probability rounds to zero."""
        before = self.distribution(old)
        after = self.distribution(new)
        return (before.probs * (before.logits - after.logits)).sum(dim=(1, 2))


class Grid(Categorical):
    """One choice, among evenly spaced continuous actions."""

    table: Tensor

    def __init__(self, spaces: Spaces, points: int) -> None:
        choices = points ** len(spaces.low)
        if choices > _LARGEST_GRID:
            raise InputError(f"train.dqn.grid gives {choices} actions here, and the most is {_LARGEST_GRID}")
        super().__init__(Spaces(observation_size=0, low=(0,), high=(choices - 1,), choices=choices))
        axes = [torch.linspace(*ends, points).tolist() for ends in zip(spaces.low, spaces.high, strict=True)]
        self.register_buffer("table", torch.tensor(list(itertools.product(*axes))), persistent=False)

    def to_environment(self, convert: Convert) -> Callable[[Array], Array]:
        table = convert(self.table)
        numbers = convert(torch.arange(len(self.table), device=self.table.device))

        def look_up(action: Array) -> Array:
            one_hot = 1 - abs(action - numbers).clip(0, 1)  # unlike an index, this passes a NaN on
            return one_hot @ table

        return look_up


class Squashed(Head):
    """The tanh of the output's first columns. Any further ones are the algorithm's to use."""

    def __init__(self, spaces: Spaces, outputs_per_column: int = 1) -> None:
        super().__init__(spaces)
        self.output_size = self.action_size * outputs_per_column

    def mode(self, output: Array) -> Array:
        return namespace(output).tanh(output[:, : self.action_size])
