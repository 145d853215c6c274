"""ROS 1 and ROS 2 bags, read with no ROS installed."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from sim2real.core.errors import InputError
from sim2real.logs.definitions import BEGINNINGS, FIELDS
from sim2real.logs.layouts import Pick, Picker, Serialiser

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".bag", ".db3", ".mcap")
_REPAIRS = {
    ".active": "it was cut short; run `rosbag reindex` on {}, and rename it to .bag",
    ".zstd": "a compressed bag needs its folder's metadata.yaml; without that, run `unzstd --rm` on {}",
}
_ZSTD = b"\x28\xb5\x2f\xfd"  # how compressed data begins, and no ROS 2 message does
_BATCH = 4096  # messages

Bag = rosbag1.Reader | rosbag2.Reader
Received = tuple[float, Any]
"""When a message was, and the message."""


def bag_parts(path: Path) -> list[Path]:
    """The bag at `path`, or the parts of a split one in that folder; or nothing, if it is no bag."""
    folder = path.parent if path.suffix == ".zstd" else path
    metadata = folder / "metadata.yaml"  # a crash leaves it empty, and a user's notes may have its name
    if metadata.is_file() and b"rosbag2_bagfile_information" in metadata.read_bytes():
        return [folder]
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]  # macOS leaves a `._` beside each
    return [file for file in files if file.suffix in (*SUFFIXES, *_REPAIRS) and ".orig" not in file.suffixes]


@contextmanager
def opened(path: Path) -> Iterator[list[Bag]]:
    part = path
    try:
        with ExitStack() as stack:
            if gc.isenabled():  # its searches for cycles would add half to the time of a long bag
                gc.disable()
                stack.callback(gc.enable)
            bags: list[Bag] = []
            for part in bag_parts(path):
                if part.suffix in _REPAIRS:
                    raise InputError(_REPAIRS[part.suffix].format(part.name))
                version = rosbag1 if part.suffix == ".bag" and part.is_file() else rosbag2
                bags.append(stack.enter_context(version.Reader(part)))
            part = path
            yield bags
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # a damaged bag fails in whichever decoder meets the damage
        repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(part.suffix)
        hint = f" If its recording was cut short, `{repair}` may mend it." if repair else ""
        raise InputError(f"{part} is not a readable bag: {str(error).rstrip('.')}.{hint}") from error


def is_of_ros2(bag: Bag) -> bool:
    return isinstance(bag, rosbag2.Reader)


@cache
def message_types(distribution: Stores) -> Typestore:
    """Our own message definitions, since older ROS 2 bags and rosserial's topics come without theirs."""
    store = get_typestore(distribution)
    for name, fields in (FIELDS | BEGINNINGS).items():
        store.register(get_types_from_msg("\n".join(fields), name.replace("/", "/msg/")))
    return store


def topic_types(bags: list[Bag]) -> dict[str, str]:
    return {c.topic: c.msgtype.replace("/msg/", "/") for bag in bags for c in bag.connections}


def matching_topics(bags: list[Bag], wanted: str, types: tuple[str, ...]) -> list[str]:
    """The topic of that name, or else any that has it in a namespace."""
    topics = sorted(topic for topic, kind in topic_types(bags).items() if kind in types)
    exact = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    return exact or [topic for topic in topics if topic.endswith(f"/{wanted}")]


def find_topic(
    bags: list[Bag], wanted: str, types: tuple[str, ...], role: str, but: str = ""
) -> tuple[str, str]:
    """The full name and the type of the one topic that matches `wanted`. `but` has another role."""
    kinds = topic_types(bags)
    matches = matching_topics(bags, wanted, types)
    if matches == [but]:
        raise InputError(f"{but} holds what the robot did, and not its {role}; set real.topics.{role}")
    others = matching_topics(bags, wanted, tuple(kinds.values()))
    if others and not matches:
        raise InputError(
            f"{others[0]} is a {kinds[others[0]]}, and a {role} is read from {' or '.join(types)}; "
            f"set real.topics.{role}"
        )
    if len(matches) != 1:
        topics = sorted(topic for topic, kind in kinds.items() if kind in types and topic != but)
        problem = "several topics match" if matches else f"no {role} topic matches"
        candidates = ", ".join(matches or topics) or f"none, of type {' or '.join(types)}"
        raise InputError(f"{problem} '{wanted}'; set real.topics.{role}. Candidates: {candidates}")
    return matches[0], kinds[matches[0]]


