"""A log's numbers, in radians."""

import json
import logging
import math
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings
from sim2real.logs.stream import Stream

log = logging.getLogger(__name__)

_TICK = math.tau / 4095  # as LeRobot takes it, for Feetech's and Dynamixel's servos
_TICKS_IN_DEGREES = np.array([360 / 4095, 300 / 1023])
_SPEED_SPAN = 0.05  # seconds
_FASTEST = 60.0  # rad/s
_MOST_RADIANS = 2.5 * math.pi
_MOST_NORMALISED = 100.5
_MOST_DEGREES = 400
_ENOUGH_STEPS = 20
_ENOUGH_ROWS = 100_000  # to tell a log's units by


class Logged(NamedTuple):
    """One run, as it was written. Rows are a time, and a number for each joint."""

    name: str
    commands: np.ndarray
    positions: np.ndarray
    in_si: tuple[np.ndarray | bool, np.ndarray | bool] = (False, False)
    """Whether the units of each are known to be, for all joints or joint by joint."""
    imu: np.ndarray = np.zeros((0, 8))
    """Of a robot on legs: rows of a time, an orientation and an angular velocity."""
    assumed_rate: float | None = None
    """As a `Recording` has it."""


def in_radians(runs: list[Logged], rig: JointRig, settings: LogSettings, is_lerobot: bool) -> list[Logged]:
    """Convert the runs of one log, in place. Torques and sliding joints are left as they are."""
    stride = 1 + sum(len(run.positions) for run in runs) // _ENOUGH_ROWS
    unsure = [
        np.where(run.in_si[1], np.nan, run.positions[::stride, 1:])
        for run in runs
        if not np.all(run.in_si[1])
    ]
    units: str = _units_of(runs[0].name, np.vstack(unsure), rig, settings) if unsure else settings.units
    if unsure and settings.units == "auto" and rig.control != "position":
        _check_speeds(runs, rig)
    if units == "degrees" and is_lerobot and not settings.calibration:
        _check_is_not_normalised(runs[0].name, np.vstack(unsure), rig)
    if units in ("auto", "radians"):
        return runs
    scale, centre = _scale_of(units, rig, settings)
    grippers = _grippers(rig)
    if units == "degrees" and is_lerobot and grippers.any():
        if settings.calibration:
            scale, centre = np.where(grippers, _scale_of("normalised", rig, settings), (scale, centre))
        else:
            log.warning(
                "LeRobot's gripper runs from 0 to 100, which is here taken for degrees. "
                "Give log.calibration, or leave the gripper out of robot.joints"
            )
    scale = np.where(rig.tree.column("slides"), 1, scale)
    for run in runs:
        _convert(run.positions[:, 1:], run.in_si[1], centre, scale)
        if rig.control != "torque":
            offset = np.where(rig.takes_positions, centre, 0)
            _convert(run.commands[:, 1:], run.in_si[0], offset, scale)
    return runs


def _convert(values: np.ndarray, in_si: np.ndarray | bool, centre: np.ndarray, scale: np.ndarray) -> None:
    """In place, and only the columns that are not `in_si`."""
    values -= np.where(in_si, 0, centre)
    values *= np.where(in_si, 1, scale)


def _units_of(name: str, positions: np.ndarray, rig: JointRig, settings: LogSettings) -> str:
    """As `settings` has them, unless the positions show otherwise."""
    candidates = ("degrees", "normalised") if settings.calibration else ("degrees",)
    shown = [units for units in candidates if _are_whole_ticks(positions, units, rig, settings)]
    if settings.units == "auto":
        return shown[0] if shown else _guess(name, positions, rig, settings)
    if shown and settings.units not in shown:
        raise InputError(
            f"{name}: log.units is {settings.units}, but its positions change by whole ticks of a servo "
            f"only if they are {shown[0]}"
        )
    is_bounded = abs(rig.end_stops).max(axis=0) < _MOST_RADIANS
    largest = np.nanmax(abs(positions[:, is_bounded]), initial=0)
    if settings.units == "radians" and largest > _MOST_RADIANS:
        raise InputError(f"{name}: log.units is radians, but a joint that has limits reaches {largest:.0f}")
    return settings.units


def _check_speeds(runs: list[Logged], rig: JointRig) -> None:
    """Refuse speeds that are far too high to be in radians. A joint that spins has no range to tell by."""
    speeds = []
    for run in runs:
        times, positions = Stream.of(run.positions)
        if len(times) > 1:
            spaced = Stream(times, positions).at(np.arange(times[0], times[-1], _SPEED_SPAN))
            speeds.append(np.where(run.in_si[1], 0, abs(np.diff(spaced, axis=0)) / _SPEED_SPAN))
    if not sum(map(len, speeds)):
        return
    fast = np.quantile(np.vstack(speeds), 0.9, axis=0)
    if rig.control == "velocity":
        plausible = 10 * np.nanmax(abs(np.vstack([run.commands[:, 1:] for run in runs])), axis=0, initial=1)
    else:
        plausible = 2 * rig.tree.column("max_speed").clip(max=_FASTEST / 2)
    for joint in np.flatnonzero((fast > plausible) & ~rig.tree.column("slides")):
        raise InputError(
            f"{runs[0].name}: in radians, {rig.tree.names[joint]} would often turn at {fast[joint]:.0f} "
            "rad/s. Set log.units to degrees, or to radians if it truly does"
        )


