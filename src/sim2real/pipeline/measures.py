"""From the totals of some episodes to the measures that a result reports, and that its forecast has too.

Every measure is a function of the episodes' mean totals, so one bootstrap gives an interval for any of them.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.core.playing import Tally
from sim2real.embodiments.interfaces import TaskMetrics
from sim2real.grounding.forecast import Totals
from sim2real.pipeline.results import guard_holds, guard_limits, guard_stops


def totals_of(played: Tally, episodes: int | None = None) -> dict[str, np.ndarray]:
    """Each episode's totals, by name. A name with a slash is that of a group, and of one of its parts.

    `episodes` is the number of those that they stand for, if that is not their own.
    """
    totals = {"return": played.returns, "cost": played.costs, "steps": played.lengths} | played.counts
    totals["episodes"] = np.full(len(played.returns), episodes or len(played.returns))
    totals |= {f"costs/{name}": each for name, each in played.named_costs.items()}
    return totals | {f"terms/{name}": each for name, each in played.terms.items()}


def means_of(played: Tally) -> dict[str, np.ndarray]:
    return {name: each.mean() for name, each in totals_of(played).items()}


def faults_in(metrics: TaskMetrics, means: Totals) -> list[str]:
    """What the task finds wrong with a policy, from the means of its episodes' totals."""
    return metrics.faults({name: float(each) for name, each in metrics.measures(means).items()})


def measures_of(metrics: TaskMetrics, means: Totals) -> dict[str, np.ndarray]:
    """The measures that follow from the means of those totals, or from many such means at once."""
    reported = ("return", "cost", "costs", "terms")
    measures = {name: mean for name, mean in means.items() if name.partition("/")[0] in reported}
    if "terms/guard/changed" in means:
        measures["guard_share"] = means["terms/guard/changed"] / means["steps"]
    if "terms/success" in means:
        measures["success_rate"] = measures.pop("terms/success")
    return measures | metrics.measures(means)


def measured(metrics: TaskMetrics, played: Tally) -> dict[str, Any]:
    """The measures of some episodes, as a result holds them. One that has no value is None."""
    measures = measures_of(metrics, means_of(played))
    return grouped({name: None if math.isnan(value) else float(value) for name, value in measures.items()})


def warnings_on_guard(played: Tally, is_explained: bool) -> list[str]:
    """Warnings of the guard's stops; and of how far it held the robot back, unless that `is_explained`."""
    if "guard/stopped" not in played.terms:
        return []
    episodes = len(played.returns)
    stops = guard_stops(round(played.terms["guard/stopped"].sum()), episodes)
    limits = guard_limits(played.terms["guard/changed"].sum() / played.lengths.sum())
    if is_explained:
        return stops
    was_always_held = played.terms["guard/changed"].sum() == played.lengths.sum()
    held = 0 if was_always_held else int((played.counts["held_at_the_end"] > 0.5).sum())
    return stops + (guard_holds(held, episodes) or limits)


def grouped(named: Mapping[str, Any]) -> dict[str, Any]:
    """Nest each `group/part` in a dict of its group."""
    tree: dict[str, Any] = {}
    for name, value in named.items():
        group, slash, part = name.partition("/")
        if slash:
            tree.setdefault(group, {})[part] = value
        else:
            tree[name] = value
    return tree
