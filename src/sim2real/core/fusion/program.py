"""A tape, made ready to play over a batch.

Each value on it gets a register: a row of float32, with a column for each robot. The compiled loop does
the arithmetic. NumPy does the rest, such as sines, at which it is the faster.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple

import numpy as np

from sim2real.core.fusion.machine import OPCODES, run
from sim2real.core.fusion.tracing import Entry, Input, Operation, Tape

_LINE = 16  # float32s in a cache line


class Instruction(NamedTuple):
    function: Callable[..., Any]
    result: int
    operands: list[int]
    """Registers."""


class Program:
    def __init__(self, function: Callable[..., Any], examples: Sequence[np.ndarray]) -> None:
        tape = Tape()
        inputs = [tape.input(each.shape[1:]) for each in examples]
        self._inputs = [(each.numbers.min(initial=tape.columns), each.shape[1:]) for each in inputs]
        traced = function(*inputs)
        plain = function(*(each[:1] for each in examples))
        self._gives_one = not isinstance(traced, tuple)
        if self._gives_one:
            traced, plain = (traced,), (plain,)
        self._truths = [each.dtype == bool for each in plain]

        results = [tape.numbers(each)[0] for each in traced]
        entries = list(tape.entries)
        self._instructions, registers = _allocate(entries, {int(n) for each in results for n in each.flat})
        # As arrays, which index by copying.
        self._outputs = [np.array([registers[each.T]]) for each in results]
        self._constants = {registers[n]: each for n, each in enumerate(entries) if isinstance(each, bytes)}
        self._held: Sequence[np.ndarray | None] = ()
        """The inputs that are in the registers."""
        self._size = registers.max(initial=0) + 1
        self._rows = 0

    def __call__(self, arrays: Sequence[np.ndarray]) -> Any:
        if len(arrays[0]) != self._rows:
            self._lay_out(len(arrays[0]))
        for registers, values, held in zip(self._input_registers, arrays, self._held, strict=True):
            if values is not held or values.flags.writeable:
                registers[...] = values
        self._held = arrays
        for stage in self._stages:
            stage()
        # Each column stays in one piece, for the next function's sake.
        results = [self._registers[each][0].T for each in self._outputs]
        results = [
            each != 0 if is_truth else each for each, is_truth in zip(results, self._truths, strict=True)
        ]
        return results[0] if self._gives_one else tuple(results)

    def _lay_out(self, rows: int) -> None:
        # An odd number of cache lines apart, registers do not compete for the same few sets of the cache.
        padded = np.zeros((self._size, _LINE * (-(-rows // _LINE) | 1)), np.float32)
        self._rows = rows
        self._registers = padded[:, :rows]
        registers = self._registers
        for register, constant in self._constants.items():
            registers[register] = np.frombuffer(constant, np.float32)
        self._input_registers = [
            registers[first : first + int(np.prod(shape))].reshape(*shape[::-1], rows).T
            for first, shape in self._inputs
        ]
        self._held = [None] * len(self._inputs)
        self._stages: list[Callable[[], Any]] = []
        for is_compiled, instructions in groupby(self._instructions, lambda each: each.function in OPCODES):
            if is_compiled:
                code = [
                    [OPCODES[function], result, *(3 * operands)[:3]]
                    for function, result, operands in instructions
                ]
                self._stages.append(partial(run, np.array(code, np.uint32), padded, rows))
            else:
                for function, result, operands in instructions:
                    self._stages.append(
                        partial(function, *(registers[each] for each in operands), out=registers[result])
                    )


def _allocate(entries: list[Entry], results: set[int]) -> tuple[list[Instruction], np.ndarray]:
    """The instructions that the results need, and each entry's register. Inputs keep their columns.

    A register is used again after its value's last use, so that they all stay in the processor's cache.
    """
    last_use = dict.fromkeys(results, len(entries))
    for number, entry in reversed(list(enumerate(entries))):
        if number in last_use and isinstance(entry, Operation):
            for operand in entry.operands:
                last_use.setdefault(operand, number)

    registers = np.zeros(len(entries), int)
    fresh = count()
    free: list[int] = []
    instructions = []
    for number, entry in enumerate(entries):
        if isinstance(entry, Input | bytes):
            registers[number] = next(fresh)
        elif number in last_use:
            registers[number] = free.pop() if free else next(fresh)
            instructions.append(
                Instruction(entry.function, registers[number], [registers[n] for n in entry.operands])
            )
            spent = [n for n in dict.fromkeys(entry.operands) if last_use[n] == number]
            free += [registers[n] for n in spent if isinstance(entries[n], Operation)]
    return instructions, registers
