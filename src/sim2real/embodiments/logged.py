"""A deployed robot, whose messages are logged in its training's folder."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from sim2real.config import Config
from sim2real.core.arrays import Array
from sim2real.core.robot import RealRobot, RobotWrapper, State, Traffic
from sim2real.embodiments.plan import Deployment
from sim2real.logs.deployments import mark_change, new_log, remove_empty_log
from sim2real.logs.writer import LogWriter

log = logging.getLogger(__name__)


def open_log(
    deployment: Deployment, config: Config, writer_in: Callable[[Path], LogWriter]
) -> LogWriter | None:
    try:
        folder = new_log(deployment.training)
        writer = writer_in(folder)
        if deployment.transcript:
            deployment.transcript.save_in(folder, config.to_yaml())
    except OSError as error:
        log.warning("This deployment is not logged: %s", error)
        return None
    deployment.log = folder
    return writer


class Tapped(list[np.ndarray]):
    """A stream's rows, each of which a monitor gets too."""

    def __init__(self, tap: deque[np.ndarray]) -> None:
        super().__init__()
        self._tap = tap

    def append(self, row: np.ndarray) -> None:
        super().append(row)
        self._tap.append(row)


class LoggedRobot(RobotWrapper):
    """Writes a robot's messages to a log. One that cannot be written is no reason to stop."""

    robot: RealRobot

    def __init__(
        self,
        robot: RealRobot,
        writer: LogWriter | None,
        deployment: Deployment,
        taps: Mapping[str, deque[np.ndarray]] | None = None,
    ) -> None:
        """`taps` are given the rows of those streams too."""
        super().__init__(robot)
        traffic: Traffic = {stream: [] for stream in (writer.streams if writer else ())}
        traffic |= {stream: Tapped(tap) for stream, tap in (taps or {}).items()}
        self._deployment = deployment
        self._ending = ExitStack()
        self._ending.callback(self._drop_empty_log)
        self._traffic = traffic
        robot.traffic = traffic
        self._writing = self._ending.enter_context(writer.writing(traffic)) if writer else None

    def step(self, command: Array) -> State:
        state = self.robot.step(command)
        if self._writing and self._writing.done():
            self._warn(f"This deployment is no longer logged: {self._writing.exception()}")
            self._writing = None
        if not self._writing:
            for rows in self._traffic.values():
                rows.clear()
        return state

    def close(self) -> None:
        with self._ending:
            self.robot.close()

    def _drop_empty_log(self) -> None:
        folder = self._deployment.log
        if folder and not any(folder.iterdir()):
            remove_empty_log(folder)
            self._deployment.log = None

    def _warn_of_a_change(self, sentence: str, since: float) -> None:
        """Warn, and mark the time `since` in the log, so that `adapt` can leave out what came before."""
        self._warn(
            f"{sentence} After a minute more, `sim2real adapt` can ground on this deployment and train on."
        )
        if self._writing and self._deployment.log:
            with suppress(OSError):  # the log's own failure is told
                mark_change(self._deployment.log, since)

    def _warn(self, sentence: str) -> None:
        log.warning("%s", sentence)
        self._deployment.warnings.append(sentence)
