"""One free area of a ROS map, as straight walls and as poses to start from."""

import functools
import hashlib
import logging
from pathlib import Path

import numpy as np

from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.grids import Grid, outline_of, read_grid

log = logging.getLogger(__name__)

_STARTS = 256
_SHORTEST_OUTLINE = 8  # cells; anything smaller is noise in the map
_CANDIDATES = 8  # of the largest areas
_NARROWEST = 0.5  # metres across a track
_INFIELD = 0.2  # the least that a track goes round, as a share of its own area
_SMOOTHING = 0.4  # metres along a centre line

Start = tuple[float, ...] | None


def read_map(settings: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    """The area's (k, 4) outline, and (n, 3) poses along its middle."""
    assert settings.map
    return _course(settings.map, settings.start, _takes_the_largest(settings), map_digest(settings))


def read_track(settings: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    """The area's outline; and points half-way between its infield and its outside, as complex numbers (m)."""
    assert settings.map
    area = settings.map, settings.start, _takes_the_largest(settings), map_digest(settings)
    return _course(*area)[0], _centre_line(*area)


def map_digest(settings: TaskSettings) -> str:
    """Give a hash that is the same for two files that describe one map."""
    assert settings.map
    free, resolution, origin = read_grid(settings.map, _takes_the_largest(settings))
    return hashlib.sha256(np.array([*free.shape, resolution, *origin]).tobytes() + free.tobytes()).hexdigest()


def _takes_the_largest(settings: TaskSettings) -> bool:
    return settings.map_area == "largest" and not settings.start


def _area(path: Path, grid: Grid, start: Start, largest: bool) -> np.ndarray:
    """Give a mask of the free area to drive: that around `start`, the largest, or the most like a track."""
    from scipy import ndimage

    areas, count = ndimage.label(grid.free)
    if not count:
        raise InputError(f"task.map: {path} has no free space")
    if start:
        cell = grid.cell_at(*start[:2])
        if not (cell and areas[cell]):
            raise InputError(f"task.start: {list(start[:2])} is not in the free space of {path}")
        return areas == areas[cell]
    sizes = np.bincount(areas.ravel())[1:]
    boxes = ndimage.find_objects(areas)
    by_size = 1 + np.argsort(-sizes, kind="stable")[:_CANDIDATES]
    cell = grid.cell_at(0, 0)
    at_origin = areas[cell] if cell else 0
    at_edge = {*areas[[0, -1]].ravel().tolist(), *areas[:, [0, -1]].ravel().tolist()}
    largest_walled = np.delete(sizes, [label - 1 for label in at_edge if label]).max(initial=0)

    def likeness(label: int) -> tuple[bool, ...]:
        """A track is a walled loop. Failing one, mapping began at the origin, and indoors."""
        area = np.pad(areas[boxes[label - 1]] == label, 1)
        is_wide = 2 * ndimage.distance_transform_edt(area).max() * grid.resolution > _NARROWEST
        is_walled = label not in at_edge and sizes[label - 1] > 0.01 * sizes.max()
        # A track goes round its infield, and a side room only round its table.
        is_loop = ndimage.binary_fill_holes(area).sum() > max((1 + _INFIELD) * area.sum(), largest_walled / 2)
        return (
            is_wide,
            is_walled and is_loop,
            label == at_origin,
            is_walled and sizes[label - 1] > 0.2 * sizes.max(),
        )

    chosen = by_size[0] if largest else max(by_size, key=likeness)
    if (sizes > 0.01 * sizes.max()).sum() > 1:
        x, y = grid.to_world(np.argwhere(areas == chosen)[[sizes[chosen - 1] // 2], ::-1] + 0.5)[0]
        size = sizes[chosen - 1] * grid.resolution**2
        message = (
            "task.map has several free areas. The one of %.0f m² by (%.1f, %.1f) is driven; see task.start"
        )
        log.log(logging.WARNING if largest else logging.INFO, message, size, x, y)
    return areas == chosen


@functools.lru_cache(maxsize=1)
def _driven(path: Path, start: Start, largest: bool, digest: str) -> Grid:
    """Give a grid of that area alone, with a solid border. `digest` is for the cache, in case of an edit."""
    grid = read_grid(path, unknown_may_be_free=largest)
    free = np.pad(_area(path, grid, start, largest), 1)
    return Grid(free, grid.resolution, np.append(grid.to_world(-np.ones((1, 2))), grid.origin[2]))


@functools.cache
def _centre_line(path: Path, start: Start, largest: bool, digest: str) -> np.ndarray:
    from contourpy import contour_generator
    from scipy import ndimage

    grid = _driven(path, start, largest, digest)
    rows, columns = (slice(each.start - 1, each.stop + 1) for each in ndimage.find_objects(1 * grid.free)[0])
    solids, _ = ndimage.label(~grid.free[rows, columns], np.ones((3, 3)))
    inside = np.bincount(solids.ravel())[2:]  # the first solid is the outside
    if max(inside, default=0) * grid.resolution**2 < _NARROWEST**2:
        raise InputError(
            f"task.map: the free area of {path} is not a loop, so it has no laps; see task.start"
        )
    to_outside, to_infield = (ndimage.distance_transform_edt(solids != n) for n in (1, 2 + np.argmax(inside)))
    line = max(map(np.asarray, contour_generator(z=to_outside - to_infield).lines(0.0)), key=len)
    smooth = ndimage.gaussian_filter1d(line[:-1], _SMOOTHING / grid.resolution, axis=0, mode="wrap")
    return grid.to_world(smooth + np.array([columns.start, rows.start]) + 0.5) @ (1, 1j)


@functools.cache
def _course(path: Path, start: Start, largest: bool, digest: str) -> tuple[np.ndarray, np.ndarray]:
    from scipy import ndimage

    padded = _driven(path, start, largest, digest)
    free = padded.free
    outlines = outline_of(padded, 1.2, _SHORTEST_OUTLINE)
    if not outlines:
        raise InputError(f"task.map: {path} has no room to drive")
    segments = np.vstack(outlines)

    room = ndimage.distance_transform_edt(free)
    middle = np.argwhere(room >= np.percentile(room[free], 85))[:, ::-1]
    generator = np.random.default_rng(0)
    spots = padded.to_world(generator.choice(middle, _STARTS) + 0.5)
    # Face the longest view within half a turn of a random heading, so that both ways are driven.
    poses = np.column_stack([spots, generator.uniform(-np.pi, np.pi, _STARTS)])
    angles = geometry.fan(18, np.pi)
    views = geometry.cast_at_walls(poses, angles, np.tile(segments, (_STARTS, 1, 1)), 100)
    poses[:, 2] += angles[views.argmax(axis=1)]
    return segments, poses
