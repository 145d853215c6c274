"""A recording as a model is fitted to it: stretches that the model drives through on its own state.

A model in training never sees the robot, so it is not shown it here either, but for one velocity at each
stretch's start. The first seconds after that are not scored, and let its hidden state settle.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, take
from sim2real.core.fusion import LEAST_ROWS, Fused
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.parameters import LONGEST_DELAY

LEAD = LONGEST_DELAY + 0.6
"""Seconds of commands before a stretch."""

SETTLING = 2.0
"""Seconds at a stretch's start, which are not scored."""

SCORED = 4.0
"""Seconds in the rest of it."""

SPANS = (0.2, 0.6, 1.5)
"""The errors are in the distance covered over so many seconds. In one step, pose noise would drown them."""

SHORT, MEDIUM, LONG = range(len(SPANS))
"""The kinds of span."""


class Stretches(NamedTuple):
    first_velocity: np.ndarray
    """(n, coordinates), just before each."""
    commands: np.ndarray
    """(n, lead + steps, channels)"""
    velocity: np.ndarray
    """(n, steps, coordinates), as measured."""
    training: np.ndarray
    held_out: np.ndarray
    """(n, steps): whether each step is scored, in one set or in the other."""

    @property
    def scored(self) -> np.ndarray:
        """(n, steps): whether each step is in either set."""
        return self.training | self.held_out


class Rollouts(NamedTuple):
    """The model's runs through the stretches. Each field is (set of values, stretch, step, …)."""

    commands: np.ndarray
    """As they arrive."""
    velocity: np.ndarray


def roll_out(model: WheeledModel, stretches: Stretches, sets: Sequence[Mapping[str, float]]) -> Rollouts:
    """Drive the model through the stretches under several sets of values, at little more cost than one."""
    count, steps, _ = stretches.velocity.shape
    wanted = len(sets)
    # A batch that is too small to be compiled takes ten times as long, so it is filled up with copies.
    copies = max(0, math.ceil(LEAST_ROWS / count) - wanted)
    sets = [model.nominal | dict(each) for each in [*sets] + [sets[-1]] * copies]
    values = {name: np.repeat([each[name] for each in sets], count).astype(np.float32) for name in sets[0]}
    physics = model.physics(values)
    commands = np.concatenate(
        [_arriving(stretches, delays / model.period) for delays in physics.delays[::count]]
    )
    by_step = np.ascontiguousarray(commands.swapaxes(0, 1))
    state = physics.state_for(np.tile(stretches.first_velocity, (len(sets), 1)), by_step[0])
    step = _stepper(model, tuple(values))
    rows = np.array(list(values.values())).T
    velocities = []
    for command in by_step[1:]:
        state, velocity = step(rows, state, command)
        velocities.append(velocity)
    shape = len(sets), count, steps, -1
    rollouts = Rollouts(commands[:, 1:].reshape(shape), np.stack(velocities, axis=1).reshape(shape))
    return take(rollouts, np.s_[:wanted])


@lru_cache(maxsize=32)
def _stepper(model: WheeledModel, names: tuple[str, ...]) -> Fused:
    """Compile the model's step. Values are an argument, a column for each name, so one trace serves a fit."""

    def step(values: Array, state: Array, command: Array) -> tuple[Array, Array]:
        return model.physics(dict(zip(names, values.T, strict=True))).step(state, command)

    return Fused(step)


def _arriving(stretches: Stretches, lateness: np.ndarray) -> np.ndarray:
    """The commands for one step before each stretch and for all of it, each channel so many steps late."""
    commands = stretches.commands
    steps = stretches.velocity.shape[1] + 1
    channels = []
    for channel, (whole, part) in enumerate(zip(*np.divmod(lateness, 1), strict=True)):
        end = commands.shape[1] - int(whole)
        newer = commands[:, end - steps : end, channel]
        older = commands[:, end - steps - 1 : end - 1, channel]
        channels.append(newer + part * (older - newer))
    return np.stack(channels, axis=-1)


class Spans:
    """Every span of each length in `SPANS` that lies within some scored steps, stretch by stretch."""

    def __init__(self, scored: np.ndarray, period: float) -> None:
        self._period = period
        counts = np.pad(scored.cumsum(axis=1), ((0, 0), (1, 0)))
        found = []
        for kind, seconds in enumerate(SPANS):
            length = max(1, round(seconds / period))
            stretch, first = np.nonzero(counts[:, length:] - counts[:, :-length] == length)
            is_kept = first % max(1, length // 3) == 0  # nearer ones would say the same again
            found.append(np.stack([stretch, first, first + length, np.full_like(first, kind)])[:, is_kept])
        spans = np.hstack(found)
        self.stretch, self._first, self._last, self.kind = spans[:, spans[0].argsort(kind="stable")]

    def totals(self, rates: np.ndarray) -> np.ndarray:
        """(…, span, column) integrals of (…, stretch, step, column) rates."""
        running = np.cumsum(rates, axis=-2, dtype=float) * self._period
        before = running[..., self.stretch, self._first - 1, :] * (self._first > 0)[:, None]
        return running[..., self.stretch, self._last - 1, :] - before

    def sizes(self, totals: np.ndarray) -> np.ndarray:
        """(kind of span, column) standard deviations, which ignore outliers. Zero for a kind with no span."""
        sizes = np.zeros((len(SPANS), totals.shape[-1]))
        for kind in np.unique(self.kind):
            sizes[kind] = np.quantile(abs(totals[self.kind == kind]), 0.68, axis=0)
        return sizes
