"""Laps, coloured by speed."""

import math

import numpy as np

from sim2real.report.plots import Plot, encoded, new_figure
from sim2real.tasks.race.laps import Lap

_COLUMNS = 2
_RED = "#c0392b"
_FURTHEST_WALL = 4.0  # metres


def of_laps(laps: list[Lap], played_on: str) -> Plot:
    rows = math.ceil(len(laps) / _COLUMNS)
    figure, panels = new_figure(rows, min(len(laps), _COLUMNS), height=3.6 * rows)
    fastest = max(speed for lap in laps for *_, speed in lap["path"])
    for panel in panels[len(laps) :]:
        panel.set_visible(False)
    for panel, lap in zip(panels, laps, strict=False):
        x, y, yaw, speed = np.array(lap["path"]).T
        ranges = np.array(lap["walls"])
        walls = ((x + 1j * y)[:, None] + ranges * (-1j, 1j) * np.exp(1j * yaw)[:, None])[
            ranges < _FURTHEST_WALL
        ]
        panel.plot(walls.real, walls.imag, ".", color="#999999", markersize=1)
        path = panel.scatter(x, y, c=speed, s=5, vmin=0, vmax=fastest, zorder=2)
        panel.plot(x[lap["guarded"]], y[lap["guarded"]], "o", color=_RED, markersize=6, fillstyle="none")
        if lap["outcome"] == "crashed":
            panel.plot(x[-1], y[-1], "X", color=_RED, markersize=12, markeredgecolor="white")
        panel.set_title(f"{lap['outcome']}, {lap['seconds']:.2f} s", fontsize="small")
        panel.set_aspect("equal")
    figure.colorbar(path, ax=panels, label="speed (m/s)", shrink=0.8)
    note = "In metres. A red ring is where the guard stepped in, and a cross is a crash. Crashes come first."
    return Plot(f"Laps on the {played_on}", encoded(figure), note)
