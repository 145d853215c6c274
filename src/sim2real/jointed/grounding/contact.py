"""What only shows when an arm moves an object: its friction and its mass, and how late it is seen.

Each push or lift in a log is played in the simulator, from just before the object was seen to stir. It lay
still until then, so its pose at the start is known whatever the lag.

One friction serves for both the table and the hand. A light object's mass seldom shows.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from sim2real.core.arrays import join
from sim2real.grounding.priors import Prior
from sim2real.jointed.engines.base import Engine
from sim2real.jointed.grounding.sightings import Sightings
from sim2real.jointed.grounding.windows import (
    DURATION,
    LONGEST_DELAY,
    SAMPLES,
    Replayer,
    Windows,
    sample_times,
)
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import in_world, without_flips
from sim2real.jointed.scene import poses
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

PRIORS = {
    "object_friction": Prior(1.0, 0.35, is_log=True),
    "object_mass": Prior(1.0, 0.5, is_log=True),
    "object_lag": Prior(0.125, 0.07),
}
"""What training spans, where no log has shown them."""

_LEAST_STD = {"object_friction": 0.2, "object_mass": 0.3, "object_lag": 0.02}
"""A model's shapes and softness are off by as much as these would explain."""
_SECONDS = 2.0  # of a window
_FEWEST = 3  # windows
_MOST = 24
_STIRRED = 0.008  # metres
_NEAR = 3.0  # of an object's radii from the tool, within which the hand may touch it
_OF_CONTACT = ("object_friction", "object_mass")
_GRID = np.linspace(-3, 3, 7)  # standard deviations of their priors
_LAGS = np.linspace(0, LONGEST_DELAY, 41)
_SPAN = 6  # samples
_SHOWN = 0.7  # of a prior's standard deviation


def untouched(run: Recording, seen: Sightings, rig: JointRig) -> Recording:
    """The run with breaks wherever the hand may touch an object, which would spoil a fit of the motors."""
    joints = run.states["joints"]
    is_near = _is_near(run, seen, rig, joints.times)
    middles = (joints.times[1:] + joints.times[:-1]) / 2
    was_broken = np.searchsorted(run.breaks.ravel(), middles) % 2 == 1
    return run.broken_at("joints", was_broken | is_near[1:] | is_near[:-1])


def _is_near(run: Recording, seen: Sightings, rig: JointRig, times: np.ndarray) -> np.ndarray:
    tool = rig.points(run.states["joints"].at(times))[:, -1]
    is_near = np.zeros(len(times), bool)
    for number, thing in enumerate(rig.objects):
        if number in seen:
            way = tool - seen[number].at(times)[:, :3]
            is_near |= (np.linalg.norm(way, axis=1) < _NEAR * thing.radius) & (way[:, 2] < thing.height)
    return is_near


