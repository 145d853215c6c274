"""A log's commands and poses, and the same on a regular clock."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.robots import geometry
from sim2real.robots.spec import RobotSpec

log = logging.getLogger(__name__)

LONGEST_GAP = 1.0
"""Where poses are further apart than this (s), what happened between them is unknown."""

_COASTING = 2.5  # seconds that a robot may move on for, after its last command to move
_FAR_BEYOND = 1.5


class Windows(NamedTuple):
    """Short stretches of a drive, one a row, each seen from its own starting pose."""

    velocity: np.ndarray
    """(n, 3) over the period before the start."""
    history: np.ndarray
    """(n, ages, 2) commands before the start, newest first."""
    commands: np.ndarray
    """(n, steps, 2)"""
    poses: np.ndarray
    """(n, steps, 3) after each command."""

    def take(self, rows: np.ndarray) -> "Windows":
        return Windows(*(part[rows] for part in self))

    @classmethod
    def join(cls, parts: list["Windows"]) -> "Windows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Recording:
    """Times are in seconds and strictly increasing; yaw is unwrapped."""

    name: str
    command_times: np.ndarray
    commands: np.ndarray
    pose_times: np.ndarray
    poses: np.ndarray
    breaks: np.ndarray
    """(k, 2) spans of time in which poses are missing, or move as no driving could make them."""

    @classmethod
    def clean(cls, name: str, commands: np.ndarray, poses: np.ndarray, spec: RobotSpec) -> "Recording":
        """From rows of (t, speed, turn) and (t, x, y, yaw), as they were logged."""
        if unusable := sum((~np.isfinite(rows)).any(axis=1).sum() for rows in (commands, poses)):
            log.warning("%s: %d rows with an empty or non-finite value are left out", name, unusable)
        distinct = len(poses) and 1 + np.diff(poses, axis=0).any(axis=1).sum() - unusable
        commands, poses = _in_order(commands), _in_order(poses)
        if len(poses) < 0.75 * distinct:
            log.warning(
                "%s has coarse stamps: only %d of %d poses have their own", name, len(poses), distinct
            )
        if len(commands) < 1 or len(poses) < 2:
            raise InputError(f"{name} holds {len(commands)} usable commands and {len(poses)} usable poses")
        if commands[0, 0] >= poses[-1, 0] or poses[0, 0] > commands[-1, 0]:
            spans = [f"{rows[0, 0]:.1f} to {rows[-1, 0]:.1f} s" for rows in (commands, poses)]
            raise InputError(f"{name}: commands ({spans[0]}) and poses ({spans[1]}) do not overlap in time")
        poses[:, 3] = np.unwrap(poses[:, 3])

        change = np.diff(poses, axis=0)
        broken = (change[:, 0] > LONGEST_GAP) | spec.is_jump(change[:, 1:], change[:, 0])
        broken |= _carried(commands, poses, broken, spec)
        edges = np.flatnonzero(np.diff(broken, prepend=False, append=False))
        breaks = poses[edges, 0].reshape(-1, 2)
        if ((abs(commands[:, 1:]) > _FAR_BEYOND * spec.limits).any(axis=1)).mean() > 0.1:
            log.warning(
                "%s may be from another robot: its commands go far beyond %s's limits", name, spec.name
            )
        return cls(name, commands[:, 0], spec.clamp(commands[:, 1:]), poses[:, 0], poses[:, 1:], breaks)

    @property
    def span(self) -> tuple[float, float]:
        """From when to when both commands and poses are known."""
        commands, poses = self.command_times, self.pose_times
        return max(commands[0], poses[0]), min(commands[-1], poses[-1])

    @property
    def seconds(self) -> float:
        """Usable driving time."""
        start, end = self.span
        return float(end - start - np.diff(self.breaks.clip(start, end)).sum())

    def mean_command(self, times: np.ndarray, period: float) -> np.ndarray:
        """The mean over the period from each time, with each command held until the next.

        A sample would lose when in the period a command changed, and so misjudge the delay.
        """
        knots = np.append(self.command_times, max(self.command_times[-1], times.max()) + period)
        area = np.vstack([np.zeros(2), np.cumsum(self.commands * np.diff(knots)[:, None], axis=0)])
        return (_interpolate(times + period, knots, area) - _interpolate(times, knots, area)) / period

    def pose_at(self, times: np.ndarray) -> np.ndarray:
        return _interpolate(times, self.pose_times, self.poses)

    def resampled(self, period: float) -> "Recording":
        start, end = self.span
        times = np.arange(start, end + 1e-6, period)
        commands, poses = self.mean_command(times, period), self.pose_at(times)
        return replace(self, command_times=times, commands=commands, pose_times=times, poses=poses)

    def window_starts(self, stride: float, duration: float, period: float) -> np.ndarray:
        """A time every `stride` seconds, where the next `duration` holds no break."""
        start, end = self.span
        edges = np.concatenate([[start - period], self.breaks.clip(start, end).ravel(), [end]]).reshape(-1, 2)
        firsts = np.maximum(edges[:, 0], self.pose_times[0]) + period  # a period shows the velocity
        ticks = np.column_stack(
            [np.ceil((firsts - start) / stride - 1e-6), (edges[:, 1] - duration - start) / stride + 1e-6]
        )
        return start + stride * np.concatenate([np.arange(first, last) for first, last in ticks])

    def windows(self, starts: np.ndarray, steps: int, ages: int, period: float) -> Windows:
        """`steps` periods from each of `starts`, with `ages` earlier commands."""
        times = starts[:, None] + period * np.arange(-ages, steps)
        commands = self.mean_command(times, period)
        poses = self.pose_at(starts[:, None] + period * np.arange(-1, steps + 1))
        velocity = geometry.velocity_between(poses[:, 0], poses[:, 1], period)
        ahead = geometry.relative(poses[:, 2:], poses[:, 1:2])
        return Windows(velocity, commands[:, :ages][:, ::-1], commands[:, ages:], ahead)


def _carried(commands: np.ndarray, poses: np.ndarray, broken: np.ndarray, spec: RobotSpec) -> np.ndarray:
    """For each step between poses, whether it is part of a second's motion that nothing commanded."""
    times = poses[:-1, 0]
    held = np.searchsorted(commands[:, 0], times, side="right") - 1
    driven = commands[held, 1:].any(axis=1) | (held < 0)
    resting = times - np.maximum.accumulate(np.where(driven, poses[1:, 0], -np.inf)) > _COASTING
    # Summed over a second, since noise would show in a single step.
    path = np.vstack(
        [np.zeros(3), np.cumsum(np.diff(poses[:, 1:], axis=0) * (resting & ~broken)[:, None], axis=0)]
    )
    first, last = np.searchsorted(poses[:, 0], [times - 0.5, times + 0.5]).clip(max=len(times))
    return resting & (abs(path[last] - path[first]) > 0.05 * spec.motion_scale).any(axis=1)


def _in_order(rows: np.ndarray) -> np.ndarray:
    """The finite rows, by time. Of those that share a stamp, the last logged."""
    newest_first = rows[np.isfinite(rows).all(axis=1)][::-1]
    return newest_first[np.unique(newest_first[:, 0], return_index=True)[1]]


def _interpolate(times: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(times, knots, column) for column in values.T], axis=-1)
