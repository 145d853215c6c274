"""`record`."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.seeds import derive
from sim2real.deploy.policy import Policy
from sim2real.pipeline import assembly, foreign
from sim2real.pipeline.folders import StrPath
from sim2real.pipeline.policies import fitted, load_policy
from sim2real.recordings.excitation import Fence, excitation
from sim2real.recordings.writer import LogWriter
from sim2real.robots.base import RealRobot, Traffic


def record(
    config: ConfigSource, out: StrPath, seconds: float, policy: StrPath | None = None
) -> dict[str, Any]:
    """Drive the real robot for `seconds`, and append its commands and poses to the log `out`.

    It follows test signals, or the policy in the folder `policy`, and stays inside `record.area`.
    """
    config = load_config(config)
    if config.env:
        return foreign.record(config, as_path(out), _steps_in(seconds, config), policy) | {"seconds": seconds}
    return record_from(assembly.real_robot, config, out, seconds, policy)


def record_from(
    connect: Callable[[Config], RealRobot],
    config: Config,
    out: StrPath,
    seconds: float,
    policy: StrPath | None,
) -> dict[str, Any]:
    if policy is not None and config.task.robots > 1:
        raise InputError("a fleet is recorded one robot at a time, with test signals and not with a policy")
    steps, config = _steps_in(seconds, config), config.alone
    driver = None if policy is None else load_policy(policy)
    if driver:
        config = fitted(config, driver)
    writer = LogWriter(as_path(out), config.spec.steered)
    # Each further drive in a log is a new one.
    seed = derive(config.seed, f"recording after {writer.rows_at_start} rows")
    drive = partial(_with_policy, driver) if driver else _with_signals
    with ThreadPoolExecutor(1) as background, closing(connect(config)) as robot:
        robot.traffic, done = Traffic([], []), threading.Event()
        writing = background.submit(writer.drain_until, done, robot.traffic)
        try:
            for _ in islice(drive(config, robot, seed), steps):
                if writing.done():  # it has failed, so there is no reason to move
                    break
        finally:
            done.set()
    writing.result()
    return {"log": str(out), "seconds": seconds}


def _steps_in(seconds: float, config: Config) -> int:
    if not 0 < seconds < np.inf:
        raise InputError(f"seconds must be a positive number, not {seconds}")
    return max(1, round(seconds * config.task.rate))


def _with_signals(config: Config, robot: RealRobot, seed: int) -> Iterator[None]:
    fence = Fence(config.record.area, assembly.task_of(config).command_high, config.spec)
    robot.arrays.seed(seed)
    state = robot.start()
    generator = np.random.default_rng(derive(seed, "signals"))
    for command in excitation(fence.limits, robot.rig.period, generator):
        state = robot.step(fence.steer(command, state)[None])
        yield


def _with_policy(policy: Policy, config: Config, robot: RealRobot, seed: int) -> Iterator[None]:
    """On a course the walls keep the robot in. Elsewhere the arena shrinks to fit inside the fence."""
    fence = None
    if not robot.rig.walls:
        fence = Fence(config.record.area, assembly.task_of(config).command_high, config.spec)
        config = load_config(config, {"task.arena": min(config.task.arena, config.record.area / 2)})
    episodes = assembly.episodes(config, robot)
    observation = episodes.reset(seed)
    while True:
        action = policy.act(observation)
        if fence:
            action = episodes.action_for(fence.steer(episodes.command_for(action[0]), episodes.state))[None]
        step = episodes.step(action)
        yield
        observation = episodes.restart(step.ended)
        if step.ended:
            policy.reset()
