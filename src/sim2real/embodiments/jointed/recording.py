"""Move a jointed robot, and log it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.errors import SafetyStop
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.jointed.clearances import Clearances
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.messages import IMU_COLUMNS
from sim2real.jointed.rig import JointRig
from sim2real.logs.writer import LogWriter
from sim2real.runs.policy import Policy
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.embodiments.jointed.embodiment import Jointed

_STILL, _LONG_ENOUGH = 0.005, 8.0  # rad, and seconds


def record(jointed: "Jointed", out: Path, steps: int, policy: Policy | None, graph: Graph | None) -> None:
    writer = log_writer(jointed, out)
    seed = derive(jointed.config.seed, f"recording after {writer.rows_at_start} rows")
    robot = jointed.real_robot(graph=graph)
    if isinstance(robot, LiveArm):
        jointed.note_first_contact(robot, out)
    motion = (
        _with_policy(jointed, policy, robot, seed) if policy else _with_signals(jointed, robot, steps, seed)
    )
    writer.record(robot, islice(motion, steps))


def log_writer(jointed: "Jointed", out: Path) -> LogWriter:
    return LogWriter(out, jointed.source, columns_of(jointed.rig))


def columns_of(rig: JointRig) -> dict[str, list[str]]:
    """Of each stream in a log."""
    imu = {"imu": list(IMU_COLUMNS)} if rig.spec.base == "floating" else {}
    return {stream: list(rig.tree.names) for stream in ("commands", "joints")} | imu


def _with_signals(jointed: "Jointed", robot: Robot, steps: int, seed: int) -> Iterator[None]:
    from sim2real.jointed.signals import Follower, Signals, stretches_of

    rig, config = jointed.rig, jointed.config
    robot.arrays.seed(seed)
    state = jointed.ready_for_signals(robot)
    start = (state.commands if rig.spec.control == "position" else state.positions)[0].astype(float)
    speeds = rig.top_speeds(jointed.speed_scale * config.task.max_speed)
    most = rig.top_efforts(config.task.max_effort) if rig.spec.control == "torque" else speeds
    follower = Follower(rig, most)
    signals = Signals(
        rig,
        config.task.spread,
        speeds / (2 if rig.spec.control == "torque" else 1),
        follower,
        np.random.default_rng(seed),
    )
    suspects = robot.suspects if isinstance(robot, LiveArm) else None
    path = signals.path(start, steps, Clearances(rig, config.record.clearance, start, suspects))
    state, furthest = robot.unpause() or state, 0.0
    first = state.positions
    for step, three in enumerate(stretches_of(path[None])):
        state = robot.step(follower.command(state, three))
        furthest = max(furthest, abs((state.positions - first) / rig.radian).max())
        if step * rig.period > _LONG_ENOUGH and furthest < _STILL:
            raise SafetyStop(f"no joint moved in {_LONG_ENOUGH:g} s of commands. See that the motors are on")
        yield


def _with_policy(jointed: "Jointed", policy: Policy, robot: Robot, seed: int) -> Iterator[None]:
    env = jointed.env_on(robot)
    observation = env.reset(seed)
    while True:
        step = env.step(policy.act(observation))
        yield
        observation = env.restart(step.ended)
        if step.ended:
            policy.reset()
