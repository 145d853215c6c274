"""Readings in a log that are not the robot's. They are left out, and counted."""

import logging
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import median_filter

from sim2real.jointed.logs.units import Logged

log = logging.getLogger(__name__)

_AROUND = 5  # readings, of which a glitch may be two
_LEAP = 10  # of a joint's usual steps
_OF_THE_MOTION = 0.1  # a smaller leap than this share of the widest motion is noise
_OFTEN = 20  # leaps to one and the same pose


def without_strays(run: Logged) -> Logged:
    """The run without glitches, and without another publisher's readings.

    It works in whatever units the run has, since one stray would spoil the guess at those.
    """
    positions = run.positions
    positions[np.isinf(positions)] = np.nan
    is_finite = ~np.isnan(positions).any(axis=1)
    is_kept = np.ones(len(positions), bool)
    for find, what in ((_of_another_publisher, "are another publisher's"), (_glitches, "are glitches")):
        rows = np.flatnonzero(is_finite & is_kept)
        if len(rows) < 2 * _AROUND:
            break
        strays = rows[find(positions[:, 1:], rows)]
        if len(strays):
            log.warning("%s: %d of %d readings %s, and are left out", run.name, len(strays), len(rows), what)
            is_kept[strays] = False
    return run if is_kept.all() else run._replace(positions=positions[is_kept])


def _of_another_publisher(readings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` hold one pose that they leap to again and again, as `joint_state_publisher`'s zeros."""
    steps = np.zeros(len(rows) - 1)
    widest = 0.0
    for joint in _by_joint(readings, rows):
        steps = np.maximum(steps, abs(np.diff(joint)))
        widest = max(widest, np.ptp(joint))
    after_leaps = readings[rows[1:][steps > _OF_THE_MOTION * widest]]
    poses, counts = np.unique(after_leaps, axis=0, return_counts=True)
    if counts.max(initial=0) < max(_OFTEN, len(after_leaps) / 4):
        return np.zeros(len(rows), bool)
    return (readings == poses[counts.argmax()]).all(axis=1)[rows]


def _glitches(readings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` lie far from the median of their neighbours."""
    leaps = np.zeros(len(rows))  # the largest of each row that is unusual for its joint
    widest = 0.0
    for joint in _by_joint(readings, rows):
        smooth = median_filter(joint, _AROUND, mode="mirror")
        usual = np.quantile(abs(np.diff(smooth)), 0.99)
        distances = abs(joint - smooth)
        leaps = np.maximum(leaps, np.where(distances > _LEAP * usual, distances, 0))
        widest = max(widest, np.ptp(smooth))
    return (leaps > _OF_THE_MOTION * widest) & (widest > 0)


def _by_joint(readings: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """One at a time, since a few copies of a long log would fill the memory."""
    return (joint[rows] for joint in readings.T)
