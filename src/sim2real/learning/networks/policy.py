"""A policy: normaliser, network and head."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.core.arrays import Array, Arrays
from sim2real.core.spaces import Spaces
from sim2real.learning.networks.heads import Convert, Head
from sim2real.learning.networks.layers import mlp_function
from sim2real.learning.networks.network import Network, NetworkInput
from sim2real.learning.networks.normaliser import Normaliser, normalised
from sim2real.learning.settings import NetworkSettings

_MANY = 256  # rows, from which torch is faster than NumPy


class PolicyStep(NamedTuple):
    output: Array
    action: Array
    """In the head's own units."""
    for_environment: Array
    memory: Array


Actor = Callable[[Array, Array], PolicyStep]
"""From observations and memories, in an environment's arrays. An episode's first memory is zero."""


class TorchPolicy(nn.Module):
    def __init__(
        self, spaces: Spaces, head: Head, settings: NetworkSettings, output_gain: float = 0.01
    ) -> None:
        super().__init__()
        self._sees_last_action = settings.last_action
        self.normaliser = Normaliser(spaces.observation_size)
        last_action_size = head.encoded_size if settings.last_action else 0
        self.network = Network(spaces, head.output_size, settings, output_gain, last_action_size)
        self.head = head

    def forward(self, network_input: NetworkInput) -> Tensor:
        """The output, for the head to read."""
        output, _ = self.network.forward(*network_input)
        return self.head.complete(output, lambda parameter: parameter)

    def next_memory(self, state: Tensor, action: Tensor) -> Tensor:
        """The next step's memory."""
        return torch.cat([state, self.head.encode(action)], dim=1) if self._sees_last_action else state

    def actor(self, arrays: Arrays, choose: Callable[[Array], Array] | None = None) -> Actor:
        """The policy until its next update. `choose` turns outputs into actions; by default, the mode."""

        def convert(tensor: Tensor) -> Array:
            return arrays.asarray(tensor.detach().to(arrays.device))

        for_many = self._with_torch(convert)
        for_few = self._mlp(convert) if self.network.is_mlp else for_many
        head = self.head
        choose_action = choose or head.mode
        to_environment = head.to_environment(convert)
        # Converted once, and not at every step.
        head_parameters = {id(parameter): convert(parameter) for parameter in head.parameters()}

        def act(observation: Array, memory: Array) -> PolicyStep:
            is_many = isinstance(observation, np.ndarray) and len(observation) >= _MANY
            output, state = (for_many if is_many else for_few)(observation, memory)
            output = head.complete(output, lambda parameter: head_parameters[id(parameter)])
            action = choose_action(output)
            if self.network.memory_size:
                last_action = torch.as_tensor(action, device=state.device).float()
                memory = convert(self.next_memory(state, last_action))
            return PolicyStep(output, action, to_environment(action), memory)

        return act

    def _mlp(self, convert: Convert) -> Callable[[Array, Array], tuple[Array, Array]]:
        """On the CPU, NumPy does this without torch's overhead."""
        dense = self.network.dense
        network = mlp_function([(convert(w.T), convert(b)) for w, b in dense.weights], dense.activation)
        mean = convert(self.normaliser.mean)
        variance = convert(self.normaliser.variance)
        return lambda observation, memory: (network(normalised(observation, mean, variance)), memory)

    def _with_torch(self, convert: Convert) -> Callable[[Array, Array], tuple[Array, Array]]:
        device = self.normaliser.mean.device

        @torch.no_grad()
        def forward(observation: Array, memory: Array) -> tuple[Array, Tensor]:
            inputs = self.normaliser(torch.as_tensor(observation, device=device))
            output, state = self.network.forward(inputs, torch.as_tensor(memory, device=device))
            return convert(output), state

        return forward
