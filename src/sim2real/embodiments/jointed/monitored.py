"""A deployed jointed robot: logged, and set beside its grounded simulator."""

from collections import deque

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.robot import RealRobot, Start, State
from sim2real.embodiments.logged import LoggedRobot
from sim2real.embodiments.plan import Deployment
from sim2real.jointed.grounding.monitor import JUDGED, Monitor
from sim2real.logs.writer import LogWriter


class MonitoredJoints(LoggedRobot):
    def __init__(
        self, robot: RealRobot, writer: LogWriter | None, deployment: Deployment, monitor: Monitor
    ) -> None:
        self._newest = deque[np.ndarray](maxlen=1)
        super().__init__(robot, writer, deployment, {"joints": self._newest})
        self._monitor = monitor
        self._ending.callback(monitor.close)

    def reset(self, mask: Array, placement: Start) -> State:
        state = super().reset(mask, placement)
        self._monitor.restart(state)
        return state

    def unpause(self) -> State | None:
        state = super().unpause()
        if state:
            self._monitor.restart(state)
        return state

    def step(self, command: Array) -> State:
        state = super().step(command)
        if not self._monitor.change:  # it is said once
            self._monitor.update(state)
            if self._monitor.change:
                now = self._newest[0][0] if self._newest else 0.0
                self._warn_of_a_change(f"The robot has changed: {self._monitor.change}.", now - JUDGED / 2)
        return state
