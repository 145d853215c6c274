"""Trips, drawn on their worlds."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import Circle

from sim2real.report.plots import COLOURS, RED, Plot, encoded, new_grid
from sim2real.tasks.navigate.trips import Trip, has_failed

_COLUMNS = 4
_GREEN = "#1e9e4a"


def of_trips(trips: list[Trip], played_on: str) -> Plot:
    rows = math.ceil(len(trips) / _COLUMNS)
    height = 2.9 * rows
    if len(trips) < _COLUMNS:  # each panel is then wider
        height += 1
    figure, panels = new_grid(len(trips), rows, min(len(trips), _COLUMNS), height)
    for panel, trip in zip(panels, trips, strict=True):
        draw_world(panel, trip)
        colour = RED if has_failed(trip) else COLOURS["grounded"]
        path = np.array(trip["path"])
        panel.plot(*path.T, "-o", color=colour, linewidth=1.5, markevery=[0], markersize=4)
        if has_failed(trip):
            panel.plot(*path[-1], "X", color=RED, markersize=10, markeredgecolor="white")
        title = f"{trip['world']}\n{trip['outcome']}, {trip['seconds']:.1f} s"
        panel.set_title(title, fontsize="small", color=colour, parse_math=False)
    note = (
        "In metres. A dot is the start, a star a goal, and a cross where a trip failed. Failures come first."
    )
    return Plot(f"Trips on the {played_on}", encoded(figure), note)


def draw_world(panel: Axes, trip: Trip) -> None:
    panel.add_collection(PatchCollection([Circle((x, y), r) for x, y, r in trip["posts"]], color="#555555"))
    walls = list(np.reshape(trip["walls"], (-1, 2, 2)))
    panel.add_collection(LineCollection(walls, colors="#555555", linewidths=1))
    panel.plot(*np.reshape(trip["goals"], (-1, 2)).T, "*", color=_GREEN, markersize=11)
    panel.set_aspect("equal")
    panel.tick_params(labelsize="x-small")
