"""A simulated tracker of objects, which is late and noisy, and loses sight of them."""

import math

import numpy as np

from sim2real.core.arrays import Array, Arrays, push, select
from sim2real.core.state import Stateful
from sim2real.jointed.parameters import Values
from sim2real.jointed.rotations import perturbed


class Tracker(Stateful):
    """Poses are (batch, object, 7). One that is out of sight keeps the pose that it was last seen in."""

    saved = ("history", "seen", "is_hidden")

    def __init__(self, values: Values, period: float, objects: int) -> None:
        """`values` have each of `OBJECTS`, with a number for each robot."""
        ages = values["object_lag"] / period
        self._ages = ages.astype(int)
        self._older_shares = (ages % 1)[:, None, None]
        self._noise = values["object_noise"][:, None, None]
        self._turn_noise = values["object_turn_noise"].repeat(objects)[:, None]
        hidden = values["object_dropouts"][:, None]
        self._finding = period / values["object_gap"][:, None].clip(min=period)
        self._losing = self._finding * hidden / (1 - hidden)
        self.history = np.zeros((len(ages), 2 + math.ceil(ages.max()), objects, 7))
        self.history[..., 3] = 1
        self.seen = self.history[:, 0].copy()
        self.is_hidden = np.zeros((len(ages), objects), bool)

    def begin(self, mask: Array, poses: Array, arrays: Arrays) -> Array:
        """As if the objects of those robots had long lain there. Gives what all robots see."""
        self.history = select(mask, poses[:, None], self.history)
        self.is_hidden = select(mask, False, self.is_hidden)
        self.seen = select(mask, self._noisy(self.history[:, 0], arrays), self.seen)
        return self.seen

    def follow(self, poses: Array, arrays: Arrays) -> Array:
        """What is seen a period later, when the objects truly have those poses."""
        self.history = push(self.history, poses)
        rows = np.arange(len(poses))
        newer = self.history[rows, self._ages]
        older = self.history[rows, self._ages + 1]
        older[..., 3:] *= np.copysign(1, (older * newer)[..., 3:].sum(axis=2, keepdims=True))
        late = newer + self._older_shares * (older - newer)
        chance = arrays.generator.random(self.is_hidden.shape)
        self.is_hidden = np.where(self.is_hidden, chance > self._finding, chance < self._losing)
        self.seen = np.where(self.is_hidden[..., None], self.seen, self._noisy(late, arrays))
        return self.seen

    def _noisy(self, poses: Array, arrays: Arrays) -> Array:
        places = poses[..., :3] + self._noise * arrays.normal(*poses.shape[:2], 3)
        turns = self._turn_noise * arrays.normal(len(self._turn_noise), 3)
        orientations = perturbed(poses[..., 3:].reshape(-1, 4), turns)
        return np.concatenate([places, orientations.reshape(*poses.shape[:2], 4)], axis=2)
