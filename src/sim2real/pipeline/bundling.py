"""`bundle`: one zip of a folder, to attach to a bug report.

It loads nothing that it gathers, so it works on a damaged folder, and with neither torch nor a simulator.
A report is public, so it takes only the files that it knows, and only from folders that sim2real wrote.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.files import Format, as_path, write_atomically
from sim2real.core.ownership import BUNDLE_COMMENT, FOLDER_MARKS, claim_file, is_our_folder
from sim2real.logs import deployments
from sim2real.logs.marker import MARKER
from sim2real.logs.transcript import is_transcript
from sim2real.pipeline import doctor
from sim2real.pipeline.results import BundleResult

BUNDLE = Format("bundle", 1)
MANIFEST = "bundle.json"
MAX_BYTES = 24_000_000
"""GitHub takes 25 MB. The rest is for logs that grow while they are gathered."""

TOO_LARGE = "no room in an attachment"
NOT_NEEDED = "not needed for a report"
OWN_CODE = "your own code"
FOREIGN = "not among sim2real's files"
LINK = "a symbolic link"
UNREADABLE = "cannot be read"

_ENTRY_BYTES = 128  # of a file's two headers in a zip, beside its name in each
_CHUNK_BYTES = 1 << 20

_ROS_VARIABLES = (
    "ROS_DISTRO",
    "ROS_VERSION",
    "ROS_NAMESPACE",
    "ROS_MASTER_URI",
    "ROS_IP",
    "ROS_HOSTNAME",
    "ROS_DOMAIN_ID",
    "ROS_LOCALHOST_ONLY",
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_DISCOVERY_SERVER",
    "RMW_IMPLEMENTATION",
)

_RESULTS = (
    *FOLDER_MARKS,
    deployments.CHANGE_FILE,
    "evaluation.json",
    "examples.json",
    "forecast.json",
    "real_results.json",
    "report.html",
)
_LOGS = ("*.log", "progress.csv", "steps.pkl")
"""Beside the tables and transcripts of a recording."""
_NOT_NEEDED = (
    "backup*.pkl",
    "snapshots",
    "superseded",
    "events.out.tfevents.*",
    "wandb*",
    "*.mp4",
    "*.gif",
    "*.webp",
)


def bundle(folder: Path, out: Path | None = None, max_bytes: int = MAX_BYTES) -> BundleResult:
    """Zip what a bug report needs of `folder`, with this machine's versions, within `max_bytes`.

    `folder` is one that sim2real wrote, or holds such folders. `out` is by default NAME-bundle.zip, here.
    """
    root = Path(os.path.realpath(as_path(folder)))  # `resolve` would raise at a loop of links
    if not root.is_dir():
        raise InputError(
            f"{folder} is not a folder; give one that `run`, `train`, `import` or `record` wrote"
        )
    out = as_path(out or f"{root.name}-bundle.zip")
    if out.suffix.lower() != ".zip" and not out.is_dir():
        raise InputError(f"{out} must end in .zip")
    claim_file(out, "bundle")
    reasons = dict(_sort_out(root))
    reasons.pop(out.parent.resolve() / out.name, None)  # an earlier bundle
    wanted = [path for path, reason in reasons.items() if reason is None]
    if not wanted:
        raise InputError(f"{folder} is not a folder that `run`, `train`, `import` or `record` wrote")

    about = _about(root)
    longest_manifest = _manifest(about, *_listed(reasons | dict.fromkeys(wanted, TOO_LARGE), root))
    room = max_bytes - len(longest_manifest) - 4 * _ENTRY_BYTES
    reasons |= _what_does_not_fit(_by_worth(wanted), root, room)
    included, left_out = _listed(reasons, root)
    archive = _zipped(root, included, _manifest(about, included, left_out))
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, archive)
    return {"file": str(out), "bytes": len(archive), "included": included, "left_out": left_out}


def _sort_out(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each path under `folder`, with the reason to leave it out, or None for a file that is wanted."""
    is_ours_here = is_our_folder(folder)
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):  # a lock, or a write that was cut short
            continue
        if path.is_symlink():
            yield path, LINK
        elif _matches(path, _NOT_NEEDED):
            yield path, NOT_NEEDED
        elif path.name == "task_source":
            yield path, OWN_CODE
        elif not os.access(path, (os.R_OK | os.X_OK) if path.is_dir() else os.R_OK):
            yield path, UNREADABLE
        elif path.is_dir() and (is_our_folder(path) or _holds_our_folders(path)):
            yield from _sort_out(path)
        elif is_ours_here and path.is_file() and (path.name in _RESULTS or _is_log(path)):
            yield path, None
        else:
            yield path, FOREIGN


