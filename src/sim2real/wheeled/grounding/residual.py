"""The learned part of the forward model: what the physics misses, from a memory of commands and motion.

Its state is a chain of low-pass filters, so it is stable whatever it learns. It never sees its own output.
A network with a fixed, random hidden layer reads that state, so that fitting it is a ridge regression:
quick enough to choose its strength by cross-validation, and to resample for an ensemble.

A bootstrap's members agree wherever there is no data at all. So each also gets a random error of its own,
less all of it that the log would have shown (the randomised priors of Osband et al., 2018).
"""

import copy
import math
from dataclasses import replace

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.grounding.network import MlpEnsemble
from sim2real.grounding.normal_equations import NormalEquations
from sim2real.grounding.uncertainty import bootstrap
from sim2real.grounding.validation import is_consistent
from sim2real.wheeled.grounding.stretches import Spans

TIME_CONSTANTS = (0.08, 0.16, 0.32, 0.64)
"""The time constants of the commands' filters (s). Each follows the one before."""

LOAD_TIMES = (0.7, 2.5)
"""The times over which it remembers how hard the robot has been driven (s)."""

MOTION_TIMES = (0.25, 0.5, 1.0)
"""Those of a second chain, for the modelled velocity (s). The two show what an integrator holds."""

_WIDTH = 96  # hidden units
_BLOCKS = 10  # of the log, for cross-validation and for the bootstrap
_OVERLAP = 10  # spans that share their steps, and so count as one measurement
_RIDGES = np.geomspace(1e-4, 3, 10)  # of a mean feature's sum of squares
_LEAST_GAIN = 0.05  # the share of a coordinate's squared error that its residual must take away
_UNSEEN_ERROR = 0.05  # of a large velocity: how far off the model is taken to be, far from all data


class FilterBank:
    """The networks' memory: low-pass filters of the commands, the load and the velocity, all normalised."""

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
        self._limits = limits
        self._scale = scale
        self._load_shares = [1 - math.exp(-period / each) for each in load_times]
        self._motion_shares = [1 - math.exp(-period / each) for each in motion_times]
        first_load = len(time_constants) * len(limits)
        self._loads = slice(first_load, first_load + len(load_times))
        self.size = self._loads.stop + len(motion_times) * len(scale)

    def settled(self, command: Array, velocity: Array) -> Array:
        """The memory of a robot that has long had this command and this velocity."""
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
        """Give how much the commands have been changing: the squares of their leads in `inputs`."""
        first = len(self._scale) + len(self._limits)
        return inputs[..., first : first + self._loads.start] ** 2

    def _load(self, command: Array) -> Array:
        return abs(command / self._limits).mean(axis=1)[:, None]


def _chain(memory: Array, source: Array, shares: list[float]) -> tuple[list[Array], list[Array]]:
    """Each filter's next value, and by how much the one before it leads it."""
    width = source.shape[1]
    values = []
    leads = []
    for number, share in enumerate(shares):
        lead = source - memory[:, number * width : (number + 1) * width]
        source = source - (1 - share) * lead
        values.append(source)
        leads.append((2 - share) * lead)  # twice its mean over the period, whatever the period
    return values, leads


def in_motion(velocity: Array, scale: Array) -> Array:
    """Give 1 while the physical model moves, fading to 0: a robot at rest neither drifts nor trembles."""
    return (abs(velocity) @ (20 / scale)).clip(max=1)[..., None]


def disagreement_of(residuals: Array) -> Array:
    """Give the mean deviation of (batch, member, coordinate) `residuals`, for each row."""
    return abs(residuals - residuals.mean(axis=1)[:, None]).mean(axis=1).mean(axis=1)


