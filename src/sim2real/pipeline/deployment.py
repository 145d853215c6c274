"""`check`, `deploy` and `export`: all that the robot's own computer needs."""

import itertools
import logging
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from sim2real.config import Config, ConfigSource
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path, write_atomically
from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, VecEnv, play
from sim2real.embodiments import embodiment_of
from sim2real.embodiments.base import Deployment
from sim2real.grounding.grounding import Grounding
from sim2real.live.transport import Graph
from sim2real.pipeline import folders, policies
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.results import CheckResult, DeployResult
from sim2real.runs.folder import POLICY_FILE

log = logging.getLogger(__name__)


def deploy(
    folder: StrPath,
    episodes: int | None = None,
    overrides: Overrides = None,
    correct_with: StrPath | None = None,
    before_moving: Callable[[Config], None] = lambda config: None,
    *,
    config: ConfigSource | None = None,
    grounding: StrPath | None = None,
) -> DeployResult:
    """Run a training's policy on the real robot: by default until stopped, or on a simulated one once.

    `correct_with` is a grounding, to correct on the robot a policy that was trained without one.
    `before_moving` is called once the warnings have been logged. With `config`, `folder` is an ONNX file
    from anywhere, and `grounding` the folder that it trained on.
    """
    trained = policies.open_trained(folder, overrides, config, grounding)
    if correct_with is not None and (trained.grounding or trained.lacks):
        raise InputError("this policy was trained grounded, so its actions need no correcting")
    config, policy = trained.config, trained.policy
    embodiment = embodiment_of(config)
    correction = folders.load_grounding(config, correct_with)
    if correction:
        trained = trained._replace(config=policies.with_measured(config, embodiment.measured(correction)))
    warnings = warn_before_deploying(trained, correction)
    before_moving(config)
    count = episodes or (None if embodiment.real.real_time else 1)
    env, player, deployment = deployed(trained, correction)
    with closing(env), telling_what_is_saved(what_is_saved(deployment)):
        policy.check_spaces(env.spaces)
        numbers = itertools.islice(itertools.count(1), count)
        numbers_left = itertools.takewhile(lambda _: not deployment.is_over, numbers)
        results = [episode(env, player, config.seed, number) for number in numbers_left]
    mean_return, mean_cost = np.mean(results, axis=0).tolist()
    result: DeployResult = {
        "episodes": len(results),
        "return": mean_return,
        "cost": mean_cost,
        "warnings": warnings + deployment.warnings,
        "log": str(deployment.log) if deployment.log else None,
    }
    if deployment.outcome:
        result["outcome"] = deployment.outcome
    return result


def warn_before_deploying(trained: policies.Trained, correction: Grounding | None = None) -> list[str]:
    warnings = policies.warn_of(trained.policy, correction or trained.grounding)
    return warnings + policies.warn_of_lack(trained, "a change in the robot will go unnoticed")


def deployed(
    trained: policies.Trained, correction: Grounding | None, graph: Graph | None = None
) -> tuple[VecEnv, Player, Deployment]:
    deployment = Deployment(trained.folder, correction or trained.grounding)
    return *embodiment_of(trained.config).deployed(trained.policy, correction, deployment, graph), deployment


def what_is_saved(deployment: Deployment) -> str:
    return f"What it drove is saved in {deployment.log}." if deployment.log else "No log of it is saved."


def episode(env: VecEnv, player: Player, seed: int, number: int) -> tuple[float, float]:
    """Its return and cost."""
    (total,), (cost,) = play(env, player, 1, derive(seed, f"deployed episode {number}"))
    log.info("Episode %d: return %.1f, cost %.0f", number, total, cost)
    return total, cost


def check(config: Config, policy: StrPath | None = None) -> CheckResult:
    """Test the link to the real robot without moving it, and that `policy` was made for it."""
    if policy is not None:
        is_bare = as_path(policy).is_file()
        loaded = (
            policies.open_trained(policy, None, config).policy if is_bare else policies.load_policy(policy)
        )
        config = policies.fitted(config, loaded)
        policies.warn_of(loaded)
    problems, warnings, facts = embodiment_of(config).check()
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
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (folders.training_folder(folder) / POLICY_FILE).read_bytes())
    return {"file": str(path)} | policy.metadata
