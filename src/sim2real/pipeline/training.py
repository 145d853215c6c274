"""`train`."""

import json
import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import torch

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.core.section import differences
from sim2real.core.state import Checkpoint
from sim2real.core.threads import tuned_numpy
from sim2real.deploy.policy import METADATA_KEY
from sim2real.grounding.grounding import Grounding
from sim2real.learning import trainer
from sim2real.learning.export import to_onnx
from sim2real.learning.learner import Learner, Phase
from sim2real.pipeline import assembly
from sim2real.pipeline.folders import (
    StrPath,
    check_fit,
    load_grounding,
    load_policy,
    own_grounding,
    policy_metadata,
    round_folder,
    training_folder,
)
from sim2real.runs.folder import POLICY_FILE, RunFolder
from sim2real.runs.metrics import Row
from sim2real.runs.progress import progress_bar

log = logging.getLogger(__name__)


def train(
    config: ConfigSource, out: StrPath, grounding: StrPath | None = None, start_from: StrPath | None = None
) -> dict[str, Any]:
    """Train in the folder `out`, or go on from the backup there.

    `start_from` is another training's folder, whose networks and multiplier a new one begins with.
    Gives `steps`, `steps_per_second`, `resumed_from_step`, and the best policy's `return` and `cost`.
    """
    config = load_config(config)
    return train_with(config, out, load_grounding(config, grounding), start_from=start_from)


def train_with(
    config: Config,
    out: StrPath,
    grounding: Grounding | None,
    *,
    start_from: StrPath | None = None,
    phases: list[Phase] | None = None,
    on_epoch: Callable[[Row], None] = lambda row: None,
) -> dict[str, Any]:
    if config.train.target == "real" and grounding:
        raise InputError("a grounding corrects the simulator, and train.target is real")
    started, device, folder = time.monotonic(), _device(config), RunFolder(as_path(out))
    with folder.locked(), folder.logging():
        backup = _open_backup(folder, config, grounding)
        state, publish = backup["learner"], partial(_export, config, grounding, folder)
        first_step = state["steps"] if state else 0
        if first_step < config.train.steps:
            opening = f"Resuming from step {first_step}" if state else "Training"
            log.info("%s on %s, %s", opening, device, "grounded" if grounding else "ungrounded")
            phases = phases or _phases(config, grounding, device)
            weights = _algorithm_of(start_from, config) if start_from and not state else None
            learner = Learner(phases, config.train, config.seed, device, state)
            if weights:
                learner.algorithm.restore(weights)
            bar = progress_bar(config.train.steps, first_step, config.train.cost_limit)
            with closing(learner), tuned_numpy(), bar as show:
                state = trainer.train(learner, folder, backup, publish, [show, on_epoch])
        best = state["best"]
        publish(best["policy"])  # a killed process may have exported one from beyond its backup
        log.info("Best policy: step {steps}, return {return:.2f}, cost {cost:.2f}".format(**best))
    return {
        "steps": state["steps"],
        "steps_per_second": (state["steps"] - first_step) / (time.monotonic() - started),
        "resumed_from_step": first_step,
        "return": best["return"],
        "cost": best["cost"],
    }


def _open_backup(folder: RunFolder, config: Config, grounding: Grounding | None) -> dict[str, Any]:
    """The folder's backup if it suits, or an empty one. Nothing is written until that is known."""
    if round_folder(folder.path, 1).exists():
        raise InputError(f"{folder.path} belongs to `run`; repeat that, or choose another folder")
    identity = grounding.identity if grounding else None
    if backup := folder.load_backup():
        check_unchanged(Config.model_validate(backup["config"]), config, folder)
        if identity and not backup["grounding"]:
            raise InputError(f"{folder.path} was begun ungrounded")
        if identity != backup["grounding"]:
            raise InputError(
                f"{folder.path} was begun with another grounding. It keeps a copy: --grounding {folder.path}"
            )
    # The folder keeps a copy of its grounding, so that it may be moved.
    kept = own_grounding(config, folder.path)
    if kept and kept.identity != identity:
        raise InputError(f"{folder.path} holds a grounding that --grounding does not name")
    folder.write_config(config.to_yaml())
    if grounding:
        grounding.save(folder.path)
    identities = {"config": config.model_dump(mode="json"), "grounding": identity}
    return (backup or {"rows": [], "learner": None}) | identities


def _algorithm_of(folder: StrPath, config: Config) -> Checkpoint:
    check_fit(load_policy(folder), config)
    if not (backup := RunFolder(training_folder(folder)).load_backup()):
        raise InputError(f"{folder} holds no backup to start from")
    theirs = Config.model_validate(backup["config"]).train
    if (theirs.algorithm, theirs.network) != (config.train.algorithm, config.train.network):
        raise InputError(f"{folder} was trained with another train.algorithm or train.network")
    return backup["learner"]["algorithm"]


def check_unchanged(was: Config, now: Config, folder: RunFolder, free: tuple[str, ...] = ()) -> None:
    """Refuse to go on under another config, but for more steps or another device.

    Keys that begin with any of `free` may change too.
    """
    free += ("device", "train.steps") if now.train.steps > was.train.steps else ("device",)
    changed = [
        text for key, text in differences(was.dotted(), now.dotted()).items() if not key.startswith(free)
    ]
    if changed:
        raise InputError(
            f"{folder.path} was begun with another config: {'; '.join(changed)}. "
            "Use another folder, or undo the change"
        )


def _device(config: Config) -> str:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: cuda, but torch finds no GPU; set device to cpu or auto")
    return "cuda" if config.device != "cpu" and torch.cuda.is_available() else "cpu"


def _phases(config: Config, grounding: Grounding | None, device: str) -> list[Phase]:
    train = config.train

    if train.target == "real":
        count = 1 if config.real.backend == "ros" else train.envs or 8
        return [Phase("real", 0, train.steps, partial(assembly.batch_on, config, "real", count, None), None)]
    batch = partial(assembly.sim_batch, config, grounding=grounding, device=device)

    def phase(backend: str, judge: str, start: int, end: int, envs: int) -> Phase:
        evaluation = partial(batch, judge, train.evaluation_episodes)
        return Phase(backend, start, end, partial(batch, backend, envs), evaluation)

    final, early_envs = "env" if config.env else config.sim.backend, train.pretrain.envs
    final_envs = train.envs or {"env": 8, "planar": early_envs, "pybullet": 64, "ros": 1}[final]
    share = 0 if final in ("env", "planar") else train.pretrain.share
    epoch = math.ceil(train.epoch_steps / early_envs) * early_envs
    switch = int(share * train.steps) // epoch * epoch  # rounded down, so the final phase is never empty
    return [
        phase("planar", "planar", 0, switch, early_envs),
        phase(final, assembly.local_backend(config), switch, train.steps, final_envs),
    ]


def _export(config: Config, grounding: Grounding | None, folder: RunFolder, weights: Checkpoint) -> None:
    metadata = policy_metadata(config)
    if grounding and (fit := grounding.forward.get("physical")):
        metadata["response_time"] = fit["delay"] + fit["speed_lag"]
    commands = np.array(metadata["command_range"]) if "command_range" in metadata else None
    graph = to_onnx(weights, config.train.network, commands, {METADATA_KEY: json.dumps(metadata)})
    write_atomically(folder.path / POLICY_FILE, graph)