def fit_residual(
    inputs: np.ndarray,
    activity: np.ndarray,
    errors: np.ndarray,
    spans: Spans,
    usual: np.ndarray,
    members: int,
    seed: int,
) -> MlpEnsemble:
    """Fit networks whose output, times `activity`, makes up for `errors`.

    Their mean is zero where that fails cross-validation. `inputs`, `activity` and `errors` are (stretch,
    step, …). `usual` is each span's usual error in each coordinate, in the units of `errors`.
    """
    generator = np.random.default_rng(seed)
    size = inputs.shape[-1]
    # A unit that looks at few inputs finds the simple shapes that faults have.
    hidden = generator.normal(size=(size, _WIDTH)) * (generator.random((size, _WIDTH)) < 3 / size)
    hidden *= 0.8 / (np.sqrt((inputs**2).mean(axis=(0, 1)))[:, None] + 0.1)
    bias = generator.uniform(-1.5, 1.5, _WIDTH)
    features = np.concatenate([inputs, (inputs @ hidden + bias).clip(-1, 1)], axis=-1, dtype=np.float32)
    x = spans.totals(activity * features)
    y = spans.totals(errors)
    blocks = spans.stretch % _BLOCKS

    # A member's coordinates all come from one resampled log, so each gets a copy of the generator.
    by_coordinate = [
        _regress(x / scale[:, None], error / scale, blocks, members, copy.deepcopy(generator))
        for error, scale in zip(y.T, usual.T, strict=True)
    ]
    weights = np.stack(by_coordinate, axis=-1)
    if members > 1:
        size_of_features = np.sqrt(np.mean((features[activity[..., 0] > 0] ** 2).sum(axis=1)))
        for coordinate, scale in enumerate(usual.T):
            std = _UNSEEN_ERROR / size_of_features
            weights[..., coordinate] += _unseen_errors(x / scale[:, None], std, members, generator)
    network = MlpEnsemble(
        direct=weights[:, :size],
        hidden=hidden[None],
        hidden_bias=bias[None, None],
        output=weights[:, size:],
        output_bias=np.zeros_like(weights[:, :1]),
    )
    return network.map(lambda part: part.astype(np.float32))


def _unseen_errors(x: np.ndarray, std: float, members: int, generator: np.random.Generator) -> np.ndarray:
    """(member, feature) weights from a prior of that `std`, without their part that the spans `x` would show.

    They come in opposite pairs, so that a few members err both ways everywhere, and their mean is zero.
    """
    drawn = generator.normal(0, std, (members // 2, x.shape[1]))
    left = np.linalg.solve(std**2 * x.T @ x / _OVERLAP + np.eye(x.shape[1]), drawn.T).T
    return np.vstack([left, -left, np.zeros((members % 2, x.shape[1]))])


def _regress(
    x: np.ndarray, y: np.ndarray, blocks: np.ndarray, members: int, generator: np.random.Generator
) -> np.ndarray:
    """(member, feature) weights of a ridge regression; or zeros, if it does not help in cross-validation."""
    root_weights = (1 + (y / 3) ** 2) ** -0.25  # outliers count for less
    x = x * root_weights[:, None]
    y = y * root_weights
    parts = [(x[blocks == block], -y[blocks == block]) for block in range(_BLOCKS)]
    unscaled = NormalEquations.of(np.zeros(x.shape[1]), parts)

    def with_prior(std: float) -> NormalEquations:
        """A ridge is a prior on the weights, whose standard deviation is then the unit of a point."""
        return replace(unscaled, hessians=std**2 * unscaled.hessians, gradients=std * unscaled.gradients)

    def cross_validated_gains(std: float) -> np.ndarray:
        """The fall in each block's squared error, under weights that have not seen it."""
        equations = with_prior(std)
        gains = []
        for (features, before), others in zip(parts, 1 - np.eye(_BLOCKS), strict=True):
            after = before + features @ (std * equations.weighted(others).minimum())
            gains.append(before @ before - after @ after)
        return np.array(gains)

    ridges = _RIDGES * ((x**2).sum(axis=0).mean() + 1e-9)
    gains = {std: cross_validated_gains(std) for std in ridges**-0.5}
    std = max(gains, key=lambda std: gains[std].sum())
    if gains[std].sum() <= _LEAST_GAIN * (y @ y) or not is_consistent(gains[std]):
        return np.zeros((members, x.shape[1]))
    equations = with_prior(std)
    best = equations.minimum()
    points = bootstrap(equations.moved_to(best), members, generator)
    return std * (best + points - points.mean(axis=0))  # the model predicts with its members' mean
