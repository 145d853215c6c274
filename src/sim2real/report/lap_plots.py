"""Laps, coloured by speed."""

import math

import numpy as np

from sim2real.report.plots import RED, Plot, encoded, new_grid
from sim2real.tasks.race.laps import Lap

_COLUMNS = 2
_FURTHEST_WALL = 4.0  # metres


def of_laps(laps: list[Lap], played_on: str) -> Plot:
    rows = math.ceil(len(laps) / _COLUMNS)
    figure, panels = new_grid(len(laps), rows, min(len(laps), _COLUMNS), height=3.6 * rows)
    fastest = max(speed for lap in laps for *_, speed in lap["path"])
    for panel, lap in zip(panels, laps, strict=True):
        x, y, yaw, speed = np.array(lap["path"]).T
        ranges = np.array(lap["walls"])
        to_walls = ranges * (-1j, 1j) * np.exp(1j * yaw)[:, None]  # to the right and to the left
        walls = (x + 1j * y)[:, None] + to_walls
        walls = walls[ranges < _FURTHEST_WALL]
        panel.plot(walls.real, walls.imag, ".", color="#999999", markersize=1)
        path = panel.scatter(x, y, c=speed, s=5, vmin=0, vmax=fastest, zorder=2)
        panel.plot(x[lap["guarded"]], y[lap["guarded"]], "o", color=RED, markersize=6, fillstyle="none")
        if lap["outcome"] == "crashed":
            panel.plot(x[-1], y[-1], "X", color=RED, markersize=12, markeredgecolor="white")
        panel.set_title(f"{lap['outcome']}, {lap['seconds']:.2f} s", fontsize="small")
        panel.set_aspect("equal")
    figure.colorbar(path, ax=panels, label="speed (m/s)", shrink=0.8)
    note = "In metres. A red ring is where the guard stepped in, and a cross is a crash. Crashes come first."
    return Plot(f"Laps on the {played_on}", encoded(figure), note)
