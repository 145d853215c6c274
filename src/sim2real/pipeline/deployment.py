"""`check`, `deploy` and `export`: all that the robot's own computer needs."""

import itertools
import logging
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sim2real.config import Config, ConfigSource
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path, write_atomically
from sim2real.core.ownership import claim_file, is_ours, make_way
from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, Tally, VecEnv, joined, tally
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast, forecast_in_words
from sim2real.pipeline import folders, policies, stored_forecast
from sim2real.pipeline.admission import admit, announce, objections
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.forecasting import Forecaster, has_forecast
from sim2real.pipeline.measures import measured
from sim2real.pipeline.results import CheckResult, DeployResult, guard_limits, guard_stops
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE
from sim2real.transports.graph import Graph

log = logging.getLogger(__name__)

_UNGROUNDED = "The policy is ungrounded: it was not trained on a model of how this robot really moves."


def deploy(
    folder: StrPath,
    episodes: int | None = None,
    overrides: Overrides = None,
    correct_with: StrPath | None = None,
    before_moving: Callable[[Config], None] = announce,
    *,
    config: ConfigSource | None = None,
    grounding: StrPath | None = None,
    force: bool = False,
) -> DeployResult:
    """Run a training's policy on the real robot: by default until stopped, or on a simulated one once.

    `correct_with` is a grounding, to correct on the robot a policy that was trained without one.
    `before_moving` is called once the warnings and the forecast have been logged. With `config`, `folder` is
    an ONNX file from anywhere, and `grounding` the folder that it trained on. `force` runs a policy that a
    live robot would be refused.
    """
    trained = policies.open_trained(folder, overrides, config, grounding)
    if correct_with is not None and (trained.grounding or trained.lacks):
        raise InputError("this policy was trained grounded, so its actions need no correcting")
    config = trained.config
    policy = trained.policy
    embodiment = embodiment_of(config)
    correction = folders.load_grounding(config, correct_with)
    if correction:
        trained = trained._replace(
            config=policies.with_measured(config, embodiment.grounder.measured(correction))
        )
    embodiment.check_plan(Plan(is_deployed=True, correction=correction))
    forecast = _forecast(trained, episodes or max(1, config.run.episodes))
    trained, warnings = admitted(trained, force, correction, forecast)
    before_moving(config)
    count = episodes or (None if embodiment.real.real_time else 1)
    env, deployment = deployed(trained, correction)
    with telling_what_is_saved(deployment.what_is_saved), closing(env):
        policy.check_spaces(env.spaces)
        numbers = itertools.islice(itertools.count(1), count)
        numbers_left = itertools.takewhile(lambda _: not deployment.is_over, numbers)
        results = [episode(env, policy.player, config.seed, number) for number in numbers_left]
    measures = measured(embodiment, joined(results))
    result: DeployResult = {
        "played_on": embodiment.real.name,
        "episodes": len(results),
        "return": measures["return"],
        "cost": measures["cost"],
        "warnings": warnings,
        "log": str(deployment.log) if deployment.log else None,
    }
    if forecast:
        result["forecast"] = forecast
    if "guard_share" in measures:
        result["guard_share"] = measures["guard_share"]
        is_slowed = trained.config.real.guard.speed_scale != config.real.guard.speed_scale
        is_explained = is_slowed or bool(deployment.warnings)
        result["warnings"] += _warn_of_guard(results, result["guard_share"], is_explained)
    result["warnings"] += deployment.warnings
    if deployment.outcome:
        result["outcome"] = deployment.outcome
    return result


def _forecast(trained: policies.Trained, episodes: int) -> Forecast | None:
    """The stored one, if it is current; or a new one, if this computer can simulate the robot."""
    embodiment = embodiment_of(trained.config)
    forecast = stored_forecast.load(trained)
    if forecast or not (trained.grounding and has_forecast(embodiment, trained.grounding)):
        return forecast
    try:
        forecast = Forecaster(embodiment, trained.policy.player, episodes).forecast(trained.grounding)
    except (ImportError, InputError) as error:
        log.info(
            "No forecast can be made here (%s). `evaluate` stores one where the policy was trained.", error
        )
        return None
    stored_forecast.store(trained, forecast)
    return forecast


def _warn_of_guard(results: list[Tally], share: float, is_explained: bool) -> list[str]:
    """Log its stops, and how far it held the robot back, unless another warning has said why it did."""
    stops = sum(played.terms["guard/stopped"].sum() for played in results)
    warnings = guard_stops(round(stops), len(results))
    if not is_explained:
        warnings += guard_limits(share)
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def admitted(
    trained: policies.Trained,
    force: bool,
    correction: Grounding | None = None,
    forecast: Forecast | None = None,
) -> tuple[policies.Trained, list[str]]:
    """The same with the guard's speed settled, and the warnings that were logged. Raises `Refused`."""
    warnings = policies.warn_of(trained.policy, correction or trained.grounding)
    warnings += policies.warn_of_lack(trained, "a change in the robot will go unnoticed")
    if not (trained.grounding or trained.lacks or correction):
        warnings.append(_UNGROUNDED)
        log.warning("%s", _UNGROUNDED)
    if forecast:
        for sentence in (forecast_in_words(forecast), *forecast["advice"]):
            log.info("%s", sentence)
    admission = admit(trained, force, forecast)
    return trained._replace(config=admission.config), warnings + admission.warnings


def deployed(
    trained: policies.Trained, correction: Grounding | None, graph: Graph | None = None
) -> tuple[VecEnv, Deployment]:
    deployment = Deployment(trained.folder)
    plan = Plan(
        groundings=(correction or trained.grounding,),
        deployment=deployment,
        is_deployed=True,
        correction=correction,
        graph=graph,
    )
    return embodiment_of(trained.config).loop(plan), deployment


def episode(env: VecEnv, player: Player, seed: int, number: int) -> Tally:
    played = tally(env, player, 1, derive(seed, f"deployed episode {number}"))
    log.info("Episode %d: return %.1f, cost %.0f", number, played.returns[0], played.costs[0])
    return played


def check(config: Config, policy: StrPath | None = None) -> CheckResult:
    """Test the link to the real robot without moving it, and that `policy` was made for it."""
    refusals = []
    if policy is not None:
        is_bare = as_path(policy).is_file()
        trained = (
            policies.open_trained(policy, None, config) if is_bare else policies.for_config(policy, config)
        )
        config = trained.config
        policies.warn_of(trained.policy)
        refusals = [f"A live robot would be refused this policy. {each}" for each in objections(trained)]
    problems, warnings, facts = embodiment_of(config).check()
    warnings += refusals
    if problems:
        for fact in facts:
            log.info("%s", fact)
        for warning in warnings:
            log.warning("%s", warning)
        raise InputError("\n- ".join(["the link to the robot is not ready:", *problems]))
    return {"backend": config.real.backend, "ready": True, "facts": facts, "warnings": warnings}


def export(folder: StrPath, out: StrPath, overrides: Overrides = None) -> dict[str, Any]:
    """Copy a training's best policy to the ONNX file `out`."""
    _, policy = policies.load_trained(folder, overrides)
    policies.warn_of(policy)
    path = as_path(out)
    graph = (folders.training_folder(folder) / POLICY_FILE).read_bytes()
    claim_file(path, POLICY_FILE)
    if path.name == POLICY_FILE and is_ours(path.with_name(CONFIG_FILE)):
        raise InputError(f"{path} is a training's own policy; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    make_way(path, graph)
    write_atomically(path, graph)
    return {"file": str(path)} | {key: value for key, value in policy.metadata.items() if key != "tree"}
