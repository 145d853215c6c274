"""The checks, in an order in which none is misled by a fault that an earlier one finds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.logs.marker import is_ours
from sim2real.logs.recording import Recording
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.checks import clock, echo, frames, units
from sim2real.wheeled.logs.checks.findings import Keys, LogFault
from sim2real.wheeled.logs.checks.motion import LoggedMotion, peak

_SHORTEST = 2.0  # seconds; the fit leaves out a shorter run
_STILL = 0.03  # of a large velocity
_BRISK = 0.25  # of the same
_NOISE = 0.01  # m/s
_AS_THEY_COME = Keys()


class _Examined(NamedTuple):
    run: Recording
    finding: LogFault | None
    agreement: frames.Agreement | None = None


def check_runs(recordings: list[Recording], drive: Drive, keys: Keys = _AS_THEY_COME) -> list[str]:
    """Raise for what is plainly wrong, and give a sentence for each run that is only suspicious.

    The runs are as they were logged, since cleaning hides a wrong unit. `keys` are those that read them.
    """
    runs = [run for run in recordings if np.ptp(run.span) > _SHORTEST and run.commands.values.any()]
    if runs and not any(_moves(run, drive) for run in runs):
        raise InputError(
            f"no commanded motion was logged: in {_all_of(runs)} the robot is told to move, and its poses "
            f"reach only {max(peak(units.speeds(run)[0]) for run in runs):.2g} m/s. See that its motors were "
            "on, and that real.topics.pose or log.position names its own pose"
        )
    examined = [_examine(run, drive, keys) for run in runs]
    found = [(run, finding) for run, finding, _ in examined if finding]
    wrong = [(run, finding) for run, finding in found if finding.certain]
    if not wrong:
        return [f"{run.name}: {finding.text}." for run, finding in found]

    shared = _shared_fault(examined, drive, keys)
    if shared:
        raise InputError(f"{_all_of(runs)}: {shared.text}.{_caveat(runs[0], shared)}")
    run, finding = wrong[0]
    message = f"{run.name}: {finding.text}.{_caveat(run, finding)}"
    if len(runs) > 1:
        message += f" Refused: {len(wrong)} of {len(runs)} logs. A key applies to them all"
        message += "." if len(wrong) == len(runs) else ", so mend this one's files, or leave it out."
    raise InputError(message)


def _examine(run: Recording, drive: Drive, keys: Keys) -> _Examined:
    if not _moves(run, drive):
        brisk = units.speed_asked(run) > _BRISK * drive.spec.max_speed
        return _Examined(run, LogFault("the robot is told to move, and does not", False) if brisk else None)
    finding = units.check_poses(run, drive, keys) or units.check_commands(run, drive, keys)
    if finding:
        return _Examined(run, finding)
    motion = LoggedMotion.of(run, drive)
    timing = clock.Timing(motion, drive)
    finding = clock.check_offset(timing, keys)
    if finding:
        return _Examined(run, finding)
    agreement = frames.Agreement.of(motion, drive)
    finding = (
        frames.check_up(run, agreement, keys)
        or clock.check_related(timing)
        or frames.check_frame(agreement, drive, keys)
        or echo.check_echo(run, drive)
    )
    return _Examined(run, finding, agreement)


def _shared_fault(examined: list[_Examined], drive: Drive, keys: Keys) -> LogFault | None:
    """Find a fault of the frame that suits every run. A run of a single command cannot tell which it has."""
    agreements = [each.agreement for each in examined if each.agreement]
    if len(agreements) < 2:
        return None
    pooled = frames.Agreement.pooled(agreements)
    if pooled.misfit > np.mean([agreement.misfit for agreement in agreements]) + 0.1:
        return None
    finding = frames.check_frame(pooled, drive, keys)
    return finding if finding and finding.certain else None


def _moves(run: Recording, drive: Drive) -> bool:
    """Whether the robot moves faster than noise would make it seem to, for more than an instant."""
    speed, yaw_rate = units.speeds(run)
    large, _, sharp = drive.motion_scale
    asked = min(units.speed_asked(run), large) or large
    slowest = _NOISE + min(_STILL * large, 0.2 * asked)
    return bool(((speed > slowest) | (yaw_rate > _STILL * sharp)).sum() > 1)


def _all_of(runs: list[Recording]) -> str:
    return runs[0].name + (f" and {len(runs) - 1} more" if len(runs) > 1 else "")


def _caveat(run: Recording, finding: LogFault) -> str:
    if is_ours(Path(run.name)):
        if "log.command_" in finding.text:
            return " But `record` logged just what it sent, so no `log` key applies: mend the robot's driver."
        return " Then record again, since `record` keeps no z." if "the height" in finding.text else ""
    if "log.command_scale" in finding.text:
        return " That key mends only the log: the robot's driver must take SI units, with left positive."
    return ""
