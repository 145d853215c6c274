"""A folder of logs, each a separate run."""

import hashlib
from pathlib import Path

from sim2real.logs.bags import bag_parts
from sim2real.logs.transcript import is_transcript


def runs_in(path: Path, commands_file: str) -> list[Path]:
    """The logs in the folders under `path`, at any depth; or `path` itself, if it is one or holds none."""
    return _logs_under(path, commands_file) or [path]


def _logs_under(path: Path, commands_file: str) -> list[Path]:
    if not path.is_dir():
        return []
    # A lone table beside the runs is more likely an index of them than a log.
    if bag_parts(path) or (path / commands_file).exists() or len(list(path.glob("*.csv"))) > 1:
        return [path]
    folders = [inner for inner in sorted(path.iterdir()) if not inner.name.startswith((".", "__MACOSX"))]
    found = [log for folder in folders for log in _logs_under(folder, commands_file)]
    return found or ([path] if any(path.glob("*.csv")) else [])


def digest_of(log: Path) -> str:
    """A hash of a log's files, at any depth. Its transcripts and hidden files are no part of it."""
    digest = hashlib.sha256()
    for path in sorted(log.rglob("[!.]*")):
        if path.is_file() and not is_transcript(path):
            with path.open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
    return digest.hexdigest()[:16]
