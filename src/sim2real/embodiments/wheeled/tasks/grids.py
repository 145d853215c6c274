"""A ROS map's grid of cells, as map_server reads it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.yaml_text import parse_yaml
from sim2real.robots import geometry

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


def read_grid(path: Path, unknown_may_be_free: bool = False) -> Grid:
    from PIL import Image

    try:
        about = parse_yaml(path.read_bytes(), "it")
        with Image.open(path.parent / about["image"]) as image:
            free = _under_threshold(image.convert("L"), about) if unknown_may_be_free else _free(image, about)
        return Grid(free[::-1], float(about["resolution"]), np.array(about["origin"], float).reshape(3))
    except KeyError as error:
        raise InputError(f"task.map: {path} lacks the key {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"task.map: {path} is not a readable ROS map: {error}") from error


def _free(image: Any, about: dict[str, Any]) -> np.ndarray:
    """A cell's shade is the mean of its colours. One that is not opaque is unknown."""
    if image.mode.startswith("I"):  # 16 bits
        shade, opaque = np.asarray(image) / 257, True
    else:
        colours = np.asarray(image.convert("RGBA"))
        shade, opaque = colours[..., :3].mean(axis=2), colours[..., 3] == 255
    if str(about.get("mode")).lower() == "raw":  # each shade is a percentage, and any over 100 is unknown
        return shade < 100 * float(about["free_thresh"])
    return _under_threshold(shade, about) & opaque & (abs(shade - _UNKNOWN) > 1.5)


def _under_threshold(shade: Any, about: dict[str, Any]) -> np.ndarray:
    whiteness = np.asarray(shade) / 255
    return (whiteness if about.get("negate") else 1 - whiteness) < float(about["free_thresh"])
