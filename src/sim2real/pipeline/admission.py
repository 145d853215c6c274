"""Whether a policy may drive a live robot, and how fast. Every command that runs one there asks here."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from scipy.special import gammaincinv, stdtrit

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.findings import MISCALIBRATIONS, fails_in_simulation
from sim2real.grounding.results import Forecast
from sim2real.pipeline import real_results
from sim2real.pipeline.forecasting import has_forecast, is_over_the_limit
from sim2real.pipeline.policies import Trained, warnings_of
from sim2real.pipeline.results import Evaluation
from sim2real.runs.folder import RunFolder

log = logging.getLogger(__name__)

_CONFIDENCE = 0.95


class Refused(InputError):
    """A policy that is known to be bad was kept from a live robot."""


class Admission(NamedTuple):
    config: Config
    """With the guard's `speed_scale` settled."""
    warnings: list[str]
    is_slowed: bool = False
    """Whether that scale is the wary one, which the user did not ask for."""


class MeasuredCost(NamedTuple):
    """The mean of one cost over some episodes, beside its limit."""

    where: str
    mean: float
    limit: float
    episodes: int
    standard_error: float | None = None
    name: str | None = None
    """Of a cost that `train.cost_limits` names."""

    @property
    def lower_bound(self) -> float:
        """The mean's one-sided 95% bound, by the gamma interval for a weighted count.

        Costs come in rare lumps, so Student's interval would reach below zero for a policy that is far over.
        Where the spread is unknown, every episode is taken to have had its share; but a lump is at least 1.
        """
        if self.mean <= 0 or (self.standard_error == 0 and self.episodes > 1):
            return self.mean
        if self.standard_error:
            lumps = (self.mean / self.standard_error) ** 2
        else:
            lumps = self.episodes * min(1.0, self.mean)
        return float(self.mean * gammaincinv(lumps, 1 - _CONFIDENCE) / lumps)

    def __str__(self) -> str:
        which = f"the limit on {self.name}" if self.name else "the cost limit"
        return f"The policy is over {which}: {self.where} it cost {self.mean:.3g}, against {self.limit:g}."


def admit(trained: Trained, force: bool, forecast: Forecast | None = None) -> Admission:
    """Log what is known against a policy that is about to run on the real side, and settle its speed.

    Raises `Refused` on a live robot, unless `force`. `forecast` is the policy's under this config.
    """
    config = trained.config
    real = embodiment_of(config).real
    reasons = refuse_if_unfit(trained, force, forecast)
    told = warnings_of(trained.policy, trained.grounding)
    warnings = [reason for reason in reasons if reason not in told]
    if reasons and not real.is_live:
        warnings.append("On a live robot, this policy would be refused.")
    cause = "it was forced" if reasons else _why_no_forecast(trained, forecast)
    is_slowed = bool(cause and real.is_live and real.may_be_slowed and config.real.guard.speed_scale is None)
    if is_slowed:
        scale = config.real.guard.wary_speed
        config = load_config(config, {"real.guard.speed_scale": scale})
        warnings.append(
            f"The guard slows the robot to {scale:g} of the policy's speed, since {cause}. "
            "Set real.guard.speed_scale to choose."
        )
    for warning in warnings:
        log.warning("%s", warning)
    return Admission(config, warnings, is_slowed)


def refuse_if_unfit(trained: Trained, force: bool, forecast: Forecast | None = None) -> list[str]:
    """Raise `Refused` at any objection on a live robot, unless `force`. Gives those that were let pass."""
    reasons = objections(trained, forecast)
    real = embodiment_of(trained.config).real
    if reasons and (real.is_live or fails_in_simulation(trained.policy.metadata["findings"])) and not force:
        heading = f"nothing moved, since this policy is not fit for {real.address or 'any robot'}:"
        raise Refused("\n- ".join([heading, *reasons, "To run it all the same, give --force."]))
    return reasons


def objections(trained: Trained, forecast: Forecast | None = None) -> list[str]:
    """A sentence for each thing that is known to make the policy unfit for a live robot."""
    costs = [*_costs_in_training(trained), *_real_costs(real_results.all_of(trained))]
    reasons = [str(cost) for cost in costs if cost.lower_bound > cost.limit]
    limit = trained.config.train.cost_limit
    if forecast and is_over_the_limit(forecast, limit):
        reasons.append(
            f"The forecast cost is at least {forecast['cost'][0]:.3g}, against a limit of {limit:g}."
        )
    findings = [
        *(trained.grounding.findings if trained.grounding else []),
        *trained.policy.metadata["findings"],
    ]
    reasons += [finding["sentence"] for finding in findings if finding["kind"] in MISCALIBRATIONS]
    if fails_in_simulation(trained.policy.metadata["findings"]):
        reasons.append(trained.policy.metadata["findings"][0]["sentence"])
    return list(dict.fromkeys(reasons))


def announce(config: Config) -> None:
    """Say which robot is about to move."""
    real = embodiment_of(config).real
    if real.is_live:
        log.info("This will move %s.", real.address)
    else:
        log.info("This runs on the stand-in, and moves no robot.")


def _why_no_forecast(trained: Trained, forecast: Forecast | None) -> str:
    """Why the policy has no forecast to trust; or nothing, even if the one that it has is not at hand."""
    grounding = trained.grounding
    if not (grounding and has_forecast(embodiment_of(trained.config), grounding)):
        return "the policy has no forecast"
    results = [] if forecast else real_results.all_of(trained)
    if results:
        forecast = results[-1].get("forecast")
    if grounding.verdict == "doubtful" or (forecast and "declined" in forecast):
        return "the policy's forecast is declined"
    return ""


def _costs_in_training(trained: Trained) -> Iterator[MeasuredCost]:
    """The costs of the training's own evaluation: from the policy's file, or in release 1, its backup."""
    metadata = trained.policy.metadata
    train = trained.config.train
    if "costs" in metadata:
        for cost in metadata["costs"]:
            yield MeasuredCost("in training", **({"episodes": train.evaluation_episodes} | cost))
    elif train.cost_limit is not None and not trained.is_bare:
        backup = RunFolder(trained.folder).load_backup()
        if backup and backup["learner"]["best"]:
            mean = backup["learner"]["best"]["cost"]
            yield MeasuredCost("in training", mean, train.cost_limit, train.evaluation_episodes)


def _real_costs(results: list[Evaluation]) -> Iterator[MeasuredCost]:
    """The costs of real results. Once a live robot has given one, the stand-in's no longer count."""
    real = [result for result in results if result["played_on"] != "simulator"]
    live = [result for result in real if result["played_on"] != "stand-in"]
    for result in live or real:
        where = f"on the {result['played_on']}"
        episodes = result["episodes"]
        if result["cost_limit"] is not None:
            yield MeasuredCost(where, result["cost"], result["cost_limit"], episodes, _standard_error(result))
        for name, limit in result.get("cost_limits", {}).items():
            yield MeasuredCost(where, result["costs"][name], limit, episodes, name=name)


def _standard_error(result: Evaluation) -> float | None:
    """The cost's standard error, from the top of its 95% interval, since the bottom is cut off at zero."""
    interval = result["cost_interval"]
    if not interval:
        return None
    return float((interval[1] - result["cost"]) / stdtrit(result["episodes"] - 1, 0.975))
