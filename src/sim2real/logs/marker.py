"""The file that marks a log as ours, and says which robot it is of."""

from pathlib import Path
from typing import Any, TypeAlias

from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.core.section import differences

RECORDING = Format("recording", 1)
MARKER = "recording.json"
"""Present in folders that `record` wrote. Those have the standard names, whatever the config maps."""

Source: TypeAlias = dict[str, Any]
"""The config keys that tell one recorded robot from another, with their values."""


def is_ours(folder: Path) -> bool:
    """Whether `record` or `deploy` wrote the log. Raises `InputError` if its marker cannot be read."""
    marker = folder / MARKER
    if marker.exists():
        RECORDING.read_json(marker)
    return marker.exists()


def mark(folder: Path, source: Source) -> None:
    RECORDING.write_json(folder / MARKER, {"source": source})


def source_of(folder: Path) -> Source:
    """The config keys of the robot that a log is of. Empty where it does not say, as in release 2."""
    return RECORDING.read_json(folder / MARKER).get("source", {}) if is_ours(folder) else {}


def is_of_standin(source: Source) -> bool:
    return source.get("real.backend") == "standin"


def check_source(folder: Path, source: Source) -> None:
    """Raise `InputError` unless rows from `source` belong with those that the log already holds."""
    known = source_of(folder)
    if known and known != source:
        changes = "; ".join(differences(known, source).values())
        raise InputError(f"{folder} is a log of another robot: {changes}. Undo that, or choose another --out")
