"""The results of `evaluate --on real`, kept in the training folder."""

import logging
from pathlib import Path
from typing import Any, cast

from sim2real.config import load_config
from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.core.ownership import is_ours
from sim2real.core.section import differences
from sim2real.pipeline.folders import EVALUATION, EVALUATION_FILE, Overrides
from sim2real.pipeline.policies import Trained
from sim2real.pipeline.results import Evaluation
from sim2real.runs.folder import CONFIG_FILE, PROBLEM_SECTIONS, RunFolder
from sim2real.runs.policy import Policy, digest

log = logging.getLogger(__name__)

REAL_RESULTS = Format("real_results", 1)
REAL_RESULTS_FILE = "real_results.json"


def changed_keys(training: Path, overrides: Overrides) -> dict[str, Any]:
    """The new value of each key that `overrides` really change."""
    own, now = (load_config(training / CONFIG_FILE, changes).dotted() for changes in (None, overrides))
    return {key: now[key] for key in differences(own, now) if key in now}


def store(training: Path, policy: Policy, result: Evaluation) -> None:
    """Add a result to the earlier ones, as a drive cannot be had again. A failure only warns."""
    other = [key for key in result["overrides"] if key.split(".")[0] in PROBLEM_SECTIONS]
    if other:
        log.info("The result is not stored, since it is not this training's with another %s", other[0])
        return
    try:
        entry = {"policy": policy_digest(training, policy), "result": result}
        entries = _entries(training)
        if entry not in entries:  # a stand-in repeats itself
            REAL_RESULTS.write_json(training / REAL_RESULTS_FILE, {"results": [*entries, entry]})
    except (OSError, InputError) as error:
        log.warning("The result is not stored: %s", error)


def load(training: Path, policy: Policy) -> tuple[list[Evaluation], int]:
    """The stored results of `policy`, and the number that are of policies which it has replaced."""
    entries = _entries(training)
    own = policy_digest(training, policy)
    current = [cast(Evaluation, entry["result"]) for entry in entries if entry["policy"] == own]
    return current, len(entries) - len(current)


def all_of(trained: Trained) -> list[Evaluation]:
    """Every stored result of a policy: that of its `run`, and then those of `evaluate`."""
    if trained.is_bare:
        return []
    results, _ = load(trained.folder, trained.policy)
    path = trained.folder / EVALUATION_FILE
    if not is_ours(path):
        return results
    of_run = cast(Evaluation, EVALUATION.read_json(path))
    own = policy_digest(trained.folder, trained.policy)
    is_current = of_run.get("made_from", {}).get("policy", own) == own  # one of release 1 names no policy
    return [of_run, *results] if is_current else results


def policy_digest(training: Path, policy: Policy) -> str | None:
    if "digest" in policy.metadata:
        return str(policy.metadata["digest"])
    backup = RunFolder(training).load_backup()  # an older file has none
    best = backup["learner"]["best"] if backup else None
    return digest(best["policy"]) if best else None


def _entries(training: Path) -> list[dict[str, Any]]:
    path = training / REAL_RESULTS_FILE
    return REAL_RESULTS.read_json(path)["results"] if path.exists() else []
