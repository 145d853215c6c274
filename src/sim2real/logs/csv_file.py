"""Columns of numbers from a CSV file, as people and their tools save them.

A file is UTF-8, with commas, semicolons, tabs or spaces between its cells. It may have titles, `#` comments
and text columns, and a row of units under its headings. A comma within a number is a decimal comma.
"""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.logs.csv_headings import Column, Header, cells_of, find_header

LARGEST_FILE = 4 * 2**30
_TITLE_LINES = 100
_LONGEST_LINE = 100_000
_BLOCK = 2**20  # characters
_ISO_DATE = r"\d{4}-\d\d-\d\d[T ]\d"
_NUMERIC = re.compile(r"[-+.]*\d")
_NUMBER = re.compile(rf"[-+.,\deE]*\d\.?|{_ISO_DATE}.*")
_MOST_JOINED = 10  # files in one
_FEWEST_ROWS = 10  # in each of those, for time's starting over to show
_PADDING = "\ufeff \t\r\n"


class Table(NamedTuple):
    layout: int
    rows: np.ndarray
    """Empty cells are NaN."""
    in_si: list[bool]
    """For each column, whether its unit is known, from its heading or because it holds dates."""


class CsvFile(NamedTuple):
    path: Path
    ours: bool = False
    """`record` ends every line, so in its files a last line with no end was cut short by a crash."""
    advice: str = "the `log` section of the config can name other files and columns"
    """For when the file, or a column, is missing."""

    def read(self, layouts: Sequence[Sequence[Column]]) -> Table:
        """The columns of whichever layout the file has. The first of them is time."""
        if not self.path.is_file():
            raise InputError(f"{self.path} is missing; {self.advice}")
        if self.path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{self.path} is over {LARGEST_FILE >> 30} GB; split it, and give each part as a log"
            )
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                top = [file.readline(_LONGEST_LINE) for _ in range(_TITLE_LINES)]
                header = find_header(self.path, top, layouts, self.advice)
                file.seek(0)
                body = _Body(file, header, top)
                rows, dated = self._rows(body, header)
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text: {error}") from error
        except (pd.errors.ParserError, csv.Error) as error:
            raise InputError(f"{self.path} is not a readable table: {error}") from error
        times = _own_times(rows)
        self._check_is_one_run(times, body.repeats or _restarts(times), header)
        sizes = [1 if dated else header.sizes[0], *header.sizes[1:]]
        is_blank = np.isnan(rows).all(axis=1)
        if is_blank.any():
            rows = rows[~is_blank]
        rows *= [size or 1 for size in sizes]
        return Table(header.layout, rows, list(map(bool, sizes)))

    def _rows(self, body: "_Body", header: Header) -> tuple[np.ndarray, bool]:
        """Read a row for each line, and say whether the first column holds dates."""
        table = bytearray()  # which grows with no second copy
        count = 0
        dated = False
        for block, is_last in body.blocks():
            rows = None if is_last else _plain_rows(block, header)
            if rows is None:
                cells = self._cells(body.cleaned(block, count), header, count)
                rows = self._numbers_in(
                    cells, header, is_cut_short=is_last and not self._ends_its_last_line()
                )
                dated = dated or _holds_dates(cells[header.wanted[0]].str.strip().replace("", None))
            table += rows.tobytes()
            count += len(rows)
        return np.frombuffer(table).reshape(-1, len(header.wanted)), dated

    def _cells(self, block: str, header: Header, first_row: int) -> pd.DataFrame:
        """The texts of a block's cells, by line of the file."""
        # One name more than there are headings, to notice a row whose cells do not line up with them.
        width = len(header.headings)
        cells = pd.read_csv(
            io.StringIO(block), sep=header.separator, names=range(width + 1), dtype=str,
            skip_blank_lines=False, index_col=False, skipinitialspace=True,
        )  # fmt: skip
        cells.index += header.lines + first_row + 1
        surplus = cells[width].dropna()
        if surplus.size:
            raise InputError(
                f"{self.path}, line {surplus.index[0]}: it has more cells than headings, "
                f"ending '{surplus.iloc[0]}'"
            )
        return cells

    def _numbers_in(self, cells: pd.DataFrame, header: Header, is_cut_short: bool) -> np.ndarray:
        """Parse the wanted columns. A last line with no end may be anything, and may be left out."""
        columns = [cells[place].str.strip().replace("", None) for place in header.wanted]
        rows = np.column_stack([_numbers(texts) for texts in columns])
        unread = [
            (line, text, header.headings[place])
            for texts, numbers, place in zip(columns, rows.T, header.wanted, strict=True)
            for line, text in texts[np.isnan(numbers)].dropna()[:1].items()
            if not (is_cut_short and line == cells.index[-1])
        ]
        if unread:
            line, text, heading = min(unread)
            raise InputError(f"{self.path}, line {line}: '{text}' in column {heading} is not a number")
        widths = cells[len(header.headings) - 1].iloc[-20:].fillna("").str.len()
        ends_mid_number = len(widths) == 20 and widths.iloc[-1] < widths.iloc[:-1].min()
        return rows[:-1] if is_cut_short and (self.ours or ends_mid_number) else rows

    def _ends_its_last_line(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() in b"\r\n"

    def _check_is_one_run(self, times: np.ndarray, repeats: list[int], header: Header) -> None:
        """Refuse a file of joined runs that each count time from zero, which sorting would shuffle."""
        parts = zip([0, *repeats], np.split(times, repeats), strict=True)
        spans = sorted((*_span(part), row) for row, part in parts if np.isfinite(part).any())
        for (start, end, row), (next_start, _, next_row) in pairwise(spans):
            if next_start < (start + end) / 2:
                raise InputError(
                    f"{self.path}, line {header.lines + max(row, next_row) + 1}: time starts over. "
                    "Split it there, and give each part as a log"
                )


class _Body:
    """The lines under the headings."""

    def __init__(self, file: TextIO, header: Header, top: list[str]) -> None:
        for _ in range(header.lines):
            file.readline()
        self._file = file
        self._header = header
        self._titles = {line.strip(_PADDING) for line in top[: header.lines]} - {""}
        first_cells = (line.split(header.separator)[0].strip(' "') for line in top[header.lines :])
        self._begins_with_text = header.wanted[0] > 0 and not any(map(_NUMBER.fullmatch, first_cells))
        self.repeats: list[int] = []
        """The rows where the headings came again."""

    def blocks(self) -> Iterator[tuple[str, bool]]:
        """Whole lines, many at a time; and whether they are the last, which are never only a few."""
        block = self._block()
        following = self._block()
        while len(following) >= _BLOCK:
            yield block, False
            block = following
            following = self._block()
        yield block + following, True

    def cleaned(self, block: str, first_row: int) -> str:
        """The block, with its comments and any repeats of the headings left blank."""
        return "".join(self._row(number, line) for number, line in enumerate(io.StringIO(block), first_row))

    def _block(self) -> str:
        block = self._file.read(_BLOCK) + self._file.readline()
        if '"' in block and block.count('"') % 2:  # a quoted cell may go on over lines
            block += "".join(_through_a_quote(self._file))
        return block

    def _row(self, number: int, line: str) -> str:
        if line.strip(_PADDING) in self._titles:
            self.repeats.append(number)
            return "\n"
        return self._without_comment(line) if "#" in line else line

    def _without_comment(self, line: str) -> str:
        """The line, less any comment. A `#` is text, such as a lap's number, if the row needs the rest."""
        is_marked = line.lstrip().startswith("#")
        if is_marked and not self._begins_with_text:
            return "\n"
        shortened = [line[: mark.start()] + "\n" for mark in re.finditer("#", line)]
        return next(filter(self._is_row, [line, *shortened[::-1]]), "\n" if is_marked else line)

    def _is_row(self, line: str) -> bool:
        cells = cells_of(line.rstrip(), self._header.separator)
        wanted = self._header.wanted
        return (
            max(wanted) < len(cells) <= len(self._header.headings)
            and bool(_NUMERIC.match(cells[wanted[0]]))
            and not any("#" in cells[place] for place in wanted)
        )


def _through_a_quote(file: TextIO) -> Iterator[str]:
    """The lines up to one that closes a quote."""
    for line in iter(file.readline, ""):
        yield line
        if line.count('"') % 2:
            return


def _plain_rows(block: str, header: Header) -> np.ndarray | None:
    """The wanted columns, if each line has all of its cells, and those hold numbers or nothing.

    That is so of nearly all of a long log, and Arrow reads it many times as fast as cells of text are read.
    """
    import pyarrow as pa
    import pyarrow.csv

    if "#" in block:
        return None
    wanted = [str(place) for place in header.wanted]
    names = [str(place) for place in range(len(header.headings))]
    has_decimal_commas = header.separator != "," and "," in block
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(block)),
            pyarrow.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.float64()),
                include_columns=wanted,
                decimal_point="," if has_decimal_commas else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    return np.column_stack([column.to_numpy() for column in table.columns])


