"""The CSV form of a log: a folder with one file of commands and one of poses."""

import csv
import io
import threading
from pathlib import Path

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.recordings.settings import LogSettings
from sim2real.robots import geometry
from sim2real.robots.base import Traffic

RECORDING = Format("recording", 1)
MARKER = "recording.json"
"""Present in folders that `record` wrote. Those have the standard names, whatever the config maps."""

_WRITE_INTERVAL = 0.2  # seconds: the most that a crash loses
_PAUSE = 10.0  # seconds put between one drive and the next in a log, so that they read as two


def read_tables(folder: Path, names: LogSettings, steered: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (t, speed, turn) and of (t, x, y, yaw)."""
    only_standard = not (folder / names.commands_file).exists() and (folder / "commands.csv").exists()
    if _is_ours(folder) or only_standard:
        names = LogSettings()
    stamp = len(names.time)
    commands = _read(folder / names.commands_file, [*names.time, names.speed, names.turn_column(steered)])
    poses = _read(folder / names.poses_file, [*names.time, *names.position, *names.heading])
    heading = poses[:, stamp + 2 :].T
    yaw = heading[0] if len(heading) == 1 else geometry.yaw_of(*heading)
    to_seconds = np.array([1, 1e-9])[:stamp]
    return (
        np.column_stack([commands[:, :stamp] @ to_seconds, commands[:, stamp:]]),
        np.column_stack([poses[:, :stamp] @ to_seconds, poses[:, stamp : stamp + 2], yaw]),
    )


class LogWriter:
    """Appends whole lines as they come, so that a crash leaves the log readable."""

    def __init__(self, folder: Path, steered: bool) -> None:
        if folder.exists() and not _is_ours(folder) and any(folder.glob("*.csv")):
            raise InputError(f"{folder} holds CSV files that `record` did not write; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        RECORDING.write_json(folder / MARKER, {})
        names = LogSettings()
        self._paths = folder / names.commands_file, folder / names.poses_file
        headers = f"t,v,{names.turn_column(steered)}\n", "t,x,y,yaw\n"
        for path, header in zip(self._paths, headers, strict=True):
            text = path.read_text() if path.exists() else header
            if not text.startswith(header):
                raise InputError(f"{path} does not begin with '{header.strip()}'; choose another folder")
            write_atomically(path, text[: text.rindex("\n") + 1].encode())  # less any line cut short
        logged = np.concatenate([_read(path, ["t"])[:, 0] for path in self._paths])
        self.rows_at_start = len(logged)
        self._earliest = logged.max(initial=-np.inf) + _PAUSE
        self._shift: float | None = None

    def drain_until(self, done: threading.Event, traffic: Traffic) -> None:
        while not done.wait(_WRITE_INTERVAL):
            self.drain(traffic)
        self.drain(traffic)

    def drain(self, traffic: Traffic) -> None:
        """Move what `traffic` holds to the files. Another thread may be adding to it."""
        batches = [[rows.pop(0) for _ in range(len(rows))] for rows in traffic]
        if self._shift is None and any(batches):
            self._shift = max(0.0, self._earliest - min(rows[0][0] for rows in batches if rows))
        for path, rows in zip(self._paths, batches, strict=True):
            lines = [",".join(f"{value:.6f}" for value in (row[0] + self._shift, *row[1:])) for row in rows]
            with path.open("a") as file:
                file.write("".join(f"{line}\n" for line in lines))


def _is_ours(folder: Path) -> bool:
    marker = folder / MARKER
    if marker.exists():
        RECORDING.read_json(marker)
    return marker.exists()


def _read(path: Path, columns: list[str]) -> np.ndarray:
    """The named columns as numbers; empty cells become NaN."""
    if not path.is_file():
        raise InputError(f"{path} is missing; the `log` section of the config can name another file")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}") from error
    wanted = [column.lower() for column in columns]
    header, separator = _find_header(path, lines, wanted)
    # `record` ends every line, so in its files a last line with no end was cut short by a crash.
    body = "\n".join(lines[header : -1 if _is_ours(path.parent) else None])
    try:
        table = pd.read_csv(
            io.StringIO(body), sep=separator, dtype=str, comment="#", index_col=False,
            skipinitialspace=True, usecols=lambda name: name.strip().lower() in wanted,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        raise InputError(f"{path} is not a readable table: {error}") from error
    table = table.rename(columns=lambda name: name.strip().lower())
    return np.column_stack([_numbers(path, lines, table[name]) for name in wanted])


def _find_header(path: Path, lines: list[str], wanted: list[str]) -> tuple[int, str]:
    """The line that names the columns, which titles may precede, and what separates them."""
    missing = wanted
    for number, line in enumerate(lines[:100]):
        for separator in ",;\t ":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            absent = [name for name in wanted if name not in {cell.strip().lower() for cell in cells}]
            if not absent and not line.startswith("#"):
                return number, separator
            missing = min(missing, absent or wanted, key=len)
    raise InputError(
        f"{path} has no column {', '.join(missing)}; the `log` section of the config can name others"
    )


def _numbers(path: Path, lines: list[str], cells: pd.Series) -> np.ndarray:
    text = cells.str.strip().replace("", None)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")  # a decimal comma
    if (unread := text[numbers.isna() & text.notna()]).size:
        line = next((n for n, line in enumerate(lines, 1) if unread.iloc[0] in line), "?")
        raise InputError(f"{path}, line {line}: '{unread.iloc[0]}' in column {cells.name} is not a number")
    return np.asarray(numbers, dtype=float)
