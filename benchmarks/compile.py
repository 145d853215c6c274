"""Would torch.compile pay? Times the learner's networks, forward and backward, with and without."""

import time
from collections.abc import Callable

import torch

from sim2real.learning.networks.layers import Mlp
from sim2real.learning.settings import TrainSettings

from common import save

SETTINGS = TrainSettings()
NETWORKS = [Mlp([30, *SETTINGS.network.hidden, outputs], "relu", 1.0) for outputs in (2, 1, 1)]
INPUTS = torch.randn(SETTINGS.minibatch, 30)


def loss(inputs: torch.Tensor) -> torch.Tensor:
    return torch.cat([network(inputs) for network in NETWORKS], dim=1).square().mean()


def seconds(function: Callable[[torch.Tensor], torch.Tensor], steps: int) -> float:
    started = time.monotonic()
    for _ in range(steps):
        function(INPUTS).backward()
    return round(time.monotonic() - started, 1)


if __name__ == "__main__":
    steps, compiled = SETTINGS.steps * SETTINGS.passes // SETTINGS.minibatch, torch.compile(loss)
    times = {
        "eager": seconds(loss, steps),
        "compiling": seconds(compiled, 1),
        "compiled": seconds(compiled, steps),
    }
    save("compile", {"gradient_steps": steps, "seconds": times})
