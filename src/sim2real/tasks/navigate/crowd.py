"""People who walk to and fro. They turn back from a robot, so only a robot that moves can hit one.

They stand still in the simulators that launch files run.
"""

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.state import Stateful
from sim2real.wheeled.rig import RobotState

PEOPLE = 2  # in a world that has any
RADIUS = 0.25  # metres
SPEEDS = (0.3, 1.0)  # m/s

_SPACE = 0.35  # metres that they keep from the robot, and from where it will be
_FORESIGHT = 0.8  # seconds
_ABSENT = 2e3  # metres from their lane


class Crowd(Stateful):
    saved = ("lanes", "along", "pace")

    def __init__(self, count: int, arrays: Arrays, reach: float, period: float) -> None:
        self._arrays = arrays
        self._space = reach + _SPACE
        self._period = period
        self.lanes = arrays.zeros(count, PEOPLE, 4)
        self.along = arrays.zeros(count, PEOPLE)  # as a share of the lane
        self.pace = arrays.zeros(count, PEOPLE)  # the share that each step adds

    @property
    def circles(self) -> Array:
        return self._at(self.along)

    def place(self, mask: Array, lanes: Array, pose: Array) -> None:
        """Put people on the `lanes` of a `Survey`, under `mask`.

        Any who would start on the robot stay away.
        """
        xp = self._arrays.xp
        run = lanes[..., 2:4] - lanes[..., :2]
        self.lanes = select(mask, lanes[..., :4], self.lanes)
        self.along = select(mask, abs(self._arrays.uniform(*self.along.shape)), self.along)
        pace = lanes[..., 4] * self._period / xp.sqrt((run * run).sum(axis=2)).clip(min=RADIUS)
        self.pace = select(mask, pace, self.pace)
        self.pace = select(mask, pace * (geometry.clearance(pose, self.circles) > self._space), self.pace)

    def walk(self, state: RobotState) -> None:
        """Move each person one step, or turn them back at the end of their lane or near the robot."""
        xp = self._arrays.xp
        onward = self.along + self.pace
        robot = xp.stack([state.pose, geometry.advance(state.pose, state.velocity, _FORESIGHT)], axis=1)
        now, then = (geometry.clearance(robot, self._at(along)) for along in (self.along, onward))
        turns = (onward < 0) | (onward > 1) | ((then < self._space) & (then < now)).any(axis=1)
        self.along = xp.where(turns, self.along, onward)
        self.pace = xp.where(turns, -self.pace, self.pace)

    def _at(self, along: Array) -> Array:
        xp = self._arrays.xp
        start = self.lanes[..., :2]
        centres = (
            start + along[..., None] * (self.lanes[..., 2:] - start) + _ABSENT * (self.pace == 0)[..., None]
        )
        return xp.concatenate([self._arrays.asarray(centres), xp.full_like(start[..., :1], RADIUS)], axis=2)
