"""Whether an IMU's gyro and its orientation tell of the same motion.

Only the vertical is compared, in the IMU's axes: a policy and the guard use no more, and headings jump.
"""

import math
from collections import deque

import numpy as np

from sim2real.jointed.rotations import rotation, up_in

_STRIDE = 0.02  # seconds between the samples that are kept
_SPAN = 0.1  # seconds over which each change is taken
_MEMORY = 3.0  # seconds
_LONGEST_GAP = 0.15  # seconds
_LAG = 2  # samples by which a filter's orientation may follow its gyro
_GROSS = 0.5  # rad of disagreement within `_SUDDEN`
_SUDDEN = 0.4  # seconds
_LEAST_MOTION = 0.012  # rad, as the root mean square of the changes
_QUIET = 0.1  # of the other part's changes, as a root mean square
_RATHER = 0.5  # of the squared error, below which another reading of the gyro is the true one

_FROZEN = (
    "the IMU's orientation stays the same while its gyro turns. "
    "The orientation has frozen, or the gyro is in degrees a second, and not rad/s"
)
_TOO_FAST = "the IMU's gyro shows far more turning than its orientation. Give it in rad/s, and not degrees"
_STILL = (
    "the IMU's gyro shows next to no turning while its orientation turns. "
    "The gyro has frozen, or has been converted from degrees twice"
)
_OF_THE_WORLD = "the IMU's gyro is in the world's axes. Give it in the IMU's own"
_AT_ODDS = (
    "the IMU's gyro and its orientation turn different ways. "
    "See that both are in the IMU's own axes, and that a quaternion is x, y, z, w"
)


class ImuCheck:
    def __init__(self) -> None:
        self._rows: deque[np.ndarray] = deque()  # a time, the vertical, and how far each reading has moved it
        self._moved = np.zeros((2, 3))
        self._last: tuple[float, np.ndarray] | None = None
        self._judged_at = -math.inf
        self.fault = ""
        """It stays until the samples that show it are forgotten."""

    def take(self, time: float, imu: np.ndarray) -> None:
        """The next orientation and angular velocity, as `IMU_COLUMNS`."""
        orientation = imu[:4] / np.linalg.norm(imu[:4])
        up = up_in(orientation)
        spins = np.array([imu[4:], rotation(orientation).apply(imu[4:], inverse=True)])
        rates = np.cross(up, spins)  # of the vertical: by the gyro as it is, and taken as the world's
        if self._last and 0 <= time - self._last[0] < _LONGEST_GAP:
            self._moved += (time - self._last[0]) * (rates + self._last[1]) / 2
        else:
            self._rows.clear()
        self._last = time, rates
        if self._rows and time - self._rows[-1][0] < 0.99 * _STRIDE:
            return
        self._rows.append(np.concatenate([[time], up, self._moved.ravel()]))
        while self._rows[0][0] < time - _MEMORY:
            self._rows.popleft()
        if abs(time - self._judged_at) >= 0.99 * _SPAN:
            self._judged_at = time
            self.fault = _fault_in(np.array(self._rows))


def _fault_in(rows: np.ndarray) -> str:
    times = rows[:, 0]
    span = max(1, np.searchsorted(times, times[0] + 0.99 * _SPAN))
    if len(rows) < 4 * span + _LAG:
        return ""
    seen, said, said_of_the_world = np.split(rows[span:, 1:] - rows[:-span, 1:], 3, axis=1)
    sudden = rows[-1, 1:7] - rows[np.searchsorted(times, times[-1] - _SUDDEN), 1:7]
    is_gross = np.linalg.norm(sudden[:3] - sudden[3:]) > _GROSS
    size_seen = _size(seen)
    size_said = _size(said - said.mean(axis=0))  # less the gyro's bias
    if size_said > _LEAST_MOTION and size_seen < _QUIET * size_said:
        return _FROZEN
    if size_seen > 5 * _LEAST_MOTION and size_said < _QUIET * size_seen:
        return _STILL
    error = _error(seen, said)
    if size_seen > _LEAST_MOTION and _error(seen, np.degrees(said)) < _RATHER**2 * error:
        return _STILL
    if size_said > _LEAST_MOTION:
        if _error(seen, np.radians(said)) < 0.1 * error:
            return _TOO_FAST
        if _error(seen, said_of_the_world) < _RATHER * error:
            return _OF_THE_WORLD
        if (
            min(_error(seen, said * signs) for signs in ([-1, 1, 1], [1, -1, 1], [-1, -1, 1]))
            < _RATHER * error
        ):
            return _AT_ODDS
    return _AT_ODDS if is_gross else ""


def _size(changes: np.ndarray) -> float:
    return float(np.sqrt((changes**2).sum(axis=1).mean()))


def _error(seen: np.ndarray, said: np.ndarray) -> float:
    """The mean squared difference, beyond a bias, at whichever lag suits best."""
    count = len(seen) - _LAG
    return min(float((seen[lag : lag + count] - said[:count]).var(axis=0).sum()) for lag in range(_LAG + 1))
