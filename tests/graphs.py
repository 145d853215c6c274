"""What a CUDA graph does, on the CPU: it repeats the same operations on the same memory.

So a plain number keeps its first value, and Python does not run again. What a capture forbids is an error.
The device `cpu:0` is not `cpu`, and so takes the GPU's path through the code.
"""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DEVICE = "cpu:0"
_WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "equal", "_linalg_check_errors"}


class NeverWaiting(TorchDispatchMode):
    """Reading a value back waits for a GPU, and so does sending it an array."""

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        name = operation.overloadpacket.__name__
        picks_by_mask = name.startswith("index") and any(
            torch.is_tensor(each) and each.dtype == torch.bool for each in tree_leaves(arguments[1:2])
        )
        if name in _WAITING or picks_by_mask or (name == "lift_fresh" and arguments[0].ndim):
            raise RuntimeError(f"{name} waits for the device")
        return operation(*arguments, **keywords or {})


class _Recording(NeverWaiting):
    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        keywords, schema = keywords or {}, operation._schema
        given = dict(zip((each.name for each in schema.arguments), arguments, strict=False)) | keywords
        for each in schema.arguments:
            if each.alias_info and each.alias_info.is_write:
                self.overwritten += [(tensor, tensor.clone()) for tensor in tree_leaves(given[each.name])]
        result = super().__torch_dispatch__(operation, types, arguments, keywords)
        is_new = not any(each.alias_info for each in schema.returns)
        if is_new or schema.is_mutable:
            self.operations.append((operation, arguments, keywords, result if is_new else None))
        return result


def record(work, generators):
    draws = [each.get_state() for each in generators]
    with _Recording() as recording:
        work()
    for tensor, values in reversed(recording.overwritten):  # no kernel runs during a capture
        tensor.data.copy_(values)
    for generator, state in zip(generators, draws, strict=True):
        generator.set_state(state)

    @torch.no_grad()
    def replay():
        replay.count += 1
        for operation, arguments, keywords, fixed in recording.operations:
            result = operation(*arguments, **keywords)
            if fixed is not None:
                for place, values in zip(tree_leaves(fixed), tree_leaves(result), strict=True):
                    if place is not None:
                        place.data.copy_(values)

    replay.count = 0
    return replay


@contextmanager
def emulated(monkeypatch):
    """Gives a list of the graphs that get captured."""
    graphs = []

    def kept(work, generators):
        graphs.append(record(work, generators))
        return graphs[-1]

    with monkeypatch.context() as patch:
        patch.setattr("sim2real.learning.capture.record", kept)
        patch.setattr("sim2real.learning.capture.never_waiting", NeverWaiting)
        yield graphs
