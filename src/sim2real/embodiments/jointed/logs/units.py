"""A log's numbers, in radians."""

import json
import logging
import math
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.embodiments.jointed.rig import JointRig
from sim2real.embodiments.jointed.settings import LogSettings

log = logging.getLogger(__name__)

_TICK = math.tau / 4095  # as LeRobot takes it, for Feetech's and Dynamixel's servos
_MOST_RADIANS, _MOST_NORMALISED, _MOST_DEGREES = 2.5 * math.pi, 100.5, 400


class Logged(NamedTuple):
    """One run, as it was written. Rows are a time, and a number for each joint."""

    name: str
    commands: np.ndarray
    positions: np.ndarray
    in_si: tuple[bool, bool]
    """Whether the units of each are known to be."""
    imu: np.ndarray = np.zeros((0, 8))
    """Of a robot on legs: rows of a time, an orientation and an angular velocity."""


def in_radians(runs: list[Logged], rig: JointRig, settings: LogSettings) -> list[Logged]:
    """The runs of one log. Torques and sliding joints are left as they are."""
    unsure = [run.positions[:, 1:] for run in runs if not run.in_si[1]]
    units: str = settings.units
    if units == "auto":
        units = _guess(runs[0].name, np.vstack(unsure), rig, settings) if unsure else "radians"
    if units == "radians":
        return runs
    scale, centre = (math.pi / 180, 0.0) if units == "degrees" else _calibration(units, rig, settings)
    scale = np.where(rig.tree.column("slides"), 1, scale)
    for run in runs:
        if not run.in_si[1]:
            run.positions[:, 1:] = (run.positions[:, 1:] - centre) * scale
        if not run.in_si[0] and rig.spec.control != "torque":
            run.commands[:, 1:] = (run.commands[:, 1:] - centre * (rig.spec.control == "position")) * scale
    return runs


def _guess(name: str, positions: np.ndarray, rig: JointRig, settings: LogSettings) -> str:
    """Only a position servo keeps within a turn or so. Other joints may spin."""
    largest = np.nanmax(abs(positions), initial=0)
    if largest < _MOST_RADIANS or rig.spec.control != "position":
        return "radians"
    if largest <= _MOST_NORMALISED and not settings.calibration:
        raise InputError(
            f"{name}: its positions reach {largest:.0f}, so they may be degrees, or LeRobot's -100 to 100. "
            "Set log.units=degrees, or give the robot's log.calibration"
        )
    units = "normalised" if largest <= _MOST_NORMALISED else "degrees" if largest < _MOST_DEGREES else "ticks"
    log.warning("%s: its positions reach %.0f, so log.units is taken to be %s", name, largest, units)
    return units


def _calibration(units: str, rig: JointRig, settings: LogSettings) -> tuple[np.ndarray, np.ndarray]:
    """Radians for each unit, and the number at zero: the middle of each joint's range, as LeRobot has it."""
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
    is_gripper = np.char.endswith(rig.tree.names, "gripper")  # which runs from 0 to 100
    return _TICK * (high - low) / np.where(is_gripper, 100, 200) * (1 - 2 * is_reversed), 50.0 * is_gripper
