"""The action terms of joints under position control."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from sim2real.control.actions import Action
from sim2real.core.arrays import Array
from sim2real.core.robot import Channel
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.tasks.stride import Stride


class TargetStep(Action):
    """A step from the last target that the robot was given, whatever a guard made of that. Zero holds it."""

    name = "step"

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel._replace(name=f"{channel.name}.step") for channel in self.rig.channels)

    def bounded(self, value: Array) -> Array:
        return value

    def command(self, value: Array, state: JointState) -> Array:
        return self.rig.clamp(state.commands + value)

    def at_rest(self, state: JointState) -> Array:
        return np.zeros_like(state.commands)


class Target(Action):
    """The target itself, which the command moves towards no faster than the joints may."""

    name: ClassVar[str] = "target"

    def __init__(self, rig: JointRig, top_speeds: np.ndarray) -> None:
        super().__init__(rig)
        self._largest_steps = top_speeds * rig.period

    def command(self, value: Array, state: JointState) -> Array:
        return value.clip(state.commands - self._largest_steps, state.commands + self._largest_steps)

    def parameters(self) -> dict[str, Any]:
        return {"largest_steps": self._largest_steps.tolist()}


class LegTarget(Target):
    """The target of each joint that is walked with, or a wheel's speed. The other joints are held at home."""

    rig: JointRig

    def __init__(self, rig: JointRig, top_speeds: np.ndarray, walked: np.ndarray) -> None:
        """`walked` are those joints' numbers."""
        super().__init__(rig, np.where(rig.wheels, 2 * top_speeds / rig.period, top_speeds))
        self._walked = walked

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(self.rig.channels[joint] for joint in self._walked)

    def bounded(self, value: Array) -> Array:
        return value.clip(*self.rig.command_limits[:, self._walked])

    def command(self, value: Array, state: JointState) -> Array:
        targets = np.tile(self.rig.home_positions, (len(value), 1))
        targets[:, self._walked] = self._targets(value)
        return super().command(self.rig.clamp(targets), state)

    def at_rest(self, state: JointState) -> Array:
        return super().at_rest(state)[:, self._walked]

    def _targets(self, value: Array) -> Array:
        return value


class StrideCorrection(LegTarget):
    """A target for the stance, to which a reference stride is added."""

    name = "stride"

    def __init__(
        self,
        rig: JointRig,
        top_speeds: np.ndarray,
        walked: np.ndarray,
        stride: Stride,
        offsets: Callable[[], Array],
    ) -> None:
        """`offsets` gives that stride's, at the present phase and twist."""
        super().__init__(rig, top_speeds, walked)
        self._stride = stride
        self._offsets = offsets

    def parameters(self) -> dict[str, Any]:
        stride = {name: np.asarray(part).tolist() for name, part in self._stride._asdict().items()}
        return super().parameters() | {"stride": stride}

    def _targets(self, value: Array) -> Array:
        return value + self._offsets()[:, self._walked]
