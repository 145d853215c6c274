"""Readings in a log that are not the robot's. They are left out, and counted."""

import logging

import numpy as np
from scipy.ndimage import median_filter

from sim2real.jointed.logs.units import Logged

log = logging.getLogger(__name__)

_AROUND = 5  # readings, of which a glitch may be two
_LEAP = 10  # of a joint's usual steps
_OF_THE_MOTION = 0.1  # a smaller leap than this share of the widest motion is noise
_OFTEN = 20  # leaps to one and the same pose


def without_strays(run: Logged) -> Logged:
    """In whatever units it has, since one stray would spoil the guess at those."""
    positions = run.positions
    is_finite = np.isfinite(positions).all(axis=1)
    for find, what in ((_of_another_publisher, "are another publisher's"), (_glitches, "are glitches")):
        rows = np.flatnonzero(is_finite)
        if len(rows) < 2 * _AROUND:
            break
        strays = rows[find(positions[rows, 1:])]
        if len(strays):
            log.warning("%s: %d of %d readings %s, and are left out", run.name, len(strays), len(rows), what)
            positions = np.delete(positions, strays, axis=0)
            is_finite = np.delete(is_finite, strays)
    return run._replace(positions=np.where(np.isinf(positions), np.nan, positions))


def _of_another_publisher(readings: np.ndarray) -> np.ndarray:
    """One pose that the readings leap to again and again, as `joint_state_publisher`'s zeros are."""
    steps = abs(np.diff(readings, axis=0)).max(axis=1)
    after_leaps = readings[1:][steps > _OF_THE_MOTION * np.ptp(readings, axis=0).max()]
    poses, counts = np.unique(after_leaps, axis=0, return_counts=True)
    if counts.max(initial=0) < max(_OFTEN, len(after_leaps) / 4):
        return np.zeros(len(readings), bool)
    return (readings == poses[counts.argmax()]).all(axis=1)


def _glitches(readings: np.ndarray) -> np.ndarray:
    """Those that lie far from the median of their neighbours."""
    smooth = np.column_stack([median_filter(column, _AROUND, mode="mirror") for column in readings.T])
    usual = np.quantile(abs(np.diff(smooth, axis=0)), 0.99, axis=0)
    furthest = np.maximum(_LEAP * usual, _OF_THE_MOTION * np.ptp(smooth, axis=0).max())
    return ((abs(readings - smooth) > furthest) & (furthest > 0)).any(axis=1)
