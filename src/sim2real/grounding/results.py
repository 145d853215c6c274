"""What a grounding tells its user. The command line imports this, so it imports next to nothing."""

import math
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from typing_extensions import NotRequired, TypedDict

from sim2real.core.figures import decimals_of_cost
from sim2real.grounding.findings import Finding

Errors: TypeAlias = dict[str, float]
"""A simulator's mean errors against a log, by name, in SI units."""

Verdict: TypeAlias = Literal["good", "doubtful"]

_UNFORESEEN_GUARDING = 0.1  # of the steps
_BY_CHANCE = "That is a narrow miss, as one result in ten is by chance."
_GROUND_AGAIN = (
    "The simulator may be wrong where this policy drives: record with the policy, and ground again."
)

_WORDS = {
    "position_error": lambda metres: f"{1000 * metres:.1f} mm",
    "heading_error": lambda radians: f"{radians:.3f} rad",
    "joint_error": lambda radians: f"{1000 * radians:.1f} mrad",
}


class GroundResult(TypedDict):
    method: str
    seconds: float
    """Of usable recording."""
    parameters: dict[str, float]
    joints: NotRequired[dict[str, dict[str, float | None]]]
    """For a jointed robot, each joint's parameters. None is no limit."""
    sensors: NotRequired[dict[str, float]]
    units: dict[str, str]
    meanings: dict[str, str]
    """A sentence for each of those figures."""
    ungrounded: Errors
    grounded: Errors
    following: NotRequired[dict[str, Errors]]
    """By simulator, how far it strays from the forward model's own prediction."""
    verdict: Verdict
    warnings: list[str]
    findings: list[Finding]
    """The warnings, each with its kind."""
    advice: list[str]


Forecast = TypedDict(
    "Forecast",
    {
        "return": list[float],  # the ends of a 90% interval
        "cost": list[float],
        "commands_outside_data": float,
        "guard_share": float,  # of the simulated steps, those whose command the guard changed
        "advice": list[str],
        "declined": str,  # a sentence that says why there is no `return` and no `cost`
    },
    total=False,
)


def forecast_in_words(forecast: Forecast) -> str:
    declined = forecast.get("declined")
    if declined:
        return f"No forecast for the real robot. {declined}"
    least, most = forecast["cost"]
    places = decimals_of_cost(most)
    returns = "return {:.1f} to {:.1f}".format(*forecast["return"])
    costs = f"cost {least:.{places}f} to {most:.{places}f}"
    return f"Forecast for the real robot (90% intervals): {returns}, {costs}"


def outside_forecast(result: Mapping[str, Any]) -> list[str]:
    """A sentence for each score of a real result that its forecast did not hold."""
    misses = []
    for name in ("return", "cost"):
        least, most = result.get("forecast", {}).get(name, (-math.inf, math.inf))
        score = result[name]
        if least <= score <= most:
            continue
        low, high = result.get(f"{name}_interval") or (score, score)
        # Half of a 95% interval's reach is one standard error.
        is_narrow = (score + low) / 2 <= most and (score + high) / 2 >= least
        misses.append(
            f"The real {name} of {score:.2f} lies outside the forecast of {least:.2f} to {most:.2f}. "
            + (_BY_CHANCE if is_narrow else _cause_of_miss(result))
        )
    return misses


def _cause_of_miss(result: Mapping[str, Any]) -> str:
    """The model is doubted only if the guard did about what the forecast said that it would."""
    real = result.get("guard_share", 0.0)
    expected = result["forecast"].get("guard_share", real)
    if real - expected < _UNFORESEEN_GUARDING:
        return _GROUND_AGAIN
    return (
        f"The guard changed {real:.0%} of the commands, and in the forecast only {expected:.0%}. "
        "Look first for what it met on the robot alone, such as an obstacle or a limit."
    )


def in_words(errors: Mapping[str, float]) -> str:
    return ", ".join(
        _WORDS[name](value) if name in _WORDS else f"{name.replace('_', ' ')} {value:.4f}"
        for name, value in errors.items()
        if name.endswith("_error")
    )
