"""Constrained policy optimisation (Achiam et al., 2017)."""

import math
from enum import IntEnum
from typing import NamedTuple

import torch

from sim2real.core.arrays import DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import TrainingStatus
from sim2real.learning.algorithms.on_policy import Samples, standardised
from sim2real.learning.algorithms.trpo import Trpo
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures

_TINY = 1e-12
_OPTIMISM_GAIN = 0.02  # the share of an epoch's excess cost that later steps allow for


class Case(IntEnum):
    FREE = 0
    """TRPO's step keeps the limit."""
    BOUND = 1
    """The step ends on the limit, from either side of it."""
    RECOVERY = 2
    """No step in the region reaches the limit, so this one only lowers the cost."""


class Solution(NamedTuple):
    """The step is `reward` H⁻¹g - `cost` H⁻¹b. The dual variables are 1 / `reward` and `cost` / `reward`."""

    case: Case
    reward: float
    cost: float


def solve(q: float, r: float, s: float, excess: float, max_kl: float) -> Solution:
    """The x that maximises g·x, subject to `excess` + b·x ≤ 0 and x·Hx / 2 ≤ `max_kl`.

    It takes q = g·H⁻¹g, r = g·H⁻¹b and s = b·H⁻¹b.
    """
    free = math.sqrt(2 * max_kl / max(q, _TINY))
    if excess + free * r <= 0 or s < _TINY:
        return Solution(Case.FREE, free, 0.0)
    room = 2 * max_kl - excess**2 / s  # what the shortest way to the limit leaves of the region
    if room <= 0:
        return Solution(Case.RECOVERY, 0.0, math.sqrt(2 * max_kl / s))
    along = q - r**2 / s  # what of the reward's gradient runs along the limit
    reward = math.sqrt(room / along) if along > 1e-6 * q + _TINY else 0.0
    return Solution(Case.BOUND, reward, (reward * r + excess) / s)


class Cpo(Trpo):
    """TRPO under a cost limit. The true cost gives the distance to it, and the smooth cost the way."""

    saved = (*Trpo.saved, "optimism")
    signals = ("reward", "continuous_cost")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimism = 0.0
        """By how much steps miss the cost that they aim at: they fit their own sample's noise too."""

    def update_policy(self, samples: Samples, status: TrainingStatus, random: DeviceArrays) -> Measures:
        max_kl = self.settings.trust_region.max_kl
        measured = status.episode_cost - self.settings.cost_aim
        excess = measured + self.optimism
        self._learn_optimism(measured)

        reward, cost = samples.advantages.T
        per_episode = status.episode_length * (cost - cost.mean())  # in the limit's own units
        samples = samples._replace(advantages=torch.stack([standardised(reward), per_episode], dim=1))
        samples, region, before = self.linearise(samples)

        # In the paper's letters: g is the reward's gradient, b the cost's, and H the Fisher matrix.
        g, b = map(region.gradient, before)
        natural_g = region.natural(g)
        natural_b = region.natural(b)
        q = float(g @ natural_g)
        r = float(g @ natural_b + b @ natural_g) / 2  # equal, but for conjugate gradient's error
        s = float(b @ natural_b)
        solution = solve(q, r, s, excess, max_kl)
        step = solution.reward * natural_g - solution.cost * natural_b

        def acceptable() -> bool:
            gains, kl = self.surrogates(samples)
            gain, cost_rise = gains - before
            cost_is_held = cost_rise <= max(-excess, 0)
            worthwhile = excess > 0 or gain > 0  # over the limit, a lower cost is worth any loss of reward
            return bool(kl <= max_kl and cost_is_held and worthwhile)

        share = region.search(step, acceptable)
        return self.report(samples, g, share) | {"case": float(solution.case), "optimism": self.optimism}

    def _learn_optimism(self, excess: float) -> None:
        """Update the allowance for steps that miss their cost.

        It is at most the whole aim: a step that aimed under zero cost could only ever be a recovery.
        """
        limit = self.settings.cost_limit
        if limit is not None:
            grown = self.optimism + _OPTIMISM_GAIN * min(excess, limit)
            self.optimism = min(max(0.0, grown), self.settings.cost_aim)
