"""What a policy will do on the real robot, said before the robot moves; and what is allowed for doubt."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from sim2real.grounding.grounding import Grounding
from sim2real.grounding.uncertainty import Z_90
from sim2real.grounding.validation import Validation

_UNSEEN = np.array([0.03, 0.25])  # shares of return and of cost
_PER_UNKNOWN = np.array([0.25, 2.0])  # further shares, for each share of the motion that is unknown
_ORDINARY = 0.1  # a good fit leaves up to this share unexplained, and the usual allowances cover that
_MOSTLY_UNSEEN = 0.3  # of a policy's commands
_OF_OTHER_MEASURES = 0.3  # of the allowance for a cost
_DRAWS = 2000

Totals: TypeAlias = Mapping[str, np.ndarray]
"""By name, a number for each episode; or for each of several means of episodes."""


class Samples(NamedTuple):
    """Simulated episodes, and what is measured of them."""

    totals: Totals
    """Each is (member, episode). The last member is the simulator without grounding."""
    weights: np.ndarray
    """(episode,): how much each counts, as it is more or less like the real ones."""
    measures: Callable[[Totals], Totals]
    """From mean totals."""


def unknown(grounding: Grounding, outside: float = 0.0) -> float:
    """The share of the motion that is unusually ill explained, or whose commands lie `outside` the data."""
    return max(0.0, grounding.unexplained - _ORDINARY) + outside


def cost_margin(usual: float, grounding: Grounding | None) -> float:
    """The share under the limit to train for.

    A robot costs more than its model, by up to the usual allowance. Where more is unknown, the aim is lower
    still, so that the top of the forecast is no higher.
    """
    if not grounding:
        return usual
    sure = 1 + Z_90 * _allowance(0)[1]
    unsure = 1 + Z_90 * _allowance(unknown(grounding))[1]
    return float(1 - (1 - usual) / (1 + _allowance(0)[1]) * sure / unsure)


def reason_to_decline(grounding: Grounding, outside: float) -> str | None:
    """Why no forecast should be given, if none should. `outside` is the share of commands beyond the data."""
    if grounding.verdict == "doubtful":
        return "The grounding is doubtful, so its simulator cannot speak for the robot."
    if outside > _MOSTLY_UNSEEN:
        return (
            f"{outside:.0%} of the policy's commands are like none that was recorded. "
            "Record with it (`record --policy`), ground on both logs, and train on."
        )
    return None


def intervals(
    samples: Samples, validation: Validation, episodes: int, unknown: float = 0.0
) -> dict[str, list[float] | None]:
    """A 90% interval for each measure of `episodes` real episodes; or None, if it has no value.

    Chance is drawn by a Bayesian bootstrap of the episodes, so a cost that comes in rare lumps gets a long
    upper tail. Three errors of the model are added to that: the members' disagreement; the gap that grounding
    has left, which is the difference that it makes to this policy, times the share of the squared held-out
    error that remains; and an allowance for what no recording of test signals shows, which grows with the
    share of the motion that is `unknown`.
    """
    generator = np.random.default_rng(0)
    counts = samples.weights > 0
    weights = samples.weights[counts] / samples.weights.sum()
    totals = np.array(list(samples.totals.values()))[..., counts]
    members = totals.shape[1] - 1
    pooled = totals[:, :members].reshape(len(totals), -1)
    pooled_weights = np.tile(weights, members) / members
    independent = 1 / (pooled_weights**2).sum()

    def measured(means: np.ndarray) -> Totals:
        return samples.measures(dict(zip(samples.totals, means, strict=True)))

    shares = generator.dirichlet(independent * pooled_weights, _DRAWS)
    plausible = measured(pooled @ shares.T)
    by_chance = measured(pooled @ generator.multinomial(episodes, shares).T / episodes)
    by_member = measured(totals @ weights)
    errors = generator.standard_normal(_DRAWS // 2)
    # One event is as good as sure not to come only if it never came in twenty times as many episodes.
    one_event = 1 / episodes if independent < 19 * episodes else 0.0

    found: dict[str, list[float] | None] = {}
    for name, draws in by_chance.items():
        if np.isnan(draws).all():
            found[name] = None
            continue
        usual = float(np.nanmean(plausible[name]))
        *each, ungrounded = np.nan_to_num(by_member[name], nan=usual)
        disagreement = max(0.0, np.var(each) - (members - 1) * np.nanvar(plausible[name]))
        gap = _remaining_error(validation) * (ungrounded - usual)
        deviation = np.sqrt(disagreement + gap**2 + _allowed_for(name, usual, unknown) ** 2)
        low, high = np.nanquantile(draws + deviation * np.append(errors, -errors), [0.05, 0.95]).tolist()
        found[name] = _within_range(name, low, high, one_event)
    return found


def _is_earned(name: str) -> bool:
    return name == "return" or name.startswith("terms/reward/")


def _is_counted(name: str) -> bool:
    """Whether it is of events that a good policy avoids."""
    return name in ("cost", "guard_share") or name.startswith(("costs/", "terms/")) or name.endswith("_rate")


def _allowed_for(name: str, usual: float, unknown: float) -> float:
    of_return, of_cost = _allowance(unknown)
    if name == "success_rate":
        return of_cost * min(usual, 1 - usual)
    if _is_earned(name) or name == "lap_seconds":
        return of_return * usual
    return of_cost * usual * (1 if _is_counted(name) else _OF_OTHER_MEASURES)


def _within_range(name: str, low: float, high: float, one_event: float) -> list[float]:
    if _is_earned(name):
        return [low, high]
    if name == "success_rate":
        low = min(low, 1 - one_event)
        high = max(high, one_event)
    elif name == "crashes":  # in all
        high = max(high, float(one_event > 0))
    elif _is_counted(name) and name != "guard_share":
        high = max(high, one_event)
    most = 1.0 if name == "guard_share" or name.endswith("_rate") else np.inf
    return [max(0.0, low), min(most, high)]


def _allowance(unknown: float) -> np.ndarray:
    return _UNSEEN + _PER_UNKNOWN * unknown


def _remaining_error(validation: Validation) -> float:
    before = validation["ungrounded"]
    after = validation["grounded"]
    return min(1.0, float(np.mean([(after[name] / max(before[name], 1e-9)) ** 2 for name in before])))
