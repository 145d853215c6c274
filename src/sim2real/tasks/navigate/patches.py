"""Cuts square patches from a map, so that a trip costs what the walls near it do, on a map of any size."""

import logging
import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.worlds import Patch, World, digest_of, mapped, mapped_gap
from sim2real.tasks.wheeled_settings import TaskSettings

log = logging.getLogger(__name__)

_CANDIDATES = 200  # free cells that are tried for each place
_SMALLEST_AREA = 0.1  # as a share of the largest; less is a cupboard, or what the lidar saw through a window


def training_patches(settings: TaskSettings, body: Body) -> list[World]:
    """Give `task.training_worlds` patches, each `task.arena` across, from each of the maps in turn.

    The first few of them, however many, are spread over the whole floor too.
    """
    assert settings.map
    digest = digest_of(settings.map)
    return _patches(settings.map, digest, body, settings.training_worlds, settings.arena, settings.sight)


def places_in(world: World, body: Body, count: int, random: np.random.Generator) -> list[complex]:
    """Draw points of a map where the robot has room, each as far as can be from those before it."""
    areas, _ = ndimage.label(world.floor.free)
    sizes = np.bincount(areas[world.floor.free])
    is_large = sizes >= _SMALLEST_AREA * sizes.max()
    cells = random.choice(np.flatnonzero(is_large[areas]), _CANDIDATES * count)
    rows, columns = np.unravel_index(cells, areas.shape)
    points = world.floor.to_world(np.column_stack([columns, rows]) + 0.5)

    clearance, _ = KDTree(world.surface(body.cell).view(float).reshape(-1, 2)).query(points)
    wanted = max(world.gap / 2, body.turning_room) + body.cell
    candidates = points[clearance >= min(wanted, clearance.max())] @ (1, 1j)
    distances = np.full(len(candidates), np.inf)
    places = []
    for _ in range(count):
        places.append(complex(candidates[distances.argmax()]))
        distances = np.minimum(distances, abs(candidates - places[-1]))
    return places


def patch_of(world: World, place: complex, side: float, sight: float) -> World:
    """Cut the square about `place`, with the walls that lie within `sight` of it (m).

    At the edge of the floor the square is moved inwards, and on a smaller floor it shrinks.
    """
    least, most = world.extent()
    low = np.clip([place.real - side / 2, place.imag - side / 2], least, np.maximum(least, most - side))
    high = np.minimum(low + side, most)
    starts = world.walls[:, :2]
    ends = world.walls[:, 2:]
    is_near = (np.maximum(starts, ends) > low - sight) & (np.minimum(starts, ends) < high + sight)
    patch = Patch(complex(*low), complex(*high), place)
    return world._replace(walls=world.walls[is_near.all(axis=1)], patch=patch)


@lru_cache(maxsize=1)
def _patches(path: Path, digest: str, body: Body, count: int, side: float, sight: float) -> list[World]:
    """Cut `count` patches from the maps at `path`. `digest` is for the cache, in case a file is edited."""
    maps = mapped(path)
    if len(maps) > count:
        log.warning("task.training_worlds is %d, so training has only those of the %d maps", count, len(maps))
    maps = [world._replace(gap=mapped_gap(body)) for world in maps[:count]]
    random = np.random.default_rng(0)
    places = [places_in(world, body, math.ceil(count / len(maps)), random) for world in maps]
    turns = (divmod(number, len(maps)) for number in range(count))
    margin = max(sight, body.comfortable)
    return [patch_of(maps[which], places[which][turn], side, margin) for turn, which in turns]
