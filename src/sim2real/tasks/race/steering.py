"""The action of a car that races."""

from typing import Any

from sim2real.control.actions import Action
from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.rig import RobotState

_FULL_LOCK_SPEED = 3.5  # m/s


class SpeedSensitiveSteering(Action):
    """A speed, and a steering angle that is scaled down at speed, where a few degrees use all the grip."""

    name = "speed_sensitive_steering"

    def command(self, value: Array, state: RobotState) -> Array:
        return namespace(value).stack([value[:, 0], value[:, 1] * _ratio(state)], axis=1)

    def value_for(self, command: Array, state: RobotState) -> Array:
        """The reverse of `command`."""
        return namespace(command).stack([command[:, 0], command[:, 1] / _ratio(state)], axis=1)

    def parameters(self) -> dict[str, Any]:
        return {"full_lock_speed": _FULL_LOCK_SPEED}


def _ratio(state: RobotState) -> Array:
    return _FULL_LOCK_SPEED / state.velocity[:, 0].clip(min=_FULL_LOCK_SPEED)