def rows_of(
    bags: list[Bag], topic: str, values: Callable[[Any], tuple[float, ...]], width: int
) -> np.ndarray:
    """Rows of `width` numbers: when each message was received, and then its `values`."""
    rows = ((time, *values(message)) for time, message in messages(bags, topic))
    return np.fromiter(rows, (float, width))


def picked_rows(bags: list[Bag], picks: dict[str, tuple[Pick, int]]) -> dict[str, np.ndarray]:
    """For each topic, rows of when a message was received, its stamp or 0, and the numbers that are picked.

    `picks` also has how many those are. This is far quicker than `rows_of`, and goes through a bag only once.
    """
    tables = {topic: bytearray() for topic in picks}  # which grows with no second copy
    spans: dict[str, list[tuple[float, float]]] = {topic: [] for topic in picks}
    for bag in bags:
        firsts: dict[str, float] = {}
        lasts: dict[str, float] = {}
        for topic, rows in _picked_batches(bag, picks):
            tables[topic] += rows.data
            firsts.setdefault(topic, rows[0, 0])
            lasts[topic] = rows[-1, 0]
        for topic, first in firsts.items():
            spans[topic].append((first, lasts[topic]))
    for topic in picks:
        _check_is_one_run(spans[topic], topic)
    return {topic: np.frombuffer(tables[topic]).reshape(-1, 2 + width) for topic, (_, width) in picks.items()}


def messages(bags: list[Bag], topic: str) -> Iterator[Received]:
    spans = []
    for bag in bags:
        first = None
        for time, message in _messages(bag, topic):
            first = time if first is None else first
            yield time, message
        if first is not None:
            spans.append((first, time))
    _check_is_one_run(spans, topic)


def _check_is_one_run(spans: list[tuple[float, float]], topic: str) -> None:
    if any(next_start < (start + end) / 2 for (start, end), (next_start, _) in pairwise(sorted(spans))):
        raise InputError(f"its bags overlap in time on {topic}, so they are not one run. Give each as a log")


def _picked_batches(bag: Bag, picks: dict[str, tuple[Pick, int]]) -> Iterator[tuple[str, np.ndarray]]:
    connections = [c for c in bag.connections if c.topic in picks]
    if not connections:  # none would mean all
        return
    pickers = {c.topic: Picker(_serialiser(bag, c.msgtype), *picks[c.topic]) for c in connections}
    received = bag.messages(connections)
    for batch in iter(lambda: list(islice(received, _BATCH)), []):
        for topic, picker in pickers.items():
            own = [each for each in batch if each[0].topic == topic]
            if own:
                times = np.array([nanoseconds for _, nanoseconds, _ in own]) / 1e9
                yield topic, np.column_stack([times, picker.rows([raw for _, _, raw in own])])


def _messages(bag: Bag, topic: str) -> Iterator[Received]:
    connections = [c for c in bag.connections if c.topic == topic]
    if connections:  # none would mean all
        decode = _serialiser(bag, connections[0].msgtype).decode
        for _, nanoseconds, raw in bag.messages(connections):
            yield nanoseconds / 1e9, decode(raw)


def _serialiser(bag: Bag, kind: str) -> Serialiser:
    store = message_types(Stores.ROS2_HUMBLE if is_of_ros2(bag) else Stores.ROS1_NOETIC)
    known = store.get_msgdef(kind)  # whose own decoders do not mind what follows
    is_whole = kind.replace("/msg/", "/") not in BEGINNINGS

    def from_ros1(raw: bytes) -> Any:
        if is_whole:
            return store.deserialize_ros1(raw, kind)
        return known.deserialize_ros1(raw, 0, known.cls, store)[0]

    def from_ros2(raw: bytes) -> Any:
        if raw[:4] == _ZSTD:  # only metadata.yaml says so, and a file may come without that
            raw = zstd.decompress(raw)
        if is_whole:
            return store.deserialize_cdr(raw, kind)
        return known.deserialize_cdr_le(raw[4:], 0, known.cls, store)[0]

    if is_of_ros2(bag):
        return Serialiser(
            from_ros2, lambda message: bytes(store.serialize_cdr(message, kind, little_endian=True))
        )
    return Serialiser(from_ros1, lambda message: bytes(store.serialize_ros1(message, kind)))
