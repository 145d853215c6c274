"""A jointed robot's state, how its episodes begin, and the objects that it may move."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array


class JointState(NamedTuple):
    """A jointed robot's state, with a row for each robot and a column for each joint."""

    positions: Array
    velocities: Array
    """The mean over the last period."""
    commands: Array
    """The last that it was given."""
    objects: Array
    """(batch, object, 7): the position of each, and its orientation as w, x, y, z."""


class JointStart(NamedTuple):
    """How a simulator begins an episode. What is left out is at rest, and at home."""

    positions: Array
    velocities: Array = None
    objects: Array = None
    trunk: Array = None
    """As `Bodies.trunk`."""
    leads: Array = None
    """How far each joint's target is from it, as a gripper's is when it holds something."""


class FreeObject(NamedTuple):
    """Something on the table, for a simulated robot to push."""

    position: tuple[float, float, float]
    size: tuple[float, ...]
    """A box's half sides, a cylinder's radius and half height, or a sphere's radius (m)."""
    mass: float = 0.1
    friction: float = 0.5

    @property
    def kind(self) -> str:
        return ("sphere", "cylinder", "box")[len(self.size) - 1]

    @property
    def width(self) -> float:
        """The least that it measures across, as it stands (m)."""
        return 2 * min(self.size[:2] if self.kind == "box" else self.size[:1])

    @property
    def height(self) -> float:
        return 2 * self.size[-1]

    @property
    def radius(self) -> float:
        """Of a sphere about it."""
        return math.hypot(*self.size)

    @property
    def moments(self) -> np.ndarray:
        """Its principal moments of inertia, as a uniform solid."""
        shares = {"sphere": (1 / 5, 1 / 5, 1 / 5), "cylinder": (1 / 4, 1 / 4, 1 / 3), "box": (1 / 3,) * 3}
        extents = self.size if self.kind == "box" else (self.size[0], self.size[0], self.size[-1])
        spreads = self.mass * np.square(extents) * shares[self.kind]  # second moments along x, y and z
        return spreads.sum() - spreads
