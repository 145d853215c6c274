"""Whether the scans change as the robot's motion says that they should. A point is a complex number (m)."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from sim2real.wheeled.live.memory import View
from sim2real.wheeled.points import to_body, to_world
from sim2real.wheeled.tracking import relative

_TOLERANCE = 0.06  # metres, within which a return agrees with an earlier scan
_EXACT_TOLERANCE = 0.02  # the same, for a scan that repeats the last to the bit
_BASELINE = 0.15  # metres or radians between two scans that are compared
_LONGEST = 1.5  # seconds between them; odometry drifts over more
_FEWEST_RETURNS = 12
_SHARE = 0.2  # of the returns, which must tell two explanations apart
_UNCHANGED = 0.7  # of the returns, which a frozen scan keeps
_MOST = 0.5  # of the returns, which another mounting must explain
_STEADY = 0.3  # of the velocity, by which it may change from one comparison to the next
_ODDS = 5  # returns that speak for an explanation, to each that speaks against it
_VERDICTS = 3  # in a row, that show a wrong mount
_BESIDE = 0.1  # metres from the footprint, within which a return may be of a mast or a cable


class Mounting(NamedTuple):
    """How a lidar may truly sit, beside what the config says."""

    yaw: float = 0.0
    is_mirrored: bool = False

    def __str__(self) -> str:
        if not self.yaw:
            return "mirrored; see robot.lidar.upside_down"
        turned = f"turned by {math.degrees(self.yaw):.0f}°; see robot.lidar.mount"
        # On a straight line, the two cannot be told apart.
        return f"{turned}. It may also be upside_down" if self.is_mirrored else turned


_AS_CONFIGURED = Mounting()
_WRONG_MOUNTINGS = [
    Mounting(yaw, is_mirrored)
    for is_mirrored in (False, True)
    for yaw in (0.0, math.pi, math.pi / 2, -math.pi / 2)
    if yaw or is_mirrored
]


class ScanCheck:
    """Finds a scan that has frozen, and a lidar that is mounted another way round."""

    def __init__(self, reach: float, only_repeats: bool = False) -> None:
        """`reach` is that of the robot's footprint (m). With `only_repeats`, a scan must be the last to the
        bit to count as frozen: down a straight track, each is much like the last, and poses are rough."""
        self._reach = reach
        self._only_repeats = only_repeats
        self._first_of_repeats: View | None = None
        self._reference: View | None = None
        self._waypoint: View | None = None  # the last from which it has yet to move by the baseline
        self._has_changed = False  # since the reference; a late scan may match it again by chance
        self._velocity = np.zeros(3)  # between the last two that were compared
        self._verdicts = 0
        self.frozen_since = math.inf
        self.wrong_mounting: Mounting | None = None

    def is_live(self, view: View) -> bool:
        """Take the next scan, and give whether it is news. One that stays the same in motion is not."""
        if self._repeats_in_motion(view) or self._compare(view):
            self.frozen_since = min(self.frozen_since, view.time)
        else:
            self.frozen_since = math.inf
        is_old = self._only_repeats and self._first_of_repeats is not view
        return self.frozen_since == math.inf and not is_old

    def forget(self) -> None:
        """Drop the earlier scans, since the poses that related them to later ones have failed."""
        self._first_of_repeats = None
        self._reference = None
        self.frozen_since = math.inf

    def _repeats_in_motion(self, view: View) -> bool:
        """Whether the scan repeats an earlier one to the bit, though the poses say that it should differ."""
        first = self._first_of_repeats
        if not (first and np.array_equal(first.beams.ranges, view.beams.ranges, equal_nan=True)):
            self._first_of_repeats = view
            return False
        returns = self._returns_of(view)
        return _explains_better(np.ones(len(returns), bool), _moved(returns, view, first, _EXACT_TOLERANCE))

    def _compare(self, view: View) -> bool:
        """Compare the scan with the reference, if the robot has moved since. Gives whether it is frozen.

        That verdict lapses at rest, or a robot whose wheels once slipped could never be enabled again.
        """
        if not (self._reference and self._waypoint) or view.time - self._waypoint.time > _LONGEST:
            self._refer_to(view)
            return False
        reference = self._reference
        returns = self._returns_of(view)
        as_if_still = _agree(returns, reference, _TOLERANCE)
        self._has_changed |= as_if_still.sum() < _UNCHANGED * len(returns)
        if _has_moved(self._waypoint, view):
            self._waypoint = view
        if not _has_moved(reference, view):
            return False
        as_configured = _moved(returns, view, reference, _TOLERANCE)
        if not (self._only_repeats or self._has_changed) and _explains_better(as_if_still, as_configured):
            return True
        self._refer_to(view)
        if len(returns) >= _FEWEST_RETURNS:
            self._judge_mounting(returns, view, reference, as_configured)
        return False

    def _judge_mounting(
        self, returns: np.ndarray, view: View, earlier: View, as_configured: np.ndarray
    ) -> None:
        """Set `wrong_mounting`, if another mounting explains several scans in a row far better.

        A scan may be later than we know. That cancels out only while the robot keeps its velocity.
        """
        before = self._velocity
        self._velocity = _motion(earlier, view) / max(view.time - earlier.time, 1e-3)
        levers = np.array([1, 1, np.median(abs(returns))])  # how fast each part moves the returns
        change = np.linalg.norm(levers * (self._velocity - before))
        is_steady = change < _STEADY * np.linalg.norm(levers * self._velocity)
        rivals = {each: _moved(returns, view, earlier, _TOLERANCE, each) for each in _WRONG_MOUNTINGS}
        best = max(rivals, key=lambda mounting: rivals[mounting].sum())
        is_wrong = is_steady and rivals[best].mean() > _MOST and _explains_better(rivals[best], as_configured)
        self._verdicts = self._verdicts + 1 if is_wrong else 0
        if self._verdicts >= _VERDICTS:
            self.wrong_mounting = self.wrong_mounting or best

    def _refer_to(self, view: View) -> None:
        self._reference = view
        self._waypoint = view
        self._has_changed = False

    def _returns_of(self, view: View) -> np.ndarray:
        returns = view.beams.returns
        return returns[abs(returns) > self._reach + _BESIDE]


def _motion(before: View, after: View) -> np.ndarray:
    """Give the change of pose between two views: forwards, sideways (m) and in yaw (rad)."""
    forward, sideways, turn = relative(after.pose, before.pose)
    return np.array([forward, sideways, math.remainder(turn, math.tau)])


def _has_moved(before: View, after: View) -> bool:
    forward, sideways, turn = _motion(before, after)
    return bool(max(math.hypot(forward, sideways), abs(turn)) >= _BASELINE)


def _moved(
    returns: np.ndarray, view: View, earlier: View, tolerance: float, mounting: Mounting = _AS_CONFIGURED
) -> np.ndarray:
    """Which of a view's `returns` agree with an earlier one, given the poses and that `mounting`."""
    origin = view.beams.origin
    turn = cmath.rect(1, mounting.yaw)
    offsets = returns - origin
    if mounting.is_mirrored:
        offsets = offsets.conj()
    offsets = (to_body(to_world(origin + turn * offsets, view.pose), earlier.pose) - origin) / turn
    if mounting.is_mirrored:
        offsets = offsets.conj()
    return _agree(origin + offsets, earlier, tolerance)


def _agree(points: np.ndarray, view: View, tolerance: float) -> np.ndarray:
    """Which points, in the body frame of `view`, lie where it saw something."""
    offsets = points - view.beams.origin
    return abs(abs(offsets) - np.append(view.beams.ranges, np.nan)[view.beams.towards(offsets)]) < tolerance


def _explains_better(rival: np.ndarray, usual: np.ndarray) -> bool:
    """Whether the returns clearly favour one explanation. Each is a mask of those that agree with it."""
    in_favour = (rival & ~usual).sum()
    against = (usual & ~rival).sum()
    return bool(in_favour >= max(_FEWEST_RETURNS, _SHARE * len(rival), _ODDS * against))
