"""Take numbers from many serialised messages at once.

A robot's messages on one topic differ, as a rule, only in their numbers. So one is decoded, to learn where
those lie, and any other that has the same bytes elsewhere is read as a row of an array.
"""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Pick = Callable[[Any], Sequence[float]]
"""Gives some of a message's 64-bit floats as they are, and NaN for any that it lacks."""

_MOST_LAYOUTS = 16
_STAMP = 4  # bytes before a header's stamp: ROS 1's `seq`, or ROS 2's encapsulation
_MARK = math.pi * 1e100  # its multiples are like no bytes that a message has


class Serialiser(NamedTuple):
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]


class Picker:
    """Reads one topic's messages as rows of a stamp, which is 0 with no header, and what `pick` gives."""

    def __init__(self, serialiser: Serialiser, pick: Pick, width: int) -> None:
        self._serialiser = serialiser
        self._pick = pick
        self._width = width
        self._layouts: list[_Layout] = []

    def rows(self, messages: list[bytes]) -> np.ndarray:
        rows = np.empty((len(messages), 1 + self._width))
        data = np.frombuffer(b"".join(messages), np.uint8)
        lengths = np.fromiter(map(len, messages), int)
        starts = lengths.cumsum() - lengths
        left = np.arange(len(messages))
        for number in range(_MOST_LAYOUTS):
            if not len(left):
                break
            if number == len(self._layouts):
                self._layouts.append(_layout_of(messages[left[0]], self._serialiser, self._pick))
            layout = self._layouts[number]
            if len(data) >= len(layout.pattern):
                long = left[lengths[left] >= len(layout.pattern)]
                beginnings = sliding_window_view(data, len(layout.pattern))[starts[long]]
                fits = layout.fits(beginnings)
                rows[long[fits]] = layout.rows(beginnings)[fits]
                left = np.setdiff1d(left, long[fits], assume_unique=True)
        for row in left.tolist():
            message = self._serialiser.decode(messages[row])
            rows[row] = stamp_of(message) if hasattr(message, "header") else 0, *self._pick(message)
        return rows


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


class _Layout(NamedTuple):
    """How some messages begin, up to the last number that is picked, if any is."""

    pattern: np.ndarray
    """Their bytes."""
    mask: np.ndarray
    """255 at the bytes that they must share, and 0 at stamps, numbers and padding."""
    is_stamped: bool
    offsets: list[int | None]
    """Of each picked number that they have."""

    def fits(self, beginnings: np.ndarray) -> np.ndarray:
        return ((beginnings ^ self.pattern) & self.mask).max(axis=1) == 0

    def rows(self, beginnings: np.ndarray) -> np.ndarray:
        def at(offset: int, kind: str) -> np.ndarray:
            return beginnings[:, offset : offset + np.dtype(kind).itemsize].view(kind)[:, 0]

        rows = np.full((len(beginnings), 1 + len(self.offsets)), np.nan)
        rows[:, 0] = at(_STAMP, "<i4") + at(_STAMP + 4, "<u4") / 1e9 if self.is_stamped else 0
        for column, offset in enumerate(self.offsets, 1):
            if offset is not None:
                rows[:, column] = at(offset, "<f8")
        return rows


def _layout_of(raw: bytes, serialiser: Serialiser, pick: Pick) -> _Layout:
    """Mark each of a message's floats, and see which marks are picked, and where they are encoded."""
    marks: list[float] = []
    message = _marked(serialiser.decode(raw), marks)
    pattern = serialiser.encode(message)
    places = {mark: pattern.index(struct.pack("<d", mark)) for mark in marks}
    offsets = [None if math.isnan(number) else places[number] for number in pick(message)]
    length = max((offset + 8 for offset in offsets if offset is not None), default=len(pattern))
    mask = np.full(len(pattern), 255, np.uint8)
    for offset in places.values():
        mask[offset : offset + 8] = 0
    is_stamped = hasattr(message, "header")
    if is_stamped:
        mask[0 if hasattr(message.header, "seq") else _STAMP : _STAMP + 8] = 0
    for offset in np.flatnonzero(mask[:length]).tolist():
        if not pattern[offset] and _is_padding(pattern, offset, serialiser):
            mask[offset] = 0
    return _Layout(np.frombuffer(pattern, np.uint8)[:length], mask[:length], is_stamped, offsets)


def _marked(part: Any, marks: list[float]) -> Any:
    """A copy with a new mark for each float. Those are added to `marks`."""
    if isinstance(part, float):
        marks.append(_MARK * (1 + len(marks)))
        return marks[-1]
    if isinstance(part, np.ndarray) and part.dtype.kind == "f":
        return np.array(_marked(part.tolist(), marks), float)
    if isinstance(part, list):
        return [_marked(each, marks) for each in part]
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{each.name: _marked(getattr(part, each.name), marks) for each in fields(part)})
    return part


def _is_padding(pattern: bytes, offset: int, serialiser: Serialiser) -> bool:
    """Whether a byte makes no difference. ROS 2 leaves there whatever was in its memory."""
    changed = pattern[:offset] + b"\x01" + pattern[offset + 1 :]
    try:
        return serialiser.encode(serialiser.decode(changed)) == pattern
    except Exception:  # a wrong length fails in whichever way the decoder meets it
        return False
