"""How a row of numbers changes when left and right are swapped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, namespace


class Mirror(NamedTuple):
    """A signed permutation of the columns."""

    order: Array
    signs: Array

    @classmethod
    def of_signs(cls, *signs: float) -> "Mirror":
        return cls(np.arange(len(signs)), np.array(signs, np.float32))

    @classmethod
    def side_by_side(cls, parts: Sequence["Mirror"]) -> "Mirror":
        starts = np.cumsum([0, *(len(part.order) for part in parts)])
        order = [start + part.order for start, part in zip(starts, parts, strict=False)]
        return cls(np.concatenate(order), np.concatenate([part.signs for part in parts]))

    def among(self, columns: np.ndarray) -> "Mirror | None":
        """The mirror of those sorted columns alone; or None, if the image of one is not among them."""
        if not np.isin(self.order[columns], columns).all():
            return None
        return Mirror(np.searchsorted(columns, self.order[columns]), self.signs[columns])

    def on(self, like: Array) -> "Mirror":
        """The same mirror, in the kind of array and on the device of `like`."""
        return Mirror(*(namespace(like).asarray(each, device=like.device) for each in self))

    def __call__(self, rows: Array) -> Array:
        return rows[..., self.order] * self.signs


VECTOR = Mirror.of_signs(1, -1, 1)
SPIN = Mirror.of_signs(-1, 1, -1)


class Symmetry(NamedTuple):
    """The mirror image of a step is a step too, with the same reward and costs."""

    observation: Mirror
    action: Mirror
    privileged: Mirror
