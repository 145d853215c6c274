"""The one rule for every file that a command writes.

A command replaces only what sim2real itself wrote and can make again. It claims its files before any work,
and is refused if one of them is somebody else's. What is ours but may not be had again is set aside.
"""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sim2real.core.errors import InputError

log = logging.getLogger(__name__)

CONFIG_HEADING = "# Written by sim2real, with every key resolved.\n"
BUNDLE_COMMENT = b"Written by sim2real bundle"  # a zip's comment is its last bytes

_SIGNATURES = {
    "config.yaml": rb"\A# Written by sim2real",
    "progress.csv": rb"\Aepoch,steps,phase,",
    "train.log": rb"\A\d{4}-\d\d-\d\d [\d:,]+ [A-Z]+ ",
    "policy.onnx": rb'\{"format": "policy"',
    "grounding.pkl": rb"(?s)\A\x80.{,40}format.{,8}grounding",
    "evaluation.json": rb'\A\{\s*"format": "evaluation"',
    "examples.json": rb'\A\{\s*"format": "examples"',
    "forecast.json": rb'\A\{\s*"format": "forecast"',
    "results.json": rb'\A\{\s*"format": "results"',
    "seeds.json": rb'\A\{\s*"format": "seeds"',
    "report.html": rb"<title>sim2real report</title>",
    "model.xml": rb'<!-- Exported by sim2real|<body name="the base"',
    "actuators.json": rb'\A\{"format": "actuators"',
    "markers.pdf": rb"/Creator \(sim2real markers\)",
    "model.csv": rb"\Ajoint,.*delay \[s\]",
    "recording.json": rb'\A\{\s*"format": "recording"',
    "first_contact.json": rb'\A\{\s*"format": "first_contact"',
    "steps.pkl": rb"(?s)\A\x80.{,40}format.{,8}steps",
    "bundle": BUNDLE_COMMENT + rb"\Z",
}
"""What shows that a file of each kind is ours, whichever release wrote it. A kind goes by its usual name.

Backups, a log's tables and real results are not here: they are read before they are written, and refused
then.
"""

FOLDER_MARKS = (
    "config.yaml",
    "results.json",
    "seeds.json",
    "recording.json",
    "first_contact.json",
    "policy.onnx",
    "grounding.pkl",
    "steps.pkl",
)
"""The files by which a run, a training, a grounding or a log is known."""


def is_ours(path: Path, kind: str | None = None) -> bool:
    """Whether sim2real wrote the file. Its `kind` is needed where the user chose its name."""
    return path.is_file() and re.search(_SIGNATURES[kind or path.name], path.read_bytes()) is not None


def is_our_folder(folder: Path) -> bool:
    """Whether one of its own files shows that sim2real wrote there. A link to one elsewhere does not."""
    marks = (folder / name for name in FOLDER_MARKS)
    return any(os.access(path, os.R_OK) and not path.is_symlink() and is_ours(path) for path in marks)


def claim_file(path: Path, kind: str | None = None) -> None:
    """Raise `InputError` if writing to `path` would lose something that sim2real did not write."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and path.stat().st_size and not is_ours(path, kind):
        raise InputError(
            f"{path} was not written by sim2real, or not as a {kind or path.name}, and would be lost. "
            "Move it away, or choose another --out"
        )


def claim_files(folder: Path, names: Iterable[str]) -> None:
    """Claim each of the files `names` in `folder`."""
    for name in names:
        claim_file(folder / name)


@contextmanager
def claim_folder(folder: Path, names: Iterable[str] = ()) -> Iterator[None]:
    """Make and lock `folder`, and claim the files `names` in it.

    The system frees the lock when its holder dies, however it does. If the work fails before it has written
    anything, neither the lock's file nor a new folder is left behind.
    """
    lock_file = folder / ".lock"
    missing = [path for path in (lock_file, folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is using {folder}") from None
    try:
        claim_files(folder, names)
        yield
    except BaseException:
        _remove_unused(missing)
        raise
    finally:
        lock.release()


def set_aside(path: Path, why: str, root: Path | None = None) -> None:
    """Move a file or a folder into `superseded/`, beside it or in `root`, and say so."""
    root = root or path.parent
    place = place_for_superseded(root, "-".join(path.relative_to(root).parts))
    path.rename(place)
    log.warning("%s is made again, since %s. The old one is now %s", path, why, place)


def make_way(path: Path, data: bytes | None = None) -> None:
    """Set aside an earlier result at `path`, unless it is the very `data` that is to replace it.

    It may have been edited, and what it was made from may be gone.
    """
    if path.exists() and path.read_bytes() not in (b"", data):
        set_aside(path, "the command names it")


def place_for_superseded(folder: Path, name: str) -> Path:
    """A free place under `folder` for something that is to be made again."""
    places = (folder / "superseded" / str(number) / name for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def _remove_unused(paths: list[Path]) -> None:
    """Remove a lock's file and then its folders, as far as those are empty."""
    with suppress(OSError):
        for path in paths:
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink(missing_ok=True)
