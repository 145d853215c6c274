"""Measure the sensors' rates, noise, dropouts and lag, from a log in which the world stood still."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream
from sim2real.wheeled.logs.scans import ScanLog
from sim2real.wheeled.scans import Beams

_MAD = 1.4826  # a normal distribution's standard deviation, over its median absolute deviation
_FEWEST = 20  # samples
_MOST_COMPARED = 150  # scans
_LAGS = np.arange(0, 0.51, 0.02)
_APART = 0.3  # seconds between two scans that are compared
_OLDEST_POSE = 1.0  # seconds; stamps that say more are from another clock
_OUTLIER = 0.1  # metres; a return that is further from its prediction is of something else


def measure(run: Recording, logged: ScanLog) -> dict[str, float]:
    """The fields of a `SensorFit` that the log shows."""
    poses = run.states["poses"]
    found = _of_poses(poses)
    if logged.pose_age is not None and 0 <= logged.pose_age < _OLDEST_POSE:
        found["pose_age"] = logged.pose_age
    scans = [
        _Taken(time, Beams.of(scan, logged.lidar))
        for time, scan in zip(logged.times, logged.scans, strict=True)
        if poses.times[0] <= time <= poses.times[-1]
    ]
    if sum(scan.beams.returned.any() for scan in scans) >= _FEWEST:
        found |= _of_scans(scans, poses)
    return found


def _of_poses(poses: Stream) -> dict[str, float]:
    """The poses' rate and noise. Fourth differences take out smooth motion, and leave √70 times that."""
    (changed,) = np.nonzero(np.diff(poses.values, axis=0).any(axis=1))  # a fast poll repeats a slow sensor
    if len(changed) < _FEWEST:
        return {}
    x, y, yaw = _MAD * np.median(abs(np.diff(poses.values[changed + 1], 4, axis=0)), axis=0) / math.sqrt(70)
    rate = _rate(poses.times[changed + 1])
    return {"pose_rate": rate, "pose_noise": float(x + y) / 2, "yaw_noise": float(yaw)}


def _rate(times: np.ndarray) -> float:
    """Samples a second, taken over several at a time, since they may arrive in bunches."""
    return float(5 / np.median(times[5:] - times[:-5]))


class _Taken(NamedTuple):
    """A scan, and when it was logged."""

    time: float
    beams: Beams


def _of_scans(scans: list[_Taken], poses: Stream) -> dict[str, float]:
    rate = _rate(np.array([scan.time for scan in scans]))
    apart = max(1, round(_APART * rate))
    chosen = np.unique(np.linspace(apart, len(scans) - 2, _MOST_COMPARED).astype(int))
    lag = _lag([(scans[n - apart], scans[n]) for n in chosen], poses)
    found = {"scan_rate": rate, "scan_lag": lag, "scan_noise": _noise([scans[n].beams for n in chosen])}
    return found | _dropouts([scans[n - 1 : n + 2] for n in chosen], poses, lag)


def _noise(scans: list[Beams]) -> float:
    """The ranges' noise. Second differences across beams take out a surface, and leave √6 times that."""
    bends = np.concatenate([np.diff(np.where(scan.returned, scan.ranges, np.nan), 2) for scan in scans])
    bends = abs(bends[np.isfinite(bends)])
    return float(_MAD * np.median(bends) / math.sqrt(6)) if len(bends) else 0.0


def _carried(scan: _Taken, to: _Taken, poses: Stream, lags: np.ndarray) -> np.ndarray:
    """Give, by (lag, return), where one scan's returns should lie from the lidar when it takes another."""
    (x, y, yaw), (to_x, to_y, to_yaw) = (poses.at(each.time - lags).T[..., None] for each in (scan, to))
    in_world = x + 1j * y + scan.beams.returns * np.exp(1j * yaw)
    return (in_world - (to_x + 1j * to_y)) * np.exp(-1j * to_yaw) - to.beams.origin


def _lag(pairs: list[tuple[_Taken, _Taken]], poses: Stream) -> float:
    """The lag (s) under which the poses best carry each scan onto the next. Changes of speed show it."""
    misfit = np.zeros(len(_LAGS))
    for earlier, later in pairs:
        expected = _carried(earlier, later, poses, _LAGS)
        measured = np.append(later.beams.ranges, np.inf)[later.beams.towards(expected)]
        misfit += np.fmin(abs(measured - abs(expected)), _OUTLIER).sum(axis=1)
    clearly_best = misfit.min() < 0.98 * misfit[0]
    return float(_LAGS[misfit.argmin()]) if clearly_best else 0.0


def _dropouts(triples: list[list[_Taken]], poses: Stream, lag: float) -> dict[str, float]:
    """The share and the width of beams that miss what the scans before and after both have in their way."""
    due = 0
    missed = 0
    pairs_begun = 0
    pairs_missed = 0
    for before, scan, after in triples:
        beams = scan.beams
        expected = np.ones(len(beams.ranges), bool)
        for other in (before, after):
            offsets = _carried(other, scan, poses, np.array([lag]))[0]
            offsets = offsets[abs(offsets) > beams.least_range + _OUTLIER]
            expected &= np.isin(np.arange(len(expected)), beams.towards(offsets))
        lost = expected & ~beams.returned
        due = due + expected.sum()
        missed = missed + lost.sum()
        pairs_begun += (lost[:-1] & expected[1:]).sum()
        pairs_missed += (lost[:-1] & lost[1:]).sum()
    if not (missed and pairs_begun):
        return {}
    # Where gaps are n beams wide, a miss's neighbour is in the same gap but for 1 time in n.
    share = missed / due
    goes_on = pairs_missed / (pairs_begun + 1)
    width = max(1.0, (1 - share) / (1 - goes_on))
    return {"scan_dropout": float(share), "scan_gap": float(width * abs(beams.step))}
