"""Find the columns that are wanted among a CSV file's headings, and the units that those name."""

import csv
import math
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from sim2real.core.errors import InputError

TO_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_TIMES = {
    "s|secs?|seconds?": 1,
    "ms|msecs?|milliseconds?": 1e-3,
    "[uµμ]s|[uµμ]secs?|microseconds?": 1e-6,
    "ns|nsecs?|nanoseconds?": 1e-9,
}
_MEASURES = {
    "m|meters?|metres?": 1,
    "cm": 1e-2,
    "mm": 1e-3,
    "rad|radians?": 1,
    "[°º]|degs?|degrees?": math.pi / 180,
}
_RATES = {f"(?:{unit})(?: ?/ ?|_|p|_per_)s(?:ec)?": size for unit, size in _MEASURES.items()}
_MOTIONS = _MEASURES | _RATES | {"1/s|ms": 1, "km/h|kmh|kph": 1 / 3.6}  # `v_ms` is in m/s
_BRACKETED = r" *[\[(] ?({}) ?[\])]"


class Column(NamedTuple):
    label: str
    patterns: tuple[str, ...]
    """Each matches a whole heading, in any case; the first that any heading does, counts. A group captures
    the unit."""
    is_time: bool = False

    @property
    def units(self) -> dict[str, float]:
        """The size of each that it may be in, by the unit's pattern."""
        return _TIMES if self.is_time else _MOTIONS

    def size_of(self, unit: str) -> float | None:
        return next((size for pattern, size in self.units.items() if re.fullmatch(pattern, unit, re.I)), None)


def column(name: str, is_time: bool = False) -> Column:
    """A column headed `x`, `x [mm]` or `x (mm)`; or else `x_mm` or `x/mm`. An unknown unit does not match."""
    own = re.escape(name)
    units = "|".join(_TIMES if is_time else _MOTIONS)
    patterns = f"{own}(?:{_BRACKETED.format(units)})?", f"{own}(?:_| +| ?/ ?|(?=[°º]))({units})"
    return Column(name, patterns, is_time)


class Header(NamedTuple):
    layout: int
    separator: str
    headings: list[str]
    wanted: list[int]
    sizes: list[float | None]
    """Of each wanted column's unit, in SI units, where the file names it."""
    lines: int
    """How many there are before the first row."""


def cells_of(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_header(path: Path, lines: list[str], layouts: Sequence[Sequence[Column]], advice: str) -> Header:
    """Look past any titles for the line that names a layout's columns. Failing that, a comment may."""
    missing = [wanted.label for wanted in layouts[0]]
    for number, line in sorted(enumerate(lines, 1), key=lambda entry: entry[1].startswith("#")):
        for separator, (choice, layout) in product(",;\t ", enumerate(layouts)):
            headings = cells_of(line.lstrip("# "), separator)
            if line.startswith(f"#{separator}") and separator != " ":  # the heading of a row's number
                headings[0] = "#"
            found = [_matches(wanted, headings) for wanted in layout]
            pairs = zip(layout, found, strict=True)
            absent = [_absent(wanted, headings) for wanted, places in pairs if not places]
            if absent:
                missing = min(missing, absent, key=len) if any(found) else missing
                continue
            rivals = max(found, key=len)
            if len(rivals) > 1:
                named = ", ".join(headings[place] for place in rivals)
                raise InputError(f"{path} has several columns that could be meant: {named}")
            wanted, sizes = zip(*(places.popitem() for places in found), strict=True)
            header = Header(choice, separator, headings, list(wanted), list(sizes), number)
            return _with_units_row(header, layout, lines[number]) if lines[number:] else header
    raise InputError(f"{path} has no column {', '.join(missing)}; {advice}")


def _matches(wanted: Column, headings: list[str]) -> dict[int, float | None]:
    """The headings that match a column, by their place, each with the size of its unit."""
    for pattern in wanted.patterns:
        matches = {place: re.fullmatch(pattern, heading, re.I) for place, heading in enumerate(headings)}
        if any(matches.values()):
            return {place: _size_in(match, wanted) for place, match in matches.items() if match}
    return {}


def _absent(wanted: Column, headings: list[str]) -> str:
    pattern = re.escape(wanted.label) + _BRACKETED.format(".*")
    near = next((heading for heading in headings if re.fullmatch(pattern, heading, re.I)), None)
    return f"{wanted.label} ('{near}' has an unknown unit)" if near else wanted.label


def _size_in(heading: re.Match[str], wanted: Column) -> float | None:
    named = re.search(_BRACKETED.format("|".join(wanted.units)) + "$", heading[0], re.I) or heading
    return wanted.size_of(named[1]) if named.lastindex else None


def _with_units_row(header: Header, layout: Sequence[Column], line: str) -> Header:
    """The header, with the units in `line` taken in, if that is a row of units."""
    cells = dict(enumerate(cells_of(line.lstrip("# "), header.separator)))
    units = [cells.get(place, "").strip("[]()- ") for place in header.wanted]
    sizes = list(map(Column.size_of, layout, units))
    if not any(sizes) or any(unit and not size for unit, size in zip(units, sizes, strict=True)):
        return header
    sizes = [in_heading or below for in_heading, below in zip(header.sizes, sizes, strict=True)]
    return header._replace(sizes=sizes, lines=header.lines + 1)
