"""Action terms: how a policy's output, scaled to its range, becomes the robot's command."""

from typing import Any, ClassVar

from sim2real.core.arrays import Array
from sim2real.core.robot import BaseRig, Channel, State


class Action:
    """The plainest action term, whose value is the command itself. Values are (batch, channels)."""

    name: ClassVar[str] = "command"

    def __init__(self, rig: BaseRig) -> None:
        self.rig = rig

    @property
    def channels(self) -> tuple[Channel, ...]:
        """What each number of a value stands for."""
        return self.rig.channels

    def bounded(self, value: Array) -> Array:
        """Hold a value to the hardware's limits."""
        return self.rig.clamp(value)

    def command(self, value: Array, state: State) -> Array:
        """The command for a value, in the sensed `state`."""
        return value

    def at_rest(self, state: State) -> Array:
        """The value that stops each robot."""
        return self.rig.safe_command(state)

    def parameters(self) -> dict[str, Any]:
        """All that another program needs to find the same commands, as plain data."""
        return {}
