"""Someone else's ONNX graph, inside one that takes and gives what ours do."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sim2real.core.errors import InputError
from sim2real.runs.foreign import likeness
from sim2real.runs.policy import session_of

_THEIRS = "theirs/"
_LEAST_OPSET = 11
_STATE_WORDS = re.compile(r"(?i)^(next|new|prev|last)_|_?(in|out|input|output|next|new)$|\d+$|_?n$")


class RecurrentState(NamedTuple):
    """An output that is the next step's input."""

    input: str
    output: str
    first: np.ndarray | float = 0.0


class OnnxNetwork(NamedTuple):
    model: onnx.ModelProto
    inputs: tuple[str, ...]
    """Those that the observation is cut into, in order."""
    output: str
    states: tuple[RecurrentState, ...] = ()

    @classmethod
    def of(cls, model: onnx.ModelProto, source: Path) -> "OnnxNetwork":
        """Find a model's observation, action and recurrent states.

        Its observation is its first input, unless one is so named. Any others are recurrent states.
        """
        inputs = list(shapes_of_inputs(model))
        outputs = [each.name for each in model.graph.output]
        if not (inputs and outputs):
            raise InputError(f"{source} holds no network")
        observation = next((name for name in inputs if "obs" in name.lower()), inputs[0])
        action = max(outputs, key=likeness)
        inputs.remove(observation)
        outputs.remove(action)
        if len(inputs) > len(outputs):
            raise InputError(
                f"{source} takes {', '.join(inputs)} beside {observation}, and gives no next value for each. "
                "Export it with one observation, and any recurrent state as inputs and outputs"
            )
        stems = {_STATE_WORDS.sub("", name): name for name in outputs}
        by_name = [stems.get(_STATE_WORDS.sub("", name), "") for name in inputs]
        paired = by_name if all(by_name) and len(set(by_name)) == len(inputs) else outputs
        return cls(model, (observation,), action, tuple(map(RecurrentState, inputs, paired)))

    @property
    def observation_size(self) -> int:
        shapes = shapes_of_inputs(self.model)
        return sum(math.prod(shapes[name]) for name in self.inputs)

    def once(self, outputs: list[str], inputs: Mapping[str, np.ndarray] | None = None) -> list[np.ndarray]:
        """Run it for one robot, and give those outputs. An input that is not given is zero."""
        shapes = shapes_of_inputs(self.model)
        given = {state.input: state.first for state in self.states} | dict(inputs or {})
        feed = {name: np.zeros(shape, np.float32) + given.get(name, 0) for name, shape in shapes.items()}
        try:
            return session_of(self.model.SerializeToString()).run(
                outputs, {name: np.float32(value) for name, value in feed.items()}
            )
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"the network cannot be run: {error}") from error


