"""Any supported log, as a clean recording."""

from pathlib import Path

from sim2real.core.errors import InputError
from sim2real.recordings.bags import SUFFIXES, bag_parts, read_bag
from sim2real.recordings.recording import Recording
from sim2real.recordings.settings import LogSettings
from sim2real.recordings.tables import read_tables
from sim2real.robots.settings import Topics
from sim2real.robots.spec import RobotSpec


def read_log(path: Path, spec: RobotSpec, topics: Topics, names: LogSettings) -> Recording:
    if not path.exists():
        raise InputError(f"no log at {path}")
    if bag_parts(path) and not (path / names.commands_file).exists():
        commands, poses = read_bag(path, topics.command, topics.pose)
        commands[:, 1:] = topics.from_twist(commands[:, 1:], spec)
    elif path.is_dir() or path.suffix.lower() in (".csv", ".tsv", ".txt"):
        commands, poses = read_tables(path, names, spec, topics)
    else:
        raise InputError(f"{path} is not a log: give a bag ({', '.join(SUFFIXES)}) or CSV files")
    return Recording.clean(str(path), commands, poses, spec)
