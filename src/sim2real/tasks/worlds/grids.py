"""A ROS map's grid of cells, as map_server reads it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.core.yaml_text import parse_yaml

_UNKNOWN = 205  # the grey that map_saver writes. Nav2's free_thresh of 0.25 would take it for free


class Grid(NamedTuple):
    free: np.ndarray
    """By [y, x]."""
    resolution: float
    """A cell's side (m)."""
    origin: np.ndarray
    """The pose of the lower left corner."""

    def to_world(self, cells: np.ndarray) -> np.ndarray:
        """From rows of x and y, counted in cells from that corner."""
        x, y = cells.T * self.resolution
        return np.column_stack(geometry.rotate(x, y, self.origin[2])) + self.origin[:2]

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        """Its [y, x], unless that is off the map."""
        offsets = geometry.rotate(x - self.origin[0], y - self.origin[1], -self.origin[2])
        column, row = (int(offset // self.resolution) for offset in offsets)
        return (row, column) if 0 <= row < self.free.shape[0] and 0 <= column < self.free.shape[1] else None

    def is_free(self, points: np.ndarray) -> np.ndarray:
        """For complex numbers, x + i · y (m). None is, off the map."""
        cells = (points - complex(*self.origin[:2])) * np.exp(-1j * self.origin[2]) / self.resolution
        rows, columns = (np.floor(each).astype(int) + 1 for each in (cells.imag, cells.real))
        bordered = np.pad(self.free, 1)
        return bordered[rows.clip(0, len(bordered) - 1), columns.clip(0, bordered.shape[1] - 1)]

    def corners(self) -> np.ndarray:
        """Those of the box around its free cells, as complex numbers."""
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
    corners = [grid.to_world(_straightened(line, tolerance) + 0.5) for line in lines if len(line) > shortest]
    return [np.hstack([line[:-1], line[1:]]) for line in corners]


def _straightened(line: np.ndarray, tolerance: float) -> np.ndarray:
    """The corners that keep a line within `tolerance` of itself (Ramer, Douglas and Peucker)."""
    if len(line) < 3:
        return line
    closed = (line[0] == line[-1]).all()
    x, y = (line - line[0]).T if closed else geometry.from_walls(line, line[[0, -1]].reshape(1, 1, 4))
    stray = np.hypot(x, y).ravel()
    worst = stray.argmax()
    if worst == 0 or stray[worst] <= tolerance:
        return line[[0, -1]]
    return np.vstack(
        [_straightened(line[: worst + 1], tolerance)[:-1], _straightened(line[worst:], tolerance)]
    )


def read_grid(path: Path, unknown_may_be_free: bool = False) -> Grid:
    from PIL import Image

    try:
        about = parse_yaml(path.read_bytes(), "it")
        resolution = float(about["resolution"])
        origin = np.array(about["origin"], float).reshape(3)
        if not np.isfinite(origin).all():
            raise InputError(f"task.map: the origin of {path} is {origin.tolist()}, and must be finite")
        if not 0 < resolution < np.inf:
            raise InputError(f"task.map: the resolution of {path} is {resolution}, and must be positive")
        with Image.open(path.parent / about["image"]) as image:
            free = _under_threshold(image.convert("L"), about) if unknown_may_be_free else _free(image, about)
        return Grid(free[::-1], resolution, origin)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"task.map: the image of {path} is too large; crop it, or coarsen it. {error}"
        ) from error
    except KeyError as error:
        raise InputError(f"task.map: {path} lacks the key {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"task.map: {path} is not a readable ROS map: {error}") from error


def _free(image: Any, about: dict[str, Any]) -> np.ndarray:
    """A cell's shade is the mean of its colours. One that is not opaque is unknown."""
    if image.mode.startswith("I"):  # 16 bits
        shade = np.asarray(image) / 257
        opaque = True
    else:
        colours = np.asarray(image.convert("RGBA"))
        shade = colours[..., :3].mean(axis=2)
        opaque = colours[..., 3] == 255
    if str(about.get("mode")).lower() == "raw":  # each shade is a percentage, and any over 100 is unknown
        return shade < 100 * float(about["free_thresh"])
    return _under_threshold(shade, about) & opaque & (abs(shade - _UNKNOWN) > 1.5)


def _under_threshold(shade: Any, about: dict[str, Any]) -> np.ndarray:
    whiteness = np.asarray(shade) / 255
    return (whiteness if about.get("negate") else 1 - whiteness) < float(about["free_thresh"])
