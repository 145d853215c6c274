"""Drive a base about its area, and log it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.errors import SafetyStop
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.embodiments.wheeled.catalogue import WheeledEnv
from sim2real.grounding.physical import LONGEST_DELAY
from sim2real.logs.excitation import Excitation
from sim2real.logs.writer import LogWriter
from sim2real.runs.policy import Policy
from sim2real.transports.graph import Graph
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.stopping import stopping_trials

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.embodiment import Wheeled

_STILL = 0.02  # metres


def record(wheeled: "Wheeled", out: Path, steps: int, policy: Policy | None, graph: Graph | None) -> None:
    writer = log_writer(
        wheeled, out, scans=wheeled.has_scans or bool(graph and wheeled.config.real.topics.scan)
    )
    # Each further drive in a log is a new one.
    seed = derive(wheeled.config.seed, f"recording after {writer.rows_at_start} rows")
    fence = Fence(
        wheeled.config.record.area, wheeled.task.command_high, wheeled.rig, wheeled.config.task.max_reverse
    )
    robot = wheeled.real_robot(graph=graph)
    if policy:
        drive = _with_policy(wheeled, policy, robot, fence, seed)
    else:
        drive = _with_signals(wheeled, robot, fence, seed)
    writer.record(robot, islice(drive, steps))
    if (seconds := steps * wheeled.rig.period) > LONGEST_DELAY and fence.furthest < _STILL:
        raise SafetyStop(
            f"the robot did not move in {seconds:g} s of commands. See that its motors are on, that its "
            "way is clear, and that it takes real.topics.command and command_type"
        )


def log_writer(wheeled: "Wheeled", out: Path, scans: bool) -> LogWriter:
    columns = {"commands": [channel.column for channel in wheeled.rig.channels], "poses": ["x", "y", "yaw"]}
    if scans:
        columns["scans"] = [*Scan._fields[1:], "ranges"]
    return LogWriter(out, wheeled.source, columns, ragged=("scans",))


def _with_signals(wheeled: "Wheeled", robot: Robot, fence: Fence, seed: int) -> Iterator[None]:
    robot.arrays.seed(seed)
    state = yield from stopping_trials(robot, robot.start(), fence)
    drive, task = wheeled.rig.drive, wheeled.task
    manoeuvres = np.array([*drive.manoeuvres(*task.command_bounds).values()])[:, drive.axes]
    wanted = np.vstack([manoeuvres, -manoeuvres])  # a policy may learn to drive backwards
    wanted = np.unique(wanted, axis=0)
    generator = np.random.default_rng(derive(seed, "signals"))
    signals = Excitation(fence.limits, wanted, robot.rig.period, generator)
    for signal in signals:
        command = fence.steer(signal if fence.may_reverse else _mostly_forwards(signal, fence), state)
        signals.note(command)
        state = robot.step(command[None])
        yield


def _mostly_forwards(signal: np.ndarray, fence: Fence) -> np.ndarray:
    """The speeds that it may not back up at are mirrored. Clipped, half of a recording would be a creep."""
    speed, fastest_back = signal[0], fence.least[0]
    return np.array([max(speed, 2 * fastest_back - speed), *signal[1:]])


def _with_policy(wheeled: "Wheeled", policy: Policy, robot: Robot, fence: Fence, seed: int) -> Iterator[None]:
    """On a course the walls keep the robot in. Elsewhere the arena shrinks to fit inside the fence."""
    task, fenced = wheeled.config.task, not wheeled.rig.walls
    if fenced:
        task = task.model_copy(update={"arena": min(task.arena, wheeled.config.record.area / 2)})
        robot.arrays.seed(seed)
        yield from stopping_trials(robot, robot.start(), fence)
        env = WheeledEnv(robot, task)
    else:
        env = wheeled.real_task_on(robot)
    observation = env.reset(seed)
    while True:
        action = policy.act(observation)
        if fenced:
            action = env.action_for(fence.steer(env.command_for(action[0]), env.state))[None]
        step = env.step(action)
        fence.note(env.state)
        yield
        observation = env.restart(step.ended)
        if step.ended:
            policy.reset()
