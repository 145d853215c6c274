"""A policy as an ONNX graph, with normalisation, clipping and scaling inside."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sim2real.core.state import Checkpoint, to_tensors
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.settings import NetworkSettings


class _Exported(nn.Module):
    def __init__(self, policy: GaussianPolicy, command_range: np.ndarray) -> None:
        super().__init__()
        self.policy = policy
        self.low, self.high = torch.tensor(command_range, dtype=torch.float32)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        action = self.policy(observation)
        share = (action - self.policy.low) / (self.policy.high - self.policy.low)
        return action, self.low + share * (self.high - self.low)


def to_onnx(
    weights: Checkpoint, settings: NetworkSettings, command_range: np.ndarray | None, metadata: dict[str, str]
) -> bytes:
    """The graph takes `observation`, and gives `action` for the environment and `command` in its units.

    `command_range` holds the lowest and the highest command, where they are not the actions'.
    """
    size, action_range = (len(weights["normaliser.mean"]), np.array([weights["low"], weights["high"]]))
    with torch.random.fork_rng(devices=[]):
        policy = GaussianPolicy(size, weights["low"], weights["high"], settings)
    policy.load_state_dict(to_tensors(weights))
    graph, names = io.BytesIO(), ["observation", "action", "command"]
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes milliseconds where the new one takes seconds.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            _Exported(policy, action_range if command_range is None else command_range).eval(),
            (torch.zeros(1, size),),
            graph,  # type: ignore[arg-type]
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={name: {0: "batch"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())
