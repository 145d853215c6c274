"""Commands and joint positions from a bag."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.core.topics import seconds_of
from sim2real.jointed import messages
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import LogSettings, Topics
from sim2real.logs import bags
from sim2real.logs.clocks import on_one_clock

_SPACING = 0.01  # seconds between the commands that a trajectory comes to


def read_bag(path: Path, rig: JointRig, topics: Topics, settings: LogSettings) -> Logged:
    names = rig.tree.names
    control = rig.spec.control
    with bags.opened(path) as parts:
        state_topic, _ = bags.find_topic(parts, topics.joint_states, (messages.JOINT_STATE,), "joint_states")
        states = _filled(
            [
                (time, bags.stamp_of(each), *messages.command_in(each, names, "position"))
                for time, each in bags.messages(parts, state_topic)
            ],
            2,
            names,
            state_topic,
        )
        topic, kind = bags.find_topic(
            parts, _command_topic(parts, topics.command, state_topic), messages.COMMAND_TYPES, "command"
        )
        received = list(bags.messages(parts, topic))
        rows = (
            _along(received, states, rig)
            if kind == messages.TRAJECTORY
            else ((time, *messages.command_in(each, names, control)) for time, each in received)
        )
        commands = _filled(list(rows), 1, names, topic)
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
    return Logged(str(path), commands, np.delete(states, 1, axis=1), (False, False), imu)


def _command_topic(parts: list[bags.Bag], wanted: str, state_topic: str) -> str:
    """The one that the config names; or if that is the default, the only one that could hold commands."""
    others = [
        name
        for name, kind in bags.topic_types(parts).items()
        if kind in messages.COMMAND_TYPES and name != state_topic
    ]
    return others[0] if wanted == Topics().command and len(others) == 1 else wanted


def _filled(rows: list[tuple[float, ...]], first: int, names: tuple[str, ...], topic: str) -> np.ndarray:
    """Joints may come in separate messages. Each keeps its last value. Theirs begin at column `first`."""
    table = pd.DataFrame(rows, columns=range(first + len(names)), dtype=float)
    absent = [
        name for name, column in zip(names, table.columns[first:], strict=True) if table[column].isna().all()
    ]
    if absent:
        raise InputError(f"{topic} says nothing of {', '.join(absent)}; see robot.joints and robot.control")
    return np.array(table.dropna(how="all", subset=table.columns[first:]).ffill().dropna())


def _along(
    received: list[tuple[float, Any]], states: np.ndarray, rig: JointRig
) -> Iterator[tuple[float, ...]]:
    """As a controller follows each: in straight lines between its points, until the next one comes."""
    names = rig.tree.names
    control = rig.spec.control
    last = rig.first_command(states[np.searchsorted(states[:-1, 0], received[0][0] if received else 0), 2:])
    for (time, trajectory), (replaced, _) in zip(
        received, [*received[1:], (states[-1, 0], None)], strict=False
    ):
        offsets = [0, *(max(1e-6, seconds_of(point.time_from_start)) for point in trajectory.points)]
        points = np.array(
            [last, *(messages.in_point(trajectory, point, names, control) for point in trajectory.points)]
        )
        points = np.where(np.isnan(points), last, points)
        for since in np.arange(0, min(offsets[-1], replaced - time) + 1e-9, _SPACING):
            last = np.array([np.interp(since + _SPACING, offsets, column) for column in points.T])
            yield time + since, *last
    yield states[-1, 0], *last
