"""Two driven wheels and casters."""

from functools import cached_property

from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.drives.base import HEADROOM, Drive, Motor, ParameterArrays, Wheel, gain
from sim2real.wheeled.parameters import Parameter


class Differential(Drive):
    has_two_sides = True

    @cached_property
    def wheels(self) -> list[Wheel]:
        left = self.spec.track / 2
        return [Wheel("left_wheel", 0.0, left), Wheel("right_wheel", 0.0, -left)]

    @property
    def casters(self) -> list[float]:
        return [-0.8 * self.spec.footprint_radius, 0.8 * self.spec.footprint_radius]

    def command_for(self, velocity: Array) -> Array:
        yaw_rate = velocity[..., 2] * (self.effective_half_track / self.spec.half_track)
        return self.clamp(namespace(velocity).stack([velocity[..., 0], yaw_rate], axis=-1), HEADROOM)

    def wheel_speeds(self, command: Array) -> Array:
        sides = self.side_speeds(command[..., 0], command[..., 1])
        return namespace(command).stack(sides * (len(self.wheels) // 2), axis=-1)

    def motor_targets(self, command: Array) -> Array:
        """A motor for each side."""
        return namespace(command).stack(self.side_speeds(command[..., 0], command[..., 1]), axis=-1)

    def motor_rates(self, acceleration: float) -> list[float]:
        return [acceleration, acceleration]

    def body_velocity(self, motors: Array) -> Array:
        xp = namespace(motors)
        left, right = motors.T
        yaw_rate = (right - left) / (2 * self.effective_half_track)
        return xp.stack([(left + right) / 2, xp.zeros_like(left), yaw_rate], axis=1)

    def parameters(self) -> dict[str, Parameter]:
        return {
            "gain_left": gain("The left side's speed, over that asked of it."),
            "gain_right": gain("The right side's speed, over that asked of it."),
            "max_turn_change": self.yaw_acceleration(),
        }

    def set_point(self, command: Array, values: ParameterArrays, motor: Motor) -> Array:
        asked_left, asked_right = self.side_speeds(*command.T)
        left = motor(asked_left, values["gain_left"])
        right = motor(asked_right, values["gain_right"])
        yaw_rate = values["turn_gain"] * (right - left) / (2 * self.spec.half_track)
        return namespace(command).stack([(left + right) / 2, yaw_rate], axis=1)


DRIVE = Differential