def read_onnx(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf")
    except Exception as error:  # protobuf's errors and onnx's share no other base
        raise InputError(f"{path} is neither ONNX nor TorchScript: {error}") from error


def shapes_of_inputs(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """Each input's shape for one robot: a size that may vary is 1."""
    weights = {each.name for each in model.graph.initializer}
    return {
        each.name: tuple(size.dim_value or 1 for size in each.type.tensor_type.shape.dim)
        for each in model.graph.input
        if each.name not in weights
    }


def wrapped(
    network: OnnxNetwork, offset: np.ndarray, scale: np.ndarray, clip: float, metadata: Mapping[str, str]
) -> bytes:
    """A graph that takes `observation` and gives `action` and `command`, for any number of robots.

    A recurrent one also takes `memory`, which is zero at an episode's start, and gives `next_memory`.
    """
    model = network.model
    if max(each.version for each in model.opset_import if not each.domain) < _LEAST_OPSET:
        model = onnx.version_converter.convert_version(model, _LEAST_OPSET)
    shapes = shapes_of_inputs(model)
    theirs = onnx.compose.add_prefix_graph(model.graph, _THEIRS)
    sizes = {"observation": network.observation_size}
    results = {"action": len(offset), "command": len(offset)}
    if network.states:
        sizes["memory"] = sum(math.prod(shapes[each.input]) for each in network.states)
        results["next_memory"] = sizes["memory"]
    graph = _Graph()
    if _takes_any_number(network):
        graph.add("Identity", ["observation"], _THEIRS + network.inputs[0])
        graph.nodes += theirs.node
        graph.constants += theirs.initializer
        raw = _THEIRS + network.output
    else:  # one robot after another
        body = _for_one_robot(network, theirs, shapes, sizes)
        raw = "unclipped"
        outputs = [raw, "next_memory"][: len(sizes)]
        graph.nodes.append(
            helper.make_node("Scan", list(sizes), outputs, body=body, num_scan_inputs=len(sizes))
        )
    # Infinity less itself is NaN, which the guard stops for. Clipped, it would pass for a command.
    clipped = graph.add("Clip", [raw, graph.constant(np.float32(-clip)), graph.constant(np.float32(clip))])
    graph.add("Add", [clipped, graph.add("Sub", [raw, raw])], "action")
    graph.add(
        "Add",
        [graph.add("Mul", ["action", graph.constant(np.float32(scale))]), graph.constant(np.float32(offset))],
        "command",
    )

    whole = helper.make_model(
        graph.made(*(_rows(each, "batch") for each in (sizes, results))),
        opset_imports=model.opset_import,
        ir_version=max(model.ir_version, 7),
        functions=model.functions,
    )
    helper.set_model_props(whole, dict(metadata))
    return bytes(whole.SerializeToString())


def _takes_any_number(network: OnnxNetwork) -> bool:
    """Whether a graph that was exported for one robot gives the same for each of several."""
    if (
        network.states
        or len(network.inputs) > 1
        or shapes_of_inputs(network.model)[network.inputs[0]][:-1] != (1,)
    ):
        return False
    model = onnx.ModelProto()
    model.CopyFrom(network.model)
    del model.graph.value_info[:]
    for each in (*model.graph.input, *model.graph.output):
        if each.name in (*network.inputs, network.output):
            each.type.tensor_type.ClearField("shape")
    rows = np.random.default_rng(0).normal(size=(3, network.observation_size)).astype(np.float32)
    try:
        (together,) = session_of(model.SerializeToString()).run([network.output], {network.inputs[0]: rows})
    except Exception:  # as at a reshape to one row
        return False
    apart = np.vstack([network.once([network.output], {network.inputs[0]: row})[0] for row in rows])
    return together.shape == apart.shape and np.allclose(together, apart, atol=1e-4)


def _for_one_robot(
    network: OnnxNetwork, theirs: Any, shapes: Mapping[str, tuple[int, ...]], sizes: Mapping[str, int]
) -> Any:
    graph = _Graph("row/")
    flat = graph.constant(np.array([-1]))

    def pieces(source: str, names: list[str]) -> list[str]:
        ends = np.cumsum([0, *(math.prod(shapes[name]) for name in names)])
        bounds = [graph.constant(ends[[place]]) for place in range(len(ends))]
        cut = [graph.add("Slice", [source, *bounds[place : place + 2]]) for place in range(len(names))]
        return [
            graph.add("Reshape", [each, graph.constant(np.array(shapes[name]))])
            for each, name in zip(cut, names, strict=True)
        ]

    for name, piece in zip(network.inputs, pieces("row/observation", list(network.inputs)), strict=True):
        graph.add("Identity", [piece], _THEIRS + name)
    firsts = [graph.constant(np.float32(state.first)) for state in network.states]
    memories = pieces("row/memory", [state.input for state in network.states]) if network.states else []
    for state, piece, first in zip(network.states, memories, firsts, strict=True):
        graph.add("Add", [piece, first], _THEIRS + state.input)
    graph.nodes += theirs.node
    graph.constants += theirs.initializer
    outputs = [graph.add("Reshape", [_THEIRS + network.output, flat])]
    if network.states:
        changes = [
            graph.add("Sub", [_THEIRS + state.output, first])
            for state, first in zip(network.states, firsts, strict=True)
        ]
        outputs.append(graph.add("Concat", [graph.add("Reshape", [each, flat]) for each in changes], axis=0))
    inputs = _rows({f"row/{name}": size for name, size in sizes.items()})
    return graph.made(
        inputs, [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    )


def _rows(sizes: Mapping[str, int], *batch: str) -> list[Any]:
    return [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [*batch, size]) for name, size in sizes.items()
    ]


class _Graph:
    """Nodes and constants, which it names as they are added."""

    def __init__(self, prefix: str = "ours/") -> None:
        self._prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, inputs: list[str], output: str = "", **attributes: Any) -> str:
        output = output or f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self._prefix}constant {len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def made(self, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, self._prefix, inputs, outputs, self.constants)
