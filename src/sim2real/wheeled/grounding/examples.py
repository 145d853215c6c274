"""A base's recordings, split into what is fitted and what is held out, and cut up."""

import logging
import math

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import join, take
from sim2real.core.errors import InputError
from sim2real.logs.recording import Recording
from sim2real.logs.timeouts import possible_timeouts
from sim2real.wheeled.grounding import replay
from sim2real.wheeled.grounding.stretches import LEAD, SCORED, SETTLING, Stretches
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Rig

log = logging.getLogger(__name__)

_STRIDE, _MOST_WINDOWS = 0.3, 12_000  # seconds between windows; more for over an hour of log
_MOST_STRETCHES = 1000


class WheeledExamples:
    def __init__(self, recordings: list[Recording], rig: Rig, held_out: float) -> None:
        """The share `held_out` is at the end of each recording."""
        self._period = rig.period
        self._stride = max(_STRIDE, sum(recording.seconds for recording in recordings) / _MOST_WINDOWS)
        self._runs: list[tuple[Recording, float]] = []  # each with the time from which it is held out
        windows_to_fit = 0
        for recording in replay.long_enough(recordings, rig.period, self._stride):
            starts, moving = self._motion(recording, rig)
            if not moving.any():
                log.warning("%s shows no commanded motion, and is left out", recording.name)
                continue
            if lost := np.diff(recording.span)[0] - recording.seconds:
                log.warning("%s: %.1f s of gaps, jumps and being carried are left out", recording.name, lost)
            # Counted in windows with motion, so that standing about at the end validates nothing.
            boundary = starts[moving][int((1 - held_out) * moving.sum())]
            self._runs.append((recording, boundary))
            windows_to_fit += (starts + replay.DURATION <= boundary).sum()
        if not self._runs:
            raise InputError("no commanded motion was logged, so there is nothing to learn from")
        if windows_to_fit < 10:
            raise InputError(
                "too little driving to fit and validate a model: record 10 s at the very least, in unbroken "
                f"runs of 5 s or more, and more if grounding.held_out ({held_out:g}) is large"
            )

    def speed_changes(self) -> float:
        """How often the commanded speed changes, counted in steps from rest to the fastest that it gets."""
        speeds = [recording.commands.values[:, :-1] for recording, _ in self._runs]
        fastest = max(abs(each).max() for each in speeds)
        # A run that begins at rest shows a start too.
        starts = [
            each[:1] * (not _moving_at_first(run)) for each, (run, _) in zip(speeds, self._runs, strict=True)
        ]
        changes = [*starts, *(np.diff(each, axis=0) for each in speeds)]
        return float(sum(abs(each).sum() for each in changes) / max(fastest, 1e-9))

    def possible_timeouts(self) -> list[float]:
        return possible_timeouts([recording.commands for recording, _ in self._runs])

    def windows(self, history_length: int) -> tuple[Windows, Windows]:
        training = [
            self._windows(recording, history_length, before=boundary) for recording, boundary in self._runs
        ]
        return join(training), self.held_out(history_length, None, _MOST_WINDOWS)

    def held_out(self, history_length: int, timeout: float | None, most: int) -> Windows:
        """Up to about `most` windows, evenly spread."""
        starts = [self._starts(recording) for recording, _ in self._runs]
        starts = [times[times >= boundary] for times, (_, boundary) in zip(starts, self._runs, strict=True)]
        every = math.ceil(sum(map(len, starts)) / most)
        parts = [
            replay.windows_of(recording.timed_out(timeout), times[::every], history_length, self._period)
            for times, (recording, _) in zip(starts, self._runs, strict=True)
        ]
        return join(parts)

    def stretches(self, period: float, timeout: float | None) -> Stretches:
        parts = []
        for recording, boundary in self._runs:
            obeyed = recording.timed_out(timeout)
            times = recording.window_starts(period, period, period)
            for unbroken in np.split(times, np.flatnonzero(np.diff(times) > 1.5 * period) + 1):
                parts.append(_stretches(obeyed, unbroken, period, boundary))
        stretches = join(parts)
        return take(stretches, np.s_[:: math.ceil(len(stretches.velocity) / _MOST_STRETCHES)])

    def _starts(self, recording: Recording) -> np.ndarray:
        starts = recording.window_starts(self._stride, replay.DURATION + self._period, self._period)
        return starts + _until_a_command(recording, starts, self._period)

    def _motion(self, recording: Recording, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
        """Each window's start; and whether it holds motion, or nothing does if none was commanded."""
        starts, poses = self._starts(recording), recording.states["poses"]
        change = geometry.relative(poses.at(starts + replay.DURATION), poses.at(starts))
        moving = (abs(change) > 0.05 * rig.drive.motion_scale).any(axis=1)
        commanded = recording.commands.held_mean(starts, replay.DURATION).any(axis=1)
        return starts, moving & (moving & commanded).any()

    def _windows(self, recording: Recording, history_length: int, before: float) -> Windows:
        starts = self._starts(recording)
        windows = replay.windows_of(recording, starts, history_length, self._period)
        return take(windows, starts + replay.DURATION <= before)


def _moving_at_first(recording: Recording) -> bool:
    """At half of the first command's speed, or more."""
    start = recording.span[0]
    before, after = recording.states["poses"].at(np.array([start, start + 0.1]))
    return math.dist(before[:2], after[:2]) / 0.1 > 0.5 * abs(recording.commands.values[0, :-1]).max()


def _until_a_command(recording: Recording, times: np.ndarray, period: float) -> np.ndarray:
    """The wait, or 0 if it is a period or more. Steps that begin with a command do not blur two into one."""
    sent = recording.commands.times
    wait = sent[np.searchsorted(sent, times - 1e-6).clip(max=len(sent) - 1)] - times
    return np.where(wait < period, wait, 0).clip(min=0)


def _stretches(recording: Recording, unbroken: np.ndarray, period: float, boundary: float) -> Stretches:
    """Over the steps that begin at the times `unbroken`."""
    settling, scored = round(SETTLING / period), round(SCORED / period)
    firsts = np.arange(0, max(1, len(unbroken) - settling), scored)[:, None]
    steps, lead = np.arange(settling + scored), math.ceil(LEAD / period) + 2
    times, poses = unbroken[0] + period * (firsts + steps), recording.states["poses"]
    times += _until_a_command(recording, times[:, [settling]], period)
    commands = recording.commands.held_mean(times[:, :1] + period * np.arange(-lead, len(steps)), period)
    counted = ((steps >= settling) | (firsts == 0)) & (firsts + steps < len(unbroken) - 1)
    velocity = geometry.velocity_between(poses.at(times), poses.at(times + period), period)
    later = times > boundary - period / 2
    return Stretches(
        first_velocity=replay.velocity_before(recording, times[:, 0], period).astype(np.float32),
        commands=commands.astype(np.float32),
        velocity=velocity.astype(np.float32),
        training=counted & ~later,
        held_out=counted & later,
    )
