"""Logs in CSV: named columns, or the exports of `rostopic echo -p`, bagpy and PlotJuggler."""

import logging
import re
from pathlib import Path

import numpy as np

from sim2real.core import geometry
from sim2real.logs.clocks import on_one_clock, time_units
from sim2real.logs.csv_file import CsvFile, Table
from sim2real.logs.csv_headings import TO_SECONDS, Column, column
from sim2real.logs.marker import is_ours
from sim2real.logs.recording import LONGEST_GAP
from sim2real.wheeled.pose_source import TO_METRES, PoseSource
from sim2real.wheeled.settings import LogSettings, Topics
from sim2real.wheeled.spec import RobotSpec

log = logging.getLogger(__name__)

_ACKERMANN = dict.fromkeys(["yaw_rate", "steering"], "steering_angle")  # its fields, by channel
_ANY_LAYOUT = {"time_unit", "command_offset", "command_scale"}  # keys that name no file or column
_STAMPS: tuple[list[str], ...] = (
    ["stamp"],
    ["stamp.secs", "stamp.nsecs"],
    ["stamp.sec", "stamp.nanosec"],
    [],
)
_POSE_WIDTH = 7  # time, position and a quaternion. Any stamp comes after them
_TWIST = 1  # its place among the layouts of a file of commands


def read_tables(
    path: Path, names: LogSettings, spec: RobotSpec, topics: Topics, source: PoseSource
) -> tuple[np.ndarray, np.ndarray]:
    """Read rows of (t, each channel) and of the centre's (t, x, y, yaw), from a folder or from one file."""
    ours = is_ours(path)
    drive = spec.kinematics
    if ours or (not (path / names.commands_file).exists() and (path / "commands.csv").exists()):
        names = LogSettings(time_unit="s") if ours else LogSettings(**names.model_dump(include=_ANY_LAYOUT))
    commands = _stamped(
        CsvFile(_file(path, names.commands_file, topics.command), ours),
        names,
        names.command_columns(drive.channels),
        _fields(topics.command, "twist", ["linear.x", "linear.y", "angular.z"][drive.axes]),
        _fields(topics.command, "drive", [_ACKERMANN.get(name, name) for name, _, _ in drive.channels]),
    )
    level = "xy" if ours else source.floor  # `record` has dropped the height
    position = dict(zip("xyz", (*names.position, "z"), strict=False))
    messages = [
        _fields(topics.pose, wrapper, [*(f"{at}.{axis}" for axis in level), *(f"{to}.{q}" for q in "xyzw")])
        + _fields(topics.pose, "header", stamp)[1:]
        for wrapper, at, to in (("pose", "position", "orientation"), ("transform", "translation", "rotation"))
        for stamp in _STAMPS
    ]
    poses = _stamped(
        CsvFile(_file(path, names.poses_file, topics.pose), ours),
        names,
        [*(position[axis] for axis in level), *names.heading],
        *messages,
    )
    commands.rows[:, 1:] *= names.command_factors(drive.channels)
    if commands.layout == _TWIST and topics.holds_yaw_rate("Twist"):
        commands.rows[:, 1:] = drive.from_yaw_rate(commands.rows[:, 1:])
    _to_seconds(commands, poses, names, path)
    commands.rows[:, 0] += names.command_offset
    return commands.rows, _of_centre(poses, source, spec, path)


def _of_centre(poses: Table, source: PoseSource, spec: RobotSpec, path: Path) -> np.ndarray:
    """Give the centre's (t, x, y, yaw), from time, two level coordinates, and a yaw or a quaternion."""
    poses.rows[:, 1:3] /= np.where(poses.in_si[1:3], TO_METRES[source.unit], 1)  # a heading's unit prevails
    times, first, second, *heading = poses.rows.T[:_POSE_WIDTH]

    def rows(yaw: np.ndarray) -> np.ndarray:
        return np.column_stack([times, *source.of_centre((first, second, yaw))])

    if len(heading) == 4:
        return rows(source.yaw_of(*heading))
    as_radians = rows(heading[0])
    as_degrees = rows(np.radians(heading[0]))
    if not (is_ours(path) or poses.in_si[3]) and _in_degrees(as_radians, as_degrees, spec):
        log.info("%s: yaw is taken to be in degrees", path)
        return as_degrees
    return as_radians


