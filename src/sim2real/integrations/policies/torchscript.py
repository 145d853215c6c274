"""TorchScript, made into ONNX. It is loaded only if its source does nothing but a network's arithmetic."""

import ast
import io
import pickletools
import warnings
import zipfile
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from sim2real.core.errors import InputError

_LARGEST_SOURCE = 2**22
_ARITHMETIC = """
    abs add add_ addmm all any append batch_norm bmm bool cat celu chunk clamp clamp_max clamp_min
    clamp_min_ clip clone concat contiguous copy_ cos detach dim div dropout dropout_ elu elu_ eq exp
    expand expand_as flatten flip float floordiv format ge gelu gru gru_cell gt hardtanh index
    index_select int layer_norm le leaky_relu leaky_relu_ len linalg_matrix_norm linalg_vector_norm linear
    list log lstm lstm_cell lt matmul max mean min mish mish_ mm mul mul_ narrow ne neg norm numel ones
    ones_like permute pow reciprocal relu relu_ repeat reshape rnn_relu rnn_tanh roll rsqrt rsub select
    selu selu_ sigmoid silu silu_ sin size slice softmax softplus softsign split split_with_sizes sqrt
    squeeze stack sub sum t tanh tensor to transpose unbind unsqueeze view where zero_ zeros zeros_like
    frobenius_norm nuclear_norm __and__ __contains__ __is__ __isnot__ __not__ __or__ warn RaiseException
    NumToTensor device dtype layout is_nested is_cuda data unchecked_cast uninitialized
"""
_PLAIN_GLOBALS = (
    "__torch__",
    "torch._utils _rebuild",
    "torch.jit._pickle",
    "collections OrderedDict",
    "torch ",
)
_CHECKED_STEPS = 5


def as_onnx(path: Path, observation_size: int) -> onnx.ModelProto:
    """Convert a TorchScript file to a graph that takes `obs`.

    The state that a recurrent module keeps in itself becomes inputs and outputs.
    """
    _check_is_only_a_network(path)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # of deprecations, and of weights that become constants
        try:
            script = torch.jit.load(path, map_location="cpu").eval()
            observation = torch.zeros(1, observation_size)
            has_a_cell = any(hasattr(child, "weight_hh_l0") for child in script.children())
            network = _Recurrent(script) if has_a_cell else nn.Sequential(script)
            states = network.first_states() if isinstance(network, _Recurrent) else []
            _check_agrees(network, script, states, observation_size)
            graph = io.BytesIO()
            torch.onnx.export(
                torch.jit.trace(network, (observation, *states)),
                (observation, *states),
                graph,  # type: ignore[arg-type]
                input_names=["obs", *["h_in", "c_in"][: len(states)]],
                output_names=["actions", *["h_out", "c_out"][: len(states)]],
                opset_version=17,
                dynamo=False,
            )
        except (RuntimeError, TypeError, torch.jit.Error) as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"{path} fails on the layout's {observation_size} numbers: {cause}") from error
    return onnx.load_from_string(graph.getvalue())


def _check_is_only_a_network(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        sources = [
            each for each in archive.infolist() if "/code/" in each.filename and each.filename.endswith(".py")
        ]
        if not sources:
            raise InputError(
                f"{path} is a checkpoint, which only its own code can load. Export the policy as ONNX or "
                "TorchScript"
            )
        if sum(each.file_size for each in sources) > _LARGEST_SOURCE:
            raise InputError(f"{path} has far more source than a policy needs")
        try:
            beyond = {word for each in sources for word in _beyond_arithmetic(archive.read(each))}
            for name in archive.namelist():
                if name.endswith(("data.pkl", "constants.pkl")):
                    named = [
                        str(of)
                        for code, of, _ in pickletools.genops(archive.read(name))
                        if code.name == "GLOBAL"
                    ]
                    beyond |= {each for each in named if not each.startswith(_PLAIN_GLOBALS)}
        except (SyntaxError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not readable TorchScript: {error}") from error
    if beyond:
        raise InputError(
            f"{path} is not loaded, since it does more than a network's arithmetic: "
            f"{', '.join(sorted(beyond))}. If you trust it, export it as ONNX"
        )


def _beyond_arithmetic(source: bytes) -> set[str]:
    """The names in a source that do more than arithmetic.

    TorchScript reaches the world only through `torch`, `ops`, `print` and classes that are written in C++.
    """
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.name == "__setstate__":
            found.add(node.name)
        elif isinstance(node, ast.Attribute) and node.attr == "classes":
            found.add(ast.unparse(node))
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("print", "fork"):
            found.add(ast.unparse(node.func))
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_operator = owner == "torch" or (owner.startswith("ops.") and owner.count(".") == 1)
            if is_operator and node.attr not in _ARITHMETIC.split():
                found.add(ast.unparse(node))
    return found


class _Recurrent(nn.Module):
    """A network as rsl_rl exports it: any normaliser, an LSTM or a GRU, and then the rest in turn."""

    def __init__(self, script: Any) -> None:
        super().__init__()
        children = dict(script.named_children())
        weights = children.pop(
            next(name for name, each in children.items() if hasattr(each, "weight_hh_l0"))
        ).state_dict()
        gates, width = weights["weight_hh_l0"].shape
        kind = nn.LSTM if gates == 4 * width else nn.GRU
        self.cell = kind(
            weights["weight_ih_l0"].shape[1], width, sum(name.startswith("weight_hh") for name in weights)
        )
        self.cell.load_state_dict(weights)
        self.before = nn.Sequential(*(each for name, each in children.items() if "norm" in name))
        self.after = nn.Sequential(*(each for name, each in children.items() if "norm" not in name))

    def first_states(self) -> list[Tensor]:
        count = 2 if isinstance(self.cell, nn.LSTM) else 1
        return [torch.zeros(self.cell.num_layers, 1, self.cell.hidden_size) for _ in range(count)]

    def forward(self, observation: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        output, after = self.cell(self.before(observation)[None], states if len(states) > 1 else states[0])
        return self.after(output[0]), *(after if len(states) > 1 else [after])


def _check_agrees(network: nn.Module, script: Any, states: list[Tensor], observation_size: int) -> None:
    """Raise `InputError` unless the network gives what the file does, over a few steps."""
    for name, buffer in script.named_buffers(recurse=False):
        if name.endswith("state"):
            buffer.zero_()
    observations = torch.randn(
        _CHECKED_STEPS, 1, observation_size, generator=torch.Generator().manual_seed(0)
    )
    theirs = [script(each).clone() for each in observations]
    for observation, wanted in zip(observations, theirs, strict=True):
        action, *states = network(observation, *states) if states else [network(observation)]
        if not torch.allclose(action, wanted, atol=1e-4):
            raise InputError(
                "the policy remembers in a way that is not known here. Export it as ONNX, with its state "
                "as inputs and outputs"
            )
