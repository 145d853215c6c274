"""The action term that moves an arm's tool."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sim2real.control.actions import Action
from sim2real.core.arrays import Array, select
from sim2real.core.robot import Channel
from sim2real.jointed.inverse_kinematics import InverseKinematics
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import turned
from sim2real.jointed.state import JointState

_USUAL_LEVER = 0.6  # arm's lengths at which a joint carries the tool
_SLACK = 0.0015  # metres


class ToolMotion(NamedTuple):
    """What the action `tool` may do."""

    keeps_tilt: bool = False
    """Whether the tool leans as it does at home. Otherwise only its point counts."""
    turns: bool = False
    """Whether a fourth number turns it about its own axis. It needs `keeps_tilt`."""
    gaps: tuple[float, float] | None = None
    """The least and the most that the gripper is told to open (m), if a last number is to work it."""
    box: np.ndarray | None = None
    """The lowest and the highest point that the tool is sent to."""
    fineness: float = 1.0
    """The share of a very small action that counts. A full one counts in full, and the share rises evenly."""


class ToolStep(Action):
    """A step of the tool from where it was last sent, which inverse kinematics makes one of the joints.

    Zero holds the arm. A step that would be too fast for a joint is shortened.
    """

    name = "tool"
    rig: JointRig

    def __init__(
        self,
        rig: JointRig,
        top_speeds: np.ndarray,
        speed: float | None,
        motion: ToolMotion,
        heading: Callable[[JointState], Array],
    ) -> None:
        """`speed` is the tool's along each axis (m/s). `heading` gives the direction that x stands for in a
        sensed state, as a unit complex number for each robot."""
        super().__init__(rig)
        self.kinematics = InverseKinematics(rig, motion.keeps_tilt, motion.turns)
        self._motion = motion
        self._heading = heading
        self._largest_steps = top_speeds * rig.period
        last_of_the_arm = (self._largest_steps / rig.radian)[~rig.grips][-1]
        stride = speed * rig.period if speed else _USUAL_LEVER * rig.length * last_of_the_arm
        ranges = {Channel(f"tool.{axis}", "m", axis): stride for axis in "xyz"}
        if motion.turns:
            ranges[Channel("tool.turn", "rad", "turn")] = last_of_the_arm / 2
        self.jaws = np.zeros(0)
        """The gripper's position when it is shut, and when it is open."""
        if rig.gripper and motion.gaps:
            self.jaws = rig.gripper.position(np.array(motion.gaps))
            ranges[rig.channels[-1]._replace(name="gripper.opening")] = self._largest_steps[-1]
        self._channels = tuple(ranges)
        self.largest = np.array([*ranges.values()])
        """Of each number of a value, either way."""

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self._channels

    def bounded(self, value: Array) -> Array:
        return value

    def command(self, value: Array, state: JointState) -> Array:
        motion = self._motion
        shift = value[:, :3] * (
            motion.fineness + (1 - motion.fineness) * abs(value[:, :3]) / self.largest[:3]
        )
        shift = turned(shift, self._heading(state))
        commands = self.stepped(state.commands, shift, value[:, 3] if motion.turns else 0.0)
        if len(self.jaws):
            last = state.commands[:, -1]
            opened = last + np.sign(self.jaws[1] - self.jaws[0]) * value[:, -1]
            commands[:, -1] = opened.clip(
                np.minimum(self.jaws.min(), last), np.maximum(self.jaws.max(), last)
            )
        return select(value.any(axis=1), commands, state.commands).astype(value.dtype)

    def stepped(self, commands: Array, shift: Array, turn: Array = 0.0) -> Array:
        """The commands that move the tool on by a (batch, 3) `shift`. One outside its box is led back."""
        box = self._motion.box
        point = self.kinematics.of(commands).point
        if box is not None:
            low, high = box[:, None] - point
            shift = shift.clip(low.clip(max=self.largest[0]), high.clip(min=-self.largest[0]))
        step = self.kinematics.moved(commands, shift, turn) - commands
        stepped = commands + step / (abs(step) / self._largest_steps).max(axis=1, keepdims=True).clip(min=1)
        if box is None:
            return stepped
        # At the end of its reach, least squares would trade height for a way that it cannot go.
        sinks = self.kinematics.of(stepped).point[:, 2] < np.minimum(box[0, 2] - _SLACK, point[:, 2])
        return select(sinks, commands, stepped)

    def at_rest(self, state: JointState) -> Array:
        return np.zeros((len(state.commands), len(self.largest)), np.float32)

    def parameters(self) -> dict[str, Any]:
        motion = {name: np.asarray(part).tolist() for name, part in self._motion._asdict().items()}
        return motion | {"largest_steps": self._largest_steps.tolist()}
