"""The learned part of the forward model: what the physics misses, from a memory of commands and motion.

Its state is a chain of low-pass filters, so it is stable whatever it learns. It never sees its own output.
A network with a fixed, random hidden layer reads that state, so that fitting it is a ridge regression:
quick enough to choose its strength by cross-validation, and to resample for an ensemble.
"""

import math

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.grounding.network import MlpEnsemble
from sim2real.wheeled.grounding.stretches import Spans, is_consistent

TIME_CONSTANTS = (0.08, 0.16, 0.32, 0.64)
"""Of the filters (s). Each follows the one before."""

LOAD_TIMES = (0.7, 2.5)
"""Over which it remembers how hard the robot has been driven (s)."""

MOTION_TIMES = (0.25, 0.5, 1.0)
"""Of a second chain, for the modelled velocity (s). With the first, it shows what an integrator holds."""

_WIDTH, _BLOCKS = 96, 10
_RIDGES = np.geomspace(1e-4, 3, 10)
_LEAST_GAIN = 0.05  # the share of a coordinate's squared error that its residual must take away


class Memory:
    """A memory holds the filtered commands, each recent load, and the filtered velocities, all as shares."""

    def __init__(
        self,
        time_constants: tuple[float, ...],
        load_times: tuple[float, ...],
        motion_times: tuple[float, ...],
        period: float,
        limits: Array,
        scale: Array,
    ) -> None:
        self._shares = [1 - math.exp(-period / each) for each in time_constants]
        self._limits, self._scale = limits, scale
        self._load_shares = [1 - math.exp(-period / each) for each in load_times]
        self._motion_shares = [1 - math.exp(-period / each) for each in motion_times]
        self._loads = slice(first := len(time_constants) * len(limits), first + len(load_times))
        self.size = self._loads.stop + len(motion_times) * len(scale)

    def settled(self, command: Array, velocity: Array) -> Array:
        parts = [command / self._limits] * len(self._shares) + [self._load(command)] * len(self._load_shares)
        parts += [velocity / self._scale] * len(self._motion_shares)
        return namespace(command).concatenate(parts, axis=1)

    def step(self, memory: Array, command: Array, velocity: Array) -> tuple[Array, Array]:
        """The next memory; and the network's inputs: the velocity, the command, its changes and the load."""
        xp = namespace(memory)
        asked = command / self._limits
        motion = velocity / self._scale
        filters, leads = _chain(memory, asked, self._shares)
        inputs = [motion, asked, *leads]
        for share, load in zip(self._load_shares, memory.T[self._loads, :, None], strict=True):
            filters.append(load + share * (self._load(command) - load))
            inputs.append(filters[-1] * velocity / self._scale)  # batteries sag, and motors heat
        motions, leads = _chain(memory[:, self._loads.stop :], motion, self._motion_shares)
        return xp.concatenate(filters + motions, axis=1), xp.concatenate(inputs + leads, axis=1)

    def unrest(self, inputs: Array) -> Array:
        """How much the commands have been changing: the squares of their leads, of what `step` gave."""
        first = len(self._scale) + len(self._limits)
        return inputs[..., first : first + self._loads.start] ** 2

    def _load(self, command: Array) -> Array:
        return abs(command / self._limits).mean(axis=1)[:, None]


def _chain(memory: Array, source: Array, shares: list[float]) -> tuple[list[Array], list[Array]]:
    """Each filter's next value, and by how much the one before it leads it."""
    width, values, leads = source.shape[1], [], []
    for number, share in enumerate(shares):
        lead = source - memory[:, number * width : (number + 1) * width]
        source = source - (1 - share) * lead
        values.append(source)
        leads.append((2 - share) * lead)  # twice its mean over the period, whatever the period
    return values, leads


def in_motion(velocity: Array, scale: Array) -> Array:
    """1 while the physical model moves, fading to 0: a robot at rest neither drifts nor trembles."""
    return (abs(velocity) @ (20 / scale)).clip(max=1)[..., None]


def fit_residual(
    inputs: np.ndarray,
    activity: np.ndarray,
    misses: np.ndarray,
    spans: Spans,
    usual: np.ndarray,
    members: int,
    seed: int,
) -> MlpEnsemble | None:
    """Networks whose output, times `activity`, makes up for `misses`; or None if that does not carry over.

    Those three are (stretch, step, …). `usual` is each span's usual error in each coordinate, in their units.
    """
    generator, size = np.random.default_rng(seed), inputs.shape[-1]
    # A unit that looks at few inputs finds the simple shapes that faults have.
    hidden = generator.normal(size=(size, _WIDTH)) * (generator.random((size, _WIDTH)) < 3 / size)
    hidden *= 0.8 / (np.sqrt((inputs**2).mean(axis=(0, 1)))[:, None] + 0.1)
    bias = generator.uniform(-1.5, 1.5, _WIDTH)
    features = np.concatenate([inputs, (inputs @ hidden + bias).clip(-1, 1)], axis=-1, dtype=np.float32)
    x, y = spans.totals(activity * features), spans.totals(misses)
    blocks = spans.stretch % _BLOCKS
    resamples = generator.dirichlet(np.ones(_BLOCKS), members) * _BLOCKS

    by_coordinate = [
        _regress(x / scale[:, None], miss / scale, blocks, resamples)
        for miss, scale in zip(y.T, usual.T, strict=True)
    ]
    weights = np.stack(by_coordinate, axis=-1)
    if not weights.any():
        return None
    parts = weights[:, :size], hidden[None], bias[None, None], weights[:, size:], 0 * weights[:, :1]
    return MlpEnsemble(*(part.astype(np.float32) for part in parts))


def _regress(x: np.ndarray, y: np.ndarray, blocks: np.ndarray, resamples: np.ndarray) -> np.ndarray:
    """(member, feature) weights, about those of the whole log; or zeros."""
    trust = (1 + (y / 3) ** 2) ** -0.25  # outliers count for less
    x, y = x * trust[:, None], y * trust
    parts = [(x[blocks == block], y[blocks == block]) for block in range(_BLOCKS)]
    grams = np.array([a.T @ a for a, _ in parts])
    moments = np.array([a.T @ b for a, b in parts])
    unit = np.eye(x.shape[1]) * (np.trace(grams.sum(axis=0)) / x.shape[1] + 1e-9)

    def solve(shares: np.ndarray, ridge: float) -> np.ndarray:
        """Weights for each row of `shares`, which says how much each block counts."""
        gram, moment = np.tensordot(shares, grams, 1), shares @ moments
        return np.linalg.solve(gram + ridge * unit, moment[..., None])[..., 0]

    def gains(ridge: float) -> np.ndarray:
        """In each block's squared error, from weights that have not seen it."""
        pairs = zip(parts, solve(1 - np.eye(_BLOCKS), ridge), strict=True)
        return np.array([(b**2 - (b - a @ weights) ** 2).sum() for (a, b), weights in pairs])

    ridge, gained = max(((ridge, gains(ridge)) for ridge in _RIDGES), key=lambda tried: tried[1].sum())
    worth_keeping = gained.sum() > _LEAST_GAIN * (y @ y) and is_consistent(gained)
    members = solve(resamples, ridge)
    members += solve(np.ones((1, _BLOCKS)), ridge) - members.mean(axis=0)
    return members * worth_keeping
