"""Any supported log, as recordings."""

from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.logs import lerobot
from sim2real.jointed.logs.bags import read_bag
from sim2real.jointed.logs.checks import check_not_copied
from sim2real.jointed.logs.tables import COMMANDS_FILE, read_tables
from sim2real.jointed.logs.units import Logged, in_radians
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings, Topics
from sim2real.logs.bags import SUFFIXES, bag_parts
from sim2real.logs.recording import Recording
from sim2real.logs.runs import runs_in

_LONGEST_GAP = 0.25  # seconds; a joint can do much in that


def read_logs(path: Path, rig: JointRig, topics: Topics, settings: LogSettings) -> list[Recording]:
    """Each run of the log at `path`, or of the logs in that folder."""
    if not path.exists():
        raise InputError(f"no log at {path}")
    datasets = [info.parents[1] for info in sorted(path.glob("**/meta/info.json"))] if path.is_dir() else []
    logs = [list(lerobot.read_dataset(each, rig.tree.names)) for each in datasets]
    logs = logs or [[_logged(run, rig, topics, settings) for run in runs_in(path, COMMANDS_FILE)]]
    if not all(logs):
        raise InputError(f"{path} holds no episode")
    for runs in logs:
        check_not_copied(runs)
    return [_recording(run, rig) for runs in logs for run in in_radians(runs, rig, settings, bool(datasets))]


def _logged(path: Path, rig: JointRig, topics: Topics, settings: LogSettings) -> Logged:
    if bag_parts(path) and not (path / COMMANDS_FILE).exists():
        return read_bag(path, rig, topics, settings)
    if not path.is_dir():
        raise InputError(
            f"{path} is not a log: give a bag ({', '.join(SUFFIXES)}), a LeRobot dataset, or a CSV folder"
        )
    if not (path / COMMANDS_FILE).exists() and any(path.glob("**/*.parquet")):
        raise InputError(
            f"{path} is only part of a LeRobot dataset; give the folder that holds meta/info.json"
        )
    return read_tables(path, rig, settings)


def _recording(run: Logged, rig: JointRig) -> Recording:
    imu = {"imu": run.imu} if len(run.imu) else {}
    recording = Recording.of(run.name, run.commands, {"joints": run.positions} | imu)
    times, positions = recording.states["joints"]
    if rig.spec.control != "position":  # where a position command would not wrap with it
        is_hinge = ~rig.tree.column("slides")
        positions[:, is_hinge] = np.unwrap(positions[:, is_hinge], axis=0)
    gaps = np.diff(times)
    return recording.broken_at("joints", gaps > max(_LONGEST_GAP, 2.5 * np.median(gaps)))
