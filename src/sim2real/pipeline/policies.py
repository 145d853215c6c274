"""A training's policy, and whether it fits a config."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from sim2real.config import Config, ConfigSource, load_config
from sim2real.control.observer import RECENT_ACTIONS
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.ownership import is_ours
from sim2real.core.section import differences
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.models.files import is_mjcf
from sim2real.pipeline import own_task
from sim2real.pipeline.folders import (
    REWRITE,
    Overrides,
    StrPath,
    load_grounding,
    own_grounding,
    training_folder,
)
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, RunFolder
from sim2real.runs.policy import POLICY, Policy

log = logging.getLogger(__name__)

_UNNAMED = "some grounding"
_FOR_AN_IMPORT = {
    "task.steps": 1000,
    "task.max_speed": 18,
    "real.guard.joint_states_timeout": 0.1,
    "train.steps": 1_500_000,
    "train.envs": 512,
    "train.epoch_steps": 8192,
    "train.minibatch": 1024,
    "train.passes": 3,
    "train.learning_rate": 0.001,
    "train.discount": 0.97,
    "train.gae_lambda": 0.85,
    "train.reward_scale": 5,
    "train.entropy_bonus": 0,
    "train.evaluations": 1,
    "train.cost_limit": 0.02,
    "train.multiplier.integral": 0.002,
}


class Trained(NamedTuple):
    """A policy, with the config that it fits and the grounding that it was trained on."""

    config: Config
    policy: Policy
    folder: Path
    """Its training's, or the one that a bare file lies in."""
    grounding: Grounding | None
    lacks: str = ""
    """Says so, if it was trained on a grounding that is not at hand."""
    is_bare: bool = False


def load_policy(folder: StrPath) -> Policy:
    """The best policy of a `train` or `run` folder, or an exported file: `.reset()`, `.act(observation)`."""
    if as_path(folder).is_file():
        return Policy(as_path(folder))
    training = training_folder(folder)
    path = training / POLICY_FILE
    if path.is_file():
        return Policy(path)
    backup = RunFolder(training).load_backup()
    if backup and not backup["learner"]["best"]:
        raise InputError(f"{folder} holds no policy yet: training has not reached its first evaluation")
    raise InputError(f"{path} is missing; {REWRITE if backup else 'copy it too, or train there'}")


def load_trained(folder: StrPath, overrides: Overrides) -> tuple[Config, Policy]:
    """A training's policy, and its config with `overrides`, which must leave the policy fit to use."""
    config = load_config(training_folder(folder) / CONFIG_FILE, overrides)
    policy = load_policy(folder)
    if "robot.model" in (overrides or {}) and not Path(config.dotted()["robot.model"]).is_file():
        raise InputError(f"robot.model: {config.dotted()['robot.model']} does not exist")
    if config.task.map and not config.task.map.exists():  # as on the robot, whose policy needs none
        if "task.map" in (overrides or {}):
            raise InputError(f"task.map: {config.task.map} does not exist")
        log.warning("task.map: %s is not here, so any simulator uses generated ones", config.task.map)
        config = load_config(config, {"task.map": None})
    return fitted(config, policy), policy


def open_trained(
    source: StrPath,
    overrides: Overrides,
    config: ConfigSource | None = None,
    grounding: StrPath | None = None,
) -> Trained:
    """Open a training's folder; or an ONNX file, ours or not, with `config` and any `grounding`."""
    if config is not None:
        return _bare(as_path(source), load_config(config, overrides), grounding)
    if grounding is not None:
        raise InputError("--grounding goes with an ONNX file and --config; a training keeps its own")
    folder = training_folder(source)
    loaded, policy = load_trained(folder, overrides)
    own = own_grounding(loaded, folder)
    used = _grounding_used(policy, folder)
    if used and not own:
        lacks = f"{folder / GROUNDING_FILE} is missing, and this policy was trained on it"
        return Trained(loaded, policy, folder, None, lacks)
    if own and used not in (own.identity, _UNNAMED):
        lacks = f"{folder / GROUNDING_FILE} is not the grounding that this policy was trained on"
        return Trained(loaded, policy, folder, None, lacks)
    return Trained(loaded, policy, folder, own)


def for_config(source: StrPath, config: Config) -> Trained:
    """A training's policy, or an exported one, under a config that may differ from its own where it fits."""
    policy = load_policy(source)
    config = fitted(_as_it_observed(with_keys_of(policy, config), policy), policy)
    if as_path(source).is_file():
        return Trained(config, policy, as_path(source).parent, None, is_bare=True)
    folder = training_folder(source)
    try:
        grounding = own_grounding(config, folder)
    except InputError:  # it is of the robot as another config had it, and so says nothing of this one
        grounding = None
    return Trained(config, policy, folder, grounding)


def _grounding_used(policy: Policy, folder: Path) -> str | None:
    """The identity of the policy's grounding. An older file does not name it, and may have no backup."""
    if "grounding" in policy.metadata:
        return policy.metadata["grounding"]
    backup = RunFolder(folder).load_backup()
    if backup:
        return backup["grounding"]
    was_grounded = "response_time" in policy.metadata or (folder / GROUNDING_FILE).exists()
    return _UNNAMED if was_grounded else None


