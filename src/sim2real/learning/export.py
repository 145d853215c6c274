"""A policy as an ONNX graph, with normalisation, clipping and scaling inside."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.jit import TracerWarning  # type: ignore[attr-defined]

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.state import Checkpoint, to_tensors
from sim2real.learning.algorithms import make_algorithm
from sim2real.learning.settings import TrainSettings


class _Exported(nn.Module):
    def __init__(
        self, weights: Checkpoint, spaces: Spaces, settings: TrainSettings, command_scale: np.ndarray
    ) -> None:
        super().__init__()
        algorithm = make_algorithm(spaces, settings, "cpu", seed=0)
        self.policy = algorithm.policy.requires_grad_(False)
        self.policy.load_state_dict(to_tensors(weights))
        self._actor = algorithm.actor(DeviceArrays("cpu"))
        self.memory_size = algorithm.memory_size if settings.network.recurrent else 0
        self._centre, self._reach, self._least, self._most = torch.tensor(command_scale, dtype=torch.float32)

    def forward(self, observation: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        # A policy with no memory never reads that argument.
        step = self._actor(observation, observation if memory is None else memory)
        action = step.for_environment
        command = (self._centre + self._reach * action).clip(self._least, self._most)
        return (action, command) if memory is None else (action, command, step.memory)


def _command_scale(spaces: Spaces, commands: np.ndarray | None) -> np.ndarray:
    """The centre, the reach and the bounds of the command, for each column of an action."""
    if commands is None:
        return np.array([0.0, 1.0, -np.inf, np.inf])
    robots = len(spaces.low) // commands.shape[1]  # a joint action holds a command for each
    low, high, least, most = np.tile(commands, robots)
    return np.array([(high + low) / 2, (high - low) / 2, least, most])


def to_onnx(
    weights: Checkpoint,
    spaces: Spaces,
    settings: TrainSettings,
    commands: np.ndarray | None,
    metadata: dict[str, str],
) -> bytes:
    """The graph takes `observation`, and gives `action` for the environment and `command` in its units.

    A recurrent one also takes `memory`, which is zero at an episode's start, and gives `next_memory`.
    Where actions stand for commands, the rows of `commands` are those of -1 and 1, the least and the most.
    """
    module = _Exported(weights, spaces, settings, _command_scale(spaces, commands)).eval()
    sizes = {"observation": spaces.observation_size}
    outputs = ["action", "command"]
    if module.memory_size:
        sizes["memory"] = module.memory_size
        outputs.append("next_memory")
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes milliseconds where the new one takes seconds.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", TracerWarning)  # at weights, which should become constants
        torch.onnx.export(
            module,
            tuple(torch.zeros(spaces.policies, size) for size in sizes.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(sizes),
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in [*sizes, *outputs]},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())
