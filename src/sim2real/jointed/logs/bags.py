"""Commands and joint positions from a bag."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.jointed import messages
from sim2real.jointed.logs import trajectories
from sim2real.jointed.logs.names import advice_on_prefixes
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings, Topics
from sim2real.logs import bags
from sim2real.logs.clocks import on_one_clock

_LONGEST_SILENCE = 0.25  # seconds
_SAME_CLOCK = 60.0  # seconds; a trajectory that starts further from when it came was stamped by another clock


def read_bag(path: Path, rig: JointRig, topics: Topics, settings: LogSettings) -> Logged:
    names = tuple(settings.prefix + name for name in rig.tree.names)
    with bags.opened(path) as parts:
        state_topic, _ = bags.find_topic(parts, topics.joint_states, (messages.JOINT_STATE,), "joint_states")
        states = _states(parts, state_topic, names)
        topic, kind = _command_topic(parts, topics.command, state_topic)
        commands = _filled(list(_commands(parts, topic, kind, states, names, rig)), 1, names, topic)
        imu = np.zeros((0, 1 + len(messages.IMU_COLUMNS)))
        if rig.spec.base == "floating" and messages.IMU in bags.topic_types(parts).values():
            topic, _ = bags.find_topic(parts, topics.imu, (messages.IMU,), "imu")
            imu = np.array(
                [(time, *messages.imu_in(each)) for time, each in bags.messages(parts, topic)] or imu
            )
    on_one_clock(
        path,
        received=states[:, 0],
        stamped=states[:, 1],
        streams=[commands, states, imu][: 2 + bool(len(imu))],
    )
    commands[:, 0] += settings.command_offset
    return Logged(str(path), commands, np.delete(states, 1, axis=1), imu=imu)


def _states(parts: list[bags.Bag], topic: str, names: tuple[str, ...]) -> np.ndarray:
    """Rows of when each came, its stamp, and the positions. There are none while any joint is silent."""
    rows = []
    theirs = set[str]()
    for time, state in bags.messages(parts, topic):
        theirs.update(state.name)
        rows.append((time, bags.stamp_of(state), *messages.command_in(state, names, "position")))
    table = np.reshape(rows, (-1, 2 + len(names)))
    is_fresh = np.ones(len(table), bool)
    for column in table[:, 2:].T:
        heard = np.sort(table[~np.isnan(column), 0])
        if len(heard) > 1:
            silence = table[:, 0] - heard[(np.searchsorted(heard, table[:, 0], side="right") - 1).clip(min=0)]
            is_fresh &= silence <= max(_LONGEST_SILENCE, 2.5 * np.median(np.diff(heard)))
    return _filled(table[is_fresh], 2, names, topic, advice_on_prefixes(names, theirs))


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


def _commands(
    parts: list[bags.Bag], topic: str, kind: str, states: np.ndarray, names: tuple[str, ...], rig: JointRig
) -> Iterator[tuple[float, ...]]:
    control = rig.spec.control
    received = bags.messages(parts, topic)
    if kind == messages.CONTROLLER_STATE:
        return ((time, *messages.in_point(each, each.reference, names, control)) for time, each in received)
    if kind != messages.TRAJECTORY:
        return ((time, *messages.command_in(each, names, control)) for time, each in received)
    behind = float(np.median(states[:, 0] - states[:, 1]))  # the controller's clock, from the recorder's
    timed = []
    for time, trajectory in received:
        stamp = bags.stamp_of(trajectory)
        is_timed = stamp and abs(stamp + behind - time) < _SAME_CLOCK
        timed.append((time, stamp + behind if is_timed else time, trajectory))
    resting = states[np.searchsorted(states[:-1, 0], timed[0][0] if timed else 0), 2:]
    return trajectories.targets(timed, rig.first_command(resting), states[-1, 0], names, control)


def _filled(rows: Any, first: int, names: tuple[str, ...], topic: str, advice: str = "") -> np.ndarray:
    """Joints may come in separate messages. Each keeps its last value. Theirs begin at column `first`."""
    table = pd.DataFrame(rows, columns=range(first + len(names)), dtype=float)
    absent = [
        name for name, column in zip(names, table.columns[first:], strict=True) if table[column].isna().all()
    ]
    if absent:
        raise InputError(
            f"{topic} says nothing of {', '.join(absent)}; see robot.joints and robot.control{advice}"
        )
    return np.array(table.dropna(how="all", subset=table.columns[first:]).ffill().dropna())