def _check_is_not_normalised(name: str, positions: np.ndarray, rig: JointRig) -> None:
    """Refuse positions that were taken for degrees, and are LeRobot's -100 to 100.

    In degrees, every servo's readings step by its tick. Normalised, each has a step of its own.
    """
    if np.nanmax(abs(positions), initial=0) > _MOST_NORMALISED:
        return
    steps = [step for step in map(_step_of, positions[:, ~_grippers(rig)].T) if step]
    is_a_tick = abs(np.array(steps)[:, None] / _TICKS_IN_DEGREES - 1).min(axis=1) < 0.01
    if len(steps) < 2 or is_a_tick.all() or np.ptp(steps) < 0.01 * min(steps):
        return
    found = (
        f"{name}: its joints' readings step by {', '.join(f'{step:.3g}' for step in steps)}, where a servo's "
        f"tick is {_TICKS_IN_DEGREES[0]:.3g} degrees"
    )
    cure = "LeRobot's -100 to 100: set log.units=normalised, and give log.calibration"
    if not is_a_tick.any():
        raise InputError(f"{found}. So they are {cure}")
    log.warning("%s. They may be %s", found, cure)


def _step_of(readings: np.ndarray) -> float:
    """That of which all their differences are whole multiples; or 0."""
    gaps = np.diff(np.unique(readings[np.isfinite(readings)]))
    if len(gaps) < _ENOUGH_STEPS:
        return 0.0
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()]))
    return step if abs(gaps / step - (gaps / step).round()).max() < 0.05 else 0.0


def _are_whole_ticks(positions: np.ndarray, units: str, rig: JointRig, settings: LogSettings) -> bool:
    """Whether the readings, in those units, lie whole ticks apart, and some only one.

    An encoder's do. Resampled ones show nothing.
    """
    ticks = (positions * _scale_of(units, rig, settings)[0] / _TICK)[:, ~_grippers(rig)]
    steps = np.diff(np.sort(ticks, axis=0), axis=0)
    steps = steps[steps > 0]
    return (
        len(steps) >= _ENOUGH_STEPS and steps.min().round() == 1 and abs(steps - steps.round()).max() < 0.01
    )


def _guess(name: str, positions: np.ndarray, rig: JointRig, settings: LogSettings) -> str:
    """The units that the positions' size suggests. Only position servos count, since others may spin."""
    largest = np.nanmax(abs(positions[:, rig.takes_positions]), initial=0)
    if largest < _MOST_RADIANS:
        return "radians"
    if largest <= _MOST_NORMALISED and not settings.calibration:
        raise InputError(
            f"{name}: its positions reach {largest:.0f}, so they may be degrees, or LeRobot's -100 to 100. "
            "Set log.units=degrees if LeRobot's use_degrees was true, and otherwise give log.calibration"
        )
    units = "normalised" if largest <= _MOST_NORMALISED else "degrees" if largest < _MOST_DEGREES else "ticks"
    doubt = ". If LeRobot's use_degrees was true, set log.units=degrees" if units == "normalised" else ""
    log.warning("%s: its positions reach %.0f, so log.units is taken to be %s%s", name, largest, units, doubt)
    return units


def _grippers(rig: JointRig) -> np.ndarray:
    """Which joints are LeRobot's grippers. They run from 0 to 100, whatever the others' units."""
    return np.char.endswith(rig.tree.names, "gripper")


def _scale_of(units: str, rig: JointRig, settings: LogSettings) -> tuple[np.ndarray, np.ndarray]:
    """Radians for each unit, and the number at zero: the middle of each joint's range, as LeRobot has it."""
    if units == "degrees":
        return np.full(len(rig.tree.names), math.pi / 180), np.zeros(len(rig.tree.names))
    if not settings.calibration:
        raise InputError(f"log.units is {units}, which needs the robot's log.calibration")
    try:
        motors = json.loads(settings.calibration.read_bytes())
        keys = ("range_min", "range_max", "drive_mode")
        low, high, is_reversed = np.array(
            [[int(motors[name][key]) for key in keys] for name in rig.tree.names]
        ).T
    except (OSError, ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(
            f"log.calibration: {settings.calibration} does not give each joint's range_min, range_max "
            f"and drive_mode: {error!r}"
        ) from error
    if (low >= high).any():
        raise InputError(
            f"log.calibration: in {settings.calibration}, a range_min is not under its range_max"
        )
    if units == "ticks":
        return np.full(len(low), _TICK), (low + high) / 2
    is_gripper = _grippers(rig)
    return _TICK * (high - low) / np.where(is_gripper, 100, 200) * (1 - 2 * is_reversed), 50.0 * is_gripper
