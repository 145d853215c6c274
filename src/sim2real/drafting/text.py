"""A config as YAML, with a comment on each line, and its guesses marked."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sim2real.drafting.sources import Facts

_PREAMBLE = """\
# Written by `sim2real init`. docs/configuration.md lists every key.
# Correct each line marked GUESS, {precaution}, and run `sim2real check`.
"""


@dataclass(frozen=True)
class Draft:
    body: str
    """base, arm or legs."""
    values: Facts
    guessed: list[str]
    comments: Mapping[str, str]
    """By key, in the order in which to write them."""
    precaution: str
    """What the owner must see to before the robot moves."""
    files: dict[Path, bytes] = field(default_factory=dict)
    """Those that the config names, and that are not there yet."""


def commented(draft: Draft) -> str:
    values = draft.values
    order = {key: number for number, key in enumerate(draft.comments)}
    sections = list(dict.fromkeys(key.rpartition(".")[0] for key in [*draft.comments, *values]))
    lines = []
    opened = list[str]()
    for key in sorted(values, key=lambda key: (_section_order(key, sections), order.get(key, len(order)))):
        *path, name = key.split(".")
        lines += [
            f"{'  ' * depth}{part}:"
            for depth, part in enumerate(path)
            if opened[: depth + 1] != path[: depth + 1]
        ]
        comment = ": ".join(
            filter(None, ["GUESS" if key in draft.guessed else None, draft.comments.get(key)])
        )
        line = f"{'  ' * len(path)}{name}: {json.dumps(values[key])}"
        opened = path
        lines.append(f"{line:<34}  # {comment}" if comment else line)
    return _PREAMBLE.format(precaution=draft.precaution) + "\n".join(lines) + "\n"


def short(size: float) -> float:
    """Two digits, which is all that a guess deserves."""
    return float(f"{size:.2g}")


def _section_order(key: str, sections: list[str]) -> list[int]:
    """It keeps each section's keys together, at every depth."""
    path = key.split(".")[:-1]
    prefixes = (".".join(path[: depth + 1]) for depth in range(len(path)))
    return [
        next(n for n, each in enumerate(sections) if f"{each}.".startswith(f"{prefix}."))
        for prefix in prefixes
    ]
