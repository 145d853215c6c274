"""A folder with `commands.csv` and `joints.csv`; and for legs, `imu.csv`."""

import re
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.messages import IMU_COLUMNS
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings
from sim2real.logs.clocks import time_units
from sim2real.logs.csv_file import CsvFile, Table
from sim2real.logs.csv_headings import TO_SECONDS, Column, column
from sim2real.logs.marker import is_ours, source_of

COMMANDS_FILE = "commands.csv"
JOINTS_FILE = "joints.csv"
IMU_FILE = "imu.csv"


def read_tables(folder: Path, rig: JointRig, settings: LogSettings) -> Logged:
    """Read a folder's run. A joint with no motor needs no column of commands."""
    names = np.array(rig.tree.names)
    ours = is_ours(folder)
    control = source_of(folder).get("robot.control", rig.spec.control)
    if control != rig.spec.control:
        raise InputError(
            f"{folder} was recorded under {control} control, and robot.control is {rig.spec.control}"
        )
    is_driven = rig.tree.column("max_effort") > 0
    if not ours:
        names = np.char.add(settings.prefix, names)
    sent = _read(folder / COMMANDS_FILE, names[is_driven], ours)
    measured = _read(folder / JOINTS_FILE, names, ours)
    imu = np.zeros((0, 1 + len(IMU_COLUMNS)))
    if rig.spec.base == "floating" and (folder / IMU_FILE).exists():
        imu = _read(folder / IMU_FILE, np.array(IMU_COLUMNS), ours).rows
    if not ours:
        units = time_units(
            folder,
            sent.rows[:, 0],
            measured.rows[:, 0],
            (sent.in_si[0], measured.in_si[0]),
            settings.time_unit,
        )
        for table, unit in zip((sent, measured), units, strict=True):
            table.rows[:, 0] *= TO_SECONDS[unit]
        imu[:, 0] *= TO_SECONDS[units[1]]
        sent.rows[:, 0] += settings.command_offset
    commands = sent.rows
    if not is_driven.all():
        commands = np.zeros((len(sent.rows), 1 + len(names)))
        commands[:, [True, *is_driven]] = sent.rows
    commands_in_si = np.ones(len(names), bool)
    commands_in_si[is_driven] = sent.in_si[1:]
    in_si = (ours | commands_in_si, ours | np.array(measured.in_si[1:]))
    return Logged(str(folder), commands, measured.rows, in_si, imu)


def logged_velocities(folder: Path, rig: JointRig, settings: LogSettings) -> np.ndarray | None:
    """A row for each of `joints.csv`, if that has a column `JOINT.velocity` for every joint."""
    columns = [
        _any_of(name, *(f"{settings.prefix}{name}.{word}" for word in ("velocity", "vel")))
        for name in rig.tree.names
    ]
    try:
        return CsvFile(folder / JOINTS_FILE, False, "").read([columns]).rows
    except InputError:
        return None


def _read(path: Path, names: np.ndarray, ours: bool) -> Table:
    joints = [_any_of(name, name, f"{name}.position", f"{name}.pos") for name in names.tolist()]
    # Two joints' names may differ only in their case.
    joints = [each._replace(patterns=(f"(?-i:{re.escape(each.label)})", *each.patterns)) for each in joints]
    file = CsvFile(path, ours, f"it needs the headings t, {', '.join(names)}")
    table = file.read([[_any_of("t", "t", "time", "timestamp", is_time=True), *joints]])
    empty = names[np.isnan(table.rows[:, 1:]).all(axis=0)]
    if len(table.rows) and len(empty):
        raise InputError(f"{path} has no number under {', '.join(empty)}")
    return table


def _any_of(label: str, *headings: str, is_time: bool = False) -> Column:
    return Column(
        label, tuple(each for heading in headings for each in column(heading, is_time).patterns), is_time
    )
