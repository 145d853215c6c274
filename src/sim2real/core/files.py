"""Files that survive a crash: written atomically, versioned, checksummed, and safe to open."""

import hashlib
import io
import json
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.core.errors import InputError

_DIGEST_BYTES = 32
_ALLOWED = {
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy._core.multiarray", "_reconstruct"): np.zeros(0).__reduce__()[0],
    ("numpy._core.multiarray", "scalar"): np.float64().__reduce__()[0],
}


class Damaged(InputError):
    """A stored file is not as it was written."""


def as_path(path: str | os.PathLike[str]) -> Path:
    """A path with `~` expanded. `Path.expanduser` would fail on a file whose name merely begins with one."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_atomically(path: Path, data: bytes, keep_old_as: Path | None = None) -> None:
    """Leave `path` either as it was or holding all of `data`, wherever the process dies."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    partial = path.with_name(f".{path.name}.partial")
    try:
        with _naming(path), partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if keep_old_as and path.exists():
            path.replace(keep_old_as)
        partial.replace(path)
    finally:
        with suppress(OSError):  # it has been renamed, or was never made
            partial.unlink()


def append(path: Path, data: bytes) -> None:
    with _naming(path), path.open("ab") as file:
        file.write(data)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put `path` in any `OSError`. That of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@dataclass(frozen=True)
class Format:
    """A kind of stored file, at the newest version that this release reads and writes."""

    name: str
    version: int

    @property
    def header(self) -> dict[str, Any]:
        return {"format": self.name, "version": self.version}

    def check(self, header: Any, path: Path) -> None:
        if not isinstance(header, dict) or header.get("format") != self.name:
            raise InputError(f"{path} is not a sim2real {self.name}")
        if header.get("version") not in range(1, self.version + 1):
            raise InputError(
                f"{path} is a {self.name} of format version {header.get('version')}, and this "
                f"release reads up to {self.version}; upgrade sim2real"
            )

    def write_json(self, path: Path, content: Mapping[str, Any]) -> None:
        write_atomically(path, json.dumps({**self.header, **content}, indent=2).encode())

    def read_json(self, path: Path) -> dict[str, Any]:
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise Damaged(f"{path} is damaged: {error}") from error
        self.check(content, path)
        return {key: value for key, value in content.items() if key not in self.header}

    def dumps(self, content: dict[str, Any]) -> bytes:
        """A pickle followed by its SHA-256, which `pickle.load` ignores."""
        data = pickle.dumps(self.header | content, protocol=4)
        return data + hashlib.sha256(data).digest()

    def load(self, path: Path) -> dict[str, Any]:
        stored = path.read_bytes()
        data = stored[:-_DIGEST_BYTES]
        digest = stored[-_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() != digest:
            raise Damaged(f"{path} is damaged: its checksum does not match")
        try:
            content: dict[str, Any] = _DataUnpickler(io.BytesIO(data)).load()
        except pickle.UnpicklingError as error:
            raise InputError(f"{path} is refused: {error}") from error
        self.check(content, path)
        return content


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and may hold only plain data")
        return _ALLOWED[module, name]
