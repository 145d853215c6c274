"""`deploy` and `export`."""

import itertools
import logging
from contextlib import closing
from typing import Any

import numpy as np

from sim2real.config import Config
from sim2real.core.batch import play
from sim2real.core.errors import InputError
from sim2real.core.files import write_atomically
from sim2real.core.seeds import derive
from sim2real.deploy.policy import Policy
from sim2real.grounding.reverse import CorrectedRobot
from sim2real.pipeline import assembly
from sim2real.pipeline.folders import (
    Overrides,
    StrPath,
    as_path,
    load_grounding,
    load_trained,
    own_grounding,
    training_folder,
)
from sim2real.robots.base import Robot
from sim2real.runs.folder import POLICY_FILE

log = logging.getLogger(__name__)


def deploy(
    folder: StrPath,
    episodes: int | None = None,
    overrides: Overrides = None,
    correct_with: StrPath | None = None,
) -> dict[str, Any]:
    """Run a training's policy on the real robot: by default until stopped, or on the stand-in once.

    `correct_with` is a grounding, to correct on the robot a policy that was trained without one.
    """
    config, policy = load_trained(folder, overrides)
    fit = None if correct_with is None else _forward_fit(config, folder, correct_with)
    if episodes is None and config.real.backend == "standin":
        episodes = 1
    with closing(assembly.real_robot(config)) as robot:
        return drive(config, policy, CorrectedRobot(robot, fit) if fit else robot, episodes)


def drive(config: Config, policy: Policy, robot: Robot, episodes: int | None) -> dict[str, Any]:
    batch, results = assembly.episodes(config, robot), []
    for number in itertools.islice(itertools.count(1), episodes):
        policy.reset()
        (total,), (cost,) = play(
            batch, policy.act, 1, derive(config.seed, f"deployed episode {number}")
        )
        log.info("Episode %d: return %.1f, cost %.0f", number, total, cost)
        results.append((total, cost))
    mean_return, mean_cost = np.mean(results, axis=0).tolist()
    return {"episodes": episodes, "return": mean_return, "cost": mean_cost}


def _forward_fit(config: Config, folder: StrPath, correct_with: StrPath) -> dict[str, Any]:
    if own_grounding(config, training_folder(folder)):
        raise InputError("this policy was trained grounded, so its actions need no correcting")
    grounding = load_grounding(config, correct_with)
    if not grounding or grounding.method != "ensemble":
        raise InputError("correcting actions needs a grounding of the ensemble method")
    return grounding.forward


def export(folder: StrPath, out: StrPath, overrides: Overrides = None) -> dict[str, Any]:
    """Copy a training's best policy to the ONNX file `out`."""
    _, policy = load_trained(folder, overrides)
    path = as_path(out)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (training_folder(folder) / POLICY_FILE).read_bytes())
    return {"file": str(path)} | policy.metadata
