"""`record`."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.deploy.policy import Policy
from sim2real.pipeline import assembly
from sim2real.pipeline.folders import StrPath, as_path, check_fit, load_policy
from sim2real.recordings.excitation import Fence, excitation
from sim2real.recordings.tables import LogWriter
from sim2real.robots.base import RealRobot, Traffic


def record(
    config: ConfigSource, out: StrPath, seconds: float, policy: StrPath | None = None
) -> dict[str, Any]:
    """Drive the real robot for `seconds`, and append its commands and poses to the log `out`.

    It follows test signals, or the policy in the folder `policy`, and stays inside `record.area`.
    """
    return record_from(assembly.real_robot, load_config(config), out, seconds, policy)


def record_from(
    connect: Callable[[Config], RealRobot],
    config: Config,
    out: StrPath,
    seconds: float,
    policy: StrPath | None,
) -> dict[str, Any]:
    if not 0 < seconds < np.inf:
        raise InputError(f"seconds must be a positive number, not {seconds}")
    driver = None if policy is None else load_policy(policy)
    if driver:
        check_fit(driver, config)
    writer = LogWriter(as_path(out), config.spec.steered)
    seed = derive(
        config.seed, f"recording after {writer.rows_at_start} rows"
    )  # so a second drive differs
    with closing(connect(config)) as robot:
        traffic = robot.traffic = Traffic([], [])
        drive = (
            _with_policy(config, robot, seed, driver)
            if driver
            else _with_signals(config, robot, seed)
        )
        try:
            for _ in zip(range(round(seconds * config.task.rate)), drive, strict=False):
                writer.drain(traffic)
        finally:
            writer.drain(traffic)
    return {"log": str(out), "seconds": seconds}


def _with_signals(config: Config, robot: RealRobot, seed: int) -> Iterator[None]:
    fence = Fence(config.record.area, assembly.task_of(config).command_high, config.spec)
    robot.arrays.seed(seed)
    state = robot.start()
    for command in excitation(
        fence.limits, robot.rig.period, np.random.default_rng(derive(seed, "signals"))
    ):
        state = robot.step(fence.steer(command, state)[None])
        yield


def _with_policy(config: Config, robot: RealRobot, seed: int, policy: Policy) -> Iterator[None]:
    area = config.record.area
    task = config.task.model_copy(update={"arena": min(config.task.arena, 0.7 * area)})
    episodes = assembly.episodes(config.model_copy(update={"task": task}), robot)
    fence = Fence(area, episodes.task.command_high, config.spec)
    observation = episodes.reset(seed)
    while True:
        command = fence.steer(episodes.command_for(policy.act(observation))[0], episodes.state)
        step = episodes.step(episodes.action_for(command[None]))
        observation = episodes.restart(step.terminated | step.truncated)
        yield