def _file(log_path: Path, name: str, topic: str) -> Path:
    """Find a stream's file: the one called `name`, or else one named after its topic, as exports are."""
    if log_path.is_file():
        return log_path
    parts = topic.strip("/").split("/")
    stems = "-".join(parts), "_".join(parts), "".join(f"_slash_{part}" for part in parts), parts[-1]
    candidates = [log_path / name, *(log_path / f"{stem}.csv" for stem in stems)]
    return next(filter(Path.exists, candidates), candidates[0])


def _fields(topic: str, wrapper: str, fields: list[str]) -> list[Column]:
    """Give the columns of a message's fields, under each tool's headings.

    rostopic writes `field.linear.x`, bagpy `linear.x`, and PlotJuggler `/cmd_vel/linear/x`. As in a bag, the
    very topic comes before one that has its name in a namespace.
    """
    name = re.escape(topic.strip("/"))
    wrapped = f"(?:{wrapper}[./]){{0,{1 + (wrapper == 'pose')}}}"
    starts = rf"(?:field\.|/?{name}[./])?", f".*/{name}[./]"
    named = (
        Column(f"{topic}/{field}", tuple(start + wrapped + field.replace(".", "[./]") for start in starts))
        for field in fields
    )
    return [Column("time", ("%time|__time", "time"), is_time=True), *named]


def _stamped(file: CsvFile, names: LogSettings, columns: list[str], *messages: list[Column]) -> Table:
    """Rows of time and values: from the named `columns`, which are layout 0, or from a message's fields."""
    named = [*(column(name, is_time=True) for name in names.time), *map(column, columns)]
    layout, rows, in_si = file.read([named, *messages])
    if len(names.time) == 2 and not layout:
        fraction = rows[:, 1] if in_si[1] else 1e-9 * rows[:, 1]
        rows = np.column_stack([rows[:, 0] + fraction, rows[:, 2:]])
        in_si = [True, *in_si[2:]]
    return Table(layout, rows[~np.isnan(rows[:, 1:]).all(axis=1)], in_si)  # less other topics' rows


def _to_seconds(commands: Table, poses: Table, names: LogSettings, path: Path) -> None:
    """Convert the times to seconds in place, on a simulator's clock if the poses' own stamps show one."""
    known = commands.in_si[0], poses.in_si[0]
    of_commands, of_poses = time_units(path, commands.rows[:, 0], poses.rows[:, 0], known, names.time_unit)
    commands.rows[:, 0] *= TO_SECONDS[of_commands]
    poses.rows[:, 0] *= TO_SECONDS[of_poses]
    stamps = poses.rows[:, _POSE_WIDTH:]
    width = stamps.shape[1]
    if width:
        stamped = stamps @ ((TO_SECONDS[of_poses],) if width == 1 else (1, 1e-9))
        on_one_clock(path, poses.rows[:, 0], stamped, [commands.rows, poses.rows])


def _in_degrees(as_radians: np.ndarray, as_degrees: np.ndarray, spec: RobotSpec) -> bool:
    """Whether in radians the robot would spin impossibly fast, or mostly move sideways."""
    usable = np.flatnonzero(np.isfinite(as_radians).all(axis=1))
    in_order = usable[np.argsort(as_radians[usable, 0])]
    if len(in_order) <= 10:
        return False
    as_radians = as_radians[in_order]
    as_degrees = as_degrees[in_order]
    duration, _, _, turn = np.diff(as_radians, axis=0).T
    if np.median(duration) > LONGEST_GAP:  # too slow to tell, or to use
        return False
    too_fast = (abs(turn) > 3 * spec.kinematics.motion_scale[2] * (duration + 0.02)).mean() > 0.2
    # A yaw that could be in radians might also be of a turned frame, which moves sideways throughout.
    any_mount = bool(abs(as_radians[:, 3]).max() <= 2 * np.pi)
    return bool(too_fast or _sideways(as_degrees, any_mount) < _sideways(as_radians, any_mount) / 4)


def _sideways(poses: np.ndarray, any_mount: bool) -> float:
    """The sum of the squares of the steps across the heading; or the least of that, however it is turned."""
    _, x, y, _ = np.diff(poses, axis=0).T
    steps = np.array(geometry.rotate(x, y, -poses[:-1, 3]))
    squares = steps @ steps.T
    return float(np.linalg.eigvalsh(squares)[0] if any_mount else squares[1, 1]) + 1e-9  # above rounding
