"""The safety guard's rules, as pure functions. Times are seconds on one monotonic clock."""

import math
from dataclasses import dataclass, replace
from enum import Enum

from sim2real.deploy.limits import Command, Surroundings, is_inside, limit
from sim2real.deploy.settings import GuardSettings
from sim2real.robots.base import Rig

STILL = (0.0, 0.0)
_HANDOVER = 1.0  # seconds of zeros after being disabled


class Mode(Enum):
    DISABLED = "disabled"
    WAITING = "waiting"
    """Enabled, but something that driving needs has yet to be heard."""
    DRIVING = "driving"
    STOPPED = "stopped"
    """By a fault, until someone enables the guard again."""


@dataclass(frozen=True)
class Senses:
    """What the guard has heard. Each time is that of the last message; infinity is never overdue."""

    surroundings: Surroundings
    pose_time: float = -math.inf
    scan_time: float = -math.inf
    return_time: float = -math.inf
    """Of the last scan that held a return."""
    dead_man_time: float = -math.inf
    """Of the last message, if it showed the button held."""
    e_stop: bool = False
    master_lost: bool = False


@dataclass(frozen=True)
class Guard:
    mode: Mode = Mode.DISABLED
    reason: str = "not enabled"
    request: Command = STILL
    request_time: float = -math.inf
    command: Command = STILL
    """What the motors may be told."""
    time: float = -math.inf
    inside: bool = True
    """Of the geofence."""


def enable(guard: Guard, enabled: bool) -> Guard:
    if not enabled:
        return _halt(guard, Mode.DISABLED, "not enabled")
    return guard if guard.mode is Mode.DRIVING else _halt(guard, Mode.WAITING, "starting")


def judge(guard: Guard, senses: Senses, now: float, rig: Rig, settings: GuardSettings) -> Guard:
    """The guard at `now`."""
    before, guard = guard, replace(guard, time=now, inside=is_inside(senses.surroundings, settings))
    missing = _missing(senses, now, settings)
    if senses.e_stop:
        return _halt(guard, Mode.STOPPED, "the e-stop is pressed")
    if guard.mode is Mode.WAITING:
        return _halt(guard, Mode.WAITING if missing else Mode.DRIVING, missing)
    if guard.mode is not Mode.DRIVING:
        return _halt(guard, guard.mode, guard.reason)

    overdue = now - guard.request_time > rig.period + settings.command_grace
    faults = {
        missing: bool(missing),
        "the robot left the geofence": before.inside and not guard.inside,
        f"the command {guard.request} is not finite": not all(map(math.isfinite, guard.request)),
        "the commands are silent": overdue and any(guard.request),
    }
    for reason, present in faults.items():
        if present:
            return _halt(guard, Mode.STOPPED, reason)
    elapsed = min(now - before.time, rig.period)
    return replace(
        guard, command=limit(guard.request, before.command, elapsed, senses.surroundings, rig, settings)
    )


def must_insist(guard: Guard, still_for: float) -> bool:
    """Whether to go on sending zero, in case the link lost it or has been down.

    A guard that is disabled, or that has never moved the robot, leaves the topic to other drivers.
    """
    if any(guard.command):
        return False
    return guard.mode is Mode.STOPPED or still_for < (_HANDOVER if guard.mode is Mode.DISABLED else math.inf)


def _missing(senses: Senses, now: float, settings: GuardSettings) -> str:
    """The first thing that driving needs and lacks, if any."""
    dead_man_timeout = None if settings.dead_man_button is None else settings.dead_man_timeout
    needs = {
        "the pose is silent": (senses.pose_time, settings.pose_timeout),
        "the scan is silent": (senses.scan_time, settings.scan_timeout),
        "the scan holds no return (see real.guard.blind_timeout)": (
            senses.return_time,
            settings.blind_timeout,
        ),
        "the dead-man button is not held": (senses.dead_man_time, dead_man_timeout),
    }
    overdue = [reason for reason, (heard, timeout) in needs.items() if timeout and now - heard > timeout]
    return "the ROS master is lost" if senses.master_lost else next(iter(overdue), "")


def _halt(guard: Guard, mode: Mode, reason: str) -> Guard:
    return replace(guard, mode=mode, reason=reason, request=STILL, command=STILL)
