"""The log that `record` writes."""

import csv
import io
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.files import append, write_atomically
from sim2real.core.robot import RealRobot, Traffic
from sim2real.logs.csv_headings import column
from sim2real.logs.marker import Source, check_source, is_of_standin, is_ours, mark, source_of

log = logging.getLogger(__name__)

_WRITE_INTERVAL = 0.2  # seconds: the most that a crash loses
_PROGRESS_INTERVAL = 10.0  # seconds
_PAUSE = 10.0  # seconds put between one drive and the next in a log, so that they read as two
_WALL_CLOCK = 1e9  # seconds; only a live robot's stamps are later, which tells of a log with no source


class LogWriter:
    """Appends whole lines as they come, so that a crash leaves the log readable."""

    def __init__(
        self, folder: Path, source: Source, columns: dict[str, list[str]], ragged: tuple[str, ...] = ()
    ) -> None:
        """Each stream in `columns` gets a file of its name, with `t` and then those headings.

        In a `ragged` one, the last cell holds all the rest of a row's numbers, with spaces between them.
        Nothing is written until the first row comes.
        """
        if folder.exists() and not is_ours(folder) and any(folder.glob("*.csv")):
            raise InputError(f"{folder} holds CSV files that `record` did not write; choose another folder")
        check_source(folder, source)
        self._folder = folder
        self._source = source
        self._paths = {stream: folder / f"{stream}.csv" for stream in columns}
        self._headers = {stream: _header(columns[stream]) for stream in columns}
        self._fixed = {stream: len(columns[stream]) if stream in ragged else None for stream in columns}
        for stream, path in self._paths.items():
            header = self._headers[stream]
            if not self._text_of(stream).startswith(header):
                raise InputError(f"{path} does not begin with '{header.strip()}'; choose another folder")

        logged = np.concatenate(
            [_times_in(self._paths[stream]) for stream in columns if stream not in ragged]
        )
        if is_of_standin(source) and not source_of(folder) and (logged > _WALL_CLOCK).any():
            raise InputError(
                f"{folder} is a log of a live robot, and this is the stand-in; choose another --out"
            )
        self.rows_at_start = len(logged)
        self._earliest = logged.max(initial=-np.inf) + _PAUSE
        self._shift: float | None = None

    @property
    def streams(self) -> list[str]:
        return list(self._paths)

    def record(self, robot: RealRobot, steps: Iterable[object]) -> None:
        """Log the robot's messages while going through `steps`, which drive it."""
        robot.traffic = {stream: [] for stream in self._paths}
        self.follow(robot.traffic, steps, robot.rig.period, robot.close)

    def follow(
        self, traffic: Traffic, steps: Iterable[object], period: float, close: Callable[[], None]
    ) -> None:
        """Log `traffic` while going through `steps`, and then `close` the robot."""
        # The robot is closed first, so that a slow disk cannot keep it moving.
        with self.writing(traffic) as writing, ExitStack() as ending:
            ending.callback(close)
            told_at = time.monotonic()
            for count, _ in enumerate(steps, 1):
                if writing.done():  # it has failed, so there is no reason to move
                    break
                if time.monotonic() - told_at >= _PROGRESS_INTERVAL:
                    told_at = time.monotonic()
                    log.info("Recording: %.0f s so far", count * period)
        writing.result()

    @contextmanager
    def writing(self, traffic: Traffic) -> Iterator[Future[None]]:
        """Drain `traffic` in the background. What this gives is done early only if that fails."""
        done = threading.Event()
        with ThreadPoolExecutor(1) as background:
            try:
                yield background.submit(self._drain_until, done, traffic)
            finally:
                done.set()

    def _drain_until(self, done: threading.Event, traffic: Traffic) -> None:
        while not done.wait(_WRITE_INTERVAL):
            self.drain(traffic)
        self.drain(traffic)

    def drain(self, traffic: Traffic) -> None:
        """Move what `traffic` holds to the files. Another thread may be adding to it."""
        queues = [traffic[stream] for stream in self._paths]
        batches = [[rows.pop(0) for _ in range(len(rows))] for rows in queues]
        if not any(batches):
            return
        if self._shift is None:
            self._begin()
            self._shift = max(0.0, self._earliest - min(rows[0][0] for rows in batches if rows))
        for (stream, path), rows in zip(self._paths.items(), batches, strict=True):
            lines = [_line([row[0] + self._shift, *row[1:].tolist()], self._fixed[stream]) for row in rows]
            append(path, "".join(lines).encode())

    def _begin(self) -> None:
        """Mark the folder, and give each file its header or take off a line that was cut short."""
        self._folder.mkdir(parents=True, exist_ok=True)
        mark(self._folder, self._source)
        for stream, path in self._paths.items():
            text = self._text_of(stream)
            write_atomically(path, text[: text.rindex("\n") + 1].encode())

    def _text_of(self, stream: str) -> str:
        path = self._paths[stream]
        return path.read_text("utf-8") if path.exists() else self._headers[stream]


def _header(headings: list[str]) -> str:
    for heading in headings:
        if heading.lower() == "t" or heading != heading.strip() or not heading.isprintable():
            raise InputError(f"a log cannot have a column that is called {heading!r}; rename it in the model")
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(["t", *headings])
    return line.getvalue()


def _times_in(path: Path) -> np.ndarray:
    if not path.exists():
        return np.zeros(0)
    from sim2real.logs.csv_file import CsvFile  # pandas is slow to import, and a new log needs none

    return CsvFile(path, ours=True).read([[column("t", is_time=True)]]).rows[:, 0]


def _line(numbers: list[float], fixed: int | None) -> str:
    """A row as a line of CSV. Numbers past the first `fixed` share a cell, and are kept to a thousandth."""
    cells = [f"{number:.6f}" for number in numbers[:fixed]]
    if fixed:
        rest = numbers[fixed:]
        cells.append(("%.3f " * len(rest) % tuple(rest)).rstrip())
    return ",".join(cells) + "\n"
