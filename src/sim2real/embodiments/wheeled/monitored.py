"""A deployed robot: logged, and set beside its forward model."""

from collections import deque
from contextlib import suppress

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Array
from sim2real.core.robot import RealRobot, Traffic
from sim2real.embodiments.logged import LoggedRobot
from sim2real.embodiments.plan import Deployment
from sim2real.logs.deployments import mark_change
from sim2real.logs.writer import LogWriter
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.rig import RobotState


class _Tapped(list[np.ndarray]):
    """A stream's rows, each of which the monitor gets too."""

    def __init__(self, tap: deque[np.ndarray]) -> None:
        super().__init__()
        self._tap = tap

    def append(self, row: np.ndarray) -> None:
        super().append(row)
        self._tap.append(row)


class MonitoredRobot(LoggedRobot):
    def __init__(
        self, robot: RealRobot, writer: LogWriter | None, deployment: Deployment, monitor: Monitor
    ) -> None:
        traffic: Traffic = {stream: [] for stream in (writer.streams if writer else ())}
        traffic |= {"commands": _Tapped(monitor.commands), "poses": _Tapped(monitor.poses)}
        super().__init__(robot, writer, deployment, traffic)
        self._monitor = monitor
        self._has_noticed = False

    def step(self, command: Array) -> RobotState:
        state = super().step(command)
        if not self._has_noticed:
            self._monitor.update()
            if self._monitor.has_changed:
                self._notice(self._monitor)
        return state

    def _notice(self, monitor: Monitor) -> None:
        """Once: it stays wary until it is deployed again."""
        self._has_noticed = True
        folder = self._deployment.log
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
