import numpy as np
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.state import to_plain
from sim2real.learning.algorithms import make_algorithm
from sim2real.learning.export import to_onnx
from sim2real.learning.settings import TrainSettings


@pytest.mark.parametrize(("width", "robots"), [(1, 1), (2, 2), (3, 1), (3, 2)])
def test_a_command_of_any_width_is_scaled_and_clipped_for_each_robot(width, robots):
    spaces = Spaces(observation_size=2, low=(-1,) * width * robots, high=(1,) * width * robots)
    weights = to_plain(make_algorithm(spaces, TrainSettings(), "cpu", 0).policy)
    weights["network.dense.layers.2.bias"] += 0.5  # the action, at an observation of zero
    commands = np.array([[0, -2, 10], [4, 2, 30], [0, -2, 10], [4, 2, 24]])[:, :width]

    session = onnxruntime.InferenceSession(to_onnx(weights, spaces, TrainSettings(), commands, {}))
    (command,) = session.run(["command"], {"observation": np.zeros((1, 2), np.float32)})
    assert_allclose(command, [[3, 1, 24][:width] * robots])


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_an_exported_cell_matches_torch_on_any_number_of_rows(kind, layer_norm):
    spaces = Spaces(observation_size=2, low=(-1,), high=(1,))
    settings = TrainSettings(network={"kind": kind, "layer_norm": layer_norm, "last_action": True})
    algorithm = make_algorithm(spaces, settings, "cpu", 0)
    session = onnxruntime.InferenceSession(to_onnx(to_plain(algorithm.policy), spaces, settings, None, {}))

    torch.manual_seed(0)
    observation, memory = torch.randn(3, 2), torch.randn(3, algorithm.memory_size)
    expected = algorithm.actor(DeviceArrays("cpu"))(observation, memory)
    inputs = {"observation": observation.numpy(), "memory": memory.numpy()}
    action, next_memory = session.run(["action", "next_memory"], inputs)
    assert_allclose(action, expected.for_environment, atol=1e-6)
    assert_allclose(next_memory, expected.memory, atol=1e-5)
