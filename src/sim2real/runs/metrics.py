"""Each epoch's figures, to progress.csv and to TensorBoard."""

import csv
import io
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from sim2real.core.files import write_atomically

Row = dict[str, Any]
"""An epoch's figures, always under the same keys. None is one that was not measured."""


class Metrics:
    """Begins from the backup's rows, dropping what a killed process logged after its last backup."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self._path, self._empty = folder / "progress.csv", not rows
        write_atomically(self._path, _lines(rows, header=True).encode())
        self._board = SummaryWriter(folder, purge_step=rows[-1]["steps"] + 1 if rows else 0)

    def add(self, row: Row) -> None:
        with self._path.open("a") as file:
            file.write(_lines([row], header=self._empty))
        self._empty = False
        for name, value in row.items():
            if isinstance(value, float):
                self._board.add_scalar(name, value, row["steps"])

    def close(self) -> None:
        self._board.close()


def _lines(rows: list[Row], header: bool) -> str:
    text = io.StringIO()
    if rows:
        writer = csv.DictWriter(text, list(rows[-1]), lineterminator="\n")
        if header:
            writer.writeheader()
        writer.writerows(rows)
    return text.getvalue()
