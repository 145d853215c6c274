"""The `real.pose` section: from the poses that a source reports, to those of the robot's centre.

It takes two steps. `on_floor` drops the height, and is all that `record` does to what it logs. `of_centre`
does the rest, as a pose arrives or a log is read. So a key that is set after recording still mends the log.

With other axes or units, RViz's goals and markers use the pose's frame with `_floor` added to its name.
Nothing publishes that frame in tf.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import model_validator
from typing_extensions import Self

from sim2real.core import geometry
from sim2real.core.arrays import Array
from sim2real.core.section import Section

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]

TO_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_FLOORS = {"z": "xy", "x": "yz", "y": "zx"}  # the axes that make a right-handed frame with each up


class PoseSource(Section):
    """How the source of poses sees the robot, in a log, on a topic, in tf or behind a driver."""

    axes: tuple[Axis, Axis, Axis] = ("x", "y", "z")
    """Which of the source's axes are our x, y and up. Yaw is the rotation about the third. So Y-up motion
    capture is `[x, -z, y]`, north-east-down is `[x, -y, -z]`, and a clockwise yaw is `[x, y, -z]`."""
    unit: Literal["m", "cm", "mm"] = "m"
    """Of its positions, unless a column's heading names one."""
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The tracked frame's x, y (m) and yaw (rad), from the robot's centre: ahead, left and anticlockwise."""

    @model_validator(mode="after")
    def _names_each_axis(self) -> Self:
        if len({axis[-1] for axis in self.axes}) < 3:
            raise ValueError("axes must name each of x, y and z once")
        return self

    @property
    def up(self) -> str:
        return self.axes[2][-1]

    @property
    def floor(self) -> str:
        """The source's two level axes, in the order of `on_floor`."""
        return _FLOORS[self.up]

    @property
    def keeps_fixed_frame(self) -> bool:
        return self.axes == ("x", "y", "z") and self.unit == "m"

    def yaw_of(self, x: Array, y: Array, z: Array, w: Array) -> Array:
        """A quaternion's rotation about the source's vertical axis."""
        parts = {"x": x, "y": y, "z": z}
        return geometry.yaw_of(parts[self.floor[0]], parts[self.floor[1]], parts[self.up], w)

    def on_floor(self, point: object, quaternion: object) -> tuple[float, float, float]:
        """Give the two level coordinates and the yaw, from a message's point and quaternion."""
        first, second = (getattr(point, axis) for axis in self.floor)
        return first, second, float(self.yaw_of(*(getattr(quaternion, part) for part in "xyzw")))

    def of_centre(self, pose: Sequence[Array]) -> tuple[Array, Array, Array]:
        """The robot's x, y and yaw, from a pose on the floor. Each is a number, or an array of them."""
        x, y, yaw = pose
        if not self.keeps_fixed_frame:
            size = TO_METRES[self.unit]
            parts = {self.floor[0]: size * x, self.floor[1]: size * y, self.up: yaw}
            x, y, yaw = (-parts[axis[1]] if axis[0] == "-" else parts[axis] for axis in self.axes)
        if any(self.mount):
            ahead, left, turned = self.mount
            yaw = yaw - turned
            cos = np.cos(yaw)
            sin = np.sin(yaw)
            x = x - (cos * ahead - sin * left)
            y = y - (sin * ahead + cos * left)
        return x, y, yaw


PLAIN = PoseSource()
"""A source that reports the robot's centre, as ROS's conventions have it."""
