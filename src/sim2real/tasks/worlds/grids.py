"""A ROS map's grid of cells, as map_server reads it."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.core.yaml_text import parse_yaml

_UNKNOWN = 205  # the grey that map_saver writes. Nav2's free_thresh of 0.25 would take it for free
_MOST_CELLS = 50_000_000
_MOST_EDGES = 2_000_000  # between a free cell and one that is not


class Grid(NamedTuple):
    free: np.ndarray
    """By [y, x]."""
    resolution: float
    """A cell's side (m)."""
    origin: np.ndarray
    """The pose of the lower left corner."""

    def to_world(self, cells: np.ndarray) -> np.ndarray:
        """Give (n, 2) points in the world, from x and y in cells from the lower left corner."""
        x, y = cells.T * self.resolution
        return np.column_stack(geometry.rotate(x, y, self.origin[2])) + self.origin[:2]

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        """Give the [y, x] of the cell at a point; or None, off the map."""
        offsets = geometry.rotate(x - self.origin[0], y - self.origin[1], -self.origin[2])
        column, row = (int(offset // self.resolution) for offset in offsets)
        return (row, column) if 0 <= row < self.free.shape[0] and 0 <= column < self.free.shape[1] else None

    def is_free(self, points: np.ndarray) -> np.ndarray:
        """Give whether each point, x + i · y (m), is in a free cell. None that is off the map is."""
        cells = (points - complex(*self.origin[:2])) * np.exp(-1j * self.origin[2]) / self.resolution
        rows = np.floor(cells.imag).astype(int)
        columns = np.floor(cells.real).astype(int)
        height, width = self.free.shape
        is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return is_inside & self.free[rows.clip(0, height - 1), columns.clip(0, width - 1)]

    def corners(self) -> np.ndarray:
        """Give the corners of the box around its free cells, as complex numbers."""
        x, y = (np.flatnonzero(self.free.any(axis=axis))[[0, -1]] + (0, 1) for axis in (0, 1))
        return self.to_world(np.array(np.meshgrid(x, y)).reshape(2, -1).T) @ (1, 1j)


def outline_of(grid: Grid, tolerance: float, shortest: int = 0) -> list[np.ndarray]:
    """The (k, 4) segments of each border of its free cells, straightened by up to `tolerance` cells.

    One that is no more than `shortest` cells long is left out.
    """
    from contourpy import contour_generator

    if min(grid.free.shape) < 2:
        return []
    lines = [np.asarray(line) for line in contour_generator(z=grid.free.astype(float)).lines(0.5)]
    lines = [line for line in lines if len(line) > shortest]
    if not lines:
        return []
    borders = [grid.to_world(corners + 0.5) for corners in straightened(lines, tolerance)]
    return [np.hstack([corners[:-1], corners[1:]]) for corners in borders]


def straightened(lines: list[np.ndarray], tolerance: float) -> list[np.ndarray]:
    """Of each line of (n, 2) points, the corners that keep it within `tolerance` of itself."""
    points = np.vstack(lines)
    ends = np.cumsum([len(line) for line in lines])
    is_corner = _corners(points, np.append(0, ends[:-1]), ends - 1, tolerance)
    return np.split(points[is_corner], is_corner.cumsum()[ends[:-1] - 1])


def _corners(points: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, tolerance: float) -> np.ndarray:
    """Mark the points that keep each line within `tolerance` of itself (Ramer, Douglas and Peucker).

    A line is the points from one of `firsts` to one of `lasts`. All are split at once, until none strays.
    """
    is_corner = np.zeros(len(points), bool)
    while len(firsts):
        is_corner[firsts] = True
        is_corner[lasts] = True
        counts = lasts - firsts + 1
        offsets = counts.cumsum() - counts
        lines = np.arange(len(counts)).repeat(counts)
        members = np.arange(len(lines)) + (firsts - offsets)[lines]
        strays = _from_chords(points[members], np.hstack([points[firsts], points[lasts]])[lines])
        furthest = np.maximum.reduceat(strays, offsets)
        worst = np.minimum.reduceat(np.where(strays == furthest[lines], members, len(points)), offsets)
        is_bent = furthest > tolerance
        firsts = np.append(firsts[is_bent], worst[is_bent])
        lasts = np.append(worst[is_bent], lasts[is_bent])
    return is_corner


def _from_chords(points: np.ndarray, chords: np.ndarray) -> np.ndarray:
    """The distance from each point to the segment in its row. That of a closed line has no length."""
    with np.errstate(invalid="ignore"):
        distances = np.hypot(*geometry.from_walls(points, chords[:, None]))[:, 0]
    return np.where(np.isnan(distances), np.hypot(*(points - chords[:, :2]).T), distances)


def read_grid(path: Path, unknown_may_be_free: bool = False) -> Grid:
    """Read a map's YAML file and its image. Raises `InputError` if either is unusable."""
    from PIL import Image

    try:
        about = parse_yaml(path.read_bytes(), "it")
        resolution = float(about["resolution"])
        origin = np.array(about["origin"], float).reshape(3)
        if not np.isfinite(origin).all():
            raise InputError(f"task.map: the origin of {path} is {origin.tolist()}, and must be finite")
        if not 0 < resolution < np.inf:
            raise InputError(f"task.map: the resolution of {path} is {resolution}, and must be positive")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
            image = Image.open(path.parent / about["image"])
        with image:
            if image.width * image.height > _MOST_CELLS:
                raise Image.DecompressionBombError
            free = _under_threshold(image.convert("L"), about) if unknown_may_be_free else _free(image, about)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(
            f"task.map: the image of {path} is too large, with over {_MOST_CELLS:,} cells; "
            "crop it, or coarsen it"
        ) from error
    except KeyError as error:
        raise InputError(f"task.map: {path} lacks the key {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"task.map: {path} is not a readable ROS map: {error}") from error
    edges = sum(np.count_nonzero(np.diff(free, axis=axis)) for axis in (0, 1))
    if edges > _MOST_EDGES:
        raise InputError(
            f"task.map: {path} is too ragged. Its free cells meet others along {edges:,} edges, and the "
            f"limit is {_MOST_EDGES:,}; clean it of noise, crop it, or coarsen it"
        )
    return Grid(free[::-1], resolution, origin)


def _free(image: Any, about: dict[str, Any]) -> np.ndarray:
    """Give which pixels are free.

    A shade is the mean of the colours, and one that is not opaque is unknown.
    """
    if image.mode.startswith("I"):  # 16 bits
        return _is_free(np.asarray(image) / 257, about)
    if image.mode == "L" and "transparency" not in image.info:  # as most maps are, and five times as quick
        return _is_free(np.arange(256), about)[np.asarray(image)]
    colours = np.asarray(image.convert("RGBA"))
    by_sum = _is_free(np.arange(3 * 255 + 1) / 3, about)  # a table takes far less memory than every mean
    is_free = by_sum[colours[..., 0].astype(np.uint16) + colours[..., 1] + colours[..., 2]]
    return is_free if _is_raw(about) else is_free & (colours[..., 3] == 255)


def _is_free(shade: np.ndarray, about: dict[str, Any]) -> np.ndarray:
    if _is_raw(about):
        return shade < 100 * float(about["free_thresh"])
    return _under_threshold(shade, about) & (abs(shade - _UNKNOWN) > 1.5)


def _is_raw(about: dict[str, Any]) -> bool:
    """Whether each shade is a percentage, and any over 100 is unknown."""
    return str(about.get("mode")).lower() == "raw"


def _under_threshold(shade: Any, about: dict[str, Any]) -> np.ndarray:
    whiteness = np.asarray(shade) / 255
    return (whiteness if about.get("negate") else 1 - whiteness) < float(about["free_thresh"])
