"""The safety guard's state machine, as pure functions. Times are seconds on one monotonic clock."""

import math
from dataclasses import dataclass, replace
from enum import Enum

from sim2real.safety.rules import Command, Occasion, Rules, Stop, Surroundings, overdue
from sim2real.safety.settings import BaseGuardSettings

NOT_ENABLED = "not enabled"

_HANDOVER = 1.0  # seconds of stops after being disabled
_GOOD_FOR = 20.0  # seconds that an enable after a stop waits for the sensors


class Mode(Enum):
    DISABLED = "disabled"
    WAITING = "waiting"
    """Enabled, but something that driving needs has yet to be heard."""
    DRIVING = "driving"
    STOPPED = "stopped"
    """By a fault, until someone enables the guard again."""


@dataclass(frozen=True)
class GuardInputs:
    """What the guard has heard."""

    surroundings: Surroundings
    dead_man_time: float = -math.inf
    """When the joystick's last message came, if it showed the button held."""
    e_stop: bool = False
    link_fault: str = ""
    """What has broken the link as a whole, if anything."""
    is_ending: bool = False
    """Whether the guard's own process is ending."""


@dataclass(frozen=True)
class Guard:
    """The state of the guard at one moment."""

    mode: Mode = Mode.DISABLED
    reason: str = NOT_ENABLED
    request: Command | None = None
    """The last request since it began to drive."""
    request_time: float = -math.inf
    command: Command = ()
    """What the motors may be told. It is empty until the guard is first judged."""
    stop: Stop | None = None
    """The stop that the command is part of, unless the robot is moving."""
    time: float = -math.inf
    trespass: str = ""
    lapses: float = math.inf
    """When it gives up waiting. A robot must not set off long after someone cleared its stop."""

    @property
    def moving(self) -> bool:
        return bool(self.command) and self.stop is None


def enable(guard: Guard, enabled: bool) -> Guard:
    """Switch the guard on or off. That takes effect when it is next judged."""
    if not enabled:
        return replace(guard, mode=Mode.DISABLED, reason=NOT_ENABLED)
    if guard.mode in (Mode.DRIVING, Mode.WAITING):
        return guard
    lapses = guard.time + _GOOD_FOR if guard.mode is Mode.STOPPED else math.inf
    return replace(guard, mode=Mode.WAITING, reason="starting", lapses=lapses)


def judge(guard: Guard, inputs: GuardInputs, now: float, rules: Rules, settings: BaseGuardSettings) -> Guard:
    """Advance the guard to `now`: choose its mode, and the command that the motors may have."""
    around = inputs.surroundings
    trespass = rules.trespass(around)
    mode, reason = _mode(guard, inputs, now, rules, settings)
    if mode is Mode.DRIVING and trespass and not guard.trespass and guard.mode is Mode.DRIVING:
        mode = Mode.STOPPED
        reason = trespass

    request = guard.request if mode is guard.mode is Mode.DRIVING else None
    elapsed = min(now - guard.time, rules.period)
    resting = rules.resting_request(around)
    command = resting if request is None else rules.limit(request, guard.command or resting, elapsed, around)
    stop = None
    if command == resting:
        begun = guard.stop or rules.stop(guard.command, around)
        stop = begun.after(elapsed, around, _occasion(mode, inputs))
        command = stop.command
    return Guard(mode, reason, request, guard.request_time, command, stop, now, trespass, guard.lapses)


def must_insist(guard: Guard, still_for: float) -> bool:
    """Whether to go on sending the stop, in case the link lost it or has been down.

    A guard that is disabled, or that has never moved the robot, leaves the motors to other drivers.
    """
    if guard.moving:
        return False
    if guard.mode is Mode.DISABLED:
        return still_for < _HANDOVER
    return guard.mode is Mode.STOPPED or still_for < math.inf


def _occasion(mode: Mode, inputs: GuardInputs) -> Occasion:
    if inputs.is_ending or mode is Mode.DISABLED:
        return Occasion.END
    return Occasion.PAUSE if mode is Mode.DRIVING else Occasion.FAULT


def _mode(
    guard: Guard, inputs: GuardInputs, now: float, rules: Rules, settings: BaseGuardSettings
) -> tuple[Mode, str]:
    """The guard's next mode, and the reason for it."""
    if inputs.e_stop:
        return Mode.STOPPED, "the e-stop is pressed"
    if guard.mode in (Mode.DISABLED, Mode.STOPPED):
        return guard.mode, guard.reason
    fault = inputs.link_fault or rules.sensor_fault(inputs.surroundings)
    if fault:
        return Mode.STOPPED, fault
    unheard = rules.missing(inputs.surroundings, now)
    missing = unheard or _dead_man(inputs, now, settings)
    if guard.mode is Mode.WAITING and not (unheard and now > guard.lapses):
        return Mode.WAITING if missing else Mode.DRIVING, missing
    fault = missing or _bad_request(guard, inputs, now, rules, settings)
    return Mode.STOPPED if fault else Mode.DRIVING, fault


def _dead_man(inputs: GuardInputs, now: float, settings: BaseGuardSettings) -> str:
    """Why the dead-man button forbids driving; or nothing."""
    button = settings.dead_man_button
    if button is None:
        return ""
    if inputs.dead_man_time == -math.inf:
        return f"the dead-man button is not held (real.guard.dead_man_button is {button})"
    return overdue("the dead-man button is silent", now - inputs.dead_man_time, settings, "dead_man_timeout")


def _bad_request(
    guard: Guard, inputs: GuardInputs, now: float, rules: Rules, settings: BaseGuardSettings
) -> str:
    """Why the last request calls for a stop; or nothing."""
    if guard.request is None:
        return ""
    if not all(map(math.isfinite, guard.request)):
        return f"the command {guard.request} is not finite"
    if guard.request == rules.resting_request(inputs.surroundings):
        return ""
    late = now - guard.request_time - rules.period
    return overdue("the commands are silent, and overdue", late, settings, "command_grace")
