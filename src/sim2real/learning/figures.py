"""What an update reports."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sim2real.core.errors import Diverged

Figures = dict[str, float | None]
"""Under the same keys at every update. None is one that was not measured."""


def means(steps: Sequence[dict[str, Tensor]]) -> Figures:
    """Each figure's mean over some gradient steps, which must be finite."""
    figures: Figures = {}
    for name in steps[0]:
        figures[name] = mean = torch.stack([step[name] for step in steps]).mean().item()
        if not math.isfinite(mean):
            raise Diverged(f"{mean} first appeared in the {name.replace('_', ' ')}")
    return figures
