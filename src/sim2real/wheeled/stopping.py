"""Finds how far a base takes to stop, before it is driven freely."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from sim2real.core import geometry
from sim2real.core.errors import SafetyStop
from sim2real.core.robot import Robot
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.parameters import LONGEST_DELAY
from sim2real.wheeled.rig import RobotState

_RUN_UP = 0.5  # seconds' worth of the commanded speed
_MOVED = 0.1  # the same
_LONGEST_WAIT = LONGEST_DELAY + 1  # seconds
_LONGEST_STOP = 10.0  # seconds
_STILL_FOR = 0.3  # seconds
_NOISE = 0.01  # metres


def stopping_trials(robot: Robot, state: RobotState, fence: Fence) -> Generator[None, None, RobotState]:
    """Make ever faster runs, each ending in a stop, and set the fence's response time from them.

    It yields at each step, and returns the last state.
    """
    share = 0.25
    way = 1
    ever_moved = False
    while True:
        speed = max(way * min(share, 1) * fence.limits[0], fence.least[0])
        trial = _Trial(robot, state, fence, speed)
        yield from trial.run()
        state = trial.state
        ever_moved = ever_moved or trial.moved
        if trial.moved:
            fence.response_time = max(fence.response_time, trial.response_time)
        if share >= 1 and ever_moved:
            return state
        if share > 1:  # so it has had its top speed
            raise SafetyStop(
                f"the robot does not move, even when told to go at {fence.limits[0]:.2g} m/s. See that its "
                "motors are on, that its way is clear, and that its pose is its own"
            )
        share = share * 2 if trial.moved else share + 0.25
        way = -way if fence.may_reverse else 1
        if not fence.may_reverse:
            state = yield from _turning_back(robot, state, fence)


def _turning_back(robot: Robot, state: RobotState, fence: Fence) -> Generator[None, None, RobotState]:
    """Drive towards the middle until the robot has room ahead for another trial."""
    for _ in range(round(_LONGEST_STOP / robot.rig.period)):
        ahead, left, _ = geometry.relative(np.zeros(3), state.pose[0])
        if math.hypot(ahead, left) < 0.15 * fence.half or ahead > abs(left):
            break
        state = robot.step(0.7 * fence.towards_middle(state.pose[0])[None])
        yield
        fence.check(state)
    return state


class _Trial:
    """One straight run at a speed, and the stop after it."""

    def __init__(self, robot: Robot, state: RobotState, fence: Fence, speed: float) -> None:
        self._robot = robot
        self.state = state
        self._fence = fence
        self._speed = speed
        self._period = robot.rig.period
        self._path = [state.pose[0, :2]]
        self._window = math.ceil(_STILL_FOR / self._period)
        self._told = 0

    def run(self) -> Iterator[None]:
        # However late the robot is, it is never told to go most of the way to the edge.
        longest = min(_LONGEST_WAIT, 0.4 * self._fence.half / abs(self._speed))
        while self._gone()[-1] < _RUN_UP * abs(self._speed) and self._seconds < longest:
            yield from self._step(self._speed)
        self._told = len(self._path) - 1
        deadline = self._seconds + _LONGEST_STOP
        while not self.moved and self._seconds < _LONGEST_WAIT:
            yield from self._step(0)
        while self._speeds()[-1] > 0.1 * abs(self._speed) and self._seconds < deadline:
            yield from self._step(0)

    @property
    def moved(self) -> bool:
        return bool(self._under_way().any())

    @property
    def response_time(self) -> float:
        """The stopping distance over the speed (s); or, if it set off after the stop was sent, how late."""
        gone = self._gone()
        set_off = self._under_way().argmax()
        overrun = (gone[self._told :].max() - gone[self._told]) / self._speeds().max()
        lateness = set_off * self._period if set_off > self._told else 0.0
        return float(max(overrun, lateness))

    @property
    def _seconds(self) -> float:
        return (len(self._path) - 1) * self._period

    def _step(self, speed: float) -> Iterator[None]:
        command = np.zeros((1, len(self._fence.limits)))
        command[0, 0] = speed
        self.state = self._robot.step(command)
        self._path.append(self.state.pose[0, :2])
        yield
        self._fence.check(self.state)

    def _gone(self) -> np.ndarray:
        """Give the distance from the start at each step (m)."""
        return np.hypot(*(np.array(self._path) - self._path[0]).T)

    def _under_way(self) -> np.ndarray:
        return self._gone() > max(_MOVED * abs(self._speed), _NOISE)

    def _speeds(self) -> np.ndarray:
        """Give the speed at each step, as a mean over the last `_STILL_FOR` seconds."""
        gone = np.pad(self._gone(), (self._window, 0))
        return abs(gone[self._window :] - gone[: -self._window]) / (self._window * self._period)
