"""Any supported log, as a clean recording."""

import logging
from pathlib import Path

from sim2real.core.errors import InputError
from sim2real.recordings.bags import SUFFIXES, bag_parts, read_bag
from sim2real.recordings.recording import Recording
from sim2real.recordings.settings import LogSettings
from sim2real.recordings.tables import read_tables
from sim2real.recordings.writer import is_ours
from sim2real.robots.settings import Topics
from sim2real.robots.spec import RobotSpec

log = logging.getLogger(__name__)


def read_log(path: Path, spec: RobotSpec, topics: Topics, names: LogSettings) -> Recording:
    if not path.exists():
        raise InputError(f"no log at {path}")
    if bag_parts(path) and not (path / names.commands_file).exists():
        commands, poses = read_bag(path, spec, topics)
    elif path.is_dir() or path.suffix.lower() in (".csv", ".tsv", ".txt"):
        commands, poses = read_tables(path, names, spec, topics)
    else:
        raise InputError(f"{path} is not a log: give a bag ({', '.join(SUFFIXES)}) or CSV files")
    if topics.pose_frames and not is_ours(path):
        log.warning("%s: real.topics.pose_frames is for the live link; a log's tf is not read", path)
    return Recording.clean(str(path), commands, poses, spec)
