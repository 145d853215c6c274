"""The safety guard's rules, as pure functions. Times are seconds on one monotonic clock."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from pydantic import PositiveFloat

from sim2real.core.section import Section
from sim2real.robots.base import Rig


class GuardSettings(Section):
    """When the guard stops the robot."""

    command_grace: PositiveFloat = 0.08
    """How long after it is due a command may come, while the robot is moving (s)."""
    pose_timeout: PositiveFloat = 0.6
    """The longest silence of the pose topic (s)."""
    scan_timeout: PositiveFloat = 0.6
    """The longest silence of the scan topic (s)."""
    guard_timeout: PositiveFloat = 0.15
    """The longest silence of the guard itself, before the node that it guards sends zero and exits (s)."""


class Mode(Enum):
    DISABLED = "disabled"
    WAITING = "waiting"
    """Enabled, but the sensors have yet to be heard."""
    DRIVING = "driving"
    STOPPED = "stopped"
    """By a fault, until someone enables the guard again."""


@dataclass(frozen=True)
class Guard:
    """All that the guard knows."""

    mode: Mode = Mode.DISABLED
    reason: str = "not enabled"
    command: tuple[float, float] = (0.0, 0.0)
    command_time: float = -math.inf
    pose_time: float = -math.inf
    scan_time: float = -math.inf
    e_stop: bool = False


def enable(guard: Guard, enabled: bool) -> Guard:
    if not enabled:
        return _halt(guard, Mode.DISABLED, "not enabled")
    if guard.e_stop:
        return _halt(guard, Mode.STOPPED, "the e-stop is pressed")
    return (
        guard
        if guard.mode is Mode.DRIVING
        else _halt(guard, Mode.WAITING, "waiting for the sensors")
    )


def judge(guard: Guard, now: float, rig: Rig, settings: GuardSettings) -> Guard:
    """The guard at `now`. Its `command` may then be sent to the motors."""
    silent = [
        name
        for name, silence, timeout in (
            ("pose", now - guard.pose_time, settings.pose_timeout),
            ("scan", now - guard.scan_time, settings.scan_timeout),
        )
        if silence > timeout
    ]
    if guard.e_stop:
        return _halt(guard, Mode.STOPPED, "the e-stop is pressed")
    if guard.mode is Mode.WAITING:
        return (
            _halt(guard, Mode.WAITING, f"waiting for a {silent[0]}")
            if silent
            else _halt(guard, Mode.DRIVING, "")
        )
    if guard.mode is not Mode.DRIVING:
        return _halt(guard, guard.mode, guard.reason)
    if silent:
        return _halt(guard, Mode.STOPPED, f"the {silent[0]} went silent")
    if not all(map(math.isfinite, guard.command)):
        return _halt(guard, Mode.STOPPED, f"the command {guard.command} is not finite")
    if any(guard.command) and now - guard.command_time > rig.period + settings.command_grace:
        return _halt(guard, Mode.STOPPED, "the commands went silent")
    return replace(guard, command=tuple(rig.spec.clamp(np.array(guard.command)).tolist()))


def _halt(guard: Guard, mode: Mode, reason: str) -> Guard:
    return replace(guard, mode=mode, reason=reason, command=(0.0, 0.0))
