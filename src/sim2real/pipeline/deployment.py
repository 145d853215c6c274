"""`deploy` and `export`."""

import itertools
import logging
from contextlib import closing
from typing import Any

import numpy as np

from sim2real.config import Config
from sim2real.core.batch import play
from sim2real.core.files import write_atomically
from sim2real.core.seeds import derive
from sim2real.deploy.policy import Policy
from sim2real.pipeline import assembly
from sim2real.pipeline.folders import Overrides, StrPath, as_path, load_trained, training_folder
from sim2real.robots.base import RealRobot
from sim2real.runs.folder import POLICY_FILE

log = logging.getLogger(__name__)


def deploy(
    folder: StrPath, episodes: int | None = None, overrides: Overrides = None
) -> dict[str, Any]:
    """Run a training's policy on the real robot: by default until stopped, or on the stand-in once."""
    config, policy = load_trained(folder, overrides)
    if episodes is None and config.real.backend == "standin":
        episodes = 1
    with closing(assembly.real_robot(config)) as robot:
        return drive(config, policy, robot, episodes)


def drive(config: Config, policy: Policy, robot: RealRobot, episodes: int | None) -> dict[str, Any]:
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


def export(folder: StrPath, out: StrPath, overrides: Overrides = None) -> dict[str, Any]:
    """Copy a training's best policy to the ONNX file `out`."""
    _, policy = load_trained(folder, overrides)
    path = as_path(out)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (training_folder(folder) / POLICY_FILE).read_bytes())
    return {"file": str(path)} | policy.metadata
