"""What a log holds of an arm's target and objects, and what that shows of their tracker."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from sim2real.jointed.grounding.noise import white_noise
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import markers, poses
from sim2real.jointed.scene.camera import Camera, located
from sim2real.jointed.scene.poses import TARGET
from sim2real.logs.marker import is_ours
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

COLUMNS = {
    "target": [*poses.COLUMNS],
    "objects": ["object", *poses.COLUMNS],
    "markers": ["marker", *(f"{axis}{corner}" for corner in range(4) for axis in "uv")],
}
"""Of each stream's file, after `t`."""

Sightings: TypeAlias = dict[int, Stream]
"""The poses of each object that was seen in a run, and of any `TARGET`, at the times when they arrived."""

_FEWEST = 10  # poses
_A_PAUSE = 5.0  # seconds, which lie between two drives in a log and not between two poses


def sightings_in(run: Recording, rig: JointRig, camera: Camera | None) -> Sightings:
    """A run's poses of its objects and its target: from a `camera`'s markers, or else as they were logged."""
    rows = np.vstack([_table(run, "objects"), np.insert(_table(run, "target"), 1, TARGET, axis=1)])
    corners = _table(run, "markers")
    if camera and len(corners):
        images = np.split(corners, 1 + np.flatnonzero(np.diff(corners[:, 0])))
        rows = np.reshape([row for image in images for row in _located_in(image, camera, rig)], (-1, 9))
    streams = _by_number(rows)
    return {
        number: each
        for number, each in streams.items()
        if number < len(rig.objects) and len(each.times) >= _FEWEST
    }


def hand_in(run: Recording) -> Stream:
    """The corners of the marker on the hand, while the joints were logged too."""
    rows = _table(run, "markers")
    first, last = run.span
    rows = rows[(rows[:, 1] == markers.ON_THE_HAND) & (rows[:, 0] > first + 1) & (rows[:, 0] < last)]
    return Stream.of(np.delete(rows, 1, axis=1))


def tracker_of(runs: Sequence[Sightings], period: float) -> dict[str, float]:
    """The noise and the dropouts that they show, to a task that looks once in each `period`."""
    objects = [each for run in runs for number, each in run.items() if number != TARGET]
    targets = [run[TARGET] for run in runs if TARGET in run]
    found = {"target_noise": _noise(targets, np.s_[:3])} if targets else {}
    if not objects:
        return found
    apart = np.concatenate([np.diff(each.times) for each in objects])
    apart = apart[apart < _A_PAUSE]
    unseen = apart[apart > 1.5 * period] - period
    return found | {
        "object_noise": _noise(objects, np.s_[:3]),
        "object_turn_noise": 2 * _noise(objects, np.s_[3:6]),
        "object_dropouts": float(unseen.sum() / max(apart.sum(), period)),
        "object_gap": float(unseen.mean()) if len(unseen) else 0.0,
    }


def _located_in(image: np.ndarray, camera: Camera, rig: JointRig) -> list[np.ndarray]:
    """Rows of a time, an object's number and its pose, from one image's rows of `markers.csv`."""
    found = {int(row[1]): row[2:].reshape(4, 2) for row in image}
    return [np.hstack([image[0, 0], number, pose]) for number, pose in located(camera, found, rig).items()]


def _noise(streams: Sequence[Stream], columns: slice) -> float:
    """The standard deviation of those columns' noise, over the poses that are new.

    A driver repeats a pose until its tracker has another. One that mostly does so for long has no noise.
    """
    news = [each.values[np.diff(each.values, axis=0, prepend=np.nan).any(axis=1)] for each in streams]
    seconds = sum(each.times[-1] - each.times[0] for each in streams)
    if sum(map(len, news)) < max(2 * seconds, _FEWEST * len(news)):
        return 0.0
    return white_noise([each[:, columns] for each in news])


def _by_number(rows: np.ndarray) -> dict[int, Stream]:
    rows = rows[np.isfinite(rows).all(axis=1)]
    return {
        int(number): Stream.of(np.delete(rows[rows[:, 1] == number], 1, axis=1))
        for number in np.unique(rows[:, 1])
    }


def _table(run: Recording, stream: str) -> np.ndarray:
    """The rows of a run's file for that stream, if it has one."""
    from sim2real.logs.csv_file import CsvFile  # pandas is slow to import
    from sim2real.logs.csv_headings import column

    headings = COLUMNS[stream]
    path = Path(run.name, f"{stream}.csv")
    if not path.is_file():
        return np.zeros((0, 1 + len(headings)))
    file = CsvFile(path, is_ours(path.parent), f"it needs the headings t, {', '.join(headings)}")
    return file.read([[column("t", is_time=True), *map(column, headings)]]).rows
