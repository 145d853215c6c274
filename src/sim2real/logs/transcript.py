"""What was logged in words during a drive, and the config that it ran with, saved beside its streams.

It lacks what the guard's own process prints, and a drive that logged no motion leaves none.
"""

import itertools
import logging
import re
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sim2real.core.errors import Sim2RealError
from sim2real.core.files import append, write_atomically
from sim2real.core.ownership import CONFIG_HEADING
from sim2real.core.text_log import as_line, copied_to

_WRITE_INTERVAL = 0.2  # seconds: the most that a crash loses


def is_transcript(path: Path) -> bool:
    return re.fullmatch(r"transcript-\d+\.(log|yaml)", path.name) is not None


class Transcript:
    """The files transcript-N.log and transcript-N.yaml, for the Nth drive in a log's folder.

    They are written only once the drive has added something else there, so a refused one changes nothing.
    A thread of its own writes them, and lets a failure pass, so the disk cannot hold up or stop a robot.
    """

    def __init__(self) -> None:
        self._lines: deque[bytes] = deque()
        self._is_over = threading.Event()
        self._writer: threading.Thread | None = None

    def add(self, line: bytes) -> None:
        self._lines.append(line)

    def save_in(self, folder: Path, config: str) -> None:
        """Call it once, before the drive writes anything to `folder`. `config` is YAML."""
        self._writer = threading.Thread(target=self._write, args=(folder, config, _sizes(folder)))
        self._writer.start()

    def close(self) -> None:
        self._is_over.set()
        if self._writer:
            self._writer.join()

    def _write(self, folder: Path, config: str, sizes_before: dict[str, int]) -> None:
        path = None
        is_last = False
        while not is_last:
            is_last = self._is_over.wait(_WRITE_INTERVAL)
            with suppress(OSError):  # the log's own failure is told
                if not path and _sizes(folder) != sizes_before:
                    path = _begin(folder, config)
                while path and self._lines:
                    append(path, self._lines.popleft())


@contextmanager
def transcribed() -> Iterator[Transcript]:
    """Gather what the package logs from here on, and any failure that ends it.

    From Python, that is what the caller's logging level lets through, which by default is the warnings.
    """
    transcript = Transcript()
    try:
        with copied_to(transcript.add):
            yield transcript
    except (Exception, KeyboardInterrupt) as failure:
        transcript.add(as_line(logging.makeLogRecord({"levelname": "ERROR", "msg": _in_words(failure)})))
        raise
    finally:
        transcript.close()


def _in_words(failure: BaseException) -> str:
    if isinstance(failure, KeyboardInterrupt):
        return "interrupted"
    if isinstance(failure, Sim2RealError):
        return str(failure)
    return "".join(traceback.format_exception(failure)).rstrip()


def _begin(folder: Path, config: str) -> Path:
    """Make both files under the first free number, and give the one for the text."""
    paths = (folder / f"transcript-{number}.log" for number in itertools.count(1))
    path = next(path for path in paths if not (path.exists() or path.with_suffix(".yaml").exists()))
    write_atomically(path.with_suffix(".yaml"), (CONFIG_HEADING + config).encode())
    path.touch()
    return path


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.lstat().st_size for path in folder.glob("[!.]*")}
