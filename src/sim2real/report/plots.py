"""Plots, as PNG data URIs."""

import base64
import io
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import EngFormatter

from sim2real.runs.metrics import Row

COLOURS = {"real": "#222222", "ungrounded": "#d95f02", "grounded": "#1b78c2"}
RED = "#c0392b"


class Plot(NamedTuple):
    title: str
    image: str
    note: str = ""


def learning_curves(groups: list[tuple[str, list[list[Row]]]], limits: set[float]) -> str:
    """In each group's colour, the mean and the range of its runs. Names stay in the page, as plain text."""
    figure, panels = new_figure(1, 2, height=3.4)
    for panel, name in zip(panels, ("return", "cost"), strict=True):
        for colour, runs in groups:
            curves = [_points(rows, name) for rows in runs]
            curves = [curve for curve in curves if curve.size]
            if curves:
                steps = min((curve[0] for curve in curves), key=max)
                values = np.array([np.interp(steps, *curve) for curve in curves])
                panel.plot(steps, values.mean(axis=0), color=colour)
                panel.fill_between(
                    steps, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.2, lw=0
                )
            for rows in runs:
                panel.plot(*_points(rows, f"evaluation_{name}"), "o", color=colour)
        panel.set(xlabel="steps", ylabel=f"{name} of an episode")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    for limit in limits:
        panels[1].axhline(limit, color="black", linestyle="--", linewidth=1)
    if any(limits):
        panels[1].set_ylim(0, 6 * max(limits))
    return encoded(figure)


def _points(rows: list[Row], key: str) -> np.ndarray:
    """(2, n): the steps and the values of the epochs that measured `key`."""
    points = [(row["steps"], row.get(key)) for row in rows if row.get(key) is not None]
    return np.array(points, float).reshape(-1, 2).T


def new_figure(rows: int, columns: int, height: float, width: float = 10) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def new_grid(count: int, rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, and the rest of its grid left blank."""
    figure, panels = new_figure(rows, columns, height)
    for panel in panels[count:]:
        panel.set_visible(False)
    return figure, list(panels[:count])


def is_drawable(text: str) -> bool:
    """Whether the plots' font has all of its letters."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    return all(ord(letter) in letters for letter in text)


def encoded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
