"""A deployed robot, whose messages are logged in its training's folder."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from sim2real.core.arrays import Array
from sim2real.core.robot import RealRobot, RobotWrapper, State, Traffic
from sim2real.embodiments.plan import Deployment
from sim2real.logs.deployments import new_log, remove_empty_log
from sim2real.logs.writer import LogWriter

log = logging.getLogger(__name__)


def open_log(deployment: Deployment, writer_in: Callable[[Path], LogWriter]) -> LogWriter | None:
    try:
        folder = new_log(deployment.training)
        writer = writer_in(folder)
    except OSError as error:
        log.warning("This deployment is not logged: %s", error)
        return None
    deployment.log = folder
    return writer


class LoggedRobot(RobotWrapper):
    """A log that cannot be written is no reason to stop."""

    robot: RealRobot

    def __init__(
        self,
        robot: RealRobot,
        writer: LogWriter | None,
        deployment: Deployment,
        traffic: Traffic | None = None,
    ) -> None:
        """`traffic` takes the robot's rows, where more than the log is to have them."""
        super().__init__(robot)
        traffic = traffic or {stream: [] for stream in (writer.streams if writer else ())}
        self._deployment = deployment
        self._ending = ExitStack()
        self._ending.callback(self._drop_empty_log)
        self._traffic = robot.traffic = traffic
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

    def _warn(self, sentence: str) -> None:
        log.warning("%s", sentence)
        self._deployment.warnings.append(sentence)
