"""The named terms that a task's observation, reward and cost are made of."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sim2real.control.term_settings import Weights
from sim2real.core.arrays import Array, Arrays
from sim2real.core.robot import State


class Observation(NamedTuple):
    """One term of a task's observation."""

    function: Callable[[State], Array]
    """From a state, to a (batch, width) array."""
    width: int
    history: int = 0
    """How many of its earlier values follow it, newest first, unless the config says."""


class Reward(NamedTuple):
    """One term of a task's reward."""

    function: Callable[[State, State], Array]
    """From the states before and after a step, to a number for each robot."""
    weight: float = 1.0
    """Unless `task.rewards` gives one."""
    discounts: bool = False
    """Whether it multiplies the other terms' sum by exp(weight · value), and is not added to it. Such a
    penalty cannot make a step worth less than nothing, so ending the episode never pays."""


class Cost(NamedTuple):
    """One term of a task's cost. Where several hold in a step, the greatest counts."""

    function: Callable[[State, State], Array | tuple[Array, Array]]
    """From the states before and after a step, to a number or a flag for each robot. It may give a pair,
    whose second is a smooth version that shapes the gradient."""
    weight: float = 1.0
    """Unless `task.costs` gives one. With 0, it counts only where `train.cost_limits` names it."""
    is_charge: bool = False
    """Whether it is added to that greatest one."""

    def amounts(self, before: State, after: State) -> tuple[Array, Array]:
        """The true amount, and the smooth one."""
        given = self.function(before, after)
        return given if isinstance(given, tuple) else (given, given)


class Rewarded(NamedTuple):
    """One step's reward, with a row for each robot."""

    total: Array
    terms: dict[str, Array]
    """Each term's part of the total."""


class Charged(NamedTuple):
    """One step's cost, with a row for each robot."""

    total: Array
    smooth: Array
    terms: dict[str, Array]
    """Each term's amount, before its weight."""


def reward_of(
    terms: Mapping[str, Reward], weights: Weights, before: State, after: State, arrays: Arrays
) -> Rewarded:
    """Evaluate the terms that have a weight."""
    parts: dict[str, Array] = {}
    exponents: dict[str, Array] = {}
    for name, term in terms.items():
        weight = weights.weight_of(name, term.weight)
        if weight:
            weighted = weight * arrays.asarray(term.function(before, after))
            (exponents if term.discounts else parts)[name] = weighted
    earned = sum(parts.values(), arrays.zeros(len(after[0])))
    if not exponents:
        return Rewarded(earned, parts)
    exponent = sum(exponents.values())
    total = earned * arrays.xp.exp(exponent)
    # What the discounts take is shared among them in proportion, so that the parts add up to the total.
    loss = (total - earned) / arrays.xp.where(exponent == 0, 1, exponent)
    return Rewarded(total, parts | {name: loss * each for name, each in exponents.items()})


def cost_of(
    terms: Mapping[str, Cost], weights: Weights, before: State, after: State, arrays: Arrays
) -> Charged:
    """Evaluate the terms that have a weight."""
    amounts = {}
    total = smooth_total = arrays.zeros(len(after[0]))
    for name, term in sorted(terms.items(), key=lambda named: named[1].is_charge):
        weight = weights.weight_of(name, term.weight)
        if weight:
            amounts[name], smooth = map(arrays.asarray, term.amounts(before, after))
            combine = arrays.xp.add if term.is_charge else arrays.xp.maximum
            total = combine(total, weight * amounts[name])
            smooth_total = combine(smooth_total, weight * smooth)
    return Charged(total, smooth_total, amounts)
