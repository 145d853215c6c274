"""What an update reports."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sim2real.core.errors import Diverged

Stats = dict[str, float | None]
"""Under the same keys at every update. None is one that was not measured."""

Measures = dict[str, Tensor | float | None]
"""The same, with some still on the device."""


def means(steps: Sequence[dict[str, Tensor]]) -> Measures:
    """Each statistic's mean over some gradient steps."""
    return {name: torch.stack([step[name] for step in steps]).mean() for name in steps[0]}


def read(measures: Measures) -> Stats:
    """Bring the measures from the device as floats. Raises `Diverged` at one that is not finite."""
    stats: Stats = {}
    for name, value in measures.items():
        if isinstance(value, Tensor):
            value = value.item()
            if not math.isfinite(value):
                raise Diverged(f"{value} first appeared in the {name.replace('_', ' ')}")
        stats[name] = value
    return stats


def mean_stats(steps: Sequence[dict[str, Tensor]]) -> Stats:
    return read(means(steps))
