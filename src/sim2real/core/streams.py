"""Redirect what C libraries and child processes print, which `contextlib` cannot reach."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STDOUT = 1
STDERR = 2


@contextmanager
def redirected(stream: int, target: int) -> Iterator[None]:
    _flush()
    original = os.dup(stream)
    os.dup2(target, stream)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, stream)
        os.close(original)


@contextmanager
def silenced(stream: int) -> Iterator[None]:
    with Path(os.devnull).open("wb") as sink, redirected(stream, sink.fileno()):
        yield


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)
