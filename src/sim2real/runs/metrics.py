"""Each epoch's metrics, to progress.csv and to TensorBoard."""

import csv
import io
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from sim2real.core.files import append, write_atomically

EpochResult = TypedDict(
    "EpochResult",
    {
        "steps": int,  # of the whole training so far
        "phase": str,
        "return": float | None,  # the mean of the episodes that ended in this epoch
        "cost": float | None,
        "estimated_cost": float,  # of an episode, from this epoch's cost per step
        "episode_length": float | None,
        "evaluation_return": float | None,
        "evaluation_cost": float | None,
    },
)
"""None is a value that was not measured. The algorithm's statistics follow, and then the task's terms."""


class Row(EpochResult):
    """A line of progress.csv. Its keys are stored names."""

    epoch: int
    seconds: float


class MetricsWriter:
    """Writes each epoch's row. It begins from the backup's rows, and drops any that came after those."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self._table = folder / "progress.csv"
        self._rows = list(rows)
        self._events = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write_table()
        self._send(file_version="brain.Event:2")
        self._send(step=rows[-1]["steps"] + 1 if rows else 0, session_log={"status": "START"})

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if row.keys() <= self._columns.keys():
            append(self._table, _lines([row], self._columns))
        else:  # as when a stage of a curriculum brings a new term
            self._write_table()
        scalars = [{"tag": name, "simple_value": x} for name, x in row.items() if isinstance(x, float)]
        self._send(step=row["steps"], summary={"value": scalars})

    def _write_table(self) -> None:
        self._columns = {name: name for row in self._rows for name in row}
        write_atomically(
            self._table, _lines([self._columns, *self._rows], self._columns) if self._rows else b""
        )

    def _send(self, **event: Any) -> None:
        """Append an event for TensorBoard. `SummaryWriter` would meet a full disk with a traceback."""
        record = io.BytesIO()
        RecordWriter(record).write(Event(wall_time=time.time(), **event).SerializeToString())
        append(self._events, record.getvalue())


def _lines(rows: Iterable[Mapping[str, Any]], columns: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.DictWriter(text, list(columns), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
