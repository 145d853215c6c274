"""The rules that every fit is judged by. Any finding, of these or of a robot's own, makes it doubtful."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.results import in_words
from sim2real.grounding.validation import Validation

NEGLIGIBLE = 0.03
"""A replay error of this share of the motion is no matter."""

_NO_BETTER = 0.95  # of the error without grounding
_MUCH_UNEXPLAINED = 0.35  # of the held-out motion


class Bound(NamedTuple):
    """A limit of the fit that no sound robot reaches, and the fitted value."""

    parameter: str
    value: float
    side: Literal["low", "high"]
    limit: float
    margin: float
    """A value this near to the limit sits on it."""
    unit: str


class Criteria(NamedTuple):
    """What the rules need to know of a kind of robot. Each remedy is a sentence that ends a finding."""

    error: str
    """The name of the replay error that a grounding must reduce."""
    remedy_for_no_improvement: str
    remedy_for_unexplained: str = ""
    remedy_for_bound: str = ""


def judge(
    criteria: Criteria,
    validation: Validation,
    motion: float = 0.0,
    unexplained: float = 0.0,
    bounds: Iterable[Bound] = (),
) -> list[Finding]:
    """Find whether a fit does not help, sits on a bound, or misses much of the held-out motion.

    `motion` is how far the robot moves in a held-out window, in the error's unit. `unexplained` is the share
    of the motion that the fit misses.
    """
    findings = []
    before = validation["ungrounded"]
    after = validation["grounded"]
    # Each test is for passing, so that the NaN of a replay that blew up fails it.
    if not after[criteria.error] <= max(NEGLIGIBLE * motion, _NO_BETTER * before[criteria.error]):
        sentence = (
            f"Grounding does not help: the held-out error is {in_words(after)} with it, and "
            f"{in_words(before)} without. {criteria.remedy_for_no_improvement}"
        )
        findings.append(finding("no_improvement", sentence))
    for bound in bounds:
        if abs(bound.value - bound.limit) < bound.margin:
            extreme = "least" if bound.side == "low" else "greatest"
            limit = f"{bound.limit:.3g} {bound.unit}".strip()
            sentence = f"The fit's {bound.parameter} sits at its {extreme} possible value, {limit}."
            findings.append(finding("at_bound", f"{sentence} {criteria.remedy_for_bound}"))
    if not unexplained <= _MUCH_UNEXPLAINED:
        sentence = f"On the held-out stretch the model misses {unexplained:.0%} of the motion."
        findings.append(finding("unexplained", f"{sentence} {criteria.remedy_for_unexplained}"))
    return findings
