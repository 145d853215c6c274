"""Refuse an argument that a launch file does not declare, which roslaunch and `ros2 launch` would ignore."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from sim2real.core.errors import InputError


def launches(words: Sequence[str], file: Path) -> bool:
    """Whether a launcher's command line names that file of ours, and not another that includes it."""
    by_package = ("sim2real", file.name) in pairwise(words)
    return by_package or any(Path(word).resolve() == file.resolve() for word in words)


def check_arguments(words: Sequence[str], file: Path, known: Collection[str]) -> None:
    """Raise `InputError` at a `name:=value` that is not known. ROS's own begin with an underscore."""
    given = [word.partition(":=")[0] for word in words if ":=" in word and not word.startswith("_")]
    unknown = [name for name in given if name not in known]
    if unknown:
        raise InputError(f"{file.name} has no argument {', '.join(unknown)}; it takes {', '.join(known)}")
