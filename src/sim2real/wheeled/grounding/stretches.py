"""A recording as a model is fitted to it: stretches that the model drives through on its own state.

A model in training never sees the robot, so it is not shown it here either, but for one velocity at each
stretch's start. The first seconds after that are not scored, and let its hidden state settle.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.fusion import Fused
from sim2real.wheeled.grounding.interface import PhysicalModel
from sim2real.wheeled.parameters import LONGEST_DELAY

LEAD = LONGEST_DELAY + 0.6
SETTLING, SCORED = 2.0, 4.0
"""Seconds: of commands before a stretch, of its start, and of the rest."""

SPANS = (0.2, 0.6, 1.5)
"""The errors are in the distance covered over so many seconds. In one step, pose noise would drown them."""

_EVIDENCE = 1.5  # standard errors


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


class Rollouts(NamedTuple):
    """Each is (set of values, stretch, step, …)."""

    commands: np.ndarray
    """As they arrive."""
    velocity: np.ndarray


def roll_out(model: PhysicalModel, stretches: Stretches, sets: Sequence[Mapping[str, float]]) -> Rollouts:
    """Under each of several sets of values at once, which costs little more than one."""
    count, steps, _ = stretches.velocity.shape
    sets = [model.nominal | dict(each) for each in sets]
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
    return Rollouts(commands[:, 1:].reshape(shape), np.stack(velocities, axis=1).reshape(shape))


@lru_cache(maxsize=8)
def _stepper(model: PhysicalModel, names: tuple[str, ...]) -> Fused:
    """The values are an argument, with a column for each name, so that one trace serves a whole fit."""

    def step(values: Array, state: Array, command: Array) -> tuple[Array, Array]:
        return model.physics(dict(zip(names, values.T, strict=True))).step(state, command)

    return Fused(step)


def _arriving(stretches: Stretches, lateness: np.ndarray) -> np.ndarray:
    """The commands for one step before each stretch and for all of it, each channel so many steps late."""
    commands, steps = stretches.commands, stretches.velocity.shape[1] + 1
    channels = []
    for channel, (whole, part) in enumerate(zip(*np.divmod(lateness, 1), strict=True)):
        end = commands.shape[1] - int(whole)
        newer = commands[:, end - steps : end, channel]
        older = commands[:, end - steps - 1 : end - 1, channel]
        channels.append(newer + part * (older - newer))
    return np.stack(channels, axis=-1)


def is_consistent(gains: np.ndarray) -> bool:
    """Whether a model's gain shows across the parts of a log, and not just in an incident or two."""
    return len(gains) > 3 and bool(gains.sum() > _EVIDENCE * gains.std(ddof=1) * np.sqrt(len(gains)))


class Spans:
    """Every span of each length in `SPANS` that lies within some scored steps."""

    def __init__(self, scored: np.ndarray, period: float) -> None:
        self._period = period
        counts = np.pad(scored.cumsum(axis=1), ((0, 0), (1, 0)))
        found = []
        for kind, seconds in enumerate(SPANS):
            length = max(1, round(seconds / period))
            stretch, first = np.nonzero(counts[:, length:] - counts[:, :-length] == length)
            every = first % max(1, length // 3) == 0  # nearer ones would say the same again
            found.append(np.stack([stretch, first, first + length, np.full_like(first, kind)])[:, every])
        self.stretch, self._first, self._last, self.kind = np.hstack(found)

    def __len__(self) -> int:
        return len(self.kind)

    def totals(self, rates: np.ndarray) -> np.ndarray:
        """(…, span, column) integrals of (…, stretch, step, column) rates."""
        running = np.cumsum(rates, axis=-2, dtype=float) * self._period
        before = running[..., self.stretch, self._first - 1, :] * (self._first > 0)[:, None]
        return running[..., self.stretch, self._last - 1, :] - before

    def sizes(self, totals: np.ndarray) -> np.ndarray:
        """(kind of span, column) standard deviations, which ignore outliers. Zero for a kind with no span."""
        kinds = [abs(totals[self.kind == kind]) for kind in range(len(SPANS))]
        return np.array([np.quantile(each, 0.68, axis=0) if len(each) else 0 * totals[0] for each in kinds])
