"""`evaluate`."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import numpy as np
from scipy.special import stdtrit

from sim2real.config import Config, ConfigSource
from sim2real.control.episodes import wind_down
from sim2real.control.starts import FairStarts
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import join
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path
from sim2real.core.playing import Tally, tally
from sim2real.core.robot import State
from sim2real.core.seeds import derive
from sim2real.core.vec_env import EpisodeMetrics
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.results import forecast_in_words
from sim2real.logs.transcript import transcribed
from sim2real.pipeline import examples, forecasting, real_results, stored_forecast
from sim2real.pipeline.admission import admit, announce
from sim2real.pipeline.environments import Where, check_where
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.measures import faults_in, means_of, measured, warnings_on_guard
from sim2real.pipeline.misses import MissAnalysis
from sim2real.pipeline.policies import Trained, open_trained, warn_of, warn_of_lack
from sim2real.pipeline.results import NO_COST, Evaluation
from sim2real.report.video import SUFFIXES
from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)

_USUAL_EPISODES = 100


def evaluate(
    folder: StrPath,
    on: Where = "sim",
    episodes: int | None = None,
    overrides: Overrides = None,
    *,
    show: bool = False,
    video: StrPath | None = None,
    config: ConfigSource | None = None,
    grounding: StrPath | None = None,
    force: bool = False,
) -> Evaluation:
    """The mean `return` and `cost` of a training's policy, with 95% confidence intervals.

    The simulator is grounded as it was in training, and the guard acts there as on the robot. The episodes
    are ones that training never saw: by default 100, or as many as a forecast plays if those are fewer, or
    `run.episodes` on a live robot. With the default grounding, there is also a `forecast` of as many episodes
    on the real robot, made before it moves, and `misses` says why it did not hold. A real result is stored in
    the folder, for the report. `warnings` repeats the training's. `show` opens the simulator's window, and
    `video` names a .mp4, .gif or .webp file to film into; with either, the default is one episode.

    With `config`, `folder` is an ONNX file from anywhere, and `grounding` the folder that it trained on.
    `force` runs a policy that a live robot would be refused. A live robot's motion is logged, as by `deploy`.
    """
    trained = open_trained(folder, overrides, config, grounding)
    return evaluate_with(trained, on, episodes, overrides, show=show, video=video, force=force)


def evaluate_with(
    trained: Trained,
    on: Where,
    episodes: int | None,
    overrides: Overrides = None,
    *,
    show: bool = False,
    video: StrPath | None = None,
    before_moving: Callable[[Config], None] = announce,
    store: bool = True,
    force: bool = False,
) -> Evaluation:
    """Evaluate an opened policy. `before_moving` is called once the warnings and forecast are logged."""
    config = trained.config
    policy = trained.policy
    training = trained.folder
    grounding = trained.grounding
    is_bare = trained.is_bare
    if trained.lacks and on == "sim":
        raise InputError(
            f"{trained.lacks}. Without it, the simulator is not the one that the policy learned in"
        )
    embodiment = embodiment_of(config)
    film = None if video is None else as_path(video)
    live = on == "real" and embodiment.real.is_live
    watched = bool(show or film)
    if watched:
        _check_watchable(live, show, film)
    check_where(on)
    if episodes is None:
        episodes = 1 if watched else _usual_episodes(embodiment, live)
    if episodes < 1:
        raise InputError(f"episodes must be at least 1, not {episodes}")

    with transcribed() as transcript, TemporaryDirectory() as scratch:
        warnings = warn_of(policy, grounding) + warn_of_lack(trained, "there is no forecast")
        changed = dict(overrides or {}) if is_bare else real_results.changed_keys(training, overrides)
        if on == "real":
            embodiment.check_plan(Plan())
        forecaster = forecasting.Forecaster(embodiment, policy.player, episodes)
        forecast = None
        if grounding and forecasting.has_forecast(embodiment, grounding):
            forecast = forecaster.forecast(grounding)
            stored_forecast.store(trained, forecast)
        elif not (grounding or trained.lacks or config.env):
            log.info("The policy is ungrounded, so there is no forecast for the real robot.")
        if on == "real" and forecast:
            for sentence in (forecast_in_words(forecast), *forecast.get("advice", [])):
                log.info("%s", sentence)
        is_slowed = False
        if live:
            config, cautions, is_slowed = admit(trained, force, forecast)
            embodiment = embodiment_of(config)
            warnings += cautions
            if is_slowed:
                changed["real.guard.speed_scale"] = config.real.guard.speed_scale
        if on == "real":
            before_moving(config)

        is_remote = on == "sim" and embodiment.simulation.backend != embodiment.simulation.local_backend
        one_at_a_time = watched or live or is_remote
        may_miss = on == "real" and bool(forecast and "return" in forecast) and not is_slowed
        # The stand-in's motion is logged only for as long as a miss may need explaining.
        deployment = Deployment(training, transcript) if live else Deployment(Path(scratch))
        plan = Plan(
            backend=embodiment.simulation.backend if on == "sim" else None,
            groundings=(grounding,),
            count=1 if one_at_a_time else forecasting.robots_for(embodiment, episodes),
            deployment=deployment if live or may_miss else None,
            fair_starts=True,
            show=show,
            video=film,
        )
        played = _play(embodiment, policy, plan, episodes, deployment if live else Deployment(training))
        result = _result(embodiment, played, "simulator" if on == "sim" else embodiment.real.name, is_slowed)
        result["warnings"] = warnings + [each for each in result["warnings"] if each not in warnings]
        result["overrides"] = changed
        if played.metrics and played.metrics.examples and not is_bare:
            examples.store(training, policy, result["played_on"], played.metrics.examples)
        if forecast:
            result["forecast"] = forecast
        try:
            if grounding and may_miss:
                _explain(result, MissAnalysis(forecaster, grounding, deployment.log, played.starts))
        finally:  # a drive cannot be had again, and the analysis may be interrupted
            if on == "real" and store and not is_bare:
                real_results.store(training, policy, result)
    return result


class _Played(NamedTuple):
    tally: Tally
    metrics: EpisodeMetrics | None
    has_given_cost: bool
    starts: State | None


def _play(embodiment: Embodiment, policy: Policy, plan: Plan, episodes: int, kept: Deployment) -> _Played:
    def what_is_saved() -> str:
        return f"No result is saved, since the evaluation did not finish. {kept.what_is_saved()}"

    config = embodiment.config
    with telling_what_is_saved(what_is_saved), closing(embodiment.loop(plan)) as env:
        policy.check_spaces(env.spaces)
        played = tally(
            env, policy.player, episodes, derive(config.seed, "evaluation"), [*config.train.limits]
        )
        wind_down(env, policy.player)
        starts = (
            env.starts if isinstance(env, TaskEnv) and embodiment.simulation.episodes_in_a_row > 1 else None
        )
        begun = join(starts.begun) if isinstance(starts, FairStarts) else None
        return _Played(played, env.episode_metrics(), env.has_given_cost, begun)


def _result(embodiment: Embodiment, played: _Played, played_on: str, is_slowed: bool) -> Evaluation:
    train = embodiment.config.train
    returns = played.tally.returns
    result = cast(Evaluation, {"played_on": played_on, "episodes": len(returns), "warnings": []})
    result.update(cast(Evaluation, measured(embodiment.metrics, played.tally)))
    result["return_interval"] = interval(returns)
    result["cost_interval"] = interval(played.tally.costs, least=0)
    result["cost_limit"] = train.cost_limit
    if train.limits:
        result["cost_limits"] = train.limits
    if played.metrics:
        result.update(cast(Evaluation, played.metrics.measures))
    result["warnings"] += warnings_on_guard(played.tally, is_explained=is_slowed)
    result["warnings"] += faults_in(embodiment.metrics, means_of(played.tally))
    is_unknown = not played.has_given_cost and (played_on != "simulator" or not embodiment.gives_cost())
    if train.cost_limit is not None and is_unknown:
        result["cost_limit"] = None
        result["warnings"].append(NO_COST)
    return result


def _explain(result: Evaluation, analysis: MissAnalysis) -> None:
    misses = analysis.misses(result)
    if misses:
        result["misses"] = misses
    for miss in misses:
        log.warning("%s", miss["sentence"])
        result["warnings"].append(miss["sentence"])


def _usual_episodes(embodiment: Embodiment, live: bool) -> int:
    if live:
        return max(1, embodiment.config.run.episodes)
    if embodiment.episodes_at_once == 1:  # a forecast can afford only a few of those
        return _USUAL_EPISODES
    return min(_USUAL_EPISODES, embodiment.simulation.forecast_episodes or _USUAL_EPISODES)


def _check_watchable(live: bool, show: bool, film: Path | None) -> None:
    if live and show:
        raise InputError("a window would hold up a live robot's commands; use --video, or RViz")
    if film and film.suffix.lower() not in SUFFIXES:
        raise InputError(f"a video is a file that ends in {', '.join(SUFFIXES)}, and not {film}")
    if film and film.is_dir():
        raise InputError(f"{film} is a folder; name a file")
    if film and not film.parent.is_dir():
        raise InputError(f"there is no folder {film.parent} for the video")
    if show and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError("there is no display for a window; --video needs none")


def interval(samples: np.ndarray, least: float = -np.inf) -> list[float] | None:
    """Student's 95% interval for the mean; None for a single sample."""
    if len(samples) < 2:
        return None
    reach = stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / np.sqrt(len(samples))
    return [float(max(least, samples.mean() - reach)), float(samples.mean() + reach)]
