"""A base's recordings, split into what is fitted and what is held out, and cut up."""

import logging
import math

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import join, take
from sim2real.core.errors import InputError
from sim2real.grounding.validation import held_out_from, split
from sim2real.logs.recording import Recording
from sim2real.logs.timeouts import possible_timeouts
from sim2real.wheeled.grounding import replay
from sim2real.wheeled.grounding.stretches import LEAD, SCORED, SETTLING, Stretches
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Rig

log = logging.getLogger(__name__)

_STRIDE = 0.3  # seconds between windows; more for over an hour of log
_MOST_WINDOWS = 12_000
_MOST_STRETCHES = 1000


class WheeledExamples:
    """Cuts recordings into the windows and stretches that fit and validate a model."""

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
            lost = np.diff(recording.span)[0] - recording.seconds
            if lost:
                log.warning("%s: %.1f s of gaps, jumps and being carried are left out", recording.name, lost)
            # Counted in windows with motion, so that standing about at the end validates nothing.
            boundary = held_out_from(starts[moving], held_out)
            self._runs.append((recording, boundary))
            windows_to_fit += split(starts, starts + replay.DURATION, boundary).training.sum()
        if not self._runs:
            raise InputError("no commanded motion was logged, so there is nothing to learn from")
        if windows_to_fit < 10:
            raise InputError(
                "too little driving to fit and validate a model: record 10 s at the very least, in unbroken "
                f"runs of 5 s or more, and more if grounding.held_out ({held_out:g}) is large"
            )

    def speed_changes(self) -> float:
        """How often the commanded speed changes, counted in steps from rest to the fastest that it gets."""
        total = 0.0
        fastest = 1e-9
        for recording, _ in self._runs:
            speeds = recording.commands.values[:, :-1]
            total += abs(np.diff(speeds, axis=0)).sum()
            if not _moving_at_first(recording):  # a run that begins at rest shows a start too
                total += abs(speeds[0]).sum()
            fastest = max(fastest, abs(speeds).max())
        return float(total / fastest)

    def possible_timeouts(self) -> list[float]:
        """The command timeouts (s) that the logs' silences could tell from having none."""
        return possible_timeouts([recording.commands for recording, _ in self._runs])

    def windows(self, history_length: int) -> tuple[Windows, Windows]:
        """Give the windows to train on, and the held-out ones."""
        training = [
            replay.windows_of(
                recording, self._split_starts(recording, boundary)[0], history_length, self._period
            )
            for recording, boundary in self._runs
        ]
        return join(training), self.held_out(history_length, None, _MOST_WINDOWS)

    def held_out(self, history_length: int, timeout: float | None, most: int) -> Windows:
        """Up to about `most` held-out windows, evenly spread."""
        starts = [self._split_starts(recording, boundary)[1] for recording, boundary in self._runs]
        every = math.ceil(sum(map(len, starts)) / most)
        parts = [
            replay.windows_of(recording.timed_out(timeout), times[::every], history_length, self._period)
            for times, (recording, _) in zip(starts, self._runs, strict=True)
        ]
        return join(parts)

    def stretches(self, period: float, timeout: float | None, settling: float = SETTLING) -> Stretches:
        """The logs in steps of `period`, for a robot that stops after `timeout` seconds of silence."""
        parts = []
        for recording, boundary in self._runs:
            obeyed = recording.timed_out(timeout)
            times = recording.window_starts(period, period, period)
            for unbroken in np.split(times, np.flatnonzero(np.diff(times) > 1.5 * period) + 1):
                parts.append(_stretches(obeyed, unbroken, period, boundary, settling))
        stretches = join(parts)
        return take(stretches, np.s_[:: math.ceil(len(stretches.velocity) / _MOST_STRETCHES)])

    def _starts(self, recording: Recording) -> np.ndarray:
        starts = recording.window_starts(self._stride, replay.DURATION + self._period, self._period)
        return starts + _until_a_command(recording, starts, self._period)

    def _motion(self, recording: Recording, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
        """Give each window's start, and whether it holds motion. None does, if no motion was commanded."""
        starts = self._starts(recording)
        poses = recording.states["poses"]
        change = geometry.relative(poses.at(starts + replay.DURATION), poses.at(starts))
        moving = (abs(change) > 0.05 * rig.drive.motion_scale).any(axis=1)
        commanded = recording.commands.held_mean(starts, replay.DURATION).any(axis=1)
        if not (moving & commanded).any():
            moving[:] = False
        return starts, moving

    def _split_starts(self, recording: Recording, boundary: float) -> tuple[np.ndarray, np.ndarray]:
        """When the training windows start, and when the held-out ones do."""
        starts = self._starts(recording)
        masks = split(starts, starts + replay.DURATION, boundary)
        return starts[masks.training], starts[masks.held_out]


def _moving_at_first(recording: Recording) -> bool:
    """Whether the run begins at half of its first command's speed, or more."""
    start = recording.span[0]
    before, after = recording.states["poses"].at(np.array([start, start + 0.1]))
    return math.dist(before[:2], after[:2]) / 0.1 > 0.5 * abs(recording.commands.values[0, :-1]).max()


def _until_a_command(recording: Recording, times: np.ndarray, period: float) -> np.ndarray:
    """Give the wait from each time to the next command; or 0, if that is a period or more.

    A step that begins with a command does not blur two into one.
    """
    sent = recording.commands.times
    wait = sent[np.searchsorted(sent, times - 1e-6).clip(max=len(sent) - 1)] - times
    return np.where(wait < period, wait, 0).clip(min=0)


def _stretches(
    recording: Recording, unbroken: np.ndarray, period: float, boundary: float, settling_time: float
) -> Stretches:
    """Cut the steps that begin at the times `unbroken` into stretches."""
    settling = round(settling_time / period)
    scored = round(SCORED / period)
    firsts = np.arange(0, max(1, len(unbroken) - settling), scored)[:, None]
    steps = np.arange(settling + scored)
    lead = math.ceil(LEAD / period) + 2
    poses = recording.states["poses"]
    times = unbroken[0] + period * (firsts + steps)
    times += _until_a_command(recording, times[:, [settling]], period)
    commands = recording.commands.held_mean(times[:, :1] + period * np.arange(-lead, len(steps)), period)
    counted = ((steps >= settling) | (firsts == 0)) & (firsts + steps < len(unbroken) - 1)
    velocity = geometry.velocity_between(poses.at(times), poses.at(times + period), period)
    middles = times + period / 2
    masks = split(middles, middles, boundary)
    return Stretches(
        first_velocity=replay.velocity_before(recording, times[:, 0], period).astype(np.float32),
        commands=commands.astype(np.float32),
        velocity=velocity.astype(np.float32),
        training=counted & ~masks.held_out,
        held_out=counted & masks.held_out,
    )
