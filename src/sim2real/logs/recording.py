"""One run of a robot: its commands, and its state streams by name."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from typing_extensions import Self

from sim2real.core.errors import InputError
from sim2real.logs.stream import Stream
from sim2real.logs.timeouts import timed_out

log = logging.getLogger(__name__)

LONGEST_GAP = 1.0
"""Where a state's samples are further apart than this (s), what happened between them is unknown."""

_STEADY_BEAT = 0.5
_COARSEST = 0.4  # seconds


@dataclass(frozen=True)
class Recording:
    name: str
    commands: Stream
    states: dict[str, Stream]
    breaks: np.ndarray
    """(k, 2) spans of time in which a state is missing, or changes as no command could make it."""
    assumed_rate: float | None = None
    """Where its times were not measured but counted from frames, at a rate that nobody has confirmed (Hz)."""

    @classmethod
    def of(cls, name: str, commands: np.ndarray, states: dict[str, np.ndarray]) -> Self:
        """Check and sort rows of a time and its values, as they were logged. The result has no breaks yet."""
        unusable = sum(map(_unusable, (commands, *states.values())))
        if unusable:
            log.warning("%s: %d rows with an empty or non-finite value are left out", name, unusable)
        sent = _finely_stamped(name, "commands", commands)
        checked = {kind: _checked(name, kind, rows, sent) for kind, rows in states.items()}
        return cls(name, sent, checked, np.zeros((0, 2)))

    def broken_at(self, state: str, broken: np.ndarray) -> Self:
        """A copy with breaks over the steps of one state, from a sample to the next, that `broken` marks."""
        edges = np.flatnonzero(np.diff(broken, prepend=False, append=False))
        return replace(self, breaks=self.states[state].times[edges].reshape(-1, 2))

    @property
    def span(self) -> tuple[float, float]:
        """From when to when every stream is known."""
        streams = self.commands, *self.states.values()
        return max(stream.times[0] for stream in streams), min(stream.times[-1] for stream in streams)

    @property
    def seconds(self) -> float:
        """Usable time."""
        start, end = self.span
        return float(end - start - np.diff(self.breaks.clip(start, end)).sum())

    def timed_out(self, timeout: float | None) -> Self:
        return replace(self, commands=timed_out(self.commands, timeout))

    def resampled(self, period: float, in_step: bool = False) -> Self:
        """A copy with a sample every `period`.

        With `in_step`, those fall where most commands do, if the commands keep to this period. Out of step, a
        mean blurs each command into the last, which sets off a rate-limited robot early.
        """
        start, end = self.span
        phases = (self.commands.times - start) % period
        beat = np.exp(2j * np.pi * phases / period)
        mean = beat.mean()
        if in_step and abs(mean) > _STEADY_BEAT:
            start += phases[np.argsort(np.angle(beat / mean))[len(phases) // 2]]  # the median one
        times = np.arange(start, end + 1e-6, period)
        states = {kind: Stream(times, stream.at(times)) for kind, stream in self.states.items()}
        return replace(self, commands=Stream(times, self.commands.held_mean(times, period)), states=states)

    def window_starts(self, stride: float, duration: float, period: float) -> np.ndarray:
        """A time every `stride` seconds, where the next `duration` holds no break."""
        start, end = self.span
        first_state = max(stream.times[0] for stream in self.states.values())
        edges = np.concatenate([[start - period], self.breaks.clip(start, end).ravel(), [end]])
        begins, ends = edges.reshape(-1, 2).T  # of each unbroken stretch
        earliest = np.maximum(begins, first_state) + period  # a period shows the velocity
        firsts = np.ceil((earliest - start) / stride - 1e-6)
        lasts = (ends - duration - start) / stride + 1e-6
        return start + stride * np.concatenate(list(map(np.arange, firsts, lasts)))


def _unusable(rows: np.ndarray) -> int:
    return int((~np.isfinite(rows)).any(axis=1).sum())


def _finely_stamped(name: str, kind: str, rows: np.ndarray) -> Stream:
    """The stream of `rows`. Only the last row of each stamp is kept, so coarse stamps are refused."""
    stream = Stream.of(rows)
    count = len(stream.times)
    if count >= 0.75 * len(rows):
        return stream
    usable = rows[np.isfinite(rows).all(axis=1)]
    if count >= 0.75 * len(usable):
        return stream
    distinct = len(np.unique(usable, axis=0))
    if count < distinct:
        complaint = f"{name} has coarse stamps: only {count} of {distinct} {kind} have their own"
        step = np.diff(stream.times).min() if count > 1 else 0.0
        if step > _COARSEST:
            raise InputError(f"{complaint}, in steps of {step:g} s. Export them with their fractions")
        if count < 0.75 * distinct:
            log.warning("%s", complaint)
    return stream


def _checked(name: str, kind: str, rows: np.ndarray, commands: Stream) -> Stream:
    """A state's stream, if it can be set beside `commands`."""
    state = _finely_stamped(name, kind, rows)
    count = len(state.times)
    if len(commands.times) < 1 or count < 2:
        raise InputError(f"{name} holds {len(commands.times)} usable commands and {count} usable {kind}")
    apart = np.median(np.diff(state.times))
    if count > 10 and apart > LONGEST_GAP:
        raise InputError(
            f"{name}: its {kind} are {apart:.4g} s apart, and what happened between them is unknown. "
            "They must come at least once a second, and ten times is better"
        )
    if commands.times[0] >= state.times[-1] or state.times[0] > commands.times[-1]:
        spans = [f"{stream.times[0]:.1f} to {stream.times[-1]:.1f} s" for stream in (commands, state)]
        raise InputError(f"{name}: commands ({spans[0]}) and {kind} ({spans[1]}) do not overlap in time")
    return state
