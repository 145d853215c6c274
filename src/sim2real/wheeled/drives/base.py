"""All that differs from one kind of wheeled base to another."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.core.geometry import wrap
from sim2real.core.robot import Channel
from sim2real.wheeled.dimensions import Dimensions
from sim2real.wheeled.parameters import Parameter

HEADROOM = 1.5
"""Simulated motors exceed the hardware's limits by this factor, to match a robot that overshoots."""

GRAVITY = 9.81

SPEED = Channel("speed", "m/s", "v")
YAW_RATE = Channel("yaw_rate", "rad/s", "w")

ParameterArrays = Mapping[str, Array]
"""The physical model's parameters, by name."""

Motor = Callable[[Array, Array], Array]
"""The speed that a real wheel settles at, from the speed asked of it and its gain."""


class Wheel(NamedTuple):
    name: str
    x: float
    y: float
    steered: bool = False
    heading: float = 0.0
    """The direction in which it pushes (rad)."""
    gearing: float = 1.0
    """Its speed in that direction, over that of its rim."""
    rollers: bool = False
    """Whether it slides freely across that direction."""
    side_grip: float = 1.0
    """The share of its grip that it keeps along its axle, in PyBullet."""


class Drive(ABC):
    """A base's kinematics, its limits, and its part of each simulator and of the physical model.

    A command is the speeds that the base can be asked for, forward first, and then one turn.

    A body velocity is always (forward, sideways, yaw rate). What has a default here suits a base whose turn
    is a yaw rate.
    """

    channels: ClassVar[tuple[Channel, ...]] = (SPEED, YAW_RATE)
    axes: ClassVar[slice] = slice(0, 3, 2)
    """The part of a body velocity that each channel governs."""
    needs: ClassVar[tuple[str, ...]] = ("max_yaw_rate",)
    """The keys of `robot` that it cannot do without."""
    understeers: ClassVar[bool] = False
    """Whether its tyres are sure to widen its turns at speed, even where a log hardly shows that."""
    has_two_sides: ClassVar[bool] = False
    """Whether it turns by the difference between a left and a right speed, and has no other motor."""

    def __init__(self, spec: Dimensions) -> None:
        self.spec = spec

    # The body

    @property
    @abstractmethod
    def wheels(self) -> list[Wheel]:
        """The driven wheels. Those that come in pairs are left and then right, rear first."""

    @property
    def casters(self) -> list[float]:
        """How far ahead of the centre each caster is (m)."""
        return []

    @property
    def effective_half_track(self) -> float:
        """The wheel speed that really gives 1 rad/s (m), whatever the drive's controller takes it to be."""
        return self.spec.track / 2

    def four_wheels(self, front_steered: bool = False) -> list[Wheel]:
        ahead = self.spec.wheelbase / 2
        left = self.spec.track / 2
        return [
            Wheel("rear_left_wheel", -ahead, left),
            Wheel("rear_right_wheel", -ahead, -left),
            Wheel("front_left_wheel", ahead, left, front_steered),
            Wheel("front_right_wheel", ahead, -left, front_steered),
        ]

    @cached_property
    def steered_wheels(self) -> list[int]:
        return [index for index, wheel in enumerate(self.wheels) if wheel.steered]

    def check_urdf(self, left: int, right: int, steering: int) -> None:
        """Raise unless a user's model with so many joints can be driven."""
        a_side = len(self.wheels) // 2
        steered = len(self.steered_wheels)
        if (left, right, steering) != (a_side, a_side, steered):
            raise ValueError(
                f"urdf: {self.spec.drive} needs {a_side} wheel(s) a side and {steered} steering joints"
            )

    def is_jump(self, distance: Array, turn: Array, duration: Array) -> Array:
        """Whether a change of pose is more than driving could make in `duration` seconds."""
        speed, _, yaw_rate = self.motion_scale.tolist()
        # Messages arrive in bunches, so two may be close in time and far apart.
        allowed = 3 * (duration + 0.1)
        return (distance > speed * allowed) | (abs(wrap(turn)) > yaw_rate * allowed)

    # Commands

    @cached_property
    def limits(self) -> np.ndarray:
        """The largest command that the hardware follows."""
        return np.array([self.spec.max_speed, self.spec.max_yaw_rate])

    @cached_property
    def motion_scale(self) -> np.ndarray:
        """The size of a large body velocity."""
        return np.array([self.spec.max_speed, self.spec.max_speed, self.limits[-1]])

    def per_channel(self, speed: Array, turn: Array) -> list[Array]:
        """List `speed` for each channel that is a speed, and then `turn`."""
        return [speed] * (len(self.channels) - 1) + [turn]

    def clamp(self, command: Array, headroom: float = 1.0) -> Array:
        """`command` held to the hardware's limits, times `headroom`."""
        held = 1.0 * command  # a copy, in floats
        for channel, limit in enumerate((headroom * self.limits).tolist()):
            held[..., channel] = held[..., channel].clip(-limit, limit)
        return self.within_wheel_speed(held, headroom)

    def within_wheel_speed(self, command: Array, headroom: float) -> Array:
        """`command`, slowed as a whole until no wheel is over `robot.max_wheel_speed`."""
        if not self.spec.max_wheel_speed:
            return command
        fastest = namespace(command).amax(abs(self.wheel_speeds(command)), axis=-1)
        return command / (fastest / (headroom * self.spec.max_wheel_speed)).clip(min=1)[..., None]

    def slowed(self, command: np.ndarray, share: float) -> np.ndarray:
        """The command that follows the same path at `share` of the speed."""
        return share * command

    def on_axes(self, command: np.ndarray) -> np.ndarray:
        """Spread a command over (forward, sideways, turn), with zero where the drive has no channel."""
        spread = np.zeros((*command.shape[:-1], 3))
        spread[..., self.axes] = command
        return spread

    def with_yaw_rate(self, command: np.ndarray) -> np.ndarray:
        """`command`, with its turn said as a yaw rate."""
        return command

    def from_yaw_rate(self, command: np.ndarray) -> np.ndarray:
        """The reverse of `with_yaw_rate`."""
        return command

    @abstractmethod
    def command_for(self, velocity: Array) -> Array:
        """The command that holds a body `velocity`, by kinematics alone."""

    @abstractmethod
    def wheel_speeds(self, command: Array) -> Array:
        """What the drive's controller asks of each of `wheels` (m/s)."""

    def steering_angles(self, command: np.ndarray) -> np.ndarray:
        """Give the angle of each of `steered_wheels` under (batch, channels) commands (rad)."""
        return np.zeros((len(command), 0))

    def side_speeds(self, speed: Array, yaw_rate: Array) -> list[Array]:
        """Give the speeds of the left and of the right wheels (m/s)."""
        return [speed - yaw_rate * self.spec.half_track, speed + yaw_rate * self.spec.half_track]

    def towards(self, ahead: float, left: float) -> tuple[float, ...]:
        """A command that leads to a point, as shares of the limits. Whichever end is nearer goes first."""
        way = math.copysign(1, ahead)
        bearing = math.atan2(way * left, way * ahead)
        return 0.7 * way * math.cos(bearing), 0.7 * np.clip(bearing, -1, 1)

    def manoeuvres(self, low: np.ndarray, high: np.ndarray) -> dict[str, tuple[float, float, float]]:
        """What a recording should hold for commands from `low` to `high`: (forward, sideways, turn)."""
        top = 0.9 * high[0]
        reverse = 0.9 * low[0]
        sharp = 0.9 * high[-1]
        return {
            f"straight ahead at {top:.2g} m/s": (top, 0, 0),
            f"in reverse at {-reverse:.2g} m/s": (reverse, 0, 0),
            "sharply left at speed": (top, 0, sharp),
            "sharply right at speed": (top, 0, -sharp),
            "sharply left, slowly": (top / 5, 0, sharp),
            "sharply right, slowly": (top / 5, 0, -sharp),
        }

    # The planar simulator

    @abstractmethod
    def motor_targets(self, command: Array) -> Array:
        """What each of the planar simulator's motors is asked for."""

    @abstractmethod
    def motor_rates(self, acceleration: float) -> list[float]:
        """Give how fast each motor can change, where a wheel's rim gains `acceleration` (m/s²)."""

    @abstractmethod
    def body_velocity(self, motors: Array) -> Array:
        """Give the (batch, 3) body velocity that the motors cause."""

    # The physical model, whose equations are in grounding/physics.py. It has an actuator a channel.

    @property
    def top_wheel_speed(self) -> float:
        """The most that any command asks of a wheel (m/s)."""
        return float(abs(self.wheel_speeds(self.limits)).max())

    @property
    def pivot_offset(self) -> float:
        """How far the centre is ahead of the point that the base turns about (m)."""
        return 0.0

    @abstractmethod
    def parameters(self) -> dict[str, Parameter]:
        """Give the drive's own parameters, beside those that all have. One must be `max_turn_change`."""

    def yaw_acceleration(self) -> Parameter:
        """`max_turn_change`, for a turn that is a yaw rate."""
        turn = self.limits[-1].item()
        return Parameter("rad/s²", 4 * turn, 0.05 * turn, 40 * turn, "How fast the yaw rate can change.")

    @abstractmethod
    def set_point(self, command: Array, values: ParameterArrays, motor: Motor) -> Array:
        """What the actuators settle at, under `command`."""

    def ideal_velocity(self, actuators: Array) -> tuple[Array, Array, Array]:
        """Give the body velocity that the actuators cause, with no understeer or slip."""
        return actuators[:, 0], 0.0, actuators[:, 1]

    def actuators_for(self, ideal_velocity: Array, set_point: Array) -> Array:
        """The reverse of `ideal_velocity`. Where motion does not show an actuator, it is at `set_point`."""
        return ideal_velocity[:, self.axes]


def gain(meaning: str) -> Parameter:
    """Declare a parameter that is the ratio of what happens to what was asked for."""
    return Parameter("", 1, 0.2, 2, meaning, ("low", "high"))
