"""Reasons to doubt a fit, as sentences for its user."""

import math
from collections.abc import Iterator, Mapping

from sim2real.wheeled.parameters import Parameter

_AT_A_BOUND = 0.02  # of the way from it to the nominal value
_FEWEST_CHANGES = 1.9  # a start and a stop
_MUCH_UNEXPLAINED = 0.35


def pinned(values: Mapping[str, float], table: Mapping[str, Parameter]) -> Iterator[str]:
    for name, value in values.items():
        row = table[name]
        for side in row.alarming:
            extreme, bound = ("least", row.low) if side == "low" else ("greatest", row.high)
            if abs(value - bound) < _AT_A_BOUND * min(abs(row.nominal - bound), 5 * abs(bound)):
                yield (
                    f"The fit's {name} sits at its {extreme} possible value, "
                    f"{f'{bound:.3g} {row.unit}'.strip()}. "
                    "Check the robot's dimensions and limits, and the log's units and clocks."
                )


def too_steady(changes: float) -> Iterator[str]:
    if changes < _FEWEST_CHANGES:
        yield (
            "The commanded speed hardly changes, so the log cannot show how late or sluggish the robot is. "
            "Record several starts and stops."
        )


def forgotten(delay: float, rate: float, remembered: int) -> Iterator[str]:
    """Advice, for a policy that would not see every command that is still on its way."""
    if (pending := math.ceil(delay * rate - 0.1)) > remembered:
        yield (
            f"The robot answers {delay:.2g} s late, and a policy remembers only {remembered / rate:.2g} s of "
            f"its commands. Set task.action_history to {pending + 2}."
        )


def unexplained(share: float) -> Iterator[str]:
    if share > _MUCH_UNEXPLAINED:
        yield (
            f"On the held-out stretch the model misses {share:.0%} of the motion. The pose may be noisy, or "
            "not that of the robot's centre. Commands may be getting lost, or something else may move the "
            "robot. Check the log, or record for longer."
        )
