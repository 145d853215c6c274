"""`evaluate`."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import cast

import numpy as np
from scipy.special import stdtrit

from sim2real.config import Config, ConfigSource
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path
from sim2real.core.seeds import derive
from sim2real.core.vec_env import tally
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.results import forecast_in_words, outside_forecast
from sim2real.pipeline import examples, forecasting, real_results
from sim2real.pipeline.admission import admit, announce
from sim2real.pipeline.environments import Where
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.policies import Trained, open_trained, warn_of, warn_of_lack
from sim2real.pipeline.results import NO_COST, Evaluation, guard_limits, guard_stops
from sim2real.report.video import SUFFIXES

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
    are ones that training never saw: by default 100, or 20,000 steps' worth where the guard must brake among
    posts or walls, or `run.episodes` on a live robot. With the default grounding, there is also a `forecast`
    of as many episodes on the real robot, made before it moves. A real result is stored in the folder, for
    the report. `warnings` repeats the training's. `show` opens the simulator's window, and `video` names a
    .mp4, .gif or .webp file to film into; with either, the default is one episode.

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
    """`before_moving` is called once the warnings and the forecast have been logged."""
    config, policy, training, grounding, lacks, is_bare = trained
    if lacks and on == "sim":
        raise InputError(f"{lacks}. Without it, the simulator is not the one that the policy learned in")
    embodiment = embodiment_of(config)
    film = None if video is None else as_path(video)
    live = on == "real" and embodiment.real.is_live
    watched = bool(show or film)
    if watched:
        _check_watchable(live, show, film)
    if on not in ("sim", "real"):
        raise InputError(f"`on` must be 'sim' or 'real', not {on!r}")
    if episodes is None:
        episodes = 1 if watched else max(1, config.run.episodes) if live else _usual_episodes(embodiment)
    if episodes < 1:
        raise InputError(f"episodes must be at least 1, not {episodes}")

    warnings = warn_of(policy, grounding) + warn_of_lack(trained, "there is no forecast")
    changed = dict(overrides or {}) if is_bare else real_results.changed_keys(training, overrides)
    forecast = None
    if grounding and forecasting.has_forecast(embodiment, grounding):
        forecast = forecasting.forecast(embodiment, policy.player, grounding, episodes)
    if on == "real" and forecast:
        log.info("%s", forecast_in_words(forecast))
    is_slowed = False
    if live:
        config, cautions, is_slowed = admit(trained, force, forecast)
        embodiment = embodiment_of(config)
        warnings += cautions
        if is_slowed:
            changed["real.guard.speed_scale"] = config.real.guard.speed_scale
    if on == "real":
        before_moving(config)

    seed = derive(config.seed, "evaluation")
    deployment = Deployment(training)

    def what_is_saved() -> str:
        return f"No result is saved, since the evaluation did not finish. {deployment.what_is_saved()}"

    with telling_what_is_saved(what_is_saved):
        one_at_a_time = (
            watched or live or (on == "sim" and embodiment.simulator != embodiment.local_simulator)
        )
        plan = Plan(
            backend=embodiment.simulator if on == "sim" else None,
            groundings=(grounding,),
            count=1 if one_at_a_time else min(episodes, embodiment.episodes_at_once),
            deployment=deployment if live else None,
            show=show,
            video=film,
        )
        with closing(embodiment.loop(plan)) as env:
            policy.check_spaces(env.spaces)
            played = tally(env, policy.player, episodes, seed, [*config.train.limits])
            account = env.account()
    returns, costs = played[:2]
    result: Evaluation = {
        "played_on": "simulator" if on == "sim" else embodiment.real.name,
        "episodes": episodes,
        "return": float(returns.mean()),
        "return_interval": interval(returns),
        "cost": float(costs.mean()),
        "cost_interval": interval(costs, least=0),
        "cost_limit": config.train.cost_limit,
        "warnings": warnings,
        "overrides": changed,
    }
    if config.train.limits:
        result["costs"] = {name: float(each.mean()) for name, each in played.named_costs.items()}
        result["cost_limits"] = config.train.limits
    if played.terms:
        result["terms"] = {name: float(each.mean()) for name, each in played.terms.items()}
        result["guard_share"] = forecasting.guard_share(played)
        warnings += guard_stops(round(played.terms["guard/stopped"].sum()), episodes)
        if not is_slowed:  # which has had its warning
            warnings += guard_limits(result["guard_share"])
    if account:
        result.update(cast(Evaluation, account.measures))
        if account.examples and not is_bare:
            examples.store(training, policy, result["played_on"], account.examples)
    if forecast:
        result["forecast"] = forecast
    if (
        result["cost_limit"] is not None
        and not env.has_given_cost
        and (on == "real" or not embodiment.gives_cost())
    ):
        result["cost_limit"] = None
        warnings += [] if NO_COST in warnings else [NO_COST]
    if on == "real":
        for miss in [] if is_slowed else outside_forecast(result):
            log.warning("%s", miss)
            warnings.append(miss)
        if store and not is_bare:
            real_results.store(training, policy, result)
    return result


def _usual_episodes(embodiment: Embodiment) -> int:
    return min(_USUAL_EPISODES, embodiment.forecast_episodes or _USUAL_EPISODES)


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
