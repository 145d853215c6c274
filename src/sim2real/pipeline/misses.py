"""Why a real result missed its forecast.

Each suspect is tried by forecasting again with it put right: with the run's own sensors, from its own starts,
and with a model that is fitted to its log. The cause is the first that accounts for most of the miss.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.robot import State
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, Forecast, in_words, outside_forecast
from sim2real.pipeline.forecasting import Forecaster
from sim2real.pipeline.results import Miss

log = logging.getLogger(__name__)

_CHANGED = 1.5  # times a sensor's noise, or the replay error, that the grounding had
_UNFORESEEN_GUARDING = 0.05  # of the steps
_MOST = 0.5  # of a miss

_BY_CHANCE = "That is a narrow miss, as one result in ten is by chance."


class _Suspect(NamedTuple):
    cause: Literal["sensors", "starts", "model"]
    sentence: str
    forecast: Callable[[], Forecast | None]
    """With it put right; or None, if that cannot be done."""


@dataclass(frozen=True)
class MissAnalysis:
    """Finds the cause of each miss of one real run."""

    forecaster: Forecaster
    grounding: Grounding
    log: Path | None
    starts: State | None
    """The states that its episodes began in, where a simulator can begin in them too."""

    def misses(self, result: Mapping[str, Any]) -> list[Miss]:
        found: list[Miss] = []
        for name, outside in outside_forecast(result).items():
            cause, why = self._cause(name, result)
            found.append({"measure": name, "cause": cause, "sentence": f"{outside} {why}"})
        return found

    def _cause(self, name: str, result: Mapping[str, Any]) -> tuple[Any, str]:
        forecast = result["forecast"]
        unforeseen = result["guard_share"] - forecast["guard_share"][1] > _UNFORESEEN_GUARDING
        if _is_narrow(name, result) and not unforeseen:
            return "chance", _BY_CHANCE
        for suspect in self._suspects:
            put_right = suspect.forecast()
            if put_right and _accounts_for(result[name], forecast[name], put_right[name]):
                least, most = put_right[name]
                return suspect.cause, suspect.sentence.format(f"{least:.2f} to {most:.2f}")
        if unforeseen:
            return "guard", (
                f"The guard changed {result['guard_share']:.0%} of the commands, where at most "
                f"{forecast['guard_share'][1]:.0%} was forecast. Look for what it met on the robot alone, "
                "such as an obstacle or a limit, and give that to the task or take it away."
            )
        replayed = f" The run replays to within {in_words(self._errors)}." if self._errors else ""
        return "unknown", (
            f"Neither the model, the sensors, the starts nor the guard accounts for it.{replayed} "
            "Look for what the task meets on the robot and not in the simulator."
        )

    @cached_property
    def _suspects(self) -> list[_Suspect]:
        log.info("The result missed its forecast, so the run is replayed to find out why")
        return [suspect._replace(forecast=cache(suspect.forecast)) for suspect in self._with_some_evidence()]

    def _with_some_evidence(self) -> Iterator[_Suspect]:
        regardless = self.forecaster.regardless
        grounding = self.grounding
        if self._worse_sensors:
            figures = ", ".join(
                f"{name} {value:.2g}, against {grounding.sensors.get(name, 0):.2g}"
                for name, value in self._worse_sensors.items()
            )
            sentence = (
                f"The sensors are worse than in the recording ({figures}), and with them the forecast is "
                "{}. Mend them, or make a new recording with them as they are."
            )
            sensed = grounding.model_copy(update={"sensors": grounding.sensors | self._worse_sensors})
            yield _Suspect("sensors", sentence, lambda: regardless(sensed, scored_with=grounding))
        if self.starts:
            sentence = (
                "It is where the episodes began: from the same starts, the forecast is {}. "
                "Begin where the task does, or train from such starts."
            )
            yield _Suspect("starts", sentence, lambda: regardless(grounding, self.starts))
        usual = grounding.validation["grounded"]
        if any(self._errors.get(name, 0) > _CHANGED * error for name, error in usual.items()):
            sentence = (
                f"The model is wrong where this policy drives. It replays the run to within "
                f"{in_words(self._errors)}, and its recording to within {in_words(usual)}. "
                "Fitted to the run, it forecasts {}. Record with the policy, and ground again."
            )
            yield _Suspect("model", sentence, self._after_grounding_again)

    @cached_property
    def _errors(self) -> Errors:
        return self._from_the_log(lambda log: self.forecaster.embodiment.grounder.replay(log, self.grounding))

    @cached_property
    def _worse_sensors(self) -> dict[str, float]:
        def is_worse(name: str, value: float) -> bool:
            if name.endswith("_rate"):
                return _CHANGED * value < self.grounding.sensors.get(name, 0)
            return name.endswith("_noise") and value > _CHANGED * self.grounding.sensors.get(name, 0) + 1e-4

        found = self._from_the_log(self.forecaster.embodiment.grounder.sensors_in)
        return {name: value for name, value in found.items() if is_worse(name, value)}

    def _after_grounding_again(self) -> Forecast | None:
        grounder = self.forecaster.embodiment.grounder
        return self._from_the_log(
            lambda log: self.forecaster.regardless(
                grounder.ground_again(log, self.grounding), scored_with=self.grounding
            )
        )

    def _from_the_log(self, find: Callable[[Path], dict[str, Any]]) -> dict[str, Any]:
        """What `find` gives of the log; or nothing if there is none or it is too short, which is no error."""
        try:
            return find(self.log) if self.log else {}
        except InputError as error:
            log.info("The run's log shows nothing of that: %s", error)
            return {}


def _is_narrow(name: str, result: Mapping[str, Any]) -> bool:
    """Whether one standard error, which is half of its 95% interval's reach, would bring a score within."""
    score = result[name]
    least, most = result["forecast"][name]
    low, high = result[f"{name}_interval"] or (score, score)
    leeway = max((high - low) / 4, (most - least) / 10)
    return bool(least - leeway <= score <= most + leeway)


def _accounts_for(score: float, forecast: list[float], put_right: list[float]) -> bool:
    """Whether putting it right removes most of the miss. It goes by middles, as width explains nothing."""
    return bool(abs(np.mean(put_right) - score) < _MOST * abs(np.mean(forecast) - score))
