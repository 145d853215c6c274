"""A training knows a task that has code of the user's own: by a copy of its source, and by what it gave.

The copy is only for people to read. It is what the task gives that is checked, so a changed comment changes
nothing.
"""

import ast
import logging
from pathlib import Path
from typing import Any

from sim2real.config import FILE_KEYS, Config, load_config
from sim2real.control import trace
from sim2real.core.errors import InputError
from sim2real.core.files import write_atomically
from sim2real.core.ownership import make_way
from sim2real.core.playing import Player
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding

log = logging.getLogger(__name__)

TRACE = "task_trace"
"""Its key, in a backup and in a policy's metadata."""

SOURCE = "task_source"


def trace_of(
    config: Config, grounding: Grounding | None = None, player: Player | None = None
) -> dict[str, Any] | None:
    """What the task gives in the states that a `player` comes to, or with none, in made-up states."""
    code = embodiment_of(config).own_code
    steps = code.steps_to_trace(grounding, player)
    if not steps:
        return None
    settings = config.task.model_dump(mode="json", exclude={key.removeprefix("task.") for key in FILE_KEYS})
    return {"task": settings, "steps": steps, "responses": code.responses(steps)}


def check_observation(config: Config, stored: dict[str, Any] | None) -> None:
    """Raise `InputError` if a policy would be shown something other than what it was trained on."""
    if "observation" in _changes(config, stored):
        raise InputError(
            "the task's observation has changed since this policy was trained, so the policy would misread "
            f"it. Put the code back as the training's {SOURCE}/ has it, or train anew"
        )


def check_resumable(config: Config, stored: dict[str, Any] | None, folder: Path) -> None:
    """Raise `InputError` if a training would go on with another task."""
    changes = _changes(config, stored)
    if changes:
        anew = "" if "observation" in changes else f", perhaps with --start-from {folder}"
        raise InputError(
            f"{folder} was begun with another task: its {' and its '.join(changes)} changed. Put the code "
            f"back as {folder / SOURCE} has it, or train in another folder{anew}"
        )


def keep_source(config: Config, folder: Path) -> None:
    for path in embodiment_of(config).own_code.files():
        copy = folder / SOURCE / path.name
        copy.parent.mkdir(exist_ok=True)
        source = path.read_bytes()
        if copy.exists() and _code_of(copy.read_bytes()) != _code_of(source):
            log.warning(
                "%s has changed, but the task still gives what it gave on the steps that the training kept, "
                "so that goes on. If the change matters in other states, train in another folder.",
                path.name,
            )
        make_way(copy, source)
        write_atomically(copy, source)


def _code_of(source: bytes) -> str:
    """A source's syntax tree, which leaves out its comments and its layout."""
    try:
        return ast.dump(ast.parse(source))
    except (SyntaxError, ValueError):  # the copy is anyone's to edit
        return ""


def _changes(config: Config, stored: dict[str, Any] | None) -> list[str]:
    """Which of the task's responses differ from the stored ones.

    They are compared under the training's own settings, since a deployment may rightly give others.
    """
    if not stored:
        return []
    paths = {
        key: value for key, value in config.dotted().items() if key in FILE_KEYS and key.startswith("task.")
    }
    as_trained = load_config(config, {"task": stored["task"]} | paths)
    return trace.changed(stored["responses"], embodiment_of(as_trained).own_code.responses(stored["steps"]))
