"""Any supported log, as a recording."""

import logging
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.logs.bags import SUFFIXES, bag_parts
from sim2real.logs.marker import is_ours
from sim2real.logs.recording import Recording
from sim2real.logs.runs import runs_in
from sim2real.wheeled.logs.bags import read_bag
from sim2real.wheeled.logs.cleaning import as_logged, only_driving
from sim2real.wheeled.logs.tables import read_tables
from sim2real.wheeled.pose_source import PLAIN, PoseSource
from sim2real.wheeled.settings import LogSettings, Topics
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)


def logged_runs(
    path: Path, spec: RobotSpec, topics: Topics, names: LogSettings, source: PoseSource
) -> list[Recording]:
    """The log at `path`, or each log in that folder, before any cleaning."""
    return [_logged(run, spec, topics, names, source) for run in runs_in(path, names.commands_file)]


def read_log(
    path: Path, spec: RobotSpec, topics: Topics, names: LogSettings, source: PoseSource = PLAIN
) -> Recording:
    """Read one log, and clean it."""
    return only_driving(_logged(path, spec, topics, names, source), spec)


def _logged(path: Path, spec: RobotSpec, topics: Topics, names: LogSettings, source: PoseSource) -> Recording:
    if not path.exists():
        raise InputError(f"no log at {path}")
    if bag_parts(path) and not (path / names.commands_file).exists():
        commands, poses = read_bag(path, spec, topics, names, source)
    elif path.is_dir() or path.suffix.lower() in (".csv", ".tsv", ".txt"):
        commands, poses = read_tables(path, names, spec, topics, source)
        if topics.pose_frames and not is_ours(path):
            log.warning("%s: real.topics.pose_frames is for ROS and bags; a table's tf is not read", path)
    else:
        raise InputError(f"{path} is not a log: give a bag ({', '.join(SUFFIXES)}) or CSV files")
    try:
        return as_logged(str(path), commands, poses)
    except InputError as error:
        if "overlap" not in str(error):
            raise
        offset = names.command_offset + np.nanmin(poses[:, 0]) - np.nanmin(commands[:, 0])
        raise InputError(f"{error}. If they began together, set log.command_offset={offset:.1f}") from None
