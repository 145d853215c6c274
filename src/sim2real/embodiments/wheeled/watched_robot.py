"""A deployed robot: logged, and set beside its forward model."""

import logging
from collections import deque
from contextlib import ExitStack, suppress

import numpy as np

from sim2real.core.arrays import Array
from sim2real.embodiments.base import Deployment
from sim2real.embodiments.wheeled.grounding.monitor import Monitor
from sim2real.embodiments.wheeled.rig import RobotState
from sim2real.live.robot import LiveRobot
from sim2real.recordings.deployments import mark_change
from sim2real.recordings.writer import LogWriter
from sim2real.robots.base import RealRobot, RobotWrapper

log = logging.getLogger(__name__)


class _Tapped(list[np.ndarray]):
    """A stream's rows, each of which the monitor gets too."""

    def __init__(self, tap: deque[np.ndarray]) -> None:
        super().__init__()
        self._tap = tap

    def append(self, row: np.ndarray) -> None:
        super().append(row)
        self._tap.append(row)


class WatchedRobot(RobotWrapper):
    """A log that cannot be written is no reason to stop."""

    robot: RealRobot

    def __init__(
        self, robot: RealRobot, writer: LogWriter | None, monitor: Monitor | None, deployment: Deployment
    ) -> None:
        super().__init__(robot)
        self._monitor, self._deployment, self._ending = monitor, deployment, ExitStack()
        taps = (monitor.commands, monitor.poses) if monitor else (deque(maxlen=0), deque(maxlen=0))
        self._traffic = robot.traffic = dict(zip(("commands", "poses"), map(_Tapped, taps), strict=True))
        self._writing = self._ending.enter_context(writer.writing(robot.traffic)) if writer else None

    def step(self, command: Array) -> RobotState:
        state = self.robot.step(command)
        if self._writing and self._writing.done():
            self._warn(f"This deployment is no longer logged: {self._writing.exception()}")
            self._writing = None
        if not self._writing:
            for rows in self._traffic.values():
                rows.clear()
        if monitor := self._monitor:
            monitor.update()
            if monitor.mismatch > monitor.limit:
                self._notice(monitor)
        return state

    def close(self) -> None:
        with self._ending:
            self.robot.close()

    def _notice(self, monitor: Monitor) -> None:
        """Once: it stays wary until it is deployed again."""
        self._monitor, folder = None, self._deployment.log
        slowed = ""
        if isinstance(self.robot, LiveRobot):
            self.robot.be_wary()
            slowed = " It now goes more slowly, and allows for longer stops."
        self._warn(
            f"The robot has changed: its model misses over {monitor.mismatch:.0%} of its motion, where it "
            f"used to miss {monitor.usual:.0%}. Look for a slippery floor, a load, a weak battery or a "
            f"slow link.{slowed} After a minute's driving, `sim2real adapt` can ground on this deployment "
            "and train on."
        )
        if self._writing and folder:
            with suppress(OSError):  # the log's own failure is told
                mark_change(folder, monitor.since)

    def _warn(self, sentence: str) -> None:
        log.warning("%s", sentence)
        self._deployment.warnings.append(sentence)
