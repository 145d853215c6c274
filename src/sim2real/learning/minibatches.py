"""Samples in random order."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays


def minibatches(
    parts: Sequence[Tensor], size: int, passes: int, random: DeviceArrays, together: int = 1
) -> Iterator[tuple[Tensor, ...]]:
    """Runs of `together` samples stay in order, for a recurrent network. The last run wraps round."""
    count = len(parts[0])
    for _ in range(passes):
        order = runs(together * random.permutation(math.ceil(count / together)), together, count)
        shuffled = (part.index_select(0, order) for part in parts)
        yield from zip(*(part.split(together * max(1, size // together)) for part in shuffled), strict=True)


def runs(firsts: Tensor, length: int, count: int) -> Tensor:
    """The indices, among `count`, of `length` samples from each of `firsts`."""
    return (firsts[:, None] + torch.arange(length, device=firsts.device)).flatten() % count
