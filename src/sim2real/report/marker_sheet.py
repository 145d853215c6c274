"""The pages of markers to print for a camera. Lengths are in metres."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from sim2real.jointed.scene import markers
from sim2real.jointed.state import FreeObject

_INCH = 0.0254
_PAGE = np.array([0.279, 0.21])  # which fits on both A4 and Letter
_MARGIN = 0.02
_RULER = 0.1
_AROUND = ("front", "left", "back", "right")


def as_pdf(objects: Sequence[FreeObject]) -> bytes:
    file = io.BytesIO()
    with PdfPages(file, metadata={"Creator": "sim2real markers", "CreationDate": None}) as pdf:
        for page in pages(objects):
            pdf.savefig(page)
    return file.getvalue()


def pages(objects: Sequence[FreeObject]) -> list[Figure]:
    """One for the hand and the target, and one for each object."""
    figure, axes = _page(_PAGE, "Stick the first flat on the hand. Lay the second where the target is.")
    room = 1.4 * markers.SIDE
    for place, (number, name) in enumerate(
        [(markers.ON_THE_HAND, "hand"), (markers.ON_THE_TARGET, "target")]
    ):
        corner = np.array([2 * place * room, room])
        _face(axes, corner, np.array([room, room]), number, markers.SIDE)
        axes.text(corner[0], corner[1] - 0.006, name, fontsize=9)
    layouts = markers.on_objects(objects)
    return [figure, *(_net(1 + number, thing, layouts[number]) for number, thing in enumerate(objects))]


def _net(number: int, thing: FreeObject, layout: dict[int, np.ndarray]) -> Figure:
    """A box's faces, unfolded: its four sides in a row, with the top and the bottom on the first."""
    sizes = {name: abs(np.array(axes)) @ (2 * np.array(thing.size)) for name, axes in markers.FACES.items()}
    lefts = np.cumsum([0, *(sizes[name][0] for name in _AROUND)])
    below = sizes["bottom"][1]
    corners = {name: (left, below) for name, left in zip(_AROUND, lefts, strict=False)}
    corners |= {"bottom": (0, 0), "top": (0, below + sizes["front"][1])}
    needed = np.array([lefts[-1], 2 * below + sizes["front"][1] + _MARGIN]) + 2 * _MARGIN
    figure, axes = _page(
        np.maximum(_PAGE, needed), f"Object {number}: cut round the outside, and fold it round the box."
    )
    for name, (marker, its_corners) in zip(markers.FACES, layout.items(), strict=True):
        side = float(np.linalg.norm(its_corners[1] - its_corners[0]))
        _face(axes, np.array(corners[name]), sizes[name], marker, side)
    return figure


def _page(size: np.ndarray, instruction: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=tuple(size / _INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-_MARGIN, size[0] - _MARGIN), ylim=(-_MARGIN, size[1] - _MARGIN))
    axes.set_axis_off()
    top = size[1] - 2 * _MARGIN
    axes.text(0, top, f"{instruction} Print at 100%: this line is {100 * _RULER:g} cm long.", fontsize=9)
    axes.plot([0, _RULER], [top - 0.005] * 2, color="black", solid_capstyle="butt")
    return figure, axes


def _face(axes: Axes, corner: np.ndarray, size: np.ndarray, marker: int, side: float) -> None:
    """A marker, in the middle of an outline to cut or fold along."""
    axes.add_patch(Rectangle(tuple(corner), *size, fill=False, edgecolor="0.75", linewidth=0.4))
    rows, columns = np.nonzero(~markers.pattern(marker)[::-1])
    cells = np.column_stack([columns, rows])[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    squares = corner + (size - side) / 2 + cells * side / markers.CELLS
    # One path, since a viewer would show seams between several.
    axes.add_patch(PathPatch(Path.make_compound_path_from_polys(squares), color="black", linewidth=0))
