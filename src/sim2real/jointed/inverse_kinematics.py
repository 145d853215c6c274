"""From a move of an arm's tool to one of its joints, by damped least squares."""

from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.core.fusion import fused
from sim2real.jointed.model.places import carried
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import cross, turned

_DAMPING = 0.03  # in arm's lengths for each radian
_TILT_WEIGHT = 0.15  # arm's lengths that a radian of tilt counts for
_RIGHTING = 0.5  # of the tool's tilt, which one move takes away
_HOMING = 2.0  # of a joint's distance from home, for each arm's length that the tool moves
_MARGIN = 0.12  # rad from a limit, which is more than any task counts as near
_ITERATIONS = 30


class ToolPose(NamedTuple):
    """With a row for each robot."""

    point: Array
    axis: Array
    linear: Array
    angular: Array
    """The (batch, joint, 3) Jacobians of that point, and of the tool's turning."""


class InverseKinematics:
    """For a batch of arms. Positions are (batch, joint), and a gripper's stays as it is.

    An arm with joints to spare spends them on staying near home.
    """

    def __init__(self, rig: JointRig, keeps_tilt: bool = False, turns: bool = False) -> None:
        """With `keeps_tilt`, the tool leans as it does at home, and towards whatever side the arm is on.
        With `turns`, its turn about its own axis is held or moved too."""
        if not (rig.spec.model and rig.length):
            raise InputError("this task needs a robot.model, with a robot.tool that its joints can move")
        self._rig = rig
        self._keeps_tilt = keeps_tilt
        self._turns = turns
        self._moves_the_tool = rig.tree.coupling @ rig.tree.carries[rig.tool.body] != 0
        margin = np.minimum(_MARGIN * rig.radian, np.diff(rig.limits, axis=0)[0] / 4)
        self._low, self._high = rig.limits + np.outer([1, -1], margin)
        self._shoulder = rig.tree.bodies[rig.tree.lineage(rig.tool.body)[-1]].origin
        (point,), (self._axis_at_home,), *_ = self.of(rig.home_positions[None])
        self._bearing_at_home = self._bearing(point)

    def of(self, positions: Array) -> ToolPose:
        return ToolPose(*self._forward(positions))

    @fused
    def _forward(self, positions: Array) -> tuple[Array, Array, Array, Array]:
        rig = self._rig
        tree = rig.tree
        body, place = rig.tool
        motions = tree.motions(positions)
        point = carried(motions[:, body], place[:3, 3])
        axis = motions[:, body, :3, :3] @ rig.tool_axis
        return point, axis, tree.jacobian(motions, body, point), tree.angular_jacobian(motions, body)

    def moved(self, positions: Array, shift: Array, turn: Array = 0.0) -> Array:
        """The positions after a small (batch, 3) `shift` (m), and a (batch,) `turn` about the tool's axis.

        A joint that would come near its limit stops there, and the others make up for it.
        """
        rig = self._rig
        jacobian, error = self._problem(positions, shift, turn)
        distance = np.linalg.norm(shift, axis=1, keepdims=True) / rig.length
        homing = (_HOMING * distance).clip(max=0.2) * (rig.home_positions - positions) / rig.radian
        homing *= self._moves_the_tool
        least = (self._low - positions).clip(max=0) / rig.radian
        most = (self._high - positions).clip(min=0) / rig.radian
        step = homing + _least_squares(jacobian, error, homing)
        is_stopped = (step < least) | (step > most)
        if is_stopped.any():
            step = np.where(is_stopped, step.clip(least, most), homing)
            step += _least_squares(
                jacobian * ~is_stopped[..., None], error - _effect(jacobian, step * is_stopped), step
            )
        return positions + step.clip(least, most) * rig.radian

    def solved(self, points: Array, turn: Array = 0.0) -> Array:
        """The positions that bring the tool from home to those points, or as near as it can come."""
        positions = np.tile(self._rig.home_positions, (len(points), 1))
        longest = 0.06 * self._rig.length
        for _ in range(_ITERATIONS):
            way = points - self.of(positions).point
            way /= (np.linalg.norm(way, axis=1, keepdims=True) / longest).clip(min=1)
            positions = self.moved(positions, way, turn / _ITERATIONS)
        return positions

    def _problem(self, positions: Array, shift: Array, turn: Array) -> tuple[Array, Array]:
        """A (batch, joint, row) Jacobian, and the (batch, row) motion that is wanted, in arm's lengths."""
        rig = self._rig
        point, axis, linear, angular = self.of(positions)
        jacobian = linear / rig.length
        error = shift / rig.length
        if self._keeps_tilt:
            if not self._turns:
                angular = angular - (angular @ axis[..., None]) * axis[:, None]
            spin = (
                _RIGHTING * cross(axis, self._wanted_axis(point + shift)) + np.reshape(turn, (-1, 1)) * axis
            )
            jacobian = np.concatenate([jacobian, _TILT_WEIGHT * angular], axis=2)
            error = np.hstack([error, _TILT_WEIGHT * spin])
        return jacobian * rig.radian[:, None], error

    def _wanted_axis(self, point: Array) -> Array:
        axes = np.tile(self._axis_at_home, (len(point), 1))
        return turned(axes, np.exp(1j * (self._bearing(point) - self._bearing_at_home)))

    def _bearing(self, point: Array) -> Array:
        return np.arctan2(point[..., 1] - self._shoulder[1], point[..., 0] - self._shoulder[0])


def _least_squares(jacobian: Array, error: Array, step: Array) -> Array:
    """The least (batch, joint) change that makes up what `step` leaves of the `error`."""
    gram = jacobian.swapaxes(1, 2) @ jacobian + _DAMPING**2 * np.eye(error.shape[1])
    return (jacobian @ np.linalg.solve(gram, (error - _effect(jacobian, step))[..., None]))[..., 0]


def _effect(jacobian: Array, step: Array) -> Array:
    return (step[:, None] @ jacobian)[:, 0]
