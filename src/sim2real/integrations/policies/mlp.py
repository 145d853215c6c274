"""The weights of a plain MLP, from its ONNX graph."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from sim2real.core.arrays import activated
from sim2real.core.errors import InputError

_ACTIVATIONS = {"Elu": "elu", "Relu": "relu", "Sigmoid": "silu", "Tanh": "tanh"}
_PROBES = 64


class MlpWeights(NamedTuple):
    layers: list[tuple[np.ndarray, np.ndarray]]
    """Each one's (output, input) weights and its biases. The first has any normaliser folded in."""
    activation: str
    output: str
    """`linear`, or `tanh`."""

    @property
    def hidden(self) -> list[int]:
        return [len(bias) for _, bias in self.layers[:-1]]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        for weight, bias in self.layers[:-1]:
            x = activated(x @ weight.T + bias, self.activation)
        x = x @ self.layers[-1][0].T + self.layers[-1][1]
        return np.tanh(x) if self.output == "tanh" else x


def weights_of(graph: bytes, largest_action: float) -> MlpWeights:
    """Read an imported policy's weights off its nodes, and check them against what its graph gives."""
    refusal = InputError(
        "only an MLP can be fine-tuned, with ELU, SiLU, ReLU or tanh between its layers; this policy is "
        "not one"
    )
    model = onnx.load_from_string(graph)
    nodes = list(model.graph.node)
    products = [number for number, node in enumerate(nodes) if node.op_type in ("Gemm", "MatMul")]
    if len(products) < 2 or len(model.graph.input) > 1:
        raise refusal
    size = model.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    probes = np.random.default_rng(0).normal(0, 0.3, (_PROBES, size))
    rows = np.float32(np.vstack([np.zeros(size), np.full(size, 0.1), probes]))
    values = ReferenceEvaluator(model).run(None, {"observation": rows}, intermediate=True)
    assert isinstance(values, dict)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer} | values

    layers = []
    for number in products:
        node = nodes[number]
        is_transposed = any(each.name == "transB" and each.i for each in node.attribute)
        weight = constants[node.input[1]] if is_transposed else constants[node.input[1]].T
        has_own_bias = node.op_type == "MatMul" and nodes[number + 1].op_type == "Add"
        last = nodes[number + 1] if has_own_bias else node
        result = values[last.output[0]]
        layers.append((weight, result[0] - weight @ values[node.input[0]][0]))
    first = values[nodes[products[0]].input[0]]
    between = {node.op_type for node in nodes[products[0] : products[1]]} & _ACTIVATIONS.keys()
    is_a_chain = all(before.shape[0] == after.shape[1] for (before, _), (after, _) in pairwise(layers))
    if len(between) != 1 or first.shape != rows.shape or not is_a_chain:
        raise refusal

    weight, bias = layers[0]
    layers[0] = weight * (first[1] - first[0]) / 0.1, bias + weight @ first[0]
    actions = values["action"]
    weight, bias = layers[-1]
    layers[-1] = weight[: actions.shape[1]], bias[: actions.shape[1]]  # the rest are of its noise
    is_squashed = any(node.op_type == "Tanh" for node in nodes[products[-1] :])
    weights = MlpWeights(layers, _ACTIVATIONS[between.pop()], "tanh" if is_squashed else "linear")
    if not np.allclose(
        weights(np.asarray(rows)).clip(-largest_action, largest_action), actions, rtol=0.01, atol=0.01
    ):
        raise refusal
    return weights
