"""Samples in random order."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays


def minibatches(
    parts: Sequence[Tensor], size: int, passes: int, random: DeviceArrays, sequence_length: int = 1
) -> Iterator[tuple[Tensor, ...]]:
    """Shuffle the rows of `parts` into minibatches of `size`, `passes` times.

    Sequences of samples stay in order, for a recurrent network. The last one wraps round.
    """
    count = len(parts[0])
    sequence_count = math.ceil(count / sequence_length)
    size = sequence_length * max(1, size // sequence_length)  # whole sequences only
    for _ in range(passes):
        firsts = sequence_length * random.permutation(sequence_count)
        order = sequences(firsts, sequence_length, count)
        pieces = [part.index_select(0, order).split(size) for part in parts]
        yield from zip(*pieces, strict=True)


def sequences(firsts: Tensor, length: int, count: int) -> Tensor:
    """The indices, among `count`, of `length` samples from each of `firsts`."""
    return (firsts[:, None] + torch.arange(length, device=firsts.device)).flatten() % count
