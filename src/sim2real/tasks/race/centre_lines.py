"""Where each of a batch of simulated cars is on its circuit. Only a simulator knows that."""

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.state import Stateful
from sim2real.tasks.race.circuits import LINE_POINTS, Circuit
from sim2real.wheeled.rig import Placement

_PLACES = 6
_RUN_UP = 3.0  # metres
_NOWHERE = (1e3, 0, 1e3, 1)  # a wall that fills up a row


class CentreLines(Stateful):
    """Tracks each car along a centre line. A circuit has two, one for each way round."""

    saved = ("line", "along")

    def __init__(self, circuits: list[Circuit], walls: int, count: int, arrays: Arrays) -> None:
        self._arrays = arrays
        padded = [
            np.vstack([each.walls, np.tile(_NOWHERE, (walls - len(each.walls), 1))]) for each in circuits
        ]
        self._walls = arrays.asarray(np.array(padded))
        lines = np.array([each.line[::way] for each in circuits for way in (1, -1)])
        steps = (np.roll(lines, -1, axis=1) - np.roll(lines, 1, axis=1)) / 2
        self._poses = arrays.asarray(
            np.stack([lines.real, lines.imag, np.angle(steps)], axis=-1).reshape(-1, 3)
        )
        self._spacings = arrays.asarray(abs(steps).mean(axis=1))
        self._placed_walls = arrays.zeros(count, walls, 4)
        self._whole = arrays.arange(1).dtype
        self.line = arrays.zeros(count)
        self.along = arrays.zeros(count)
        """Metres from the line's first point."""

    @property
    def lap_length(self) -> Array:
        return LINE_POINTS * self._spacing

    def place(self, mask: Array) -> Placement:
        """Put each car under `mask` at rest on a random line, at the straightest of a few places."""
        arrays = self._arrays
        count = len(mask)
        self.line = select(mask, abs(arrays.uniform(count)) * len(self._spacings) * 0.9999, self.line)
        places = abs(arrays.uniform(count, _PLACES)) * self.lap_length[:, None]
        bends = geometry.wrap(self._pose_at(places + _RUN_UP)[..., 2] - self._pose_at(places)[..., 2])
        self.along = select(mask, places[arrays.arange(count), abs(bends).argmin(axis=1)], self.along)
        circuit = self._index(self.line) // 2
        self._placed_walls = arrays.overwrite(
            mask, self._placed_walls, lambda rows: self._walls[circuit[rows]]
        )
        pose = self._pose_at(self.along[:, None])[:, 0]
        return Placement(pose, arrays.zeros(count, 3), arrays.zeros(count, 0, 3), self._placed_walls)

    def follow(self, pose: Array) -> Array:
        """Move to the point of the line that is beside each pose, and give how far on that is (m)."""
        along = self.along
        for _ in range(2):
            nearest = self._arrays.xp.floor(along / self._spacing + 0.5) * self._spacing
            along = nearest + geometry.relative(pose, self._pose_at(nearest[:, None])[:, 0])[:, 0]
        progress = along - self.along
        self.along = along % self.lap_length
        return progress

    def ahead(self, pose: Array, distances: Array) -> Array:
        """The (batch, distance, 3) poses of the line so far on, as each car sees them."""
        return geometry.relative(self._pose_at(self.along[:, None] + distances), pose[:, None])

    @property
    def _spacing(self) -> Array:
        return self._spacings[self._index(self.line)]

    def _pose_at(self, along: Array) -> Array:
        point = self._index(along / self._spacing[:, None] + LINE_POINTS + 0.5) % LINE_POINTS
        return self._poses[LINE_POINTS * self._index(self.line)[:, None] + point]

    def _index(self, number: Array) -> Array:
        return self._arrays.xp.asarray(number, dtype=self._whole)
