"""Commands that make a robot show its dynamics, and a fence that keeps it in its area meanwhile."""

import math
from collections.abc import Iterator

import numpy as np

from sim2real.core.errors import SafetyStop
from sim2real.robots import geometry
from sim2real.robots.base import RobotState
from sim2real.robots.spec import RobotSpec

_LOOK_AHEAD = 1.0  # seconds that a late, sluggish robot may go on for before it has stopped


def excitation(limits: np.ndarray, period: float, generator: np.random.Generator) -> Iterator[np.ndarray]:
    """Steps, ramps, chirps, reversals and creeping within ±`limits`, for ever."""

    def level() -> np.ndarray:
        return np.clip(generator.uniform(-1.25, 1.25, 2), -1, 1)  # policies live at the limits

    def seconds(low: float, high: float) -> np.ndarray:
        return np.arange(0, generator.uniform(low, high), period)[:, None]

    def steps() -> np.ndarray:
        return np.vstack([level() + 0 * seconds(0.3, 1.2) for _ in range(4)])

    def ramp() -> np.ndarray:
        return np.linspace(level(), level(), len(seconds(1.5, 3)))

    def chirp() -> np.ndarray:
        t = seconds(3, 4)
        return level() / 2 + level() * np.sin(2 * np.pi * (0.3 * t + 0.15 * t**2) + np.pi * level())

    def reversal() -> np.ndarray:
        held = level() + 0 * seconds(0.6, 1.2)
        return np.vstack([held, -held, held * (1, -1)])

    def creep() -> np.ndarray:  # finds the dead band
        return 0.25 * ramp()

    signals = [steps, ramp, chirp, reversal, creep]
    while True:
        for index in generator.permutation(len(signals)):
            yield from limits * signals[index]().clip(-1, 1)


class Fence:
    """Takes over when the robot is heading out of a square around the origin, and drives it back."""

    def __init__(self, area: float, limits: np.ndarray, spec: RobotSpec) -> None:
        self._half, self._spec = area / 2, spec
        self.limits = np.minimum(limits, [self._half / (2 * _LOOK_AHEAD), math.inf])
        self._returning = False

    def steer(self, command: np.ndarray, state: RobotState) -> np.ndarray:
        pose, speed = state.pose[0], state.velocity[0, 0]
        if abs(pose[:2]).max() > self._half:
            raise SafetyStop(
                f"the robot left the recording area, at x = {pose[0]:.2f} m, y = {pose[1]:.2f} m; "
                "raise record.area or lower task.max_speed"
            )
        # Whichever way it turns meanwhile, it stops within this distance of the centre.
        heading = np.array([np.cos(pose[2]), np.sin(pose[2])])
        reach = np.linalg.norm(pose[:2] + _LOOK_AHEAD * speed * heading) / self._half
        self._returning = reach > (0.5 if self._returning else 0.75)
        return self._homeward(pose) if self._returning else command.clip(-self.limits, self.limits)

    def _homeward(self, pose: np.ndarray) -> np.ndarray:
        """Forwards or backwards, whichever end is nearer to facing the centre."""
        ahead, left, _ = geometry.relative(np.zeros(3), pose)
        way = math.copysign(1, ahead)
        bearing = math.atan2(way * left, way * ahead)
        if self._spec.steered:  # it must roll to turn, and steers the other way in reverse
            return self.limits * (0.6 * way, way * np.clip(2 * bearing, -1, 1))
        return self.limits * (0.7 * way * math.cos(bearing), 0.7 * np.clip(bearing, -1, 1))