def _own_times(rows: np.ndarray) -> np.ndarray:
    """Each row's time; or NaN, for one that is another topic's, or a copy."""
    times = np.where(np.isnan(rows[:, -1]), np.nan, rows[:, 0])
    if (np.diff(times) > 0).all():
        return times
    shared = np.flatnonzero(pd.Series(times).duplicated(keep=False) & ~np.isnan(times))
    times[shared[pd.DataFrame(rows[shared]).duplicated()]] = np.nan
    return times


def _restarts(times: np.ndarray) -> list[int]:
    """The rows where time leaps back and goes on from there. A stray stamp is none, nor is a shuffle."""
    (rows,) = np.nonzero(np.isfinite(times))
    if len(rows) < 2 * _FEWEST_ROWS:
        return []
    leaps = 1 + np.flatnonzero(np.diff(times[rows]) < -np.ptp(_span(times)) / 4)
    are_few = len(leaps) <= _MOST_JOINED and np.diff([0, *leaps, len(rows)]).min() >= _FEWEST_ROWS
    return rows[leaps].tolist() if are_few else []


def _span(times: np.ndarray) -> list[float]:
    """The first and the last time, leaving out strays."""
    return np.nanpercentile(times, [5, 95], method="nearest").tolist()


def _holds_dates(texts: pd.Series) -> bool:
    return bool(texts.dropna()[:1].str.match(_ISO_DATE).any())


def _numbers(texts: pd.Series) -> np.ndarray:
    texts = texts.str.replace(",", ".")  # a decimal comma
    if _holds_dates(texts):
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=float)
    return np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float)
