"""Levenberg-Marquardt on the errors of rollouts, with derivatives from further rollouts.

Each joint's errors are taken to be Laplacian, of whatever size they turn out to have. So the cost is

    N · Σ log(mean |error of a joint|) + Σ ((value - expected) / spread)² / 2

where N counts the independent samples. No threshold in it depends on the robot.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sim2real.jointed.grounding.windows import Replayer, Windows
from sim2real.jointed.parameters import Values

_NUDGE = 0.03  # of a spread: wide enough to see past a joint's sticking and slipping
_INDEPENDENT = 2  # samples in a window
_FLOOR = 1e-4  # rad; no encoder shows less
_TRIALS = (
    (1e-4, 2.0),
    (1e-4, 1.0),
    (0.01, 1.0),
    (0.2, 1.0),
    (3.0, 1.0),
)  # a damping, and a share of the step
_SETTLED = 0.002  # the fall in the mean logarithm of the errors


class Prior(NamedTuple):
    """What a parameter may be. A spread of 0 holds that joint's fixed."""

    expected: np.ndarray
    spread: np.ndarray
    is_ratio: bool = False
    """If so, the spread is that of its logarithm."""
    least: float | np.ndarray = -np.inf
    most: float = np.inf
    is_shared: bool = False
    """Whether other joints of the limb feel it much."""

    def value(self, score: np.ndarray) -> np.ndarray:
        change = score * self.spread
        return self.expected * np.exp(change) if self.is_ratio else self.expected + change

    def score(self, value: float | np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.log(np.maximum(value, 0) / self.expected) if self.is_ratio else value - self.expected
            return np.where(self.spread > 0, change / self.spread, 0)


def misfits(errors: np.ndarray) -> np.ndarray:
    """For each joint, and any set of values: the logarithm of its mean error."""
    return np.log(abs(errors).mean(axis=(-3, -2)) + _FLOOR)


class Descent:
    """It moves `scores`: (parameter, joint) distances from what is expected, in spreads."""

    def __init__(
        self, replayer: Replayer, windows: Windows, values: Values, priors: Mapping[str, Prior]
    ) -> None:
        self._replayer, self._windows, self._fixed, self._priors = replayer, windows, values, dict(priors)
        self._scores = np.array([prior.score(values[name]) for name, prior in priors.items()])
        self._least, self._most = (
            np.array([prior.score(getattr(prior, end)) for prior in priors.values()])
            for end in ("least", "most")
        )
        self._is_free = np.array([prior.spread > 0 for prior in priors.values()])
        tree = replayer.rig.tree
        self._limbs = np.array([tree.lineage(number)[-1] for number in tree.numbers])
        self._samples = _INDEPENDENT * len(windows.starts)
        (self.errors,) = replayer.errors([self.values], windows)

    @property
    def values(self) -> Values:
        return self._values_at(self._scores)

    def run(self, iterations: int) -> "Descent":
        stalls = 0
        for iteration in range(iterations):
            self._linearise(_NUDGE * (-1) ** iteration)
            gradient = self._gradients.sum(axis=0) + self._scores[self._is_free]
            trials = [self._stepped(gradient, damping, share) for damping, share in _TRIALS]
            errors = self._replayer.errors([*map(self._values_at, trials)], self._windows)
            costs = [self._cost(*each) for each in zip(trials, errors, strict=True)]
            fall = self._cost(self._scores, self.errors) - min(costs)
            best = int(np.argmin(costs))
            if fall > 0:
                self._scores, self.errors = trials[best], errors[best]
            stalls += fall < _SETTLED * self._samples * len(self._limbs)
            if stalls == 2:
                break
        return self

    def resampled(self, count: int, generator: np.random.Generator) -> list[Values]:
        """Fits to other logs that there might have been: a bootstrap of stretches, by one step each."""
        stretches = np.array([each.sum(axis=0) for each in np.array_split(self._gradients, 12)])
        weights = generator.exponential(size=(count, len(stretches))) - 1
        return [self._values_at(self._stepped(weight @ stretches, 0.01, 1)) for weight in weights]

    def deviations(self) -> Values:
        """How far each of the additive parameters might be off."""
        scores = np.zeros_like(self._scores)
        scores[self._is_free] = np.sqrt(np.diag(np.linalg.inv(self._hessian)))
        return {
            name: prior.spread * score
            for (name, prior), score in zip(self._priors.items(), scores, strict=True)
        }

    def _values_at(self, scores: np.ndarray) -> Values:
        return self._fixed | {
            name: prior.value(row) for (name, prior), row in zip(self._priors.items(), scores, strict=True)
        }

    def _cost(self, scores: np.ndarray, errors: np.ndarray) -> float:
        return float(self._samples * misfits(errors).sum() + (scores**2).sum() / 2)

    def _stepped(self, gradient: np.ndarray, damping: float, share: float) -> np.ndarray:
        scores, least, most = (each[self._is_free] for each in (self._scores, self._least, self._most))
        moves = ~((scores <= least + 1e-9) & (gradient > 0) | (scores >= most - 1e-9) & (gradient < 0))
        hessian = self._hessian[np.ix_(moves, moves)]
        scores[moves] -= share * np.linalg.solve(
            hessian + damping * np.diag(np.diag(hessian)), gradient[moves]
        )
        stepped = self._scores.copy()
        stepped[self._is_free] = scores.clip(least, most)
        return stepped

    def _linearise(self, nudge: float) -> None:
        """Reweighted least squares: each window's gradient, and the Hessian."""
        size = np.exp(misfits(self.errors))
        weights = self._samples / self.errors[..., 0].size / size / np.hypot(self.errors, 0.3 * size)
        slopes = self._slopes(nudge).reshape(-1, len(self.errors), self.errors[0].size)
        weighted = slopes * weights.reshape(len(self.errors), -1)
        self._gradients = np.einsum("pws,ws->wp", weighted, self.errors.reshape(len(self.errors), -1))
        count = len(slopes)
        self._hessian = weighted.reshape(count, -1) @ slopes.reshape(count, -1).T + np.eye(count)

    def _slopes(self, nudge: float) -> np.ndarray:
        """For each free score. Joints that hardly feel each other's are nudged in one rollout."""
        nudges = np.where(
            (self._scores + nudge < self._least) | (self._scores + nudge > self._most), -nudge, nudge
        )
        groups = [
            (row, joints)
            for row, prior in enumerate(self._priors.values())
            for joints in self._groups(row, prior)
        ]
        trials = np.array([self._scores] * len(groups))
        for trial, (row, joints) in zip(trials, groups, strict=True):
            trial[row, joints] += nudges[row, joints]
        changes = self._replayer.errors([*map(self._values_at, trials)], self._windows) - self.errors
        slopes, priors = {}, list(self._priors.values())
        for change, (row, joints) in zip(changes, groups, strict=True):
            for joint in joints:
                feels = (
                    self._limbs == self._limbs[joint]
                    if priors[row].is_shared
                    else np.arange(len(self._limbs)) == joint
                )
                slopes[row, joint] = change * feels / nudges[row, joint]
        return np.array([slopes[key] for key in sorted(slopes)])

    def _groups(self, row: int, prior: Prior) -> Sequence[np.ndarray]:
        (joints,) = self._is_free[row].nonzero()
        limbs = self._limbs[joints]
        turns = np.array(
            [prior.is_shared * (limbs[:place] == limb).sum() for place, limb in enumerate(limbs)]
        )
        return [joints[turns == turn] for turn in np.unique(turns)]
