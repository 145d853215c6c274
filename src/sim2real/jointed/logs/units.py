"""A log's numbers, in radians."""

import json
import logging
import math
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings

log = logging.getLogger(__name__)

_TICK = math.tau / 4095  # as LeRobot takes it, for Feetech's and Dynamixel's servos
_MOST_RADIANS = 2.5 * math.pi
_MOST_NORMALISED = 100.5
_MOST_DEGREES = 400
_ENOUGH_STEPS = 20


class Logged(NamedTuple):
    """One run, as it was written. Rows are a time, and a number for each joint."""

    name: str
    commands: np.ndarray
    positions: np.ndarray
    in_si: tuple[bool, bool]
    """Whether the units of each are known to be."""
    imu: np.ndarray = np.zeros((0, 8))
    """Of a robot on legs: rows of a time, an orientation and an angular velocity."""


def in_radians(runs: list[Logged], rig: JointRig, settings: LogSettings, is_lerobot: bool) -> list[Logged]:
    """The runs of one log. Torques and sliding joints are left as they are."""
    unsure = [run.positions[:, 1:] for run in runs if not run.in_si[1]]
    units: str = _units_of(runs[0].name, np.vstack(unsure), rig, settings) if unsure else settings.units
    if units in ("auto", "radians"):
        return runs
    scale, centre = _scale_of(units, rig, settings)
    if units == "degrees" and is_lerobot and (grippers := _grippers(rig)).any():
        if settings.calibration:
            scale, centre = np.where(grippers, _scale_of("normalised", rig, settings), (scale, centre))
        else:
            log.warning(
                "LeRobot's gripper runs from 0 to 100, which is here taken for degrees. "
                "Give log.calibration, or leave the gripper out of robot.joints"
            )
    scale = np.where(rig.tree.column("slides"), 1, scale)
    for run in runs:
        if not run.in_si[1]:
            run.positions[:, 1:] = (run.positions[:, 1:] - centre) * scale
        if not run.in_si[0] and rig.spec.control != "torque":
            offset = centre if rig.spec.control == "position" else 0
            run.commands[:, 1:] = (run.commands[:, 1:] - offset) * scale
    return runs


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


def _are_whole_ticks(positions: np.ndarray, units: str, rig: JointRig, settings: LogSettings) -> bool:
    """An encoder's readings lie whole ticks apart, and some only one. Resampled ones show nothing."""
    ticks = (positions * _scale_of(units, rig, settings)[0] / _TICK)[:, ~_grippers(rig)]
    steps = np.diff(np.sort(ticks, axis=0), axis=0)
    steps = steps[steps > 0]
    return (
        len(steps) >= _ENOUGH_STEPS and steps.min().round() == 1 and abs(steps - steps.round()).max() < 0.01
    )


def _guess(name: str, positions: np.ndarray, rig: JointRig, settings: LogSettings) -> str:
    """Only a position servo keeps within a turn or so. Other joints may spin."""
    largest = np.nanmax(abs(positions), initial=0)
    if largest < _MOST_RADIANS or rig.spec.control != "position":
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
    """LeRobot has them run from 0 to 100, whatever the other joints' units."""
    return np.char.endswith(rig.tree.names, "gripper")


def _scale_of(units: str, rig: JointRig, settings: LogSettings) -> tuple[np.ndarray, np.ndarray]:
    """Radians for each unit, and the number at zero: the middle of each joint's range, as LeRobot has it."""
    if units == "degrees":
        return np.full(len(rig.tree.names), math.pi / 180), np.zeros(len(rig.tree.names))
    if not settings.calibration:
        raise InputError(f"log.units is {units}, which needs the robot's log.calibration")
    try:
        motors = json.loads(settings.calibration.read_bytes())
        rows = [
            [motors[name][key] for key in ("range_min", "range_max", "drive_mode")] for name in rig.tree.names
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"log.calibration: {settings.calibration} does not give each joint's range_min, range_max "
            f"and drive_mode: {error!r}"
        ) from error
    low, high, is_reversed = np.array(rows, float).T
    if units == "ticks":
        return np.full(len(low), _TICK), (low + high) / 2
    is_gripper = _grippers(rig)
    return _TICK * (high - low) / np.where(is_gripper, 100, 200) * (1 - 2 * is_reversed), 50.0 * is_gripper
