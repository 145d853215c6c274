"""`init`."""

from collections.abc import Sequence

from sim2real.config import draft_config, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.results import InitResult


def init(sources: Sequence[str], out: StrPath, overrides: Overrides = None) -> InitResult:
    """Write a config to `out`, from bags, URDFs, or the live graph that "ros" stands for."""
    path = as_path(out)
    if path.exists():
        raise InputError(f"{out} is already there, and is left as it is; name another file with --out")
    text, guessed = draft_config(sources, {"robot.name": path.stem, **(overrides or {})})
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    try:
        load_config(path.absolute())
    except InputError:
        path.unlink()
        raise
    return {"file": str(path), "guessed": guessed}
