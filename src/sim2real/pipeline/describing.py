"""`init`."""

from collections.abc import Sequence
from pathlib import Path

from sim2real.config import load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.drafting import draft
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.results import InitResult


def init(sources: Sequence[str], out: StrPath, overrides: Overrides = None, task: bool = False) -> InitResult:
    """Write a config to `out`, from bags, models, or the live graph that "ros" stands for.

    With `task`, a small task is written beside it, for the user to make their own.
    """
    path = as_path(out)
    _check_is_free(path)
    contents, guessed = draft(sources, path, {"robot.name": path.stem, **(overrides or {})}, task)
    for file in contents:
        _check_is_free(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    for file, content in contents.items():
        write_atomically(file, content)
    try:
        load_config(path.absolute())
    except InputError:
        for file in contents:
            file.unlink()
        raise
    return {"file": str(path), "beside": [str(file) for file in contents if file != path], "guessed": guessed}


def _check_is_free(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} is already there, and is left as it is; name another file with --out")
