"""A run's motion beside what its commands would make of robots that answer in various ways.

A velocity on the floor is a complex number, forward + i · left, so that turning a frame is a product.
"""

from typing import NamedTuple

import numpy as np
from typing_extensions import Self

from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.cleaning import gaps_and_jumps

PERIOD = 0.1
"""Seconds between samples."""
DELAYS = range(26)
"""The delays that a sound robot may seem to have, in periods: up to 2 s, and a margin."""

_LAGS = (0.0, 0.1, 0.2, 0.4, 0.8, 1.5, 3.0)  # seconds; a long one also stands for a rate limit
_TIMEOUTS = (np.inf, 0.3)  # seconds that a driver holds a command for
_LONGEST = 600.0  # seconds of a run that are looked at
_LEAD = 120.0  # of those, before its first command to move
_SMOOTHING = 5  # periods, since noise would swamp a single one


class LoggedMotion(NamedTuple):
    """A run's motion and commands, evenly sampled. Each array runs over time along its last axis."""

    travel: np.ndarray
    """Velocity in the fixed frame."""
    yaw: np.ndarray
    yaw_rate: np.ndarray
    seen: np.ndarray
    """Where the poses are unbroken."""
    asked: np.ndarray
    """(answer, 3, time): the forward speed, sideways speed and yaw rate. The first answer is immediate."""
    told: np.ndarray
    """Where commands were being logged."""

    @classmethod
    def of(cls, run: Recording, drive: Drive) -> Self:
        commands = run.commands
        poses = run.states["poses"]
        driven = max(commands.times[commands.values.any(axis=1).argmax()], poses.times[0])
        start = max(min(commands.times[0], poses.times[0]), driven - _LEAD)
        end = min(max(commands.times[-1], poses.times[-1]), start + _LONGEST)
        edges = np.arange(start, end, PERIOD)

        x, y, yaw = poses.at(edges).T
        broken = np.append(0, np.cumsum(gaps_and_jumps(poses, drive)))
        seen = (np.diff(np.interp(edges, poses.times, broken)) == 0) & _within(edges, poses)
        return cls(
            travel=np.diff(x + 1j * y) / PERIOD * seen,
            yaw=(yaw[1:] + yaw[:-1]) / 2,
            yaw_rate=np.diff(yaw) / PERIOD * seen,
            seen=_smoothed(~seen) == 0,
            asked=_smoothed(_answers(commands, edges[:-1], drive)),
            told=_within(edges, commands),
        )

    def velocity(self, mirrored: bool = False) -> np.ndarray:
        """Give the velocity in the body frame; or, if `mirrored`, as it would be if yaw ran the other way."""
        return _smoothed(self.travel * np.exp(1j * self.yaw * (1 if mirrored else -1))) * self.seen

    def turning(self) -> np.ndarray:
        return _smoothed(self.yaw_rate) * self.seen


def peak(values: np.ndarray) -> float:
    """Give the 90th percentile of the sizes that are not zero, which ignores spikes and rests."""
    sizes = abs(values[values != 0])
    return float(np.percentile(sizes, 90)) if len(sizes) else 0.0


def _within(edges: np.ndarray, stream: Stream) -> np.ndarray:
    return (edges[:-1] >= stream.times[0]) & (edges[1:] <= stream.times[-1])


def _answers(commands: Stream, times: np.ndarray, drive: Drive) -> np.ndarray:
    """Give the (answer, 3, time) velocities of ideal robots with several lags and command timeouts."""
    held = commands._replace(values=drive.clamp(commands.values)).held_mean(times, PERIOD)
    newest = np.searchsorted(commands.times, times + PERIOD / 2) - 1
    age = (times - commands.times[newest])[:, None]
    followed = np.array([held * (age < timeout) for timeout in _TIMEOUTS])
    answers = _lagged(followed)
    if drive.steered_wheels:  # a servo may be far quicker than the motor
        quick = answers.copy()
        quick[..., -1] = followed[..., -1]
        answers = np.vstack([answers, quick])
    return drive.on_axes(drive.with_yaw_rate(answers.reshape(-1, *held.shape))).swapaxes(1, 2)


def _lagged(commands: np.ndarray) -> np.ndarray:
    """(…, time, channel) through each first-order lag, along a new first axis."""
    count = commands.shape[-2]
    size = 2 ** (2 * count).bit_length()  # so that the end does not wrap round to the start
    decay = np.exp(-PERIOD / np.maximum(_LAGS, 1e-3))[:, None]
    responses = np.fft.rfft((1 - decay) * decay ** np.arange(count), size)[:, None, :, None]
    return np.fft.irfft(responses * np.fft.rfft(commands, size, axis=-2), size, axis=-2)[..., :count, :]


def _smoothed(values: np.ndarray) -> np.ndarray:
    """A centred mean, which shifts nothing in time."""
    padding = [(0, 0)] * (values.ndim - 1) + [(_SMOOTHING // 2, _SMOOTHING // 2)]
    padded = np.pad(values, padding, mode="edge")
    count = values.shape[-1]
    return np.mean([padded[..., first : first + count] for first in range(_SMOOTHING)], axis=0)
