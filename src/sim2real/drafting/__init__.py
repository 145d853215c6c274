"""A first config for a user's robot: what each source tells of it, and the text that follows."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from sim2real.config import PRESETS
from sim2real.config.loading import FILE_KEYS
from sim2real.drafting import jointed, wheeled
from sim2real.drafting.sources import Source, opened
from sim2real.drafting.text import commented
from sim2real.models.wheels import may_have_wheels

_STARTERS = {"base": "GoTo", "arm": "Touch", "legs": "Walk"}
"""The class in each of the small tasks that lie beside the presets."""


class Files(NamedTuple):
    contents: dict[Path, bytes]
    guessed: list[str]
    """The config's keys that no source told of."""


def draft(names: Sequence[str], path: Path, given: Mapping[str, Any], with_task: bool) -> Files:
    """The config at `path`, and what it needs beside it. Of two sources, the later one stands."""
    contents = {}
    with ExitStack() as stack:
        sources = [opened(name, given, stack) for name in names]
        if _is_jointed(sources, given):
            drafted = jointed.drafted(sources, given, path)
        else:
            drafted = wheeled.drafted(sources, given)
    if with_task:
        module = _module_name(path)
        contents[path.with_name(f"{module}.py")] = (PRESETS / "tasks" / f"{drafted.body}.py").read_bytes()
        drafted.values["task.name"] = f"{module}:{_STARTERS[drafted.body]}"
    for key in drafted.values.keys() & FILE_KEYS:
        drafted.values[key] = _from_within(path.parent.resolve(), drafted.values[key])
    contents[path] = commented(drafted).encode()
    return Files(contents | drafted.files, drafted.guessed)


def _is_jointed(sources: Sequence[Source], given: Mapping[str, Any]) -> bool:
    """A model decides it, unless `robot.kind` or `robot.drive` is given."""
    if given.get("robot.kind") == "jointed":
        return True
    if "robot.drive" in given:
        return False
    for source in reversed(sources):
        if source.is_mjcf:
            return True
        if source.description:
            return not may_have_wheels(source.description)
    return any(jointed.has_only_joints(source.topic_types) for source in sources)


def _from_within(folder: Path, file: Any) -> Any:
    """A file in the config's folder by its relative path, so that the folder can be moved or shared."""
    is_within = isinstance(file, str) and Path(file).is_relative_to(folder)
    return Path(file).relative_to(folder).as_posix() if is_within else file


def _module_name(path: Path) -> str:
    """With a suffix, since `robot` or `ur5` may be the name of an installed module."""
    stem = "".join(letter if letter.isalnum() else "_" for letter in path.stem)
    return f"{stem}_task" if stem.isidentifier() else "my_task"
