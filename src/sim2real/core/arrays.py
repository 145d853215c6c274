"""One array vocabulary for NumPy, which serves the CPU and the robot, and torch, which serves CUDA.

Robots, tasks and models use only functions that the two libraries spell alike, and never read a
value back to the host, so the same lines run on a GPU without waiting for it.
"""

import math
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from sim2real.core.state import Checkpoint, Stateful

Array: TypeAlias = Any
"""A NumPy array or a torch tensor, with the batch on its first axis."""

Parts = TypeVar("Parts", bound=tuple[Any, ...])


def namespace(array: Array) -> Any:
    """The library that `array` belongs to."""
    return sys.modules["torch"] if hasattr(array, "is_cuda") else np


def select(mask: Array, chosen: Array, other: Array) -> Array:
    """Rows of `chosen` where `mask` holds, and of `other` elsewhere."""
    return namespace(other).where(mask.reshape(-1, *[1] * (other.ndim - 1)), chosen, other)


def activated(x: Array, activation: str) -> Array:
    """Apply a network's `relu`, `tanh`, `elu` or `silu`."""
    xp = namespace(x)
    match activation:
        case "tanh":
            return xp.tanh(x)
        case "elu":
            return xp.where(x > 0, x, xp.exp(x.clip(-math.inf, 0)) - 1)
        case "silu":
            return x * (1 + xp.tanh(x / 2)) / 2
    return x.clip(0, math.inf)


def push(history: Array, newest: Array) -> Array:
    """A (batch, age, …) history with `newest` at age 0 and the oldest entry dropped."""
    return namespace(history).concatenate([newest[:, None], history[:, :-1]], axis=1)


def take(parts: Parts, rows: Any) -> Parts:
    """The same rows of each array in a named tuple."""
    return type(parts)(*(part[rows] for part in parts))


def join(batches: Sequence[Parts]) -> Parts:
    """One named tuple of NumPy arrays, with the rows of each of `batches` in turn."""
    return type(batches[0])(*map(np.concatenate, zip(*batches, strict=True)))


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * namespace(x).tanh(0.5 * x)


class Arrays(Stateful):
    """Makes a batch's float32 arrays and random numbers, with NumPy."""

    saved = ("generator",)
    xp: Any = np
    device: Any = "cpu"

    def __init__(self, seed: int = 0) -> None:
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def asarray(self, values: Any) -> Array:
        return self.xp.asarray(values, dtype=self.xp.float32, device=self.device)

    def zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, dtype=self.xp.float32, device=self.device)

    def flags(self, count: int, value: bool) -> Array:
        return self.xp.full((count,), value, device=self.device)

    def arange(self, count: int) -> Array:
        return self.xp.arange(count, device=self.device)

    def uniform(self, *shape: int) -> Array:
        """Uniform on [-1, 1)."""
        return 2 * self.generator.random(shape, dtype=np.float32) - 1

    def normal(self, *shape: int) -> Array:
        return self.generator.standard_normal(shape, dtype=np.float32)

    def may_hold(self, mask: Array) -> bool:
        """False only where `mask` is known, without waiting for a device, to be all false."""
        return bool(mask.any())

    def redraw(self, mask: Array, current: Array, draw: Callable[[Array], Array]) -> Array:
        """`current`, with the rows under `mask` replaced by `draw(row indices)`."""
        return self.overwrite(mask, current.copy(), draw) if mask.any() else current

    def overwrite(self, mask: Array, own: Array, draw: Callable[[Array], Array]) -> Array:
        """As `redraw`, for a large array that nothing else holds, since it may be changed in place."""
        rows = np.flatnonzero(mask)
        if len(rows):
            own[rows] = draw(rows)
        return own


class DeviceArrays(Arrays):
    """Makes arrays and random numbers with torch. It computes unused rows, in place of waiting for a mask."""

    def __init__(self, device: str, seed: int = 0) -> None:
        import torch

        self.xp = torch
        self.device = device
        self._stream = torch.Generator("cuda" if device == "cuda" else "cpu")
        self._constant = lru_cache(super().asarray)
        super().__init__(seed)

    def asarray(self, values: Any) -> Array:
        """Convert to a tensor. A few plain numbers are sent only once, since sending waits for the device."""
        if isinstance(values, list | tuple) and all(isinstance(each, int | float) for each in values):
            return self._constant(tuple(values)).clone()
        return super().asarray(values)

    def fork(self) -> "DeviceArrays":
        """Another stream, for another thread."""
        return DeviceArrays(self.device, int(self.generator.integers(2**63)))

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self._reseed_stream()

    def uniform(self, *shape: int) -> Array:
        return 2 * self.xp.rand(shape, generator=self._stream, device=self.device) - 1

    def normal(self, *shape: int) -> Array:
        return self.xp.randn(shape, generator=self._stream, device=self.device)

    def permutation(self, count: int) -> Array:
        return self.xp.randperm(count, generator=self._stream, device=self.device)

    def integers(self, below: int, *shape: int) -> Array:
        return self.xp.randint(below, shape, generator=self._stream, device=self.device)

    def may_hold(self, mask: Array) -> bool:
        return True

    def redraw(self, mask: Array, current: Array, draw: Callable[[Array], Array]) -> Array:
        return select(mask, draw(self.arange(len(mask))), current)

    def overwrite(self, mask: Array, own: Array, draw: Callable[[Array], Array]) -> Array:
        return self.redraw(mask, own, draw)

    # A torch generator's state fits one kind of device. So the stream restarts from the NumPy
    # generator at every checkpoint, and a backup moves freely between CPU and GPU.
    def checkpoint(self) -> Checkpoint:
        checkpoint = super().checkpoint()
        self._reseed_stream()
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._reseed_stream()

    def _reseed_stream(self) -> None:
        self._stream.manual_seed(int(self.generator.integers(2**63)))
