"""Any supported log, as recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.geometry import wrap
from sim2real.jointed.logs import lerobot
from sim2real.jointed.logs.bags import read_bag
from sim2real.jointed.logs.checks import check_not_copied
from sim2real.jointed.logs.cleaning import without_strays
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
    others = [run for run in runs_in(path, COMMANDS_FILE) if not _is_part_of(run, datasets)]
    logs = [(list(lerobot.read_dataset(each, rig.tree.names, settings)), True) for each in datasets]
    if others:
        logs.append(([_logged(run, rig, topics, settings) for run in others], False))
    recordings = []
    for runs, is_lerobot in logs:
        if not runs:
            raise InputError(f"{path} holds no episode")
        check_not_copied(runs)
        runs = in_radians(list(map(without_strays, runs)), rig, settings, is_lerobot)
        recordings += [_recording(run, rig) for run in runs]
    return recordings


def _is_part_of(run: Path, datasets: list[Path]) -> bool:
    """Whether a run lies within one of the datasets, or is merely a folder that holds one."""
    is_a_log = bool(bag_parts(run)) or (run / COMMANDS_FILE).exists()
    return any(run.is_relative_to(each) or (each.is_relative_to(run) and not is_a_log) for each in datasets)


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
    recording = replace(recording, assumed_rate=run.assumed_rate)
    times, positions = recording.states["joints"]
    _unwrap(positions, ~(rig.takes_positions | rig.tree.column("slides")), np.pi)
    _unwrap_with_commands(recording, rig)
    gaps = np.diff(times)
    return recording.broken_at("joints", gaps > max(_LONGEST_GAP, 2.5 * np.median(gaps)))


def _unwrap(positions: np.ndarray, may_wrap: np.ndarray, leap: float) -> np.ndarray:
    """Unwrap, in place, those joints that may wrap and that step by over `leap` (rad). Gives which did."""
    wraps = may_wrap & (np.ptp(positions, axis=0) > leap)
    for joint in np.flatnonzero(wraps):
        wraps[joint] = abs(np.diff(positions[:, joint])).max() > leap
        if wraps[joint]:
            positions[:, joint] = np.unwrap(positions[:, joint])
    return wraps


def _unwrap_with_commands(recording: Recording, rig: JointRig) -> None:
    """Unwrap, in place, the position servos that turn freely, so that each goes the short way."""
    joints = recording.states["joints"]
    wraps = _unwrap(joints.values, rig.turns_freely & rig.takes_positions, 1.5 * np.pi)
    if wraps.any():
        times, commands = recording.commands
        positions = joints._replace(values=joints.values[:, wraps]).at(times)
        commands[:, wraps] = positions + wrap(commands[:, wraps] - positions)
