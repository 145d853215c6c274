"""The stretch of a log that is worth diagnosing, and how it went."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.legged.logs import in_trunks_axes
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.rotations import up_in
from sim2real.jointed.tremor import TREMBLING, tremor_along
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

_LONGEST = 10.0  # seconds
_SHORTEST = 0.2  # seconds
_FEWEST_STEPS = 10
_FALLEN = 0.7  # rad
_AFTER_A_FALL = 0.2  # seconds that are kept
_RESTLESS = 0.1  # of the commands' greatest restlessness, from which a policy is taken to give them
_SURELY_RESTLESS = 0.003  # rad, as a second difference
_RUNAWAY = 5.0  # rad from the stance. A policy that is fed its own last action may diverge


class Episode(NamedTuple):
    run: Recording
    """With its IMU in the trunk's axes. It ends soon after any fall."""
    steps: np.ndarray
    """The times at which a policy gave a command."""
    fall: float | None
    """Seconds from its first."""
    tremor: float

    @classmethod
    def of(cls, runs: list[Recording], rig: LeggedRig) -> "Episode":
        """The first that ends in a fall; or else the one that shakes most."""
        episodes = [_episode(run, rig) for run in runs]
        return max(episodes, key=lambda each: np.inf if each.fall is not None else each.tremor)

    @property
    def is_sound(self) -> bool:
        return self.fall is None and self.tremor <= TREMBLING

    def __str__(self) -> str:
        if self.fall is not None:
            return f"By its IMU, the robot fell after {self.fall:.1f} s."
        if not self.is_sound:
            return f"The robot shook, at {self.tremor:.1f} rad/s (RMS, above 10 Hz)."
        return "The robot neither fell nor shook."


def _episode(run: Recording, rig: LeggedRig) -> Episode:
    if "imu" not in run.states:
        raise InputError(f"{run.name} has no IMU, which a diagnosis needs: imu.csv, or real.topics.imu")
    run = in_trunks_axes(run, rig)
    is_wild = (abs(run.commands.values - rig.home_positions)[:, ~rig.wheels] > _RUNAWAY).any(axis=1)
    sane = max(_FEWEST_STEPS, is_wild.argmax()) if is_wild.any() else None
    steps = _policys_steps(Stream(*(each[:sane] for each in run.commands)))
    if len(steps) < 3 or run.span[1] - steps[0] < _SHORTEST:
        raise InputError(f"{run.name} holds under {_SHORTEST:g} s of commands that change")
    times, imu = run.states["imu"]
    # From how it began, and not from the vertical, since the IMU may be mounted any way up.
    cosines = up_in(imu[:, :4]) @ up_in(imu[np.searchsorted(times, steps[0]).clip(max=len(times) - 1), :4])
    falls = times[(cosines < np.cos(_FALLEN)) & (times > steps[0])]
    end = min([run.span[1], *(falls[:1] + _AFTER_A_FALL)])
    fall = float(falls[0] - steps[0]) if len(falls) else None
    end = min(end, steps[-1] + _SHORTEST)
    start = max(steps[0], end - _LONGEST) if len(falls) else steps[0]
    end = min(end, start + _LONGEST)
    states = {name: _between(stream, start - 1, end) for name, stream in run.states.items()}
    run = replace(run, commands=_between(run.commands, start - 1, end), states=states)
    positions = run.states["joints"].at(np.arange(start, end, rig.period))[:, ~rig.wheels]
    tremor = tremor_along(np.diff(positions, axis=0) / rig.period, rig.period)
    return Episode(run, steps[(steps >= start) & (steps <= end)], fall, tremor)


def _policys_steps(commands: Stream) -> np.ndarray:
    """The times of the commands that a policy gave.

    Those that repeat the last are left out, and so are the smooth ones that ease a robot into its stance, or
    out of it.
    """
    is_new = np.append(True, np.diff(commands.values, axis=0).any(axis=1))
    times, values = (each[is_new] for each in commands)
    if len(times) < 5:
        return times
    restlessness = np.median(abs(np.diff(values, 2, axis=0)), axis=1)
    is_restless = restlessness > min(_RESTLESS * np.quantile(restlessness, 0.9), _SURELY_RESTLESS)
    (lasting,) = (is_restless[:-2] & is_restless[1:-1] & is_restless[2:]).nonzero()
    if not len(lasting):
        return times
    first = lasting[0] + 2 if lasting[0] > 0 else 0
    return times[first : lasting[-1] + 5]


def _between(stream: Stream, start: float, end: float) -> Stream:
    first = max(0, np.searchsorted(stream.times, start) - 1)
    return Stream(*(each[first : np.searchsorted(stream.times, end) + 1] for each in stream))
