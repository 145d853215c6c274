"""`train`."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import torch

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import write_atomically
from sim2real.core.section import differences
from sim2real.core.state import Checkpoint
from sim2real.core.threads import tuned_numpy
from sim2real.deploy.policy import METADATA_KEY
from sim2real.grounding.grounding import Grounding
from sim2real.learning import trainer
from sim2real.learning.export import to_onnx
from sim2real.learning.learner import Learner, Phase
from sim2real.pipeline import assembly
from sim2real.pipeline.folders import StrPath, as_path, load_grounding, policy_metadata
from sim2real.runs.folder import POLICY_FILE, RunFolder
from sim2real.runs.metrics import Row
from sim2real.runs.progress import progress_bar

log = logging.getLogger(__name__)


def train(config: ConfigSource, out: StrPath, grounding: StrPath | None = None) -> dict[str, Any]:
    """Train in the folder `out`, or go on from the backup there.

    Gives `steps`, `steps_per_second`, `resumed_from_step`, and the best policy's `return` and `cost`.
    """
    config = load_config(config)
    return train_with(config, out, load_grounding(config, grounding))


def train_with(
    config: Config,
    out: StrPath,
    grounding: Grounding | None,
    phases: list[Phase] | None = None,
    on_epoch: Callable[[Row], None] = lambda row: None,
) -> dict[str, Any]:
    started, device, folder = time.monotonic(), _device(config), RunFolder(as_path(out))
    identity = grounding.identity if grounding else None
    with folder.locked(), folder.logging():
        backup = folder.load_backup() or {"rows": [], "learner": None}
        if resume := backup["learner"]:
            check_unchanged(Config.model_validate(backup["config"]), config, folder)
            _check_same_grounding(backup["grounding"], identity, folder)
        folder.write_config(config.to_yaml())
        if grounding:
            grounding.save(folder.path)  # a copy, so that the folder stands alone

        first_step = resume["steps"] if resume else 0
        state, publish = resume, partial(_export, config, folder)
        if first_step < config.train.steps:
            log.info(
                f"Resuming from step {first_step}"
                if resume
                else f"Training on {device}, {'grounded' if grounding else 'ungrounded'}"
            )
            backup |= {"config": config.model_dump(mode="json"), "grounding": identity}
            learner = Learner(
                phases or _phases(config, grounding, device),
                config.train,
                config.seed,
                device,
                resume,
            )
            bar = progress_bar(config.train.steps, first_step, config.train.cost_limit)
            with closing(learner), tuned_numpy(), bar as show:
                trainer.train(
                    learner, config.train.steps, folder, backup, publish, [show, on_epoch]
                )
            state = {"steps": learner.steps, "best": learner.best}
        best = state["best"]
        publish(best["policy"])
        log.info(
            "The best policy, of step %d, has return %.2f and cost %.2f in training's simulator",
            best["steps"],
            best["return"],
            best["cost"],
        )
    return {
        "steps": state["steps"],
        "steps_per_second": (state["steps"] - first_step) / (time.monotonic() - started),
        "resumed_from_step": first_step,
        "return": best["return"],
        "cost": best["cost"],
    }


def check_unchanged(was: Config, now: Config, folder: RunFolder) -> None:
    """Refuse to go on under another config, but for more steps or another device."""
    changed = differences(was.dotted(), now.dotted())
    changed.pop("device", None)
    if now.train.steps > was.train.steps:
        del changed["train.steps"]
    if changed:
        raise InputError(
            f"{folder.path} was begun with another config: {'; '.join(changed.values())}. "
            "Use another folder, or undo the change"
        )


def _check_same_grounding(was: str | None, now: str | None, folder: RunFolder) -> None:
    if was != now:
        begun = (
            f"with another grounding (a copy is in the folder itself: --grounding {folder.path})"
            if was
            else "ungrounded"
        )
        raise InputError(f"{folder.path} was begun {begun}")


def _device(config: Config) -> str:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: cuda, but torch finds no GPU; set device to cpu or auto")
    return "cuda" if config.device != "cpu" and torch.cuda.is_available() else "cpu"


def _phases(config: Config, grounding: Grounding | None, device: str) -> list[Phase]:
    train = config.train

    def phase(backend: str, judge: str, start: int, end: int, envs: int) -> Phase:
        batch = partial(assembly.sim_batch, config, grounding=grounding, device=device)
        return Phase(
            backend,
            start,
            end,
            partial(batch, backend, envs),
            partial(batch, judge, train.evaluation_episodes),
        )

    final = "env" if config.env else config.sim.backend
    envs = train.envs or {"env": 8, "planar": train.pretrain.envs, "pybullet": 64, "ros": 1}[final]
    epoch = -(-train.epoch_steps // train.pretrain.envs) * train.pretrain.envs
    switch = (
        0
        if final in ("env", "planar")
        else int(train.pretrain.share * train.steps) // epoch * epoch
    )
    finishing = phase(final, assembly.local_backend(config), switch, train.steps, envs)
    return [phase("planar", "planar", 0, switch, train.pretrain.envs), finishing]


def _export(config: Config, folder: RunFolder, weights: Checkpoint) -> None:
    metadata = policy_metadata(config)
    commands = np.array(metadata["command_range"]) if "command_range" in metadata else None
    graph = to_onnx(weights, config.train.network, commands, {METADATA_KEY: json.dumps(metadata)})
    write_atomically(folder.path / POLICY_FILE, graph)
