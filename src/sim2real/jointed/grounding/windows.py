"""Cut a log into windows of a second, and replay each one's commands from the state in which it began."""

from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import join, take
from sim2real.core.errors import InputError
from sim2real.jointed.actuators import Actuators, CommandPath
from sim2real.jointed.engines.base import Bodies, Engine
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.parameters import Values, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import physics_rate
from sim2real.logs.recording import Recording

DURATION = 1.0
"""The length of a window (s)."""

SAMPLES = 20
"""How many positions are compared in a window."""

LONGEST_DELAY = 0.6
"""Seconds."""

_STRIDE = 0.5  # seconds from one window to the next
_SETTLING = 0.25  # seconds of commands, beyond the delay, that fill the actuators' filters
_LIMIT_TOLERANCE = 0.06  # rad, by which a stop may give or a zero be off
_AROUND = 0.04  # seconds either way, over which a velocity is taken
_AT_ONCE = {"mujoco": 2048, "warp": 2048, "pybullet": 64}


class Windows(NamedTuple):
    """Pieces of a log, one a row."""

    commands: np.ndarray
    """(window, step, joint), from before it begins."""
    starts: np.ndarray
    velocities: np.ndarray
    """(window, joint) positions and velocities at its start."""
    positions: np.ndarray
    """(window, sample, joint)."""
    shares: np.ndarray
    """(window, 2): how far through the logs it begins and ends, as a share of its own run."""
    trunks: np.ndarray
    objects: np.ndarray
    """At its start, as `Bodies` has them."""

    def at_most(self, count: int) -> "Windows":
        """Up to `count` of them, evenly spread."""
        return take(self, np.unique(np.linspace(0, len(self.starts) - 1, count).round().astype(int)))


class Replayer:
    """Replays logs in the simulator, with no objects, and with no stop that a logged joint went through."""

    def __init__(self, rig: JointRig, settings: SimSettings, recordings: list[Recording]) -> None:
        positions = np.vstack([run.states["joints"].values for run in recordings])
        self.rig = replace(rig.without_limits_passed(positions, _LIMIT_TOLERANCE), objects=())
        self._settings = settings
        self._recordings = recordings
        self._steps_per_sample = round(physics_rate(rig, settings) * DURATION / SAMPLES + 0.49)
        self.step = DURATION / SAMPLES / self._steps_per_sample
        self._lead = round((LONGEST_DELAY + _SETTLING) / self.step)

    @property
    def samples(self) -> int:
        """How many of a window's are played."""
        return SAMPLES

    def at_rate(self, rate: float) -> "Replayer":
        """With that many physics steps a second, unless the model's mechanisms need more."""
        return Replayer(self.rig, self._settings.model_copy(update={"rate": rate}), self._recordings)

    def cut(self, most: int | None = None) -> Windows:
        """The recordings' windows. In a long log, they are spaced so that there are about `most`."""
        recordings = self._recordings
        stride = max(_STRIDE, sum(run.seconds for run in recordings) / most) if most else _STRIDE
        starts = [run.window_starts(stride, DURATION, _AROUND) for run in recordings]
        if not any(map(len, starts)):
            raise InputError(f"the log holds no unbroken {DURATION + _STRIDE:g} s of commands and positions")
        return join([self._cut(run, each) for run, each in zip(recordings, starts, strict=True) if len(each)])

    def _cut(self, run: Recording, starts: np.ndarray) -> Windows:
        joints = run.states["joints"]
        first, last = run.span
        times = starts[:, None] + self.step * np.arange(-self._lead, self.samples * self._steps_per_sample)
        commands = run.commands.held_mean(times.clip(min=run.commands.times[0]), self.step)
        commands = self.rig.as_received(commands)
        # The slope of a cubic, which sees through an encoder's steps and a clock's jitter.
        around = np.linspace(-1, 1, 25) * max(_AROUND, float(np.median(np.diff(joints.times))))
        velocities = np.linalg.pinv(np.vander(around, 4))[-2] @ joints.at(starts[:, None] + around)
        positions = joints.at(sample_times(starts, self.samples))
        shares = (np.add.outer(starts, [0, DURATION]) - first) / (last - first)
        nothing = np.zeros((len(starts), 0)), np.zeros((len(starts), 0, 13))
        return Windows(commands, joints.at(starts), velocities, positions, shares, *nothing)

    def errors(self, sets: list[Values], windows: Windows) -> np.ndarray:
        """(set, window, sample, joint): how far the simulator is from the log, with each set of values."""
        which, rows = np.indices((len(sets), len(windows.starts))).reshape(2, -1)
        return self._errors(sets, which, windows, rows)

    def errors_of_each(self, sets: list[Values], windows: Windows) -> np.ndarray:
        """The same, where each set has an equal share of the `windows` to itself."""
        rows = np.arange(len(windows.starts))
        return self._errors(sets, rows * len(sets) // len(rows), windows, rows)

    def _errors(
        self, sets: list[Values], which: np.ndarray, windows: Windows, rows: np.ndarray
    ) -> np.ndarray:
        batches = np.array_split(np.arange(len(rows)), 1 + len(rows) // _AT_ONCE[self._settings.backend])
        played = np.vstack([self._play(stacked(sets, which[each]), windows, rows[each]) for each in batches])
        errors = np.nan_to_num(played - windows.positions[rows], nan=np.pi)
        return errors.reshape(len(sets), -1, *errors.shape[1:])

    def _play(self, values: Values, windows: Windows, rows: np.ndarray) -> np.ndarray:
        """The (row, sample, joint) positions of robots that each have their `values` and their window."""
        path = CommandPath(values, self.step, 1)
        actuators = Actuators(values, self.rig.controls)
        first = self._lead - round((values["delay"].max() + _SETTLING) / self.step)
        everyone = np.arange(len(rows))
        path.settle(everyone, windows.commands[rows, first])
        positions = windows.starts[rows]
        velocities = windows.velocities[rows]
        played = []
        backend = self._settings.backend
        threads = self._settings.workers
        with closing(open_engine(backend, self.rig, values, self.step, threads)) as engine:
            engine.place(everyone, Bodies(positions, velocities, windows.objects[rows], windows.trunks[rows]))
            for step in range(first, windows.commands.shape[1]):
                path.send(windows.commands[rows, step])
                target = path.target(0)
                if step >= self._lead:
                    positions, velocities = engine.step(*actuators.efforts(target, positions, velocities))
                    if (step - self._lead + 1) % self._steps_per_sample == 0:
                        played.append(self._compared(positions, engine))
        return np.stack(played, axis=1)

    def _compared(self, positions: np.ndarray, engine: Engine) -> np.ndarray:
        """What is set beside a window's `positions`."""
        return positions


def sample_times(starts: np.ndarray, samples: int = SAMPLES) -> np.ndarray:
    """The (window, sample) times at which positions are compared."""
    return starts[:, None] + DURATION * np.arange(1, samples + 1) / SAMPLES


def joint_error(errors: np.ndarray) -> float:
    """The mean absolute error at a window's end, over the windows and the joints."""
    return float(abs(errors[..., -1, :]).mean())
