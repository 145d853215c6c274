"""`evaluate`."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy import stats

from sim2real.config import Config
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path
from sim2real.core.seeds import derive
from sim2real.core.vec_env import play
from sim2real.embodiments import embodiment_of
from sim2real.grounding.results import forecast_in_words, outside_forecast
from sim2real.pipeline import real_results
from sim2real.pipeline.environments import Where, env_on
from sim2real.pipeline.folders import Overrides, StrPath, own_grounding, training_folder
from sim2real.pipeline.policies import load_trained, warn_of
from sim2real.pipeline.results import Evaluation

log = logging.getLogger(__name__)

_AT_ONCE = 100


def evaluate(
    folder: StrPath,
    on: Where = "sim",
    episodes: int | None = None,
    overrides: Overrides = None,
    *,
    show: bool = False,
    video: StrPath | None = None,
) -> Evaluation:
    """The mean `return` and `cost` of a training's policy, with 95% confidence intervals.

    The simulator is grounded as it was in training. The episodes are ones that training never saw:
    by default 100, or `run.episodes` on a live robot. With the default grounding, there is also a
    `forecast` of as many episodes on the real robot, made before it moves. A real result is stored in the
    folder, for the report. `warnings` repeats the training's. `show` opens the simulator's window, and
    `video` names a .gif or .webp file to film into; with either, the default is one episode.
    """
    return evaluate_with(folder, on, episodes, overrides, show=show, video=video)


def evaluate_with(
    folder: StrPath,
    on: Where,
    episodes: int | None,
    overrides: Overrides = None,
    *,
    show: bool = False,
    video: StrPath | None = None,
    before_moving: Callable[[Config], None] = lambda config: None,
    store: bool = True,
) -> Evaluation:
    """`before_moving` is called once the warnings and the forecast have been logged."""
    training = training_folder(folder)
    config, policy = load_trained(training, overrides)
    embodiment, film = embodiment_of(config), None if video is None else as_path(video)
    live = on == "real" and embodiment.real.is_live
    if watched := bool(show or film):
        _check_watchable(on, show, film)
    if episodes is None:
        episodes = 1 if watched else max(1, config.run.episodes) if live else 100
    if episodes < 1:
        raise InputError(f"episodes must be at least 1, not {episodes}")

    grounding = own_grounding(config, training)
    warnings, changed = warn_of(policy, grounding), real_results.changed_keys(training, overrides)
    forecast = embodiment.forecast(policy.player, grounding, episodes) if grounding else None
    if on == "real":
        if forecast:
            log.info("%s", forecast_in_words(forecast))
        before_moving(config)

    seed = derive(config.seed, "evaluation")
    if watched:
        returns, costs = embodiment.watch(policy.player, grounding, episodes, seed, show, film)
    else:
        only_one = live or (on == "sim" and embodiment.simulator != embodiment.local_simulator)
        with (
            telling_what_is_saved("No result is saved, since the evaluation did not finish."),
            closing(env_on(config, on, 1 if only_one else min(episodes, _AT_ONCE), grounding)) as env,
        ):
            policy.check_spaces(env.spaces)
            returns, costs = play(env, policy.player, episodes, seed)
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
    if forecast:
        result["forecast"] = forecast
    if on == "real":
        for miss in outside_forecast(result):
            log.warning("%s", miss)
            warnings.append(miss)
        if store:
            real_results.store(training, policy, result)
    return result


def _check_watchable(on: Where, show: bool, film: Path | None) -> None:
    if on != "sim":
        raise InputError("only a lone robot in the simulator can be shown or filmed")
    if film and film.suffix.lower() not in (".gif", ".webp"):
        raise InputError(f"a video is a .gif or a .webp file, not {film}")
    if show and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError("there is no display for a window; --video needs none")


def interval(samples: np.ndarray, least: float = -np.inf) -> list[float] | None:
    """Student's 95% interval for the mean; None for a single sample."""
    if len(samples) < 2:
        return None
    reach = stats.t.ppf(0.975, len(samples) - 1) * stats.sem(samples)
    return [float(max(least, samples.mean() - reach)), float(samples.mean() + reach)]
