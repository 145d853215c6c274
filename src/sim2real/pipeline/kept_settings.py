"""The settings that a training takes from its folder, its grounding or the policy that it starts from."""

import logging
import math
from collections.abc import Iterable
from typing import Any

from sim2real.config import Config, JointedConfig, load_config, stored_config
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.pipeline.folders import StrPath, holds_a_run, training_folder
from sim2real.pipeline.policies import load_policy, with_history_of
from sim2real.runs.folder import CONFIG_FILE, RunFolder

log = logging.getLogger(__name__)

_KEPT = ("task.sensors", "task.max_reverse", "task.turn_range", "task.map_area")
_RETUNED: dict[str, list[tuple[object, object]]] = {
    "train.steps": [
        (3_000_000, 500_000),
        (3_000_000, 1_500_000),
        (1_200_000, 600_000),
        (1_200_000, 1_800_000),
    ],
    "train.learning_rate": [(0.001, 0.003)],
    "train.discount": [(0.97, 0.94)],
    "train.gae_lambda": [(0.9, 0.8), (0.9, 0.7)],
    "train.entropy_bonus": [(0.003, 0)],
    "train.epoch_steps": [(8192, 4096)],
    "train.passes": [(3, 4)],
    "train.evaluations": [(2, 1)],
    "train.network.hidden": [([128, 64], [256, 128]), ([64, 64], [128, 64])],
    "train.network.initial_std": [(0.2, 0.5), (0.6, 0.4)],
    "robot.keyframe": [(None, "auto")],
    "task.keep_out": [("auto", None)],
    "task.gait": [("trot", None)],
    "task.held": [([], None)],
    "task.max_twist": [([1.0, 0.5, 1.0], None)],
    "sim.push": [(0.5, None)],
    "sim.bumps": [(0.015, None)],
}
"""What the jointed presets and defaults gave in folders that release 2 began, and what they give now."""
_SHAPE_THE_NETWORK = ("train.network.hidden", "task.keep_out")


def with_its_workers(config: Config, folder: RunFolder) -> Config:
    """A wheeled robot's backup holds a world for each worker, so a training keeps their number."""
    backup = folder.load_backup()
    if not backup or isinstance(config, JointedConfig):
        return config
    workers = backup["config"]["sim"]["workers"]
    if workers == config.sim.workers:
        return config
    log.info("%s keeps the sim.workers that it began with, %d", folder.path, workers)
    return load_config(config, {"sim.workers": workers})


def with_its_history(
    config: Config, folder: RunFolder, grounding: Grounding | None, start_from: StrPath | None
) -> Config:
    """A policy sees every command that is still on its way to the robot, unless it began with fewer."""
    backup = folder.load_backup()
    if backup:
        needed = stored_config(backup["config"]).task.action_history
    elif start_from:
        return with_history_of(load_policy(start_from), config)
    elif grounding:
        needed = 1 + math.ceil(embodiment_of(config).grounder.delay(grounding) * config.task.rate - 0.1)
    else:
        return config
    if needed <= config.task.action_history:
        return config
    log.info("The policy sees its last %d actions, to cover the robot's delay", needed)
    return load_config(config, {"task.action_history": needed})


def as_begun(config: Config, folder: RunFolder) -> Config:
    """A folder keeps the settings that it began with, where only the defaults or the presets differ."""
    if not (folder.has_config and (folder.has_backup or holds_a_run(folder.path))):
        return config
    if isinstance(config, JointedConfig):
        return _with_its_tuning(config, folder)
    if config.kind == "wheeled" and config.task.sensors != "ideal":
        return _with_its_sensors(config, folder)
    return config


def _with_its_tuning(config: Config, folder: RunFolder) -> Config:
    was = load_config(folder.path / CONFIG_FILE)
    kept = _retuned(was, config, _RETUNED)
    if "train.learning_rate" in kept:
        kept["train.final_learning_rate"] = was.train.final_learning_rate
    if kept:
        log.info("%s keeps the %s that it began with", folder.path, ", ".join(kept))
    return load_config(config, kept)


def with_the_layers_of(start_from: StrPath, config: Config) -> Config:
    """So that a preset can go on from a policy that it gave in release 2."""
    backup = RunFolder(training_folder(start_from)).load_backup()
    if not (backup and isinstance(config, JointedConfig)):
        return config
    return load_config(config, _retuned(stored_config(backup["config"]), config, _SHAPE_THE_NETWORK))


def _retuned(was: Config, now: Config, keys: Iterable[str]) -> dict[str, Any]:
    """What `was` gave for each of those keys that has since been retuned."""
    old = was.dotted()
    new = now.dotted()
    return {key: old[key] for key in keys if (old.get(key), new[key]) in _RETUNED[key]}


def _with_its_sensors(config: Config, folder: RunFolder) -> Config:
    was = load_config(folder.path / CONFIG_FILE)
    if was.task.poses_from != config.task.poses_from and "poses_from" not in config.task.model_fields_set:
        log.warning("%s was begun with its poses measured from task.centre, and keeps them so", folder.path)
        config = load_config(config, {"task.poses_from": was.task.poses_from})
    if was.task.sensors == "ideal":
        log.info("%s was begun with ideal sensors, and keeps them and its range of commands", folder.path)
        return load_config(
            config, {key: value for key, value in was.dotted().items() if key.startswith(_KEPT)}
        )
    if (
        was.is_blind_behind
        and was.task.max_reverse is None
        and config.task.max_reverse == config.real.guard.creep
    ):
        log.warning("%s was begun with no task.max_reverse, though the robot is blind behind", folder.path)
        return load_config(config, {"task.max_reverse": None})
    return config
