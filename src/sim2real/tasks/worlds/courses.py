"""Courses for `drive`. `draw` gives a row for each episode: a starting pose, then its walls."""

import math

from sim2real.core.arrays import Array, Arrays
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.maps import read_map

_CORNERS = 24  # on each side of a generated course
_BENDS = {2: 0.2, 3: 0.16, 4: 0.08, 5: 0.06}  # by bends in a lap, their depth as a share of the radius


class GeneratedCourses:
    """Loops whose radius is a random sum of waves, run clockwise or anticlockwise. None repeats."""

    walls = 2 * _CORNERS

    def __init__(self, radius: float, width: float, arrays: Arrays) -> None:
        self._radius = radius
        self._width = width
        self._arrays = arrays
        self._angles = arrays.asarray([2 * math.pi * i / _CORNERS for i in range(_CORNERS + 1)])
        self._waves = arrays.asarray(list(_BENDS))
        self._depths = arrays.asarray(list(_BENDS.values()))

    def draw(self, count: int) -> Array:
        xp = self._arrays.xp
        uniform = self._arrays.uniform
        depth = self._radius * self._depths * uniform(count, 1, len(_BENDS))
        phase = self._angles[:, None] * self._waves + math.pi * uniform(count, 1, len(_BENDS))
        radius = self._radius + (depth * xp.sin(phase)).sum(axis=-1)
        slope = (depth * self._waves * xp.cos(phase)).sum(axis=-1) / radius
        reach = self._width * (1 + 0.1 * uniform(count, 1)) / 2 * xp.sqrt(1 + slope * slope)
        way = xp.sign(uniform(count, 1) + 1e-9)

        def side(distance: Array) -> Array:
            corners = xp.stack(
                [distance * xp.cos(self._angles), way * distance * xp.sin(self._angles)], axis=-1
            )
            return xp.concatenate([corners[:, :-1], corners[:, 1:]], axis=-1).reshape(count, -1)

        heading = way * (math.pi / 2 - xp.atan(slope[:, :1]))
        return xp.concatenate(
            [radius[:, :1], 0 * heading, heading, side(radius - reach), side(radius + reach)], axis=1
        )


class MappedCourse:
    """One map, begun from anywhere in the middle of its free space."""

    def __init__(self, settings: TaskSettings, arrays: Arrays) -> None:
        segments, starts = read_map(settings)
        self.walls = len(segments)
        self._arrays = arrays
        self._segments = arrays.asarray(segments.ravel())
        self._starts = arrays.asarray(starts)

    def draw(self, count: int) -> Array:
        starts = self._starts[self._arrays.uniform(count, len(self._starts)).argmax(axis=1)]
        return self._arrays.xp.concatenate([starts, self._arrays.xp.tile(self._segments, (count, 1))], axis=1)
