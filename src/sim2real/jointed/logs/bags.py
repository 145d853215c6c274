"""Commands and joint positions from a bag."""

from pathlib import Path
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed import messages
from sim2real.jointed.logs import trajectories
from sim2real.jointed.logs.names import advice_on_prefixes
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings, Topics
from sim2real.logs import bags
from sim2real.logs.clocks import on_one_clock
from sim2real.logs.layouts import Pick, stamp_of

_LONGEST_SILENCE = 0.25  # seconds
_SAME_CLOCK = 60.0  # seconds; a trajectory that starts further from when it came was stamped by another clock


def read_bag(path: Path, rig: JointRig, topics: Topics, settings: LogSettings) -> Logged:
    names = tuple(settings.prefix + name for name in rig.tree.names)
    theirs: set[str] = set()

    def positions_in(state: Any) -> tuple[float, ...]:
        theirs.update(state.name)
        return messages.command_in(state, names, "position")

    with bags.opened(path) as parts:
        state_topic, _ = bags.find_topic(parts, topics.joint_states, (messages.JOINT_STATE,), "joint_states")
        topic, kind = _command_topic(parts, topics.command, state_topic)
        picks: dict[str, tuple[Pick, int]] = {state_topic: (positions_in, len(names))}
        if kind != messages.TRAJECTORY:
            control = rig.controls if rig.wheels.any() else rig.control
            picks[topic] = _command_in(kind, names, control), len(names)
        imu_topic = None
        if rig.spec.base == "floating" and messages.IMU in bags.topic_types(parts).values():
            imu_topic, _ = bags.find_topic(parts, topics.imu, (messages.IMU,), "imu")
            picks[imu_topic] = messages.imu_in, len(messages.IMU_COLUMNS)
        tables = bags.picked_rows(parts, picks)

        states = _fresh(tables.pop(state_topic))
        states = _filled(states, 2, names, state_topic, advice_on_prefixes(names, theirs))
        if kind == messages.TRAJECTORY:
            commands = _targets(parts, topic, states, names, rig)
        else:
            commands = _unstamped(tables.pop(topic))
        commands = _filled(commands, 1, names, topic)
        imu = _unstamped(tables[imu_topic]) if imu_topic else np.zeros((0, 1 + len(messages.IMU_COLUMNS)))
    streams = [commands, states, imu] if len(imu) else [commands, states]
    on_one_clock(path, received=states[:, 0], stamped=states[:, 1], streams=streams)
    commands[:, 0] += settings.command_offset
    return Logged(str(path), commands, _unstamped(states), imu=imu)


def _unstamped(rows: np.ndarray) -> np.ndarray:
    """Drop the stamps from rows of a time, a stamp and values. It works in place, as they may be many."""
    rows[:, 1] = rows[:, 0]
    return rows[:, 1:]


def _fresh(states: np.ndarray) -> np.ndarray:
    """The rows of a time, a stamp and the positions, less those at which any joint has gone silent."""
    is_missing = np.isnan(states[:, 2:])
    if not is_missing.any():
        return states
    times = states[:, 0].copy()
    is_fresh = np.ones(len(states), bool)
    for column in is_missing.T:
        heard = np.sort(times[~column])
        if len(heard) > 1:
            silence = times - heard[(np.searchsorted(heard, times, side="right") - 1).clip(min=0)]
            is_fresh &= silence <= max(_LONGEST_SILENCE, 2.5 * np.median(np.diff(heard)))
    return states if is_fresh.all() else states[is_fresh]


def _command_topic(parts: list[bags.Bag], wanted: str, state_topic: str) -> tuple[str, str]:
    """Its name and its type: the one that the config names; or if that is the default, the only one there is.

    A controller's own state comes first, since it has the very targets that the joints were given.
    """
    types = bags.topic_types(parts)
    if wanted == Topics().command and not bags.matching_topics(parts, wanted, messages.COMMAND_TYPES):
        for kinds in ((messages.CONTROLLER_STATE,), messages.COMMAND_TYPES):
            found = [
                name for name, kind in types.items() if kind in kinds and not _holds_states(name, state_topic)
            ]
            if len(found) == 1:
                return found[0], types[found[0]]
    any_kind = (*messages.COMMAND_TYPES, messages.CONTROLLER_STATE)
    return bags.find_topic(parts, wanted, any_kind, "command", but=state_topic)


def _holds_states(topic: str, state_topic: str) -> bool:
    return topic == state_topic or topic.endswith("joint_states")


def _command_in(kind: str, names: tuple[str, ...], control: messages.Controls) -> Pick:
    if kind == messages.CONTROLLER_STATE:
        return lambda state: messages.reference_in(state, names, control)
    return lambda message: messages.command_in(message, names, control)


def _targets(
    parts: list[bags.Bag], topic: str, states: np.ndarray, names: tuple[str, ...], rig: JointRig
) -> np.ndarray:
    """Rows of a time and the commands that a topic's trajectories came to."""
    behind = float(np.median(states[:, 0] - states[:, 1]))  # the controller's clock, from the recorder's
    timed = []
    for time, trajectory in bags.messages(parts, topic):
        stamp = stamp_of(trajectory)
        is_timed = stamp and abs(stamp + behind - time) < _SAME_CLOCK
        timed.append((time, stamp + behind if is_timed else time, trajectory))
    resting = states[np.searchsorted(states[:-1, 0], timed[0][0] if timed else 0), 2:]
    targets = trajectories.targets(timed, rig.first_command(resting), states[-1, 0], names, rig.control)
    return np.fromiter(targets, (float, 1 + len(names)))


def _filled(rows: np.ndarray, first: int, names: tuple[str, ...], topic: str, advice: str = "") -> np.ndarray:
    """The rows with each joint's last value in place of NaN, as joints may come in separate messages.

    The joints' columns begin at `first`.
    """
    is_missing = np.isnan(rows[:, first:])
    absent = [name for name, is_absent in zip(names, is_missing.all(axis=0), strict=True) if is_absent]
    if absent:
        raise InputError(
            f"{topic} says nothing of {', '.join(absent)}; see robot.joints and robot.control{advice}"
        )
    if not is_missing.any():
        return rows
    for column, is_lacking in zip(rows[:, first:].T, is_missing.T, strict=True):
        column[:] = column[np.maximum.accumulate(np.where(is_lacking, 0, np.arange(len(rows))))]
    return rows[~is_missing.all(axis=1) & ~np.isnan(rows).any(axis=1)]
