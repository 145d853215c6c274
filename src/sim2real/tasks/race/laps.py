"""One car's laps, timed by its own poses at a line across where it set off. No map is needed for that."""

import math

from typing_extensions import TypedDict

from sim2real.core.vec_env import EpisodeMetrics
from sim2real.wheeled.tracking import Triple, relative

SHOWN = 6
"""Laps in a report."""

_GATE = 2.5  # metres on each side of the start
_SHORTEST_LAP = 8.0  # metres


class Lap(TypedDict):
    """The record of one lap, in plain data, with a row for each step."""

    outcome: str
    seconds: float
    path: list[list[float]]
    """The x, y (m), yaw (rad) and speed (m/s)."""
    walls: list[list[float]]
    """The ranges to the right and to the left (m)."""
    guarded: list[bool]


class LapTimer:
    def __init__(self, period: float) -> None:
        self._period = period
        self._laps: list[Lap] = []
        self._start: Triple = (0.0, 0.0, 0.0)
        self._beyond = 0.0  # the line (m)
        self._distance = 0.0

    def begin(self, pose: list[float]) -> None:
        """Begin a lap from rest, with the line at `pose`."""
        self._start = pose[0], pose[1], pose[2]
        self._beyond = 0.0
        self._begin_lap(0.0)

    def note(self, pose: list[float], speed: float, walls: list[float], is_guarded: bool) -> float:
        """Take in a step. Gives the time of the lap that it has finished, or else 0."""
        lap = self._laps[-1]
        lap["seconds"] += self._period
        lap["path"].append([round(each, 3) for each in (*pose, speed)])
        lap["walls"].append([round(each, 2) for each in walls])
        lap["guarded"].append(is_guarded)
        self._distance += abs(speed) * self._period
        before = self._beyond
        self._beyond, aside, turn = relative(pose, self._start)
        is_crossing = before < 0 <= self._beyond and abs(aside) < _GATE and math.cos(turn) > 0
        if not (is_crossing and self._distance > _SHORTEST_LAP):
            return 0.0
        late = self._period * self._beyond / (self._beyond - before)
        lap["seconds"] -= late
        lap["outcome"] = "finished"
        self._begin_lap(late)
        return lap["seconds"]

    def note_crash(self) -> None:
        self._laps[-1]["outcome"] = "crashed"

    def episode_metrics(self) -> EpisodeMetrics:
        laps = [lap for lap in self._laps if lap["path"]]
        times = [round(lap["seconds"], 2) for lap in laps if lap["outcome"] == "finished"]
        order = ["crashed", "finished", "unfinished"]
        return EpisodeMetrics(
            {"laps": times}, sorted(laps, key=lambda lap: order.index(lap["outcome"]))[:SHOWN]
        )

    def _begin_lap(self, seconds: float) -> None:
        self._distance = 0.0
        self._laps.append(
            {"outcome": "unfinished", "seconds": seconds, "path": [], "walls": [], "guarded": []}
        )
