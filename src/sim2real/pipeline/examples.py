"""The episodes of a training's last evaluation, kept for its report to draw."""

import logging
from pathlib import Path
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.core.ownership import claim_file, is_ours
from sim2real.pipeline.real_results import policy_digest
from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)

EXAMPLES = Format("examples", 1)
EXAMPLES_FILE = "examples.json"


def store(training: Path, policy: Policy, played_on: str, examples: list[Any]) -> None:
    """Keep the examples in the training's folder. A failure only warns, so as not to lose the result."""
    kept = {"policy": policy_digest(training, policy), "played_on": played_on, "examples": examples}
    try:
        claim_file(training / EXAMPLES_FILE)
        EXAMPLES.write_json(training / EXAMPLES_FILE, kept)
    except (OSError, InputError) as error:
        log.warning("The episodes are not kept for the report: %s", error)


def load(training: Path, policy: Policy) -> tuple[list[Any], str] | None:
    """The kept examples, and where they were played; or None, if they are of another policy."""
    path = training / EXAMPLES_FILE
    if not is_ours(path):
        return None
    kept = EXAMPLES.read_json(path)
    return (
        (kept["examples"], kept["played_on"]) if kept["policy"] == policy_digest(training, policy) else None
    )
