"""Arrays that record what is done to them.

One stands for a single row, and so has a batch of one. It holds the numbers of its entries on a tape, and
NumPy itself slices, stacks and broadcasts those numbers.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_POWERS = {2: np.square, 0.5: np.sqrt}  # as NumPy takes them
_TRUTHS = {np.bitwise_and: np.logical_and, np.bitwise_or: np.logical_or, np.invert: np.logical_not}


class Operation(NamedTuple):
    function: Callable[..., Any]
    """A ufunc, or `np.where`."""
    operands: tuple[int, ...]


class Input(NamedTuple):
    column: int


Entry = Operation | Input | bytes
"""Bytes are a float32 constant. As numbers, 0 and -0 would be one key, and no NaN the same as another."""


class Tape:
    """What was computed twice is recorded once."""

    def __init__(self) -> None:
        self.entries: dict[Entry, int] = {}
        self.columns = 0

    @cached_property
    def _zero(self) -> int:
        return int(self.numbers(0))

    @cached_property
    def _one(self) -> int:
        return int(self.numbers(1))

    def input(self, shape: tuple[int, ...]) -> "Traced":
        """Its columns count in Fortran's order."""
        first, self.columns = self.columns, self.columns + int(np.prod(shape))
        numbers = [self._number(Input(column)) for column in range(first, self.columns)]
        return Traced(self, np.array(numbers, int).reshape((1, *shape), order="F"))

    def numbers(self, values: Any) -> np.ndarray:
        if isinstance(values, Traced):
            return values.numbers
        constants = np.asarray(values, np.float32)
        numbers = [self._number(each.tobytes()) for each in constants.flat]
        return np.array(numbers, int).reshape(constants.shape)

    def record(self, function: Callable[..., Any], *operands: Any) -> "Traced":
        by_entry = np.broadcast(*map(self.numbers, operands))
        numbers = [self._operation(function, tuple(map(int, each))) for each in by_entry]
        return Traced(self, np.array(numbers, int).reshape(by_entry.shape))

    def _operation(self, function: Callable[..., Any], operands: tuple[int, ...]) -> int:
        """Products with 0 and 1, and sums with 0, are left out. Most of a matrix of kinematics is those."""
        if function is np.multiply and self._zero in operands:
            return self._zero
        neutral = self._one if function is np.multiply else self._zero
        if function in (np.multiply, np.add) and neutral in operands:
            return operands[operands[0] == neutral]
        if function is np.where and operands[0] in (self._zero, self._one):
            return operands[1] if operands[0] == self._one else operands[2]
        return self._number(Operation(function, operands))

    def _number(self, entry: Entry) -> int:
        return self.entries.setdefault(entry, len(self.entries))


class Traced(NDArrayOperatorsMixin):
    """Of float32. A truth is 0 or 1."""

    dtype, device = np.dtype(np.float32), "cpu"

    def __init__(self, tape: Tape, numbers: np.ndarray) -> None:
        self._tape, self.numbers = tape, np.asarray(numbers)
        self.shape, self.ndim = self.numbers.shape, self.numbers.ndim

    def __bool__(self) -> bool:
        raise TypeError("a fused function cannot branch on an array; use `where`")

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> "Traced":
        return Traced(self._tape, self.numbers[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        self.numbers[index] = self._tape.numbers(values)

    @property
    def T(self) -> "Traced":
        return Traced(self._tape, self.numbers.T)

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(self._tape, self.numbers.reshape(*shape))

    def clip(self, min: Any = None, max: Any = None) -> "Traced":
        raised = self if min is None else self._tape.record(np.maximum, self, min)
        return raised if max is None else self._tape.record(np.minimum, raised, max)

    def sum(self, axis: int) -> "Traced":
        return self._along(axis, np.add)

    def mean(self, axis: int) -> "Traced":
        return self.sum(axis) / self.shape[axis]

    def any(self, axis: int) -> "Traced":
        return self._along(axis, np.logical_or)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> Any:
        if method != "__call__":
            return NotImplemented
        if ufunc is np.matmul:
            left, right = operands
            result = (
                (left * right).sum(-1)
                if right.ndim == 1
                else (left[..., None] * right[..., None, :, :]).sum(-2)
            )
        elif ufunc is np.power and isinstance(operands[1], int | float) and operands[1] in _POWERS:
            result = self._tape.record(_POWERS[operands[1]], operands[0])
        else:
            result = self._tape.record(_TRUTHS.get(ufunc, ufunc), *operands)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        tape, (first, *others) = self._tape, arguments
        match function:
            case np.stack | np.concatenate:
                return Traced(tape, function([tape.numbers(each) for each in first], *others, **keywords))
            case np.where:
                return tape.record(np.where, *arguments)
            case np.amin | np.amax:
                return self._along(keywords["axis"], np.minimum if function is np.amin else np.maximum)
            case np.zeros_like | np.full_like:
                return Traced(tape, tape.numbers(function(np.zeros(first.shape), *others)))
        return NotImplemented

    def _along(self, axis: int, combine: np.ufunc) -> Any:
        if not self.shape[axis]:
            return Traced(self._tape, self._tape.numbers(combine.reduce(np.zeros(self.shape), axis)))
        return reduce(combine, Traced(self._tape, np.moveaxis(self.numbers, axis, 0)))
