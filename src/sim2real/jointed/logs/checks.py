"""Logs that no model should be fitted to."""

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.rig import JointRig
from sim2real.logs.recording import Recording

_SAME = 1e-5  # rad
_SHIFTS = sorted(range(-10, 11), key=abs)  # frames
_COMPARED = 5000  # frames of each run
_STILL = 0.01  # rad, as a standard deviation
_LAGS = np.arange(-2, 2.01, 0.02)  # seconds by which the positions may follow the commands


def check_not_copied(runs: list[Logged]) -> None:
    """Refuse runs whose commands are a copy of their positions.

    Some datasets fill in `action` from the states. Grounded on those, any robot would seem perfect.
    """
    alike = [run for run in runs if run.commands.shape == run.positions.shape and len(run.commands) > 2]
    pairs = [(run.commands[:_COMPARED, 1:], run.positions[:_COMPARED, 1:]) for run in alike]
    for shift in _SHIFTS if pairs else ():
        gaps = np.vstack(
            [(commands - np.roll(positions, -shift, axis=0))[1:] for commands, positions in pairs]
        )
        moves = np.vstack([abs(np.diff(commands, axis=0)) > _SAME for commands, _ in pairs])
        if moves.any() and (abs(gaps[moves]) < _SAME).mean() > 0.8:
            raise InputError(
                f"{runs[0].name}: its actions are a copy of {_states_at(shift)}, so it does not say what the "
                "robot was told. Record the commands themselves"
            )


def _states_at(shift: int) -> str:
    named = {0: "its states", 1: "its next states", -1: "its last states"}
    return named.get(shift, f"its states {abs(shift)} frames {'later' if shift > 0 else 'earlier'}")


def check_follows(recordings: list[Recording], rig: JointRig) -> None:
    """Refuse a log in which no joint moves, or in which a position servo does not go where it was told."""
    positions = np.vstack([run.states["joints"].values for run in recordings])
    if (positions.std(axis=0) < _STILL * rig.radian / 5).all():
        raise InputError("no joint moves in this log. See that the motors were on")
    if rig.control != "position":
        return
    times = [run.states["joints"].times[:: 1 + len(positions) // 4000] for run in recordings]
    measured = np.vstack([run.states["joints"].at(each) for run, each in zip(recordings, times, strict=True)])
    told = np.array(
        [
            np.vstack([run.commands.at(each - lag) for run, each in zip(recordings, times, strict=True)])
            for lag in _LAGS
        ]
    )
    is_driven = (told[0].std(axis=0) > 3 * _STILL * rig.radian) & (rig.tree.column("max_effort") > 0)
    is_driven &= rig.takes_positions
    measured, told = (
        each[..., is_driven] - each[..., is_driven].mean(axis=-2, keepdims=True) for each in (measured, told)
    )
    if not is_driven.any():
        return
    signs = (
        np.sign((told * measured).sum(axis=1, keepdims=True)[len(_LAGS) // 2]) if is_driven.sum() > 1 else 1
    )
    misses = np.minimum(*(((each * told - measured) ** 2).mean(axis=(1, 2)) for each in (1, signs)))
    slopes = (told * measured).sum(axis=1) / (told**2).sum(axis=1)
    best = misses.argmin() if misses.min() < 0.7 * misses[len(_LAGS) // 2] else len(_LAGS) // 2
    for name, slope in zip(np.array(rig.tree.names)[is_driven], slopes[best], strict=True):
        if not 0.15 < slope < 3:
            raise InputError(
                f"{name} moves {slope:.2g} times as far as it is told. Check that commands and positions "
                "have the same signs, units and order, that its motor was on, and robot.control"
            )
    lag = _LAGS[best]
    if not -0.05 < lag < 0.7:
        raise InputError(
            f"the joints move {abs(lag):.2f} s {'after' if lag > 0 else 'before'} their commands, so the two "
            f"have different clocks. Add {lag - 0.1:.2f} to log.command_offset"
        )