def _holds_our_folders(folder: Path) -> bool:
    """Whether it is a round, the deployments, or unfinished seeds, which have no file of their own."""
    return _matches(folder, ("round-*", deployments.FOLDER)) or any(folder.glob("seed-*"))


def _is_log(path: Path) -> bool:
    is_table = path.suffix == ".csv" and path.with_name(MARKER).exists()
    return is_table or is_transcript(path) or _matches(path, _LOGS)


def _matches(path: Path, patterns: Iterable[str]) -> bool:
    return any(path.match(pattern) for pattern in patterns)


def _by_worth(files: list[Path]) -> list[Path]:
    """Sort the files: results first, from the smallest; and then logs, with the largest and oldest last.

    A log's size is multiplied by its folder's place in age, which is 1 for the newest.
    """
    results = [path for path in files if not _is_log(path)]
    logs = [path for path in files if _is_log(path)]
    written = {path.parent: _time_of(path) for path in sorted(logs, key=_time_of)}
    newest_first = sorted(written, key=lambda folder: (written[folder], folder), reverse=True)
    age = {folder: place for place, folder in enumerate(newest_first, 1)}
    results.sort(key=lambda path: path.stat().st_size)
    logs.sort(key=lambda path: path.stat().st_size * age[path.parent])
    return results + logs


def _time_of(log: Path) -> float:
    """When a log was written.

    A deployment's folder is named for that, which survives a copy from the robot.
    """
    try:
        return datetime.strptime(log.parent.name.partition("-")[0], "%Y%m%dT%H%M%S%z").timestamp()
    except ValueError:
        return log.stat().st_mtime


def _what_does_not_fit(files: list[Path], root: Path, room: int) -> dict[Path, str]:
    """Give `room` bytes of a zip to the files in turn, and name those that find too little left."""
    left_out = {}
    for path in files:
        size = _ENTRY_BYTES + 2 * len(_name_in_zip(root, path).encode()) + _compressed_size(path, room)
        if size <= room:
            room -= size
        else:
            left_out[path] = TOO_LARGE
    return left_out


def _compressed_size(path: Path, enough: int) -> int:
    """A file's size in a zip. It stops counting beyond `enough`, since a log may have gigabytes."""
    compressor = zlib.compressobj()
    size = 0
    with path.open("rb") as file:
        for chunk in iter(lambda: file.read(_CHUNK_BYTES), b""):
            size += len(compressor.compress(chunk))
            if size > enough:
                break
    return size + len(compressor.flush())


def _listed(reasons: dict[Path, str | None], root: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The names that go in, and those that do not, by reason."""
    included = []
    left_out: dict[str, list[str]] = {}
    for path, reason in reasons.items():
        name = path.relative_to(root).as_posix()
        if reason is None:
            included.append(name)
        else:
            left_out.setdefault(reason, []).append(_printable(name))
    return included, left_out


def _about(root: Path) -> dict[str, Any]:
    return {
        "folder": root.name,
        "machine": doctor.survey().found,
        "dependencies": doctor.dependencies(),
        "ros_environment": {name: os.environ[name] for name in _ROS_VARIABLES if name in os.environ},
    }


def _manifest(about: dict[str, Any], included: list[str], left_out: dict[str, list[str]]) -> str:
    return json.dumps(BUNDLE.header | about | {"included": included, "left_out": left_out}, indent=2)


def _zipped(root: Path, names: list[str], manifest: str) -> bytes:
    data = io.BytesIO()
    # A robot's computer with no clock dates its files 1970, which a zip cannot hold.
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = BUNDLE_COMMENT
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        for name in names:
            archive.write(root / name, _name_in_zip(root, root / name))
    return data.getvalue()


def _name_in_zip(root: Path, path: Path) -> str:
    """A file's name under the folder's own, so that the zip unpacks as one folder that the commands take."""
    return _printable(path.relative_to(root.parent).as_posix())


def _printable(name: str) -> str:
    """The name in valid UTF-8, which a file's need not be."""
    return name.encode(errors="replace").decode()
