"""What the guard knows of the obstacles around a batch of simulated bases."""

from typing import ClassVar

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.state import Stateful
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.rig import Placement, Rig, RobotState

_ANGLES = geometry.fan(240).astype(np.float32)
_DIRECTIONS = np.exp(1j * _ANGLES.astype(float))
_POOLED = 4  # rays, of which the model takes the nearest

POOLED_ANGLES = _ANGLES.reshape(-1, _POOLED).mean(axis=1)
"""The directions of a lookout's `ranges` (rad)."""


class Lookout(Stateful):
    """Tells the guard of the obstacles around each robot. This base class is for a robot with no lidar."""

    resumable = True
    ranges: np.ndarray | None = None
    """(batch, pooled ray), where they hold all that the guard would know."""

    def begin(self, mask: Array, placement: Placement) -> None: ...

    def rearrange(self, obstacles: Array) -> None: ...

    def look(self, state: RobotState) -> np.ndarray:
        """Update from the present state, and give each centre's distance to the nearest obstacle (m)."""
        return np.full(len(state.pose), np.inf)

    def with_obstacles(self, row: int, around: Surroundings) -> Surroundings:
        """One robot's surroundings, with what was last seen."""
        return around


class SceneryLookout(Lookout):
    """Sees a simulator's own posts and walls, all round. It stands for a lidar whose scans are remembered."""

    saved: ClassVar[tuple[str, ...]] = ("obstacles", "walls")

    def __init__(self, rig: Rig, count: int, horizon: float) -> None:
        self._horizon = horizon
        _, _, self.obstacles, self.walls = Placement.clear(rig, count, Arrays())

    def begin(self, mask: Array, placement: Placement) -> None:
        self.obstacles = select(mask, placement.obstacles, self.obstacles)
        self.walls = select(mask, placement.walls, self.walls)

    def rearrange(self, obstacles: Array) -> None:
        self.obstacles = obstacles

    def look(self, state: RobotState) -> np.ndarray:
        to_posts = geometry.cast(state.pose, _ANGLES, self.obstacles, self._horizon)
        ranges = np.minimum(to_posts, geometry.cast_at_walls(state.pose, _ANGLES, self.walls, self._horizon))
        self._ranges = np.where(ranges < np.float32(self._horizon), ranges, np.inf)
        self.ranges = self._ranges.reshape(len(ranges), -1, _POOLED).min(axis=2).clip(max=10 * self._horizon)
        return self._ranges.min(axis=1)

    def with_obstacles(self, row: int, around: Surroundings) -> Surroundings:
        returned = np.isfinite(self._ranges[row])
        return around._replace(returns=self._ranges[row, returned] * _DIRECTIONS[returned])
