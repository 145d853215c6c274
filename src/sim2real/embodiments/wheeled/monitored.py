"""A deployed robot: logged, and set beside its forward model."""

from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Array
from sim2real.core.robot import RealRobot
from sim2real.embodiments.logged import LoggedRobot
from sim2real.embodiments.plan import Deployment
from sim2real.logs.writer import LogWriter
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.rig import RobotState


class MonitoredRobot(LoggedRobot):
    def __init__(
        self, robot: RealRobot, writer: LogWriter | None, deployment: Deployment, monitor: Monitor
    ) -> None:
        super().__init__(robot, writer, deployment, {"commands": monitor.commands, "poses": monitor.poses})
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
        """Warn of the change once, and keep the guard wary until the next deployment."""
        self._has_noticed = True
        slowed = ""
        if isinstance(self.robot, LiveRobot):
            self.robot.be_wary()
            slowed = " It now goes more slowly, and allows for longer stops."
        self._warn_of_a_change(
            f"The robot has changed: its model misses over {monitor.mismatch:.0%} of its motion, where it "
            f"used to miss {monitor.usual:.0%}. Look for a slippery floor, a load, a weak battery or a "
            f"slow link.{slowed}",
            monitor.since,
        )
