"""Small networks that torch fits, and that then run on whichever arrays the simulator uses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array
from sim2real.core.threads import torch_threads


class MlpEnsemble(NamedTuple):
    """Members on the first axis, each a linear map plus one hidden layer."""

    direct: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    @classmethod
    def at_zero(
        cls, members: int, inputs: int, width: int, outputs: int, generator: np.random.Generator
    ) -> Self:
        """Members that all answer zero, from different hidden features."""
        weights = (
            np.zeros((members, inputs, outputs)),
            generator.normal(0, 2 / np.sqrt(inputs), (members, inputs, width)),
            generator.normal(0, 0.5, (members, 1, width)),
            np.zeros((members, width, outputs)),
            np.zeros((members, 1, outputs)),
        )
        return cls(*(part.astype(np.float32) for part in weights))

    def __call__(self, x: Array) -> Array:
        """(members, batch, outputs), from (batch, inputs) or (members, batch, inputs)."""
        features = x @ self.hidden
        features += self.hidden_bias
        # Bounded as tanh is, so that it stays sane far from its data, at a tenth of the cost.
        return x @ self.direct + features.clip(-1, 1) @ self.output + self.output_bias

    def members(self) -> list[Self]:
        """Each member as an ensemble of one. A part that has one entry is shared by all."""
        count = len(self.output)
        return [type(self)(*(part[[n % len(part)]] for part in self)) for n in range(count)]

    def map(self, convert: Callable[[Array], Array]) -> Self:
        return type(self)(*map(convert, self))


def descend(
    start: MlpEnsemble,
    loss: Callable[[MlpEnsemble], Array],
    steps: int,
    learning_rate: float,
    decay: float = 0.0,
) -> MlpEnsemble:
    """`start` after `steps` of AdamW on `loss`, which is given the network as torch tensors."""
    import torch

    network = start.map(lambda weights: torch.tensor(weights, requires_grad=True))
    optimiser = torch.optim.AdamW(network, weight_decay=decay, fused=True)
    with torch_threads(1):  # the fastest at this size, and the same result on every machine
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = learning_rate * (1 - step / steps)
            optimiser.zero_grad()
            loss(network).backward()
            optimiser.step()
    return network.map(lambda weights: weights.detach().numpy())


def regress(
    x: np.ndarray,
    y: np.ndarray,
    loss: Callable[[Array, Array], Array],
    outputs: int,
    steps: int,
    generator: np.random.Generator,
) -> MlpEnsemble:
    """One network that minimises the mean of `loss(network(x), y)`."""
    import torch

    inputs = torch.tensor(x, dtype=torch.float32)
    targets = torch.tensor(y, dtype=torch.float32)

    def on_a_sample(network: MlpEnsemble) -> Array:
        rows = torch.from_numpy(generator.integers(len(x), size=256))
        return loss(network(inputs[rows])[0], targets[rows]).mean()

    return descend(MlpEnsemble.at_zero(1, x.shape[1], 64, outputs, generator), on_a_sample, steps, 0.01)
