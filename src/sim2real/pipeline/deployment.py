"""`check`, `deploy` and `export`: all that the robot's own computer needs."""

import logging
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

from sim2real.config import Config, ConfigSource
from sim2real.control.episodes import wind_down
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path, write_atomically
from sim2real.core.ownership import claim_file, is_ours, make_way
from sim2real.core.playing import Player, Tally, joined, tally
from sim2real.core.seeds import derive
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.interfaces import TaskMetrics
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast, forecast_in_words
from sim2real.logs.transcript import Transcript, transcribed
from sim2real.pipeline import folders, own_task, policies, stored_forecast
from sim2real.pipeline.admission import admit, announce, objections
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.forecasting import Forecaster, has_forecast
from sim2real.pipeline.measures import measured, warnings_on_guard
from sim2real.pipeline.results import FAILED, SUCCEEDED, CheckResult, DeployResult
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE
from sim2real.transports.graph import Graph

log = logging.getLogger(__name__)

_ENDINGS = {SUCCEEDED: ", a success", FAILED: ", no success", "": ""}
_UNGROUNDED = "The policy is ungrounded: it was not trained on a model of how this robot really moves."


class Admitted(NamedTuple):
    trained: policies.Trained
    """With the guard's speed settled."""
    warnings: list[str]
    is_slowed: bool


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
    """Run a training's policy on the real robot: by default until it succeeds or is stopped.

    `correct_with` is a grounding, to correct on the robot a policy that was trained without one.
    `before_moving` is called once the warnings and the forecast have been logged. With `config`, `folder` is
    an ONNX file from anywhere, and `grounding` the folder that it trained on. `force` runs a policy that a
    live robot would be refused.
    """
    with transcribed() as transcript:
        trained = policies.open_trained(folder, overrides, config, grounding)
        trained, correction = with_correction(trained, correct_with)
        config = trained.config
        forecast = _forecast(trained, episodes or max(1, config.run.episodes))
        admission = admitted(trained, force, correction, forecast)
        before_moving(config)
        env, deployment = deployed(admission.trained, correction, transcript)
        with telling_what_is_saved(deployment.what_is_saved), closing(env):
            trained.policy.check_spaces(env.spaces)
            played = job(env, trained.policy.player, config, deployment, episodes)
        return _result(embodiment_of(config), played, deployment, admission, forecast)


def _result(
    embodiment: Embodiment,
    played: Tally,
    deployment: Deployment,
    admission: Admitted,
    forecast: Forecast | None,
) -> DeployResult:
    measures = measured(embodiment.metrics, played)
    result: DeployResult = {
        "played_on": embodiment.real.name,
        "episodes": len(played.returns),
        "return": measures["return"],
        "cost": measures["cost"],
        "warnings": admission.warnings,
        "log": str(deployment.log) if deployment.log else None,
    }
    if forecast:
        result["forecast"] = forecast
    if "guard_share" in measures:
        result["guard_share"] = measures["guard_share"]
    for warning in warnings_on_guard(played, is_explained=admission.is_slowed or bool(deployment.warnings)):
        log.warning("%s", warning)
        result["warnings"].append(warning)
    result["warnings"] += deployment.warnings
    if "success" in played.terms:
        result["success_rate"] = measures["success_rate"]
    outcome = deployment.outcome or outcome_of(played, embodiment.metrics)
    if outcome:
        result["outcome"] = outcome
    return result


def with_correction(
    trained: policies.Trained, folder: StrPath | None
) -> tuple[policies.Trained, Grounding | None]:
    """The grounding in `folder`, if any, and the training with a guard that allows for what that measured."""
    if folder is not None and (trained.grounding or trained.lacks):
        raise InputError("this policy was trained grounded, so its actions need no correcting")
    embodiment = embodiment_of(trained.config)
    correction = folders.load_grounding(trained.config, folder)
    embodiment.check_plan(Plan(is_deployed=True, correction=correction))
    if correction:
        measured_config = policies.with_measured(trained.config, embodiment.grounder.measured(correction))
        trained = trained._replace(config=measured_config)
    return trained, correction


def job(env: VecEnv, player: Player, config: Config, deployment: Deployment, episodes: int | None) -> Tally:
    """Play that many episodes; or with none, until one ends in success or there is nothing left to do.

    A robot that is not in real time would never be stopped. It plays one episode, or has `run.episodes` tries
    at a success.
    """
    embodiment = embodiment_of(config)
    real_time = embodiment.real.real_time
    played: list[Tally] = []

    def is_done() -> bool:
        if episodes:
            return len(played) == episodes
        outcome = outcome_of(played[-1], embodiment.metrics)
        tries = config.run.episodes if outcome else 1
        return outcome == SUCCEEDED or (not real_time and len(played) >= tries)

    while not (played and (deployment.is_over or is_done())):
        deployment.episodes += 1
        played.append(tally(env, player, 1, derive(config.seed, f"deployed episode {deployment.episodes}")))
        last = played[-1]
        ending = _ENDINGS[outcome_of(last, embodiment.metrics)]
        log.info(
            "Episode %d: return %.1f, cost %.0f%s",
            deployment.episodes,
            last.returns[0],
            last.costs[0],
            ending,
        )
    wind_down(env, player)
    return joined(played)


def outcome_of(played: Tally, metrics: TaskMetrics) -> str:
    """`SUCCEEDED` or `FAILED`; or nothing, for a task that gives no `success` or goes on after one."""
    if not ("success" in played.terms and metrics.ends_with_success):
        return ""
    return SUCCEEDED if played.terms["success"].any() else FAILED


def _forecast(trained: policies.Trained, episodes: int) -> Forecast | None:
    """The stored forecast, if it is current; or a new one, if this computer can simulate the robot."""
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


def admitted(
    trained: policies.Trained,
    force: bool,
    correction: Grounding | None = None,
    forecast: Forecast | None = None,
) -> Admitted:
    """Log what is known of a policy that is about to run. Raises `Refused`."""
    warnings = policies.warn_of(trained.policy, correction or trained.grounding)
    warnings += policies.warn_of_lack(trained, "a change in the robot will go unnoticed")
    if not (trained.grounding or trained.lacks or correction):
        warnings.append(_UNGROUNDED)
        log.warning("%s", _UNGROUNDED)
    if forecast:
        for sentence in (forecast_in_words(forecast), *forecast["advice"]):
            log.info("%s", sentence)
    admission = admit(trained, force, forecast)
    return Admitted(
        trained._replace(config=admission.config), warnings + admission.warnings, admission.is_slowed
    )


def deployed(
    trained: policies.Trained,
    correction: Grounding | None,
    transcript: Transcript,
    graph: Graph | None = None,
) -> tuple[VecEnv, Deployment]:
    deployment = Deployment(trained.folder, transcript)
    plan = Plan(
        groundings=(correction or trained.grounding,),
        deployment=deployment,
        is_deployed=True,
        correction=correction,
        graph=graph,
    )
    return embodiment_of(trained.config).loop(plan), deployment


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
    return {"file": str(path)} | {
        key: value for key, value in policy.metadata.items() if key not in ("tree", own_task.TRACE)
    }
