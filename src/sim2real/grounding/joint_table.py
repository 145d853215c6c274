"""A jointed robot's grounding as a table with a column for each joint, for the terminal and the report."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sim2real.grounding.results import GroundResult

LEGEND = "Under each number is its 90% interval. A ? marks one that the log says little of."

_ERRORS = {
    "motion": ("motion", "How far the joint moves in a held-out second."),
    "ungrounded": ("error before", "The simulator's error after that second, without grounding."),
    "grounded": ("error after", "The same, with it."),
}


class TableRow(NamedTuple):
    name: str
    unit: str
    meaning: str
    numbers: list[str]
    intervals: list[str]
    """Empty where a number has none."""


def rows(result: GroundResult) -> Iterator[TableRow]:
    joints = result.get("joints", {})
    intervals = result.get("intervals", {})
    unshown = result.get("unshown", {})
    for name in next(iter(joints.values()), {}):
        numbers = [_number(own[name], name in unshown.get(joint, ())) for joint, own in joints.items()]
        ends = [intervals.get(joint, {}).get(name, ()) for joint in joints]
        yield TableRow(
            name, result["units"][name], result["meanings"][name], numbers, list(map(_interval, ends))
        )
    if "joint_errors" in result:
        for key, (name, meaning) in _ERRORS.items():
            errors = [f"{1000 * own[key]:.1f}" for own in result["joint_errors"].values()]
            yield TableRow(name, "mrad", meaning, errors, [])


def _number(value: float | None, is_unshown: bool) -> str:
    if value is None:
        return "none"
    return f"{value:.3g}?" if is_unshown else f"{value:.3g}"


def _interval(ends: Sequence[float]) -> str:
    """An interval in words, to the decimal place at which its ends differ."""
    if not ends:
        return ""
    low, high = ends
    places = min(6, max(0, 1 - math.floor(math.log10(max(high - low, 1e-9)))))
    return f"{low:.{places}f} to {high:.{places}f}"
