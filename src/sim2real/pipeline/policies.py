"""A training's policy, and whether it fits a config."""

import logging
from typing import Any

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.section import differences
from sim2real.embodiments import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.pipeline.folders import Overrides, StrPath, training_folder
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE
from sim2real.runs.policy import POLICY, Policy

log = logging.getLogger(__name__)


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
        log.warning("task.map: %s is not here, so any simulator uses generated courses", config.task.map)
        config = load_config(config, {"task.map": None})
    return fitted(config, policy), policy


def fitted(config: Config, policy: Policy) -> Config:
    """`config`, if `policy` fits it, with what the policy's grounding measured for the guard."""
    check_fit(policy, config)
    unset = [key for key in ("response_time", "scan_lag") if getattr(config.real.guard, key) is None]
    return load_config(config, {f"real.guard.{key}": policy.metadata.get(key) for key in unset})


def warnings_of(policy: Policy | None, grounding: Grounding | None = None) -> list[str]:
    """Those of a grounding in use, and those that the policy carries from its training."""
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


def policy_metadata(config: Config) -> dict[str, Any]:
    return POLICY.header | {"embodiment": config.kind} | embodiment_of(config).interface()


def check_fit(policy: Policy, config: Config) -> None:
    """A key that came after the policy was stored has no bearing on it."""
    stored = {key: value for key, value in policy.metadata.items() if key not in POLICY.header}
    needed = {key: value for key, value in policy_metadata(config).items() if key in stored}
    if changed := differences({key: stored[key] for key in needed}, needed):
        raise InputError(f"the policy was trained for another robot or task: {'; '.join(changed.values())}")
