"""Circuits: the walls and the centre line of a ROS map's track, or of generated ones."""

import functools
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.grids import straightened
from sim2real.tasks.worlds.maps import read_track

LINE_POINTS = 2048
_COARSE_POINTS = 512
_EASINGS = 60
_GENERATED = 48
_MOST_WALLS = 220  # of a generated circuit
_TRIES = 2000
_TIGHTEST = 0.6  # a corner's radius, in widths
_WIDTHS = (0.8, 1.15)  # shares of `task.course_width`


class Circuit(NamedTuple):
    walls: np.ndarray
    """(k, 4) segments."""
    line: np.ndarray
    """`LINE_POINTS` evenly spaced points of its centre line, as complex numbers (m)."""


def circuits_of(settings: TaskSettings, for_training: bool) -> list[Circuit]:
    """Give the map's circuit, or generated ones. Half of a learner's are generated, lest it memorise one."""
    if not settings.map:
        return _generated(settings.arena, settings.course_width, seed=int(for_training))
    walls, line = read_track(settings)
    mapped = [Circuit(walls, _evenly(line, LINE_POINTS))]
    if not for_training:
        return mapped
    return mapped * _GENERATED + _generated(settings.arena, settings.course_width, seed=1)


def most_walls(settings: TaskSettings) -> int:
    return max(_MOST_WALLS, len(read_track(settings)[0]) if settings.map else 0)


@functools.cache
def _generated(size: float, width: float, seed: int) -> list[Circuit]:
    generator = np.random.default_rng(seed)
    circuits = []
    for _ in range(_TRIES):
        own_width = width * generator.uniform(*_WIDTHS)
        corners = _corners(size * generator.uniform(0.5, 1), width, generator)
        circuit = _walled(_eased(_rounded(corners, generator), _TIGHTEST * own_width), own_width)
        if circuit:
            circuits.append(circuit)
        if len(circuits) == _GENERATED:
            return circuits
    raise InputError(f"task.arena ({size:g} m) is too small for circuits that are {width:g} m wide")


def _corners(size: float, width: float, generator: np.random.Generator) -> np.ndarray:
    """Draw the corners of a polygon round the origin, whose sides are straights. Some have a chicane."""
    count = generator.integers(6, 13)
    angles = 2 * np.pi * (np.arange(count) + generator.uniform(-0.4, 0.4, count)) / count
    polygon = size / 2 * generator.uniform(0.25, 1, count) * np.exp(1j * angles)
    corners = []
    for corner, side in zip(polygon, np.roll(polygon, -1) - polygon, strict=True):
        corners.append(corner)
        if abs(side) > 7 * width and generator.random() < 0.3:
            jog = width * complex(generator.uniform(0.3, 2), generator.uniform(-1.6, 1.6)) * side / abs(side)
            corners += [corner + side / 2 - jog / 2, corner + side / 2 + jog / 2]
    return np.array(corners)


def _rounded(corners: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A closed line in which each corner is a Bézier curve, from a tight one to a sweeper."""
    before = np.roll(corners, 1) - corners
    after = np.roll(corners, -1) - corners
    longest = np.minimum(abs(before), abs(after)) / 2
    cut = np.minimum(longest, longest * generator.uniform(0.2, 1.5, len(corners)) + 1)
    share = np.linspace(0, 1, 16)[:, None]
    curves = corners + cut * ((1 - share) ** 2 * before / abs(before) + share**2 * after / abs(after))
    return curves.T.ravel()


def _eased(points: np.ndarray, radius: float) -> np.ndarray:
    """Smooth a closed line just where it is tighter than `radius`, so that a spike becomes a hairpin."""
    from scipy.ndimage import gaussian_filter1d

    line = _evenly(points, _COARSE_POINTS)
    for _ in range(_EASINGS):
        is_tight = _curvature(line) > 1 / radius
        if not is_tight.any():
            break
        share = gaussian_filter1d(1.0 * is_tight, 2, mode="wrap") * 3
        smooth = gaussian_filter1d(line, 1.2, mode="wrap")
        line = _evenly(line + share.clip(max=1) * (smooth - line), _COARSE_POINTS)
    return line


def _curvature(line: np.ndarray) -> np.ndarray:
    steps = np.roll(line, -1) - line
    return abs(np.angle(steps / np.roll(steps, 1)) / steps)


def _walled(line: np.ndarray, width: float) -> Circuit | None:
    """Put walls along a line. Gives None if a corner is too tight, or the track comes too near itself."""
    steps = np.roll(line, -1) - np.roll(line, 1)
    spacing = abs(steps).mean() / 2
    if _curvature(line).max() > 1 / (_TIGHTEST * width):
        return None
    sparse = line[::4]
    apart = 4 * spacing * abs(np.subtract.outer(*2 * [np.arange(len(sparse))]))
    is_elsewhere = np.minimum(apart, len(line) * spacing - apart) > 3 * width
    if (abs(np.subtract.outer(sparse, sparse))[is_elsewhere] < 1.1 * width).any():
        return None
    sides = [line + way * 0.5j * width * steps / abs(steps) for way in (1, -1)]
    closed = [np.append(side, side[0]).view(float).reshape(-1, 2) for side in sides]
    walls = np.vstack([np.hstack([corners[:-1], corners[1:]]) for corners in straightened(closed, 0.04)])
    return Circuit(walls, _evenly(line, LINE_POINTS)) if len(walls) <= _MOST_WALLS else None


def _evenly(points: np.ndarray, count: int) -> np.ndarray:
    """Resample a closed line to `count` evenly spaced points."""
    closed = np.append(points, points[0])
    along = np.append(0, abs(np.diff(closed)).cumsum())
    return np.interp(np.linspace(0, along[-1], count, endpoint=False), along, closed)
