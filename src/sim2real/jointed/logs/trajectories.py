"""The targets that `joint_trajectory_controller` gives its joints, from the trajectories that it was sent."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sim2real.core.topics import seconds_of
from sim2real.jointed import messages

_SPACING = 0.01  # seconds, at most, between the commands that a trajectory comes to
_DERIVATIVES = ("velocities", "accelerations")


def _hermite(known: int) -> np.ndarray:
    """From the value and its first derivatives at 0 and at 1, to a polynomial's coefficients."""
    powers = range(2 * known)
    rows = [
        [math.perm(power, order) * end ** max(0, power - order) for power in powers]
        for end in (0, 1)
        for order in range(known)
    ]
    return np.linalg.inv(rows)


_HERMITE = {known: _hermite(known) for known in (1, 2, 3)}


class Spline:
    """Points are joined by lines; with velocities, by cubics; and with accelerations too, by quintics."""

    def __init__(self, times: Sequence[float], points: Sequence[np.ndarray]) -> None:
        """Each point has a row of values, and one for each derivative that it gives."""
        self._times = times
        self._points = points
        self.end = times[-1]

    def at(self, time: float) -> np.ndarray:
        """The values, and two rows of their derivatives. After its end it holds the last point."""
        state = np.zeros((3, self._points[0].shape[1]))
        if time >= self.end:
            state[0] = self._points[-1][0]
            return state
        segment = max(1, int(np.searchsorted(self._times, time, side="right")))
        start, end = self._points[segment - 1 : segment + 1]
        seconds = self._times[segment] - self._times[segment - 1]
        known = min(len(start), len(end))
        scales = seconds ** np.arange(known)[:, None]
        coefficients = _HERMITE[known] @ np.vstack([start[:known] * scales, end[:known] * scales])
        share = (time - self._times[segment - 1]) / seconds
        for order in range(3):
            basis = [math.perm(power, order) * share ** max(0, power - order) for power in range(2 * known)]
            state[order] = basis @ coefficients / seconds**order
        return state


def targets(
    received: Sequence[tuple[float, float, Any]],
    first: np.ndarray,
    until: float,
    names: Sequence[str],
    control: str,
) -> Iterator[tuple[float, ...]]:
    """Rows of a time and the commands that hold from then. `first` are those before any trajectory.

    `received` has, for each trajectory, when it came and when it starts. It replaces the last one as it
    comes, and leads from that one's state to its own first point that is yet to come.
    """
    state = np.vstack([first, 0 * first, 0 * first])
    replacements = [*(time for time, _, _ in received[1:]), until]
    for (time, starts, trajectory), replaced in zip(received, replacements, strict=False):
        times = [time]
        points = [state]
        for point in trajectory.points:
            times.append(starts + seconds_of(point.time_from_start))
            points.append(_point(trajectory, point, state[0], names, control))
        # Of the points whose time has come, only the last counts, and it does so at once.
        due = sum(each <= time for each in times) - 1
        spline = Spline([time, *times[due + 1 :]], points[due:])
        moving = min(spline.end, replaced) - time
        edges = np.linspace(time, time + moving, 1 + math.ceil(max(0, moving) / _SPACING))
        for begins, ends in pairwise(edges):
            yield begins, *spline.at((begins + ends) / 2)[0]
        state = spline.at(replaced)
        if spline.end < replaced:
            yield spline.end, *state[0]
    yield until, *state[0]


def _point(trajectory: Any, point: Any, held: np.ndarray, names: Sequence[str], control: str) -> np.ndarray:
    """A joint that the trajectory leaves out is held."""
    values = np.array(messages.in_point(trajectory, point, names, control))
    rows = [np.where(np.isnan(values), held, values)]
    for field in _DERIVATIVES if control == "position" else ():
        if not len(getattr(point, field)):
            break
        rows.append(np.nan_to_num(messages.by_name(trajectory.joint_names, getattr(point, field), names)))
    return np.array(rows)
