"""Samples in random order."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from sim2real.core.arrays import DeviceArrays


def minibatches(
    parts: Sequence[Tensor], size: int, passes: float, random: DeviceArrays, sequence_length: int = 1
) -> Iterator[tuple[Tensor, ...]]:
    """Sequences of samples stay in order, for a recurrent network. The last one wraps round.

    A fraction of a pass takes that share of the samples.
    """
    count = len(parts[0])
    sequence_count = math.ceil(count / sequence_length)
    size = sequence_length * max(1, size // sequence_length)  # whole sequences only
    for done in range(math.ceil(passes)):
        firsts = (
            sequence_length
            * random.permutation(sequence_count)[: math.ceil((passes - done) * sequence_count)]
        )
        order = sequences(firsts, sequence_length, count)
        pieces = [part.index_select(0, order).split(size) for part in parts]
        yield from zip(*pieces, strict=True)


def sequences(firsts: Tensor, length: int, count: int) -> Tensor:
    """The indices, among `count`, of `length` samples from each of `firsts`."""
    return (firsts[:, None] + torch.arange(length, device=firsts.device)).flatten() % count
