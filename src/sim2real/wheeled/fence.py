"""Keeps a robot in its area while it is recorded."""

import math
from collections import deque

import numpy as np

from sim2real.core import geometry
from sim2real.core.errors import SafetyStop
from sim2real.wheeled.rig import Rig, RobotState

_LEAST_LOOK_AHEAD = 1.0  # seconds
_MOST_RESPONSE = 10.0  # seconds
_USUAL_RETURN = 4.0  # times the look-ahead
_HOPELESS_RETURN = 40.0  # the same, beyond the usual


class Fence:
    """Takes over when the robot is heading out of a square around the origin, and drives it back."""

    def __init__(self, area: float, limits: np.ndarray, rig: Rig, max_reverse: float | None = None) -> None:
        self.half = area / 2
        self._task_limits = limits
        self._drive = rig.drive
        self._period = rig.period
        self._max_reverse = math.inf if max_reverse is None else max_reverse
        self._first: np.ndarray | None = None
        self.furthest = 0.0
        """The furthest that the robot has been from where it was first seen (m)."""
        self.response_time = 0.0
        """The distance that the robot needs to stop, over its speed (s), as far as that is known."""
        self._sent: deque[np.ndarray] = deque(maxlen=round(_MOST_RESPONSE / rig.period))
        self._close = False
        self._returning_for = 0.0  # seconds; zero while it is left to drive

    @property
    def limits(self) -> np.ndarray:
        """The largest commands, from which the robot stops within half of the way to the edge."""
        return np.minimum(
            self._task_limits, self._drive.per_channel(self.half / 2 / self._look_ahead, math.inf)
        )

    @property
    def least(self) -> np.ndarray:
        """The most negative commands."""
        return np.array([-min(self.limits[0], self._max_reverse), *-self.limits[1:]])

    @property
    def may_reverse(self) -> bool:
        """Whether it may back up fast enough to get about in reverse."""
        return self._max_reverse >= self.limits[0] / 2

    def note(self, state: RobotState) -> None:
        """Update `furthest`."""
        self._first = state.pose[0, :2] if self._first is None else self._first
        self.furthest = max(self.furthest, math.dist(self._first, state.pose[0, :2]))

    def check(self, state: RobotState) -> None:
        """Raise `SafetyStop` if the robot has left the area."""
        self.note(state)
        x, y, _ = state.pose[0]
        if max(abs(x), abs(y)) > self.half:
            raise SafetyStop(
                f"the robot left the recording area, at x = {x:.2f} m, y = {y:.2f} m; "
                f"raise record.area from {2 * self.half:g} m, or lower task.max_speed"
            )

    def steer(self, command: np.ndarray, state: RobotState) -> np.ndarray:
        """Give `command` within the limits; or, if the robot is heading out, one that drives it back."""
        self.check(state)
        driven = self._drive.on_axes(state.velocity[0, self._drive.axes])
        coasted = geometry.compose(state.pose[0], max(_LEAST_LOOK_AHEAD, 1.3 * self.response_time) * driven)
        obeyed = self._once_obeyed(state)
        reach = max(math.hypot(*coasted[:2]), math.hypot(*obeyed[:2])) / self.half
        returning = reach > (0.5 if self._returning_for else 0.75)
        was_close = self._close
        self._close = math.hypot(*state.pose[0, :2]) > 0.85 * self.half
        if self._close and not was_close:  # it goes further than was thought
            self.response_time = min(1.2 * self._look_ahead, _MOST_RESPONSE)
        self._returning_for = self._returning_for + self._period if returning else 0.0
        if returning:
            command = self._homewards(obeyed)
        self._sent.append(command.clip(self.least, self.limits))
        return self._sent[-1]

    @property
    def _look_ahead(self) -> float:
        return max(_LEAST_LOOK_AHEAD, self.response_time)

    def towards_middle(self, pose: np.ndarray) -> np.ndarray:
        """Give a command that leads from `pose` to the origin."""
        ahead, left, _ = geometry.relative(np.zeros(3), pose)
        if ahead < 0 and not self.may_reverse:  # so it turns round first
            left = math.copysign(math.hypot(ahead, left), left)
            ahead = 1e-6
        return self.limits * self._drive.towards(ahead, left)

    def _homewards(self, pose: np.ndarray) -> np.ndarray:
        """Give a command towards the middle, which grows with time in case a dead band swallows it."""
        overdue = self._returning_for / self._look_ahead - _USUAL_RETURN
        if overdue > _HOPELESS_RETURN:
            raise SafetyStop(
                "the robot does not come back to the middle of its area; see that its way is clear"
            )
        return self.towards_middle(pose) * max(1.0, overdue)

    def _once_obeyed(self, state: RobotState) -> np.ndarray:
        """Predict the pose after the commands that a late robot has yet to carry out."""
        pose = state.pose[:1]
        drive = self._drive
        pending = list(self._sent)[max(0, len(self._sent) - round(self.response_time / self._period)) :]
        for command in pending:
            pose = geometry.advance(
                pose, drive.body_velocity(drive.motor_targets(command[None])), self._period
            )
        return pose[0]
