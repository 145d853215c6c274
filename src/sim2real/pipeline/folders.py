"""Find what a user means by a folder: a grounding, a training, or the policy in one."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import Format, as_path
from sim2real.core.section import differences
from sim2real.deploy.policy import POLICY, Policy
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding, motion_keys
from sim2real.pipeline import assembly
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE

log = logging.getLogger(__name__)

StrPath: TypeAlias = str | PathLike[str]
Overrides: TypeAlias = Mapping[str, Any] | None

RESULTS, RESULTS_FILE = Format("results", 1), "results.json"
EVALUATION, EVALUATION_FILE = Format("evaluation", 1), "evaluation.json"


def round_folder(run: Path, number: int) -> Path:
    return run / f"round-{number}"


def training_folder(folder: StrPath) -> Path:
    """`folder` itself, or for a `run` folder the training of its final grounded policy."""
    path = as_path(folder)
    if (path / RESULTS_FILE).exists():
        return round_folder(path, RESULTS.read_json(path / RESULTS_FILE)["round"]) / "training"
    if (first := round_folder(path, 1)).is_dir():
        path = first / "training"
    if not (path / CONFIG_FILE).is_file():
        raise InputError(f"{path} is not a folder that `train` or `run` wrote")
    return path


def load_grounding(config: Config, folder: StrPath | None) -> Grounding | None:
    if folder is None:
        return None
    if round_folder(as_path(folder), 1).is_dir():
        folder = training_folder(folder)
    wanted = {"env": config.env} if config.env else motion_keys(assembly.rig_of(config))
    return Grounding.load(as_path(folder), wanted)


def own_grounding(config: Config, training: Path) -> Grounding | None:
    """The copy that a training folder keeps, if it was grounded."""
    return load_grounding(config, training) if (training / GROUNDING_FILE).exists() else None


def load_policy(folder: StrPath) -> Policy:
    """The best policy of a `train` or `run` folder, with `.reset()` and `.act(observation)`."""
    path = training_folder(folder) / POLICY_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no policy yet: training has not reached its first evaluation")
    return Policy(path)


def load_trained(folder: StrPath, overrides: Overrides) -> tuple[Config, Policy]:
    """A training's policy, and its config with `overrides`, which must leave the policy fit to use."""
    config, policy = load_config(training_folder(folder) / CONFIG_FILE, overrides), load_policy(folder)
    if config.task.map and not config.task.map.exists():  # as on the robot, whose policy needs none
        log.warning("%s is not here, so any simulator uses generated courses", config.task.map)
        config = load_config(config, {"task.map": None})
    return fitted(config, policy), policy


def fitted(config: Config, policy: Policy) -> Config:
    """`config`, if `policy` fits it, with the response time that the policy's grounding measured."""
    check_fit(policy, config)
    if config.real.guard.response_time is not None:
        return config
    return load_config(config, {"real.guard.response_time": policy.metadata.get("response_time")})


def policy_metadata(config: Config) -> dict[str, Any]:
    """What a policy relies on: its robot, its rate, and the meaning of its inputs and outputs."""
    if config.env:
        return POLICY.header | {"env": config.env, "control": config.agents.control}
    task = assembly.task_of(config)
    return POLICY.header | {
        "robot": config.spec.name,
        "drive": config.spec.drive,
        "task": config.task.name,
        "robots": config.task.robots,
        "control": config.agents.control or ("decentralized" if config.task.robots > 1 else None),
        "rate": config.task.rate,
        "observation": [list(feature) for feature in task.layout.items()],
        "sight": config.task.sight,
        "command_range": [task.command_low.tolist(), task.command_high.tolist()],
    }


def check_fit(policy: Policy, config: Config) -> None:
    needed = {key: value for key, value in policy_metadata(config).items() if key not in POLICY.header}
    if changed := differences({key: policy.metadata.get(key) for key in needed}, needed):
        raise InputError(f"the policy was trained for another robot or task: {'; '.join(changed.values())}")
