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

_WORDS = {
    "position_error": lambda metres: f"{1000 * metres:.1f} mm",
    "heading_error": lambda radians: f"{radians:.3f} rad",
    "joint_error": lambda radians: f"{1000 * radians:.1f} mrad",
}

_FORECAST_WORDS = {
    "success_rate": "success in {:.0%} to {:.0%}",
    "collision_rate": "collisions in {:.0%} to {:.0%}",
    "fall_rate": "falls in {:.0%} to {:.0%}",
    "lap_seconds": "laps of {:.1f} to {:.1f} s",
    "crashes": "{:.0f} to {:.0f} crashes",
    "speed_error": "speed off by {:.2f} to {:.2f} m/s",
}


class GroundResult(TypedDict):
    method: str
    seconds: float
    """Of usable recording."""
    parameters: dict[str, float]
    joints: NotRequired[dict[str, dict[str, float | None]]]
    """For a jointed robot, each joint's parameters. None is no limit."""
    intervals: NotRequired[dict[str, dict[str, list[float]]]]
    """The two ends of each one's 90% interval, by joint."""
    unshown: NotRequired[dict[str, list[str]]]
    """By joint, the parameters that the log says little of."""
    unsure: NotRequired[list[str]]
    """The joints of which more recording would tell more."""
    joint_errors: NotRequired[dict[str, dict[str, float]]]
    """Each joint's mean `motion` in a held-out second, and its `ungrounded` and `grounded` errors."""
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


Forecast: TypeAlias = dict[str, Any]
"""The ends of a 90% interval for each measure of a result, under the same keys; and `episodes`,
`commands_outside_data` and `advice`. One that is `declined` has that sentence in place of the intervals."""


def forecast_in_words(forecast: Forecast) -> str:
    declined = forecast.get("declined")
    if declined:
        return f"No forecast for the real robot. {declined}"
    least, most = forecast["cost"]
    places = decimals_of_cost(most)
    returns = "return {:.1f} to {:.1f}".format(*forecast["return"])
    costs = f"cost {least:.{places}f} to {most:.{places}f}"
    others = [words.format(*forecast[name]) for name, words in _FORECAST_WORDS.items() if forecast.get(name)]
    sentence = f"Forecast for the real robot (90% intervals): {', '.join([returns, costs, *others])}"
    if "margins" not in forecast:
        return sentence
    gait = (
        "torques of {torque[0]:.1f} to {torque[1]:.1f} N·m, "
        "shaking at {tremor[0]:.1f} to {tremor[1]:.1f} rad/s"
    )
    margins = forecast["margins"]
    return (
        f"{sentence}, {gait.format(**forecast['gait'])}. It bears {1000 * margins['delay']:.0f} ms more of "
        f"delay, {margins['load']:.1f} kg more of load, or motors that are {margins['weakness']:.0%} weaker."
    )


def outside_forecast(result: Mapping[str, Any]) -> dict[str, str]:
    """For each score of a real result that its forecast did not hold, a sentence that says so."""
    outside = {}
    for name in ("return", "cost"):
        least, most = result.get("forecast", {}).get(name, (-math.inf, math.inf))
        if not least <= result[name] <= most:
            ends = f"{least:.2f} to {most:.2f}"
            outside[name] = f"The real {name} of {result[name]:.2f} lies outside the forecast of {ends}."
    return outside


def sentences_on_misses(result: Mapping[str, Any]) -> list[str]:
    """A sentence for each score of a stored result that missed its forecast. Release 2's give no causes."""
    return [miss["sentence"] for miss in result.get("misses", [])] or [*outside_forecast(result).values()]


def in_words(errors: Mapping[str, float]) -> str:
    return ", ".join(
        _WORDS[name](value) if name in _WORDS else f"{name.replace('_', ' ')} {value:.4f}"
        for name, value in errors.items()
        if name.endswith("_error")
    )
