"""Copy what the package logs, as lines for a file."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PACKAGE = logging.getLogger("sim2real")
_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(message)s")


def as_line(record: logging.LogRecord) -> bytes:
    return f"{_FORMAT.format(record)}\n".encode(errors="backslashreplace")


class _Copier(logging.Handler):
    """It lets a failed write raise, where `logging.FileHandler` would print a traceback and go on."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        super().__init__()
        self._write = write

    def emit(self, record: logging.LogRecord) -> None:
        self._write(as_line(record))


@contextmanager
def copied_to(write: Callable[[bytes], None]) -> Iterator[None]:
    """Give `write` each line that the package logs. The line still goes wherever it would have gone."""
    handlers: list[logging.Handler] = [_Copier(write)]
    # Python prints the warnings of a program that has set up no logging, but only while there is no handler.
    if logging.lastResort and not PACKAGE.hasHandlers():
        handlers.insert(0, logging.lastResort)
    for handler in handlers:
        PACKAGE.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            PACKAGE.removeHandler(handler)
