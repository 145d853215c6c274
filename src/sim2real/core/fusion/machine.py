"""The loop that plays a tape. Each instruction rounds as NumPy's does, and passes a NaN on as it does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, uint64

OPCODES: dict[Callable[..., Any], int] = {
    np.add: 0,
    np.subtract: 1,
    np.multiply: 2,
    np.square: 2,  # an only operand is given twice
    np.divide: 3,
    np.minimum: 4,
    np.maximum: 5,
    np.sqrt: 6,
    np.absolute: 7,
    np.negative: 8,
    np.less: 9,
    np.greater: 10,
    np.logical_and: 11,
    np.logical_or: 12,
    np.where: 13,
}

_BLOCK = 512  # robots at a time: the registers in use then fit the first cache


@njit("void(uint32[:, ::1], float32[:, ::1], int64)", cache=True, nogil=True, error_model="numpy")
def run(code: np.ndarray, registers: np.ndarray, rows: int) -> None:
    """Each row of `code` is an opcode, the result's register, and three for the operands."""
    width, x = uint64(registers.shape[1]), registers.reshape(-1)
    for first in range(0, rows, _BLOCK):
        block = range(uint64(first), uint64(min(first + _BLOCK, rows)))  # with no sign, these loops vectorise
        for line in range(len(code)):
            opcode = code[line, 0]
            out = code[line, 1] * width
            a = code[line, 2] * width
            b = code[line, 3] * width
            c = code[line, 4] * width
            if opcode == 0:
                for i in block:
                    x[out + i] = x[a + i] + x[b + i]
            elif opcode == 1:
                for i in block:
                    x[out + i] = x[a + i] - x[b + i]
            elif opcode == 2:
                for i in block:
                    x[out + i] = x[a + i] * x[b + i]
            elif opcode == 3:
                for i in block:
                    x[out + i] = x[a + i] / x[b + i]
            elif opcode == 4:
                for i in block:
                    x[out + i] = np.minimum(x[a + i], x[b + i])
            elif opcode == 5:
                for i in block:
                    x[out + i] = np.maximum(x[a + i], x[b + i])
            elif opcode == 6:
                for i in block:
                    x[out + i] = np.sqrt(x[a + i])
            elif opcode == 7:
                for i in block:
                    x[out + i] = abs(x[a + i])
            elif opcode == 8:
                for i in block:
                    x[out + i] = -x[a + i]
            elif opcode == 9:
                for i in block:
                    x[out + i] = x[a + i] < x[b + i]
            elif opcode == 10:
                for i in block:
                    x[out + i] = x[a + i] > x[b + i]
            elif opcode == 11:
                for i in block:
                    x[out + i] = (x[a + i] != 0) & (x[b + i] != 0)
            elif opcode == 12:
                for i in block:
                    x[out + i] = (x[a + i] != 0) | (x[b + i] != 0)
            else:
                for i in block:
                    chosen, other = x[b + i], x[c + i]
                    x[out + i] = chosen if x[a + i] != 0 else other
