"""`train`."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import torch

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.section import differences
from sim2real.core.state import Checkpoint, to_tensors
from sim2real.core.threads import tuned_numpy
from sim2real.grounding.grounding import Grounding
from sim2real.learning import trainer
from sim2real.learning.learner import Learner, Phase, is_finished
from sim2real.learning.settings import TrainSettings
from sim2real.pipeline.folders import (
    StrPath,
    check_fit,
    load_grounding,
    load_policy,
    own_grounding,
    round_folder,
    training_folder,
)
from sim2real.pipeline.outputs import Outputs
from sim2real.pipeline.phases import phases_of
from sim2real.runs.folder import RunFolder
from sim2real.runs.metrics import Row
from sim2real.runs.progress import progress_bar
from sim2real.runs.wandb import wandb_log

log = logging.getLogger(__name__)


def train(
    config: ConfigSource, out: StrPath, grounding: StrPath | None = None, start_from: StrPath | None = None
) -> dict[str, Any]:
    """Train in the folder `out`, or go on from the backup there.

    `start_from` is another training's folder, whose networks a new one begins with.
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
    on_a_robot = config.train.target == "real" and config.real.backend == "ros" and not config.env
    if on_a_robot and not (start_from or RunFolder(as_path(out)).has_backup):
        raise InputError("a new policy would drive the robot at random; give --start-from a trained one")
    started, device, folder = time.monotonic(), _device(config), RunFolder(as_path(out))
    with folder.locked(), folder.logging():
        backup = _open_backup(folder, config, grounding)
        state, outputs = backup["learner"], Outputs(config, grounding, folder)
        first_step = state["steps"] if state else 0
        if not (state and is_finished(first_step, state["best"], config.train)):
            opening = f"Resuming from step {first_step}" if state else "Training"
            log.info("%s on %s, %s", opening, device, "grounded" if grounding else "ungrounded")
            phases = phases or phases_of(config, grounding, device)
            with (
                closing(Learner(phases, config.train, config.seed, device, state)) as learner,
                wandb_log(config.train.wandb, folder.path, config.dotted()) as send,
                progress_bar(config.train.steps, first_step, config.train.cost_limit) as show,
                tuned_numpy(),
            ):
                if start_from and not state:
                    _start_from(start_from, config, learner)
                state = trainer.train(learner, folder, backup, outputs.write, [show, send, on_epoch])
        outputs.export_best(state)  # a killed process may have exported one from beyond its backup
        best = state["best"]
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


def _start_from(folder: StrPath, config: Config, learner: Learner) -> None:
    """With the same algorithm, take all that it learned. With another, take the policy alone."""
    check_fit(load_policy(folder), config)
    if not (backup := RunFolder(training_folder(folder)).load_backup()):
        raise InputError(f"{folder} holds no backup to start from")
    theirs, state = Config.model_validate(backup["config"]).train, backup["learner"]
    if _shapes(state["policy"]) != _shapes(learner.algorithm.policy.state_dict()):
        raise InputError(
            f"the policy in {folder} has another network, or a head that {config.train.algorithm} cannot use"
        )
    if theirs.network.activation != config.train.network.activation:
        raise InputError(f"the policy in {folder} has another train.network.activation")
    if _parts(theirs) == _parts(config.train):
        learner.algorithm.inherit(state["algorithm"])
    else:
        learner.algorithm.policy.load_state_dict(to_tensors(state["policy"]))


def _shapes(weights: Checkpoint) -> dict[str, tuple[int, ...]]:
    return {name: tuple(values.shape) for name, values in weights.items()}


def _parts(train: TrainSettings) -> tuple[object, ...]:
    """What decides which networks an algorithm has beside the policy."""
    return train.algorithm, train.baseline, train.algorithm == "sac" and train.cost_limit is None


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
