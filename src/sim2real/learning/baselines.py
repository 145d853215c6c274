"""Advantages, and the estimates of value that they are measured against."""

import torch
from torch import Tensor, nn

from sim2real.core.arrays import DeviceArrays
from sim2real.core.mirror import Mirror
from sim2real.core.spaces import Spaces
from sim2real.core.state import Stateful
from sim2real.learning.minibatches import minibatches
from sim2real.learning.networks.network import Network
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures, means

_NO_MEMORY = torch.zeros(0)


def generalised_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    ended: Tensor,
    discount: float,
    gae_lambda: float,
) -> Tensor:
    """GAE (Schulman et al., 2016) over (step, environment, signal) tensors.

    A truncated episode bootstraps from `next_values`, and a terminated one does not.
    """
    advantages = rewards + discount * next_values * ~terminated[..., None] - values  # TD errors, so far
    carry = discount * gae_lambda * ~ended[..., None]
    for step in reversed(range(len(advantages) - 1)):
        advantages[step].addcmul_(carry[step], advantages[step + 1])
    return advantages


class ZeroBaseline(Stateful):
    """A value of zero, and the base of the others. `inputs` hold the policy's memory too."""

    def __init__(self, spaces: Spaces, signals: int, settings: TrainSettings, device: str) -> None:
        self._signals = signals
        self._settings = settings

    def values(self, inputs: Tensor, age: Tensor) -> Tensor:
        """(sample, signal) values, of episodes that have had `age` steps."""
        return inputs.new_zeros(len(inputs), self._signals)

    def fit(
        self, inputs: Tensor, age: Tensor, returns: Tensor, rate: Tensor, random: DeviceArrays
    ) -> Measures:
        return {}

    def tie(self, inputs: Mirror | None) -> None:
        """Give mirrored inputs the same values, if it can."""


class LinearBaseline(ZeroBaseline):
    """Least squares on the inputs, their squares and powers of time (Duan et al., 2016)."""

    saved = ("weights",)

    def __init__(self, spaces: Spaces, signals: int, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, signals, settings, device)
        self.weights = torch.zeros(
            2 * spaces.observation_size + 4, signals, dtype=torch.float64, device=device
        )

    def values(self, inputs: Tensor, age: Tensor) -> Tensor:
        return (_features(inputs, age) @ self.weights).float()

    def fit(
        self, inputs: Tensor, age: Tensor, returns: Tensor, rate: Tensor, random: DeviceArrays
    ) -> Measures:
        x = _features(inputs, age)
        moments = x.T @ x
        ridge = torch.diag(1e-3 + 1e-9 * moments.diagonal())
        self.weights = torch.linalg.solve(moments + ridge, x.T @ returns.double())
        return {"critic_loss": nn.functional.mse_loss(self.values(inputs, age), returns)}


def _features(inputs: Tensor, age: Tensor) -> Tensor:
    time = age[:, None] / 100
    return torch.cat([inputs, inputs**2, time, time**2, time**3, torch.ones_like(time)], dim=1).double()


class NetworkBaseline(ZeroBaseline):
    saved = ("critics", "optimiser")

    def __init__(self, spaces: Spaces, signals: int, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, signals, settings, device)
        # The reward has one critic, and any costs share another.
        self._widths = [1, signals - 1] if signals > 1 else [1]
        self._networks = [
            Network(spaces, width, settings.network.without_memory(), 1.0) for width in self._widths
        ]
        self.critics = nn.ModuleList(self._networks).to(device)
        self.optimiser = ClippedAdam(self.critics, settings.max_gradient_norm)

    def tie(self, inputs: Mirror | None) -> None:
        if not inputs:
            return self.optimiser.tie(None)
        pairs = zip(self._networks, self._widths, strict=True)
        mirrors = [
            critic.dense.weight_mirror(inputs, Mirror.of_signs(*[1] * width)) for critic, width in pairs
        ]
        return self.optimiser.tie(Mirror.side_by_side(mirrors))

    def values(self, inputs: Tensor, age: Tensor) -> Tensor:
        pieces = inputs.split(self._settings.minibatch)  # which stay in the processor's cache
        by_critic = [
            torch.cat([critic.forward(x, _NO_MEMORY)[0] for x in pieces]) for critic in self._networks
        ]
        return torch.cat(by_critic, dim=1)

    def fit(
        self, inputs: Tensor, age: Tensor, returns: Tensor, rate: Tensor, random: DeviceArrays
    ) -> Measures:
        """Fit the critics to `returns`, by the mean squared error."""
        settings = self._settings
        steps = []
        for x, targets in minibatches([inputs, returns], settings.minibatch, settings.passes, random):
            errors = []
            for critic, target in zip(self._networks, targets.split(self._widths, dim=1), strict=True):
                values, backward = critic.differentiable(x, _NO_MEMORY)
                errors.append(values - target)
                backward(errors[-1] * (2 / targets.numel()))
            norm = self.optimiser.step(rate)
            steps.append({"critic_loss": torch.cat(errors, dim=1).square().mean(), "critic_gradient": norm})
        return means(steps)


BASELINES = {"network": NetworkBaseline, "linear": LinearBaseline, "zero": ZeroBaseline}
