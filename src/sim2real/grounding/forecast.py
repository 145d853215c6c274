"""What a policy will do on the real robot, said before the robot moves; and what is allowed for doubt."""

import numpy as np

from sim2real.grounding.grounding import Grounding
from sim2real.grounding.validation import Validation

_REACH = 1.645  # standard deviations either way, which hold 90%
_UNSEEN = np.array([0.03, 0.25])  # shares of return and of cost
_PER_UNKNOWN = np.array([0.25, 2.0])  # further shares, for each share of the motion that is unknown
_ORDINARY = 0.1  # a good fit leaves up to this share unexplained, and the usual allowances cover that
_MOSTLY_UNSEEN = 0.3  # of a policy's commands


def unknown(grounding: Grounding, outside: float = 0.0) -> float:
    """The share of the motion that is unusually ill explained, or whose commands lie `outside` the data."""
    return max(0.0, grounding.unexplained - _ORDINARY) + outside


def cost_margin(usual: float, grounding: Grounding | None) -> float:
    """The share under the limit to train for, so that the top of the forecast is no higher than usual."""
    if not grounding or not unknown(grounding):
        return usual
    sure, unsure = (1 + _REACH * _allowance(share)[1] for share in (0, unknown(grounding)))
    return float(1 - (1 - usual) * sure / unsure)


def reason_to_decline(grounding: Grounding, outside: float) -> str | None:
    if grounding.verdict == "doubtful":
        return "The grounding is doubtful, so its simulator cannot speak for the robot."
    if outside > _MOSTLY_UNSEEN:
        return f"{outside:.0%} of the policy's commands are like none that was recorded."
    return None


def intervals(
    members: np.ndarray, ungrounded: np.ndarray, validation: Validation, episodes: int, unknown: float = 0.0
) -> tuple[list[float], list[float]]:
    """90% intervals for the mean return and the mean cost of `episodes` real episodes.

    `members` holds (member, return or cost, episode) results with each member of the ensemble alone,
    and `ungrounded` the same for the bare simulator. Four things widen the intervals: chance; the
    members' disagreement; the gap that grounding has left, which is the difference that it makes to this
    policy, times the share of the squared held-out error that remains; and an allowance for what no
    recording of test signals shows, which grows with the share of the motion that is `unknown`.
    """
    mean = members.mean(axis=(0, 2))
    within = members.var(axis=2, ddof=1).mean(axis=0)
    chance = within / episodes + within / members[:, 0].size
    disagreement = (members.mean(axis=2).var(axis=0) - within / members.shape[2]).clip(min=0)
    gap = _remaining_error(validation) * (ungrounded.mean(axis=1) - mean)
    reach = _REACH * np.sqrt(chance + disagreement + gap**2 + (_allowance(unknown) * mean) ** 2)
    least_return, least_cost = (mean - reach).tolist()
    most_return, most_cost = (mean + reach).tolist()
    return [least_return, most_return], [max(0.0, least_cost), most_cost]


def _allowance(unknown: float) -> np.ndarray:
    return _UNSEEN + _PER_UNKNOWN * unknown


def _remaining_error(validation: Validation) -> float:
    before = validation["ungrounded"]
    after = validation["grounded"]
    return min(1.0, float(np.mean([(after[name] / max(before[name], 1e-9)) ** 2 for name in before])))
