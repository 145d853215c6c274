"""Wheels with rollers, which let the base move sideways.

With a `wheelbase` it has four mecanum wheels. Without, it has three omni wheels, on a circle whose
diameter is `track`. A wheel at (x, y) that drives along the heading h has the speed

    forward · cos h + sideways · sin h + yaw rate · (x sin h - y cos h)

A mecanum wheel pushes along its rollers' axis, so it is an omni wheel that is turned by 45°.
"""

import math
from functools import cached_property

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.core.geometry import rotate
from sim2real.core.robot import Channel
from sim2real.wheeled.drives.base import (
    HEADROOM,
    SPEED,
    YAW_RATE,
    Drive,
    Motor,
    ParameterArrays,
    Wheel,
    gain,
)
from sim2real.wheeled.parameters import Parameter

Matrix = list[list[float]]


class Holonomic(Drive):
    channels = (SPEED, Channel("sideways_speed", "m/s", "vy"), YAW_RATE)
    axes = slice(0, 3)

    @cached_property
    def wheels(self) -> list[Wheel]:
        if self.spec.wheelbase:  # each pushes across the line to the centre, so that all help to turn
            return [
                wheel._replace(
                    heading=-math.copysign(math.pi / 4, wheel.x * wheel.y),
                    gearing=math.sqrt(0.5),
                    rollers=True,
                )
                for wheel in self.four_wheels()
            ]
        radius = self.spec.track / 2
        bearings = {"left": math.pi / 3, "right": -math.pi / 3, "rear": math.pi}
        return [
            Wheel(
                f"{name}_wheel",
                radius * math.cos(at),
                radius * math.sin(at),
                heading=at - math.pi / 2,
                rollers=True,
            )
            for name, at in bearings.items()
        ]

    def check_urdf(self, left: int, right: int, steering: int) -> None:
        raise ValueError(
            "a URDF cannot say how rollers grip, so a holonomic base takes none; unset robot.urdf"
        )

    @cached_property
    def limits(self) -> np.ndarray:
        return np.array([self.spec.max_speed, self.spec.max_speed, self.spec.max_yaw_rate])

    def command_for(self, velocity: Array) -> Array:
        forward, sideways, yaw_rate = (velocity[..., axis] for axis in range(3))
        command = namespace(velocity).stack(
            [forward, sideways, yaw_rate / self.spec.track_multiplier], axis=-1
        )
        return self.clamp(command, HEADROOM)

    def wheel_speeds(self, command: Array) -> Array:
        return _times(self._to_wheels, command)

    def towards(self, ahead: float, left: float) -> tuple[float, ...]:
        distance = math.hypot(ahead, left)
        return 0.7 * ahead / distance, 0.7 * left / distance, 0.0

    def manoeuvres(self, low: np.ndarray, high: np.ndarray) -> dict[str, tuple[float, float, float]]:
        top = 0.9 * high[1]
        sideways = {
            f"sideways to the left at {top:.2g} m/s": (0, top, 0),
            f"sideways to the right at {top:.2g} m/s": (0, -top, 0),
        }
        return super().manoeuvres(low, high) | sideways

    def motor_targets(self, command: Array) -> Array:
        """A motor for each wheel."""
        return self.wheel_speeds(command)

    def motor_rates(self, acceleration: float) -> list[float]:
        return [acceleration] * len(self.wheels)

    def body_velocity(self, motors: Array) -> Array:
        return _times(self._to_body, motors)

    @property
    def top_wheel_speed(self) -> float:
        return float((np.abs(self._to_wheels) @ self.limits).max())

    def parameters(self) -> dict[str, Parameter]:
        """Give its parameters.

        The wheels share one gain, as their own would trade off against `turn_gain`.
        """
        veer = 0.5 / self.spec.track
        return {
            "gain": gain("The wheels' speed, over that asked of them."),
            "gain_sideways": gain(
                "The sideways speed, over what the wheels should give. Under 1, they slip."
            ),
            "skew": Parameter("rad", 0, -0.3, 0.3, "How far to the left of the way asked for it moves."),
            "veer": Parameter("rad/m", 0, -veer, veer, "How far it turns left, for each metre forwards."),
            "veer_sideways": Parameter("rad/m", 0, -veer, veer, "The same, for each metre to the left."),
            "max_turn_change": self.yaw_acceleration(),
        }

    def set_point(self, command: Array, values: ParameterArrays, motor: Motor) -> Array:
        xp = namespace(command)
        forward, sideways, yaw_rate = command.T
        # Before the wheels, so that only commanded turns can move it, and not a dead band's side effects.
        asked = xp.stack([forward, sideways, values["turn_gain"] * yaw_rate], axis=1)
        speeds = motor(self.wheel_speeds(asked).T, values["gain"]).T
        forward, sideways, yaw_rate = _times(self._to_command, speeds).T
        forward, sideways = rotate(forward, values["gain_sideways"] * sideways, values["skew"])
        yaw_rate = yaw_rate + values["veer"] * forward + values["veer_sideways"] * sideways
        return xp.stack([forward, sideways, yaw_rate], axis=1)

    def ideal_velocity(self, actuators: Array) -> tuple[Array, Array, Array]:
        return actuators[:, 0], actuators[:, 1], actuators[:, 2]

    @cached_property
    def _to_wheels(self) -> Matrix:
        """The matrix from a command to the wheels' speeds, as the drive's controller has it."""
        return (self._jacobian * (1, 1, self.spec.track_multiplier)).tolist()

    @cached_property
    def _to_command(self) -> Matrix:
        return np.linalg.pinv(self._to_wheels).tolist()

    @cached_property
    def _to_body(self) -> Matrix:
        """The least-squares matrix from the wheels' speeds to the body's velocity, as four can disagree."""
        return np.linalg.pinv(self._jacobian).tolist()

    @property
    def _jacobian(self) -> np.ndarray:
        """Each wheel's speed at its rim, from the body's velocity."""
        rows = []
        for wheel in self.wheels:
            cos = math.cos(wheel.heading)
            sin = math.sin(wheel.heading)
            rows.append(np.array([cos, sin, wheel.x * sin - wheel.y * cos]) / wheel.gearing)
        return np.array(rows)


def _times(matrix: Matrix, vectors: Array) -> Array:
    """Multiply vectors by a matrix of plain numbers, which need not be sent to a device."""
    rows = [sum(weight * vectors[..., i] for i, weight in enumerate(row)) for row in matrix]
    return namespace(vectors).stack(rows, axis=-1)


DRIVE = Holonomic
