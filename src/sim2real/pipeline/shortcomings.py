"""What is wrong with the policy that a training keeps, in sentences that name the figures and a cure."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sim2real.config import Config
from sim2real.core.errors import InputError
from sim2real.core.figures import decimals_of_cost
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.learning.learner import is_finished
from sim2real.learning.selection import Score, merit
from sim2real.pipeline.measures import faults_in
from sim2real.pipeline.results import NO_COST
from sim2real.pipeline.yardsticks import RANDOM, yardsticks
from sim2real.runs.folder import Backup, BestPolicy
from sim2real.runs.metrics import Row

_GLIMPSE = 8  # episodes
_MOSTLY = 0.5  # of the episodes
_ON_ITS_WAY = 0.15  # more of them, by which an earlier policy did better
_COLLAPSE = 0.5  # of what it had gained over the yardsticks


def lacks_its_cost(config: Config) -> bool:
    return config.train.cost_limit is not None and not embodiment_of(config).gives_cost()


def check_has_its_cost(config: Config) -> None:
    """Raise `InputError` if the config limits a cost that is never given, and would be taken for zero."""
    if lacks_its_cost(config):
        raise InputError(
            f"train.cost_limit is set, but {config.env} gives no info['cost']. "
            "Have it give one in every step, even of 0, or set the limit to null"
        )


class Judge:
    def __init__(self, config: Config, grounding: Grounding | None) -> None:
        self._config = config
        self._grounding = grounding

    def shortcomings(self, backup: Backup) -> list[str]:
        """What is wrong with the best policy. It is expected to be of use only once training has finished."""
        state = backup["learner"]
        train = self._config.train
        best = state["best"]
        found = [over_the_limit(best, train.cost_limit), *over_named_limits(best, train.limits)]
        if not best["cost"] and self._lacks_its_cost:
            found.append(NO_COST)
        if is_finished(state["steps"], best, train):
            fast = embodiment_of(self._config).fast_simulator
            pretraining = [row for row in backup["rows"] if row["phase"] == fast]
            scores = self._glimpse if is_far_ahead(best, self._glimpse) else self._yardsticks
            found += [
                unsuccessful(best, backup["rows"], train.evaluation_episodes, train.cost_limit),
                collapsed(best, pretraining, scores, train.cost_limit)
                or useless(best, scores, train.cost_limit, train.evaluation_episodes),
                *self._faults(best),
            ]
        return [sentence for sentence in found if sentence]

    def _faults(self, best: BestPolicy) -> list[str]:
        """What the task finds wrong. It may count nothing in training, as in any backup of release 2."""
        counts = {name: np.asarray(each) for name, each in best.get("counts", {}).items()}
        return faults_in(embodiment_of(self._config).metrics, counts) if counts.keys() - {"steps"} else []

    @cached_property
    def _lacks_its_cost(self) -> bool:
        """Whether a cost is limited and never given, as a backup of release 2 allowed."""
        return lacks_its_cost(self._config)

    @cached_property
    def _yardsticks(self) -> dict[str, Score]:
        return yardsticks(self._config, self._grounding, self._config.train.evaluation_episodes)

    @cached_property
    def _glimpse(self) -> dict[str, Score]:
        """A few episodes of each, which do for a policy that is far ahead of them all."""
        if self._config.train.evaluation_episodes <= 2 * _GLIMPSE:
            return self._yardsticks
        return yardsticks(self._config, self._grounding, _GLIMPSE)


def is_far_ahead(best: BestPolicy, scores: Mapping[str, Score]) -> bool:
    """Whether it beats every yardstick's luckiest episode, by more than the spread of either's episodes."""
    spread = best.get("return_deviation", math.inf)
    return all(
        best["return"] - each.highest_return > max(spread, each.return_deviation) for each in scores.values()
    )


def over_the_limit(best: BestPolicy, limit: float | None) -> str | None:
    if limit is None or best["cost"] <= limit:
        return None
    return (
        f"The policy is over the cost limit: its evaluation in training cost {_beside(best['cost'], limit)}, "
        f"against a limit of {limit:g}. Raise train.steps, or train anew with a larger train.cost_margin."
    )


def over_named_limits(best: BestPolicy, limits: Mapping[str, float]) -> list[str]:
    return [
        f"The policy is over the limit on {name}: its evaluation in training cost "
        f"{_beside(cost, limits[name])}, against {limits[name]:g}. "
        "Raise train.steps, or train anew with a larger train.cost_margin."
        for name, cost in best.get("named_costs", {}).items()
        if cost > limits[name]
    ]


def unsuccessful(
    best: BestPolicy, rows: Sequence[Mapping[str, Any]], episodes: int, limit: float | None
) -> str | None:
    rate = best.get("success_rate", 1.0)
    if rate >= _MOSTLY:
        return None
    how_often = f"succeeded in only {rate:.0%}" if rate else "never succeeded, in any"
    remedy = "Raise train.steps, or reward each step towards success."
    peak = max(rows, key=lambda row: row.get("success") or 0.0)
    success = peak.get("success") or 0.0
    cost = peak["cost"] or 0.0
    if limit is not None and success > rate + _ON_ITS_WAY and cost > limit:
        remedy = (
            f"It was learning to at step {peak['steps']:,}, but at a cost of {cost:.3g}, and gave that up "
            "to keep train.cost_limit. Pay more for success, give the cost a smooth version, or loosen it."
        )
    return f"The policy {how_often} of the {episodes} episodes of its evaluation. {remedy}"


def useless(best: BestPolicy, scores: Mapping[str, Score], limit: float | None, episodes: int) -> str | None:
    """A sentence, if its lead over the best yardstick is one that chance or luck would give."""
    name = _to_beat(best, scores, limit)
    if not name:
        return None
    yardstick = scores[name]
    chance = 2 * math.hypot(best.get("return_deviation", 0.0), yardstick.return_deviation) / episodes**0.5
    if best["return"] > yardstick.mean_return + max(chance, _luck(yardstick, scores)):
        return None
    return (
        f"The policy has learned nothing of use: its return of {best['return']:.2f} is not clearly above "
        f"the {yardstick.mean_return:.2f} of {name}, over {episodes} episodes. "
        "Raise train.steps. If that does not help, check that the task can be done"
        + ("." if limit is None else " within train.cost_limit.")
    )


def collapsed(
    best: BestPolicy, pretraining: list[Row], scores: Mapping[str, Score], limit: float | None
) -> str | None:
    """A sentence, if most of what the fast simulator taught was lost on the final one."""
    earlier = [
        (row["evaluation_return"], row["evaluation_cost"] or 0.0)
        for row in pretraining
        if row["evaluation_return"] is not None and row["phase"] != best["phase"]
    ]
    name = _to_beat(best, scores, limit)
    if not (earlier and name):
        return None
    before, _ = max(earlier, key=lambda scored: merit(scored[0], scored[1], limit))
    yardstick = scores[name]
    gained = before - yardstick.mean_return
    kept = best["return"] - yardstick.mean_return
    if gained <= _luck(yardstick, scores) or kept >= _COLLAPSE * gained:
        return None
    fast = pretraining[0]["phase"]
    final = best["phase"]
    return (
        f"The policy collapsed on moving from {fast} to {final}: its return fell from {before:.2f} to "
        f"{best['return']:.2f}, where {name} scores {yardstick.mean_return:.2f}. The two simulators disagree "
        f"about this robot. Check its dimensions and its grounding, or train anew with sim.backend: {fast}."
    )


def _beside(cost: float, limit: float) -> str:
    return f"{cost:.{max(2, decimals_of_cost(limit))}f}"


def _to_beat(best: BestPolicy, scores: Mapping[str, Score], limit: float | None) -> str | None:
    """The highest yardstick. A policy may rightly earn less than one that breaks the limit by more."""
    allowed = math.inf if limit is None else max(limit, best["cost"])
    fair = [name for name, scored in scores.items() if scored.mean_cost <= allowed]
    return max(fair, key=lambda name: scores[name].mean_return, default=None)


def _luck(yardstick: Score, scores: Mapping[str, Score]) -> float:
    """The lead that counts for nothing. Standing still has no spread, so random actions give the scale.

    Rare penalties may make their spread huge, so a return above all of theirs is never put down to luck.
    """
    random = scores.get(RANDOM)
    if not random:
        return 0.0
    return max(0.0, min(random.return_deviation / 2, random.highest_return - yardstick.mean_return))
