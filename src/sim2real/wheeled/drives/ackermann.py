"""Four wheels, the front pair steered. Its turn is the steering angle of a bicycle of the same length."""

import math
from functools import cached_property

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.core.robot import Channel
from sim2real.wheeled.drives.base import (
    GRAVITY,
    HEADROOM,
    SPEED,
    Drive,
    Motor,
    ParameterArrays,
    Wheel,
    gain,
)
from sim2real.wheeled.parameters import Parameter


class Ackermann(Drive):
    understeers = True
    channels = (SPEED, Channel("steering", "rad", "steer"))
    needs = ("max_steering", "wheelbase")

    @cached_property
    def wheels(self) -> list[Wheel]:
        return self.four_wheels(front_steered=True)

    @cached_property
    def limits(self) -> np.ndarray:
        return np.array([self.spec.max_speed, self.spec.max_steering])

    @cached_property
    def motion_scale(self) -> np.ndarray:
        speed, steering = self.limits
        return np.array([speed, speed, speed * steering / self.spec.wheelbase / 2])

    def within_wheel_speed(self, command: Array, headroom: float) -> Array:
        """Leave it as it is: one motor drives a car, so `robot.max_speed` is its only limit."""
        return command

    def slowed(self, command: np.ndarray, share: float) -> np.ndarray:
        return command * (share, 1)

    def with_yaw_rate(self, command: np.ndarray) -> np.ndarray:
        return np.stack([command[..., 0], self._yaw_rate(command)], axis=-1)

    def from_yaw_rate(self, command: np.ndarray) -> np.ndarray:
        speed, yaw_rate = command.T
        steering = np.arctan2(self.spec.wheelbase * yaw_rate * np.sign(speed), abs(speed))
        return np.stack([speed, steering], axis=-1)

    def command_for(self, velocity: Array) -> Array:
        xp = namespace(velocity)
        speed = velocity[..., 0]
        yaw_rate = velocity[..., 2]
        steering = xp.atan(self.spec.wheelbase * yaw_rate * speed / (speed**2 + 0.01))  # straight, at rest
        return self.clamp(xp.stack([speed, steering], axis=-1), HEADROOM)

    def wheel_speeds(self, command: Array) -> Array:
        return namespace(command).stack(
            2 * self.side_speeds(command[..., 0], self._yaw_rate(command)), axis=-1
        )

    def steering_angles(self, command: np.ndarray) -> np.ndarray:
        """Give the left and the right wheel's angle. The inner turns further, so both circle one centre."""
        slope = np.tan(command[:, 1:])
        return np.arctan2(slope, 1 + slope * np.array([-1, 1]) * self.spec.track / (2 * self.spec.wheelbase))

    def towards(self, ahead: float, left: float) -> tuple[float, ...]:
        """Give a command that leads to a point.

        A car must roll to turn, and steers the other way in reverse.
        """
        way = math.copysign(1, ahead)
        bearing = math.atan2(way * left, way * ahead)
        return 0.6 * way, way * np.clip(2 * bearing, -1, 1)

    def motor_targets(self, command: Array) -> Array:
        """One motor drives, and one steers."""
        return command

    def motor_rates(self, acceleration: float) -> list[float]:
        return [acceleration, self.spec.max_steering_rate]

    def body_velocity(self, motors: Array) -> Array:
        speed = motors[:, 0]
        grip = self.spec.friction * GRAVITY / abs(speed).clip(min=0.1)
        yaw_rate = self._yaw_rate(motors).clip(-grip, grip)
        return namespace(motors).stack([speed, yaw_rate * self.pivot_offset, yaw_rate], axis=1)

    @property
    def top_wheel_speed(self) -> float:
        return self.spec.max_speed

    @property
    def pivot_offset(self) -> float:
        """Half of the wheelbase, since a car turns about its rear axle."""
        return self.spec.wheelbase / 2

    def parameters(self) -> dict[str, Parameter]:
        rate = self.spec.max_steering_rate
        return {
            "turn_gain": gain("The steering angle, over that asked for."),
            "gain": gain("The speed, over that asked for."),
            "steering_bias": Parameter(
                "rad", 0, -0.2, 0.2, "How far left it steers when asked to go straight."
            ),
            "max_turn_change": Parameter("rad/s", rate, 0.3, 20, "How fast the steering can move."),
        }

    def set_point(self, command: Array, values: ParameterArrays, motor: Motor) -> Array:
        speed, steering = command.T
        steering = values["turn_gain"] * steering + values["steering_bias"]
        return namespace(command).stack([motor(speed, values["gain"]), steering], axis=1)

    def ideal_velocity(self, actuators: Array) -> tuple[Array, Array, Array]:
        return actuators[:, 0], 0.0, self._yaw_rate(actuators)

    def actuators_for(self, ideal_velocity: Array, set_point: Array) -> Array:
        """Take the speed from the motion, and the steering from `set_point`: a slow car does not show it."""
        return namespace(set_point).stack([ideal_velocity[:, 0], set_point[:, 1]], axis=1)

    def _yaw_rate(self, command: Array) -> Array:
        return command[..., 0] * namespace(command).tan(command[..., 1]) / self.spec.wheelbase


DRIVE = Ackermann
