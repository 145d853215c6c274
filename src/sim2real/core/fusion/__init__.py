"""Runs array code without NumPy's overhead for each operation.

A step of the planar simulator is hundreds of small operations. `Fused` calls a function once with
stand-ins for its arrays, which record its arithmetic on a tape, a column at a time. A compiled loop then
plays the tape over the batch. So the one source serves NumPy on the robot, this on a CPU, and torch on a
GPU. Only that loop is compiled, once, whatever the robot and the task.

Warp would need each model written twice, and `torch.compile` takes longer to compile than it saves.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial, wraps
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.core.arrays import Array

if TYPE_CHECKING:
    from sim2real.core.fusion.program import Program

LEAST_ROWS = 16
"""Smaller batches stay with NumPy, so that nothing which drives a robot waits for a compiler."""

_LEAST_WORK = 20_000  # elements, such as one simulated robot's rays among a building's walls


def is_worth_compiling(*arrays: Array, work: int = 0) -> bool:
    """Whether they are a batch for compiled code, on a machine that has it: a robot's own need not."""
    if not all(isinstance(each, np.ndarray) and each.dtype.char in "f?" for each in arrays):
        return False
    return (len(arrays[0]) >= LEAST_ROWS or work >= _LEAST_WORK) and _has_numba()


@cache
def _has_numba() -> bool:
    return find_spec("numba") is not None


class Fused:
    """A function of arrays with a row for each robot, which gives one such array or a tuple of them.

    It must treat each row alone, and change nothing. Whatever else it reads is read only once. A product
    with a constant zero is zero, even of a NaN. An array that cannot be written to is loaded only once.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._programs: dict[tuple[tuple[int, ...], ...], Program] = {}

    def __call__(self, *arrays: Array) -> Any:
        if not is_worth_compiling(*arrays):
            return self._function(*arrays)
        widths = tuple(each.shape[1:] for each in arrays)
        if widths not in self._programs:
            from sim2real.core.fusion.program import Program

            self._programs[widths] = Program(self._function, arrays)
        return self._programs[widths](arrays)


def fused(method: Callable[..., Any]) -> "cached_property[Fused]":
    """Makes a method `Fused`, for each object apart."""
    return cached_property(wraps(method)(lambda self: Fused(partial(method, self))))