class ContactReplayer(Replayer):
    """After a window's joints come two points of each object: its centre, and one that shows how it turns."""

    def __init__(
        self, rig: JointRig, settings: SimSettings, runs: Sequence[tuple[Recording, Sightings]]
    ) -> None:
        super().__init__(rig, settings, [run for run, _ in runs])
        self.rig = replace(self.rig, objects=rig.objects)
        self._runs = [(run, seen) for run, seen in runs if seen.keys() >= set(range(len(rig.objects)))]

    @property
    def samples(self) -> int:
        return round(SAMPLES * _SECONDS / DURATION)

    def touches(self) -> Windows | None:
        """The windows in which the hand sets an object moving; or None, if they are too few."""
        onsets = [(run, seen, self._onsets(run, seen)) for run, seen in self._runs]
        if sum(len(starts) for *_, starts in onsets) < _FEWEST:
            return None
        return join([self._windows(*each) for each in onsets if len(each[2])]).at_most(_MOST)

    def _onsets(self, run: Recording, seen: Sightings) -> np.ndarray:
        """The last times at which every object lies still, before the hand moves one."""
        starts = run.window_starts(0.1, _SECONDS, 0.1)
        if not len(starts):
            return starts
        offsets = np.arange(-0.6, _SECONDS, 0.1)
        times = np.add.outer(starts, offsets)
        places = self._poses(seen, times)[..., :3]
        smooth = (places[:, :-2] + places[:, 1:-1] + places[:, 2:]) / 3
        strays = np.linalg.norm(smooth - smooth[:, :4].mean(axis=1, keepdims=True), axis=-1).max(axis=2)
        is_stirred = strays > _STIRRED
        is_still = ~is_stirred[:, offsets[1:-1] < LONGEST_DELAY].any(axis=1)
        is_near = _is_near(run, seen, self.rig, times[:, 1:-1].ravel()).reshape(is_stirred.shape)
        is_by_the_hand = is_near[np.arange(len(starts)), is_stirred.argmax(axis=1)]  # and not by a person
        leaps = np.linalg.norm(np.diff(places, axis=1), axis=-1).max(axis=(1, 2)) > 0.05
        is_usable = is_still & is_stirred[:, -1] & is_by_the_hand & ~leaps
        last = np.flatnonzero(is_usable & ~np.append(is_usable[1:], False))
        return starts[last][np.diff(starts[last], append=np.inf) > _SECONDS / 2]

    def _windows(self, run: Recording, seen: Sightings, starts: np.ndarray) -> Windows:
        windows = self._cut(run, starts)
        at_rest = self._poses(seen, np.add.outer(starts, np.linspace(-0.5, 0.3, 9))).mean(axis=1)
        at_rest[..., 2] = self.rig.table + np.array([thing.height / 2 for thing in self.rig.objects])
        at_rest[..., 3:] /= np.linalg.norm(at_rest[..., 3:], axis=-1, keepdims=True)
        points = self._points(self._poses(seen, sample_times(starts, self.samples)))
        objects = np.pad(at_rest, [(0, 0), (0, 0), (0, 6)])
        return windows._replace(
            positions=np.concatenate([windows.positions, points], axis=2), objects=objects
        )

    def _poses(self, seen: Sightings, times: np.ndarray) -> np.ndarray:
        """(…, object, 7), as a state has them."""
        found = []
        for number in range(len(self.rig.objects)):
            rows = seen[number].values[:, poses.TO_OURS]
            rows[:, 3:] = without_flips(rows[:, 3:])
            found.append(seen[number]._replace(values=rows).at(times))
        return np.stack(found, axis=-2)

    def _points(self, objects: np.ndarray) -> np.ndarray:
        arms = np.array([[thing.width / 2, 0, 0] for thing in self.rig.objects])
        points = np.concatenate(
            [objects[..., :3], objects[..., :3] + in_world(objects[..., 3:7], arms)], axis=-1
        )
        return points.reshape(*objects.shape[:-2], -1)

    def _compared(self, positions: np.ndarray, engine: Engine) -> np.ndarray:
        return np.hstack([positions, self._points(engine.objects())])


def fit(replayer: ContactReplayer, actuators: Values) -> dict[str, tuple[float, float]]:
    """Each of `PRIORS` that the log shows, with its standard deviation in the prior's own terms.

    A corner that catches or slips makes the error too rough for slopes, so the posterior is taken on a grid.
    It compares motion over short spans, since a replay soon strays and its timing does not.
    """
    windows = replayer.touches()
    if not windows:
        return {}
    pairs = np.array([*itertools.product(_GRID, _GRID)])
    logs = pairs * [PRIORS[name].std for name in _OF_CONTACT]
    sets = [actuators | dict(zip(_OF_CONTACT, each, strict=True)) for each in np.exp(logs)]
    played = replayer.errors(sets, windows) + windows.positions
    joints = len(replayer.rig.channels)

    def log_error(differences: np.ndarray) -> np.ndarray:
        return np.log(abs(differences[:, :, _SPAN:] - differences[:, :, :-_SPAN]).mean(axis=(1, 2, 3)) + 1e-5)

    of_joints = log_error((played - windows.positions)[..., :joints] / replayer.rig.radian)
    seen = windows.positions[..., joints:]
    of_objects = np.column_stack([log_error(_delayed(played[..., joints:], lag) - seen) for lag in _LAGS])
    costs = len(windows.starts) * (2 * of_objects + of_joints[:, None]) + (pairs**2).sum(axis=1)[:, None] / 2
    posterior = softmax(-costs)
    marginals = [(logs[:, column], posterior.sum(axis=1)) for column in range(2)] + [
        (_LAGS, posterior.sum(axis=0))
    ]
    found = {}
    for (name, prior), (values, weights) in zip(PRIORS.items(), marginals, strict=True):
        mean = weights @ values
        std = max(np.sqrt(weights @ (values - mean) ** 2), _LEAST_STD[name])
        has_moved = prior.is_log and abs(mean) > prior.std / 2  # as where only their product shows
        if std < _SHOWN * prior.std or has_moved:
            found[name] = (float(np.exp(mean) if prior.is_log else mean), float(std))
    return found


def _delayed(played: np.ndarray, seconds: float) -> np.ndarray:
    """(set, window, sample, column) values, as they were so long before."""
    samples = (np.arange(played.shape[2]) - seconds * SAMPLES / DURATION).clip(min=0)
    earlier = samples.astype(int)
    later = (earlier + 1).clip(max=played.shape[2] - 1)
    return played[:, :, earlier] + (samples % 1)[:, None] * (played[:, :, later] - played[:, :, earlier])
