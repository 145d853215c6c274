"""The worlds that a simulated robot navigates: generated ones, and ROS maps."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.tasks.navigate import layouts
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.crowd import PEOPLE
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.grids import Grid, outline_of, read_grid

AWAY = 1e3
"""The x of scenery that is not in use (m)."""

_WIDEST_MAP = 500.0  # metres


class Patch(NamedTuple):
    """The part of a map that trips keep to. Points are complex numbers, x + i · y (m)."""

    low: complex
    high: complex
    """Its corners."""
    place: complex
    """A point that its trips are linked to."""

    def holds(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Which of the points lie within `margin` of it, along x and along y."""
        over = points - self.low
        under = self.high - points
        return np.min([over.real, over.imag, under.real, under.imag], axis=0) >= -margin


class World(NamedTuple):
    name: str
    posts: np.ndarray
    """(k, 3) circles."""
    walls: np.ndarray
    """(k, 4) segments."""
    floor: Grid
    """Where trips may begin and end."""
    gap: float
    """Trips are drawn that have a way through at least this wide (m)."""
    has_people: bool = False
    patch: Patch | None = None

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The least x and y of its floor, and the greatest (m)."""
        corners = self.floor.corners().view(float).reshape(-1, 2)
        return corners.min(axis=0), corners.max(axis=0)

    def surface(self, spacing: float) -> np.ndarray:
        """Points on all that stands in it, as complex numbers."""
        starts, ends = np.ascontiguousarray(self.walls, float).view(complex).T
        walls, shares = _spread(abs(ends - starts), spacing)
        posts, turns = _spread(2 * np.pi * self.posts[:, 2], spacing)
        x, y, radius = self.posts[posts].T
        on_walls = starts[walls] + shares * (ends - starts)[walls]
        return np.concatenate([on_walls, x + 1j * y + radius * np.exp(2j * np.pi * turns)])

    def padded(self, posts: int, walls: int) -> tuple[np.ndarray, np.ndarray]:
        """Give its posts and walls, filled up to these numbers with some that are far away."""
        away = AWAY + self.floor.origin[0]
        return (
            np.vstack([self.posts, np.tile([away, 0, 0.1], (posts - len(self.posts), 1))]),
            np.vstack([self.walls, np.tile([away, 0, away, 1], (walls - len(self.walls), 1))]),
        )


def scenery_needed(settings: TaskSettings) -> tuple[int, int]:
    """The most circles, people among them, and the most walls that any of its worlds has."""
    if not settings.map:
        return PEOPLE + layouts.MOST_POSTS, layouts.MOST_WALLS
    return PEOPLE, max(1, *(len(world.walls) for world in mapped(settings.map)))


def nth_world(settings: TaskSettings, body: Body, number: int, random: np.random.Generator) -> World:
    """Generate a world, or take a map. Maps, and kinds of world, come in turn."""
    difficulty = random.uniform(*settings.difficulty)
    gap = 2 * body.tightest + body.reach * (0.55 + 3.3 * (1 - difficulty))
    if settings.map:
        maps = mapped(settings.map)
        return maps[number % len(maps)]._replace(gap=mapped_gap(body))
    kind = settings.worlds[number % len(settings.worlds)]
    side = settings.arena
    posts, walls = layouts.Builder(side, gap, body.reach, random).build(kind)
    floor = Grid(np.ones((1, 1), bool), side, np.array([-side / 2, -side / 2, 0]))
    has_people = random.random() < settings.people
    return World(f"{kind}, difficulty {difficulty:.1f}", posts, walls, floor, gap, has_people)


def mapped_gap(body: Body) -> float:
    """The width of the narrowest way that a trip on a map is drawn through (m)."""
    return 2 * body.tightest + body.reach


def mapped(path: Path) -> list[World]:
    """Read a map's world; or those of a folder of maps, in natural order."""
    if not path.is_dir():
        return [_of_map(path, _stamp(path.parent))]
    files = [each for each in path.iterdir() if each.suffix.lower() in (".yaml", ".yml")]
    files = [each for each in files if not each.name.startswith(".")]
    if not files:
        raise InputError(f"task.map: the folder {path} holds no map's YAML file")
    files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))
    stamp = _stamp(path)
    return [_of_map(file, stamp) for file in files]


def digest_of(path: Path) -> str:
    """Give a hash that is the same for two files, or two folders, that describe the same walls."""
    return hashlib.sha256(b"".join(world.walls.tobytes() for world in mapped(path))).hexdigest()


def _stamp(folder: Path) -> float:
    """When a file in it last changed. A folder beside the map may be a training's, which always does."""
    return max((each.lstat().st_mtime for each in folder.glob("*") if not each.is_dir()), default=0)


@cache
def _of_map(path: Path, stamp: float) -> World:
    """Read a map as a world. All that is not free is solid, and beyond the picture is open floor.

    `stamp` is for the cache.
    """
    grid = read_grid(path)
    if not grid.free.any():
        raise InputError(f"task.map: {path} has no free space")
    side = max(grid.free.shape) * grid.resolution
    if side > _WIDEST_MAP:
        raise InputError(
            f"task.map: {path} is {side:,.0f} m across, and the limit is {_WIDEST_MAP:,.0f} m. "
            f"Check its resolution, which is {grid.resolution:g} m a cell, or crop it"
        )
    walls = np.vstack([np.zeros((0, 4)), *outline_of(grid, tolerance=0.6)])
    return World(path.stem, np.zeros((0, 3)), walls, grid, 0.0)


def _spread(lengths: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """For points along each of some lines: which line it is on, and at what share of its length."""
    counts = 2 + (lengths / spacing).astype(int)
    lines = np.arange(len(counts)).repeat(counts)
    return lines, (np.arange(len(lines)) - (counts.cumsum() - counts)[lines]) / (counts - 1)[lines]
