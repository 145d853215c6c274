"""Smooth setpoints between commands, for an arm that cannot take a step.

The guard sends them to a live robot, and every simulator applies them, so a policy trains with them.

Interpolation comes after the guard's limits. It never overshoots, so the limits hold for the setpoints too.
"""

import numpy as np

from sim2real.core.state import Stateful
from sim2real.jointed.rig import JointRig


class Interpolator(Stateful):
    """Brings (batch, joint) setpoints to their commands, within `robot.max_acceleration`.

    The acceleration is chosen once a period. A position is approached no faster than the joint can still stop
    there, so it is never overshot, and a command that is merely held brings the arm to rest.
    """

    saved = ("setpoints", "slopes")

    def __init__(self, rig: JointRig, count: int) -> None:
        self._period = rig.period
        self._takes_positions = rig.control == "position"
        self._top_speeds = rig.tree.column("max_speed")
        self._speed_steps = rig.max_accelerations * rig.period
        self.setpoints = np.zeros((count, len(rig.channels)))
        self.slopes = np.zeros_like(self.setpoints)
        self._curvatures = np.zeros_like(self.setpoints)

    def settle(self, rows: np.ndarray, commands: np.ndarray) -> None:
        """Put those robots' setpoints at rest, at `commands`."""
        self.setpoints[rows] = commands
        self.slopes[rows] = 0
        self._curvatures[rows] = 0

    def aim(self, commands: np.ndarray) -> None:
        """Plan the next period."""
        period = self._period
        most = self._speed_steps
        if not self._takes_positions:
            self.slopes = (commands - self.setpoints).clip(-most, most) / period
            return
        left = (commands - self.setpoints) / period - self.slopes / 2
        speeds = np.sign(left) * np.minimum(_stopping_speeds(abs(left), most), self._top_speeds)
        self._curvatures = (speeds - self.slopes).clip(-most, most) / period

    def advance(self, seconds: float) -> np.ndarray:
        """Go on through the period, and give the mean setpoints of those seconds.

        A robot that holds each mean for that long is neither early nor late, whatever its rate.
        """
        change = seconds * self._curvatures
        means = self.setpoints + seconds * (self.slopes / 2 + change / 6)
        self.setpoints = self.setpoints + seconds * (self.slopes + change / 2)
        self.slopes = self.slopes + change
        return means


def _stopping_speeds(totals: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The speed v for which v + (v - step) + (v - 2 step) + …, down to zero, adds up to each total."""
    periods = np.floor((np.sqrt(1 + 8 * totals / steps) - 1) / 2)
    return totals / (periods + 1) + steps * periods / 2
