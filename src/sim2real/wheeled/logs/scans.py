"""A log's scans, where it has any, and how old its poses were when they arrived."""

import logging
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.frames import TYPES, FrameTree
from sim2real.logs import bags
from sim2real.logs.layouts import stamp_of
from sim2real.logs.marker import is_ours
from sim2real.wheeled import mount
from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.messages import POSE_TYPES
from sim2real.wheeled.pose_source import PoseSource
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.settings import Topics
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)

SCAN_TYPES = ("sensor_msgs/LaserScan",)
_MOST = 1500  # messages of each topic, from the start of a log


class ScanLog(NamedTuple):
    times: list[float]
    scans: list[Scan]
    lidar: Lidar
    """Mounted as the log's tf says, or else as the config does."""
    pose_age: float | None = None
    """The poses' median time from stamp to arrival (s)."""


def read_scans(path: Path, spec: RobotSpec, topics: Topics, source: PoseSource) -> ScanLog:
    """Read the first scans of a recording or of a bag. Any other log has none."""
    table = path / "scans.csv"
    if path.is_dir() and is_ours(path) and table.exists():
        rows = _rows_of(table)
        return ScanLog([row[0] for row in rows], list(map(Scan.from_row, rows)), spec.lidar)
    if not bags.bag_parts(path):
        return ScanLog([], [], spec.lidar)
    with bags.opened(path) as parts:
        poses = _first(parts, topics.pose, POSE_TYPES)
        scans = _first(parts, topics.scan, SCAN_TYPES)
        tree = tree_of(parts)
    ages = [time - stamp_of(message) for time, message in poses]
    lidar = spec.lidar
    frame = scans[0][1].header.frame_id if scans else ""
    tracked = getattr(poses[0][1], "child_frame_id", "") if poses else ""
    found = (
        None if mount.is_base(frame) else mount.mounted(lidar, spec.base_link, source, tree, frame, tracked)
    )
    if found:
        lidar = found
        disagreement = mount.disagreement(found, spec.lidar)
        if disagreement:
            log.warning("%s: %s", path, disagreement)
    times = [time for time, _ in scans]
    age = float(np.median(ages)) if ages else None
    return ScanLog(times, [Scan.of(message) for _, message in scans], lidar, age)


def _rows_of(table: Path) -> list[np.ndarray]:
    """Read the first rows of a `scans.csv`. A last line that was cut short is left out."""
    try:
        with table.open() as lines:
            whole = (line for line in islice(lines, 1, _MOST) if line.endswith("\n"))
            rows = [np.array(line.replace(",", " ").split(), float) for line in whole]
        if any(len(row) < len(Scan._fields) for row in rows):
            raise ValueError("a row lacks some of its columns")
    except ValueError as error:
        raise InputError(f"{table} is damaged ({error}); delete it to do without") from error
    return rows


def tree_of(parts: list[bags.Bag]) -> FrameTree:
    """Give the tree of frames as it stood near the start of a bag."""
    tree = FrameTree()
    for name in ("tf_static", "tf"):
        for _, message in _first(parts, name, TYPES):
            tree.add(message.transforms)
    return tree


def _first(parts: list[bags.Bag], wanted: str | None, types: tuple[str, ...]) -> list[bags.Received]:
    """Read the first messages of the topic `wanted`; or none, unless just one topic matches."""
    matches = bags.matching_topics(parts, wanted, types) if wanted else []
    return list(islice(bags.messages(parts, matches[0]), _MOST)) if len(matches) == 1 else []