def _bare(path: Path, config: Config, grounding_folder: StrPath | None) -> Trained:
    if not path.is_file():
        raise InputError(f"{path} is not a file; --config goes with an ONNX file, and a training has its own")
    if is_ours(path, POLICY_FILE):
        config = with_keys_of(Policy(path), config)
    embodiment = embodiment_of(config)
    grounding = load_grounding(config, grounding_folder)
    measured = embodiment.grounder.measured(grounding) | {"verdict": grounding.verdict} if grounding else {}
    policy = Policy(path, lambda: described(config) | measured)
    lacks = ""
    if not grounding and (policy.metadata.get("grounding") or "response_time" in policy.metadata):
        lacks = f"{path} was trained on a grounding, which --grounding does not give"
    return Trained(
        fitted(_as_it_observed(config, policy), policy), policy, path.parent, grounding, lacks, is_bare=True
    )


def described(config: Config) -> dict[str, Any]:
    """The metadata that a policy of ours would have."""
    codecs = embodiment_of(config).spaces().codecs
    return policy_metadata(config) | {"agents": {name: each.model_dump() for name, each in codecs.items()}}


def fitted(config: Config, policy: Policy) -> Config:
    """`config`, if `policy` fits it, with what the policy's grounding measured for the guard."""
    config = with_history_of(policy, _with_its_stored_tree(config, policy))
    embodiment_of(config).own_code.check()
    check_fit(policy, config)
    own_task.check_observation(config, policy.metadata.get(own_task.TRACE))
    return with_measured(config, policy.metadata)


def with_keys_of(policy: Policy, config: Config) -> Config:
    """The config with an imported policy's layout, stance, gains and rate, if it has no layout itself."""
    if "keys" not in policy.metadata or config.dotted().get("task.layout", "") is not None:
        return config
    return with_usual_keys(load_config(config, policy.metadata["keys"]))


def with_usual_keys(config: Config) -> Config:
    """The config with what suits an imported policy, for each key that it leaves unset."""
    given = config.dotted(only_given=True)
    return load_config(config, {key: value for key, value in _FOR_AN_IMPORT.items() if key not in given})


def _as_it_observed(config: Config, policy: Policy) -> Config:
    """The config with what a policy of release 2 saw: poses from `task.centre`, and a sphere in `reach`."""
    if (
        "sphere" in dict(policy.metadata.get("observation", []))
        and config.dotted().get("task.keep_out", 0) is None
    ):
        return load_config(config, {"task.keep_out": "auto"})
    if config.kind != "wheeled" or not any(config.task.centre):
        return config
    return load_config(config, {"task.poses_from": policy.metadata.get("poses_from", "centre")})


def with_history_of(policy: Policy, config: Config) -> Config:
    """The config with the policy's `task.action_history`, which its training may have added to."""
    numbers = dict(policy.metadata.get("observation", [])).get(RECENT_ACTIONS, 0)
    history = numbers // len(policy.metadata["command_range"][0]) if numbers else 0
    if history <= config.task.action_history:
        return config
    return load_config(config, {"task.action_history": history})


def _with_its_stored_tree(config: Config, policy: Policy) -> Config:
    """The config with the policy's file for a model that cannot be read here, as on a robot's computer."""
    model = config.dotted().get("robot.model")
    if not (model and "tree" in policy.metadata):
        return config
    if Path(model).is_file() and (find_spec("mujoco") or not is_mjcf(Path(model))):
        return config
    return load_config(config, {"robot.model": policy.path})


def with_measured(config: Config, measured: dict[str, Any]) -> Config:
    """The config with what a grounding measured, for those of the guard's keys that the user has not set."""
    keys = "response_time", "scan_lag", "handling"
    unset = [key for key in keys if getattr(config.real.guard, key, 0) is None]
    return load_config(config, {f"real.guard.{key}": measured.get(key) for key in unset})


def warnings_of(policy: Policy | None, grounding: Grounding | None = None) -> list[str]:
    """The warnings of a grounding in use, and those that the policy carries from its training."""
    sentences = [*(grounding.warnings if grounding else []), *(policy.metadata["warnings"] if policy else [])]
    return list(dict.fromkeys(sentences))


def warn_of(policy: Policy | None, grounding: Grounding | None = None) -> list[str]:
    """Log those warnings, and give them."""
    if (grounding and grounding.warnings) or (policy and policy.metadata.get("verdict") == "doubtful"):
        log.warning("The grounding is doubtful, so the robot may not move as the simulator does.")
    warnings = warnings_of(policy, grounding)
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def warn_of_lack(trained: Trained, outcome: str) -> list[str]:
    """Warn if the policy's grounding is not at hand. A robot can be driven without it."""
    if not trained.lacks:
        return []
    sentence = f"{trained.lacks}, so {outcome}."
    log.warning("%s", sentence)
    return [sentence]


def policy_metadata(config: Config) -> dict[str, Any]:
    return POLICY.header | {"embodiment": config.kind} | embodiment_of(config).interface()


def check_fit(policy: Policy, config: Config) -> None:
    """Raise `InputError` unless the policy was made for this config.

    Keys that are newer than it do not count.
    """
    stored = {key: value for key, value in policy.metadata.items() if key not in POLICY.header}
    needed = {key: value for key, value in policy_metadata(config).items() if key in stored}
    changed = differences({key: stored[key] for key in needed}, needed)
    if changed:
        raise InputError(f"the policy was trained for another robot or task: {'; '.join(changed.values())}")
