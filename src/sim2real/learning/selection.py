"""Which policy a training keeps: how one is evaluated, and which of two is the better."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sim2real.core.arrays import Array
from sim2real.core.playing import Player, tally
from sim2real.core.seeds import derive
from sim2real.core.threads import torch_threads
from sim2real.core.vec_env import VecEnv
from sim2real.learning.algorithms.base import Algorithm
from sim2real.runs.folder import BestPolicy


class Score(NamedTuple):
    """The statistics of an evaluation's episodes."""

    mean_return: float
    mean_cost: float
    return_deviation: float
    highest_return: float
    named_costs: Mapping[str, float] = {}
    cost_deviation: float = 0.0
    success_rate: float | None = None
    counts: Mapping[str, float] = {}
    """The mean episode's totals of its task's `counts`, and its `steps`."""


def score(env: VecEnv, player: Player, episodes: int, seed: int, names: Sequence[str] = ()) -> Score:
    """Evaluate a player. Given the training's `seed`, every player gets the same episodes."""
    with torch_threads(1):
        played = tally(env, player, episodes, derive(seed, "selection"), names)
    returns, costs, lengths, named, terms, counts = played
    means = {name: float(each.mean()) for name, each in named.items()}
    return Score(
        mean_return=float(returns.mean()),
        mean_cost=float(costs.mean()),
        return_deviation=float(returns.std()),
        highest_return=float(returns.max()),
        named_costs=means,
        cost_deviation=float(costs.std()),
        success_rate=float(terms["success"].mean()) if "success" in terms else None,
        counts={name: float(each.mean()) for name, each in (counts | {"steps": lengths}).items()},
    )


def deterministic(algorithm: Algorithm, env: VecEnv) -> Player:
    """The algorithm's policy, without exploration."""
    actor = algorithm.actor(env.arrays)
    memory = env.arrays.zeros(env.count, algorithm.memory_size)

    def act(observation: Array) -> Array:
        policy_step = actor(observation, memory)
        memory[:] = policy_step.memory
        return policy_step.for_environment

    def reset(rows: Array) -> None:
        memory[rows] = 0

    return Player(act, reset)


def merit(
    mean_return: float, mean_cost: float, limit: float | None, excess: float = 0.0
) -> tuple[float, float]:
    """Orders policies: those within every limit by return; then by their `excess`; and last, by cost."""
    if limit is not None and mean_cost > limit:
        return 0, -mean_cost
    return (0.5, -excess) if excess else (1, mean_return)


def merit_of(evaluation: Mapping[str, Any], limit: float | None) -> tuple[float, float]:
    """The `merit` of a result that `evaluate` gave."""
    excess = excess_over(evaluation.get("cost_limits", {}), evaluation.get("costs", {}))
    return merit(evaluation["return"], evaluation["cost"], limit, excess)


def excess_over(limits: Mapping[str, float], costs: Mapping[str, float]) -> float:
    """How far the named costs are over their limits, in limits."""
    return sum(max(0.0, costs[name] - limit) / (limit or 1) for name, limit in limits.items())


def better(held: BestPolicy | None, new: BestPolicy) -> BestPolicy:
    """The better of two policies. Scores of different phases do not compare, and then the new one stands."""
    if held and held["phase"] == new["phase"] and held["rank"][1:] > new["rank"][1:]:
        return held
    return new
