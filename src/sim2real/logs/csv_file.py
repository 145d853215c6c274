"""Columns of numbers from a CSV file, as people and their tools save them."""

import csv
import io
import os
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.logs.csv_headings import Column, Header, cells_of, find_header

LARGEST_FILE = 4 * 2**30
_TITLE_LINES = 100
_LONGEST_LINE = 100_000
_CHUNK_ROWS = 100_000
_ISO_DATE = r"\d{4}-\d\d-\d\d[T ]\d"
_NUMERIC = re.compile(r"[-+.]*\d")
_NUMBER = re.compile(rf"[-+.,\deE]*\d\.?|{_ISO_DATE}.*")
_MOST_JOINED, _FEWEST_ROWS = 10, 10  # files in one; and rows in each, for time's starting over to show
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
        of_no_account = np.isnan(rows[:, -1]) | pd.DataFrame(rows).duplicated()  # another topic's, or a copy
        times = np.where(of_no_account, np.nan, rows[:, 0])
        self._check_is_one_run(times, body.repeats or _restarts(times), header)
        sizes = [1 if dated else header.sizes[0], *header.sizes[1:]]
        rows = rows[~np.isnan(rows).all(axis=1)] * [size or 1 for size in sizes]
        return Table(header.layout, rows, list(map(bool, sizes)))

    def _rows(self, body: "_Body", header: Header) -> tuple[np.ndarray, bool]:
        """One for each line; and whether the first column holds dates."""
        headings = header.headings
        wanted = header.wanted
        # One name more than there are headings, to notice a row whose cells do not line up with them.
        chunks = pd.read_csv(
            body, sep=header.separator, names=range(len(headings) + 1), dtype=str, skip_blank_lines=False,
            index_col=False, skipinitialspace=True, chunksize=_CHUNK_ROWS,
        )  # fmt: skip
        parts = [np.zeros((0, len(wanted)))]
        unread = []
        count = 0
        dated = ends_mid_number = False
        for chunk in chunks:
            surplus = chunk[len(headings)].dropna()
            if surplus.size:
                raise InputError(
                    f"{self.path}, line {header.lines + surplus.index[0] + 1}: "
                    f"it has more cells than headings, ending '{surplus.iloc[0]}'"
                )
            cells = [chunk[i].str.strip().replace("", None) for i in wanted]
            parts.append(np.column_stack([_numbers(texts) for texts in cells]))
            for texts, numbers, i in zip(cells, parts[-1].T, wanted, strict=True):
                unread += [
                    (row, text, headings[i]) for row, text in texts[np.isnan(numbers)].dropna()[:2].items()
                ]
            count = count + len(chunk)
            dated = dated or _holds_dates(cells[0])
            widths = chunk[len(headings) - 1].iloc[-20:].fillna("").str.len()
            ends_mid_number = len(widths) == 20 and widths.iloc[-1] < widths.iloc[:-1].min()
        cut_short = not self._ends_its_last_line()
        unread = [cell for cell in unread if not (cut_short and cell[0] == count - 1)]
        if unread:
            row, text, heading = min(unread)
            raise InputError(
                f"{self.path}, line {header.lines + row + 1}: '{text}' in column {heading} is not a number"
            )
        return np.concatenate(parts)[: -1 if cut_short and (self.ours or ends_mid_number) else None], dated

    def _ends_its_last_line(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() in b"\r\n"

    def _check_is_one_run(self, times: np.ndarray, repeats: list[int], header: Header) -> None:
        """Files that were joined may each have counted time from zero, and sorting would shuffle them."""
        parts = zip([0, *repeats], np.split(times, repeats), strict=True)
        spans = sorted((*_span(part), row) for row, part in parts if np.isfinite(part).any())
        for (start, end, row), (next_start, _, next_row) in pairwise(spans):
            if next_start < (start + end) / 2:
                raise InputError(
                    f"{self.path}, line {header.lines + max(row, next_row) + 1}: time starts over. "
                    "Split it there, and give each part as a log"
                )


class _Body(io.TextIOBase):
    """The lines under the headings, with comments and repeats of the headings left blank."""

    def __init__(self, file: TextIO, header: Header, top: list[str]) -> None:
        self._lines = enumerate(islice(file, header.lines, None))
        self._header = header
        self._titles = {line.strip(_PADDING) for line in top[: header.lines]} - {""}
        first_cells = (line.split(header.separator)[0].strip(' "') for line in top[header.lines :])
        self._begins_with_text = header.wanted[0] > 0 and not any(map(_NUMBER.fullmatch, first_cells))
        self.repeats: list[int] = []
        """The rows where the headings came again."""

    def read(self, size: int | None = -1) -> str:
        return "".join(self._row(number, line) for number, line in islice(self._lines, 1000))

    def _row(self, number: int, line: str) -> str:
        if line.strip(_PADDING) in self._titles:
            self.repeats.append(number)
            return "\n"
        return self._without_comment(line) if "#" in line else line

    def _without_comment(self, line: str) -> str:
        """A `#` is text, such as a lap's number, if the row needs what comes after it."""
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


def _restarts(times: np.ndarray) -> list[int]:
    """The rows where time leaps back and goes on from there. A stray stamp is none, nor is a shuffle."""
    (rows,) = np.nonzero(np.isfinite(times))
    if len(rows) < 2 * _FEWEST_ROWS:
        return []
    leaps = 1 + np.flatnonzero(np.diff(times[rows]) < -np.ptp(_span(times)) / 4)
    are_few = len(leaps) <= _MOST_JOINED and np.diff([0, *leaps, len(rows)]).min() >= _FEWEST_ROWS
    return rows[leaps].tolist() if are_few else []


def _span(times: np.ndarray) -> list[float]:
    """Of all but the strays."""
    return np.nanpercentile(times, [5, 95], method="nearest").tolist()


def _holds_dates(texts: pd.Series) -> bool:
    return bool(texts.dropna()[:1].str.match(_ISO_DATE).any())


def _numbers(texts: pd.Series) -> np.ndarray:
    texts = texts.str.replace(",", ".")  # a decimal comma
    if _holds_dates(texts):
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=float)
    return np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float)
