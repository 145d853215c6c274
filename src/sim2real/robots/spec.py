"""What a robot is: its dimensions, its limits, and how its commands map to its wheels."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sim2real.core.arrays import Array, namespace
from sim2real.core.section import FilePath, Section
from sim2real.robots import geometry

HEADROOM = 1.5
"""Simulated motors exceed the hardware's limits by this factor, to match a robot that overshoots."""

GRAVITY = 9.81

_SCRUB = 1.8  # ideal Coulomb friction gives 1; PyBullet's bases of several shapes give 1.7 to 2


class Lidar(Section):
    """The laser scanner. Real scans are moved to the robot's centre, where the simulators take theirs."""

    beams: PositiveInt = 360
    """Beams in a scan published by the simulator and stand-in nodes."""
    field_of_view: float = Field(default=2 * math.pi, gt=0, le=6.2832)
    """Angle that those beams cover, centred on straight ahead (rad)."""
    min_range: NonNegativeFloat = 0.05
    """Nearer readings are not returns (m)."""
    max_range: PositiveFloat = 10.0
    """The reading of a beam that meets nothing (m)."""
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Its x, y (m) and yaw (rad), from the robot's centre."""
    upside_down: bool = False
    """Whether it hangs the other way up, so that its angles run clockwise."""


class Urdf(Section):
    """A model for PyBullet, in place of the one that is written from the dimensions."""

    file: FilePath
    """Plain URDF, with the base link between the wheels, x ahead and z up."""
    left_wheels: tuple[str, ...]
    """The joints of the driven wheels, rear first."""
    right_wheels: tuple[str, ...]
    """Likewise."""
    steering: tuple[str, ...] = ()
    """For Ackermann, the left and the right steering joint."""


class RobotSpec(Section):
    """A wheeled base. Its command is (speed, yaw rate), or (speed, steering angle) for Ackermann."""

    name: str = "robot"
    """A label for messages."""
    drive: Literal["differential", "skid_steer", "ackermann"] = "differential"
    """Two driven wheels and casters; four fixed wheels; or four wheels, the front pair steered."""
    wheel_radius: PositiveFloat
    """(m)"""
    track: PositiveFloat
    """Distance between the left and right wheels (m)."""
    track_multiplier: PositiveFloat = 1.0
    """The drive's controller takes the track to be this much wider, to make up for skidding."""
    wheelbase: NonNegativeFloat = 0.0
    """Distance between the axles of a four-wheeled base (m)."""
    mass: PositiveFloat
    """(kg)"""
    footprint_radius: PositiveFloat
    """Radius of the disc that encloses the body (m)."""
    max_speed: PositiveFloat
    """The hardware's limit (m/s)."""
    max_yaw_rate: PositiveFloat | None = None
    """The hardware's limit, for differential and skid steer (rad/s)."""
    max_wheel_speed: PositiveFloat | None = None
    """The drive slows both sides in proportion, to keep each under this (m/s)."""
    max_steering: float | None = Field(default=None, gt=0, lt=1)
    """The hardware's limit, for Ackermann (rad)."""
    max_steering_rate: PositiveFloat = 3.2
    """How fast the steering servo turns (rad/s)."""
    max_acceleration: PositiveFloat = 3.0
    """What the simulated motors' torque can give the body (m/s²)."""
    friction: PositiveFloat = 1.0
    """Between a simulated tyre and the floor. To follow the robot, it needs at least as much grip."""
    lidar: Lidar = Lidar()
    urdf: Urdf | None = None

    @model_validator(mode="after")
    def _complete_for_its_drive(self) -> Self:
        needed = ["max_steering" if self.steered else "max_yaw_rate"]
        needed += ["wheelbase"] if self.drive != "differential" else []
        if missing := [key for key in needed if not getattr(self, key)]:
            raise ValueError(f"a {self.drive} drive needs {' and '.join(missing)}")
        a_side = 1 if self.drive == "differential" else 2
        joints = self.urdf and (self.urdf.left_wheels, self.urdf.right_wheels, self.urdf.steering)
        if joints and list(map(len, joints)) != [a_side, a_side, 2 * self.steered]:
            raise ValueError(
                f"urdf: {self.drive} needs {a_side} wheel(s) a side and {2 * self.steered} steering joints"
            )
        return self

    @property
    def steered(self) -> bool:
        return self.drive == "ackermann"

    @property
    def limits(self) -> np.ndarray:
        """The largest command that the hardware follows."""
        return np.array([self.max_speed, self.max_steering if self.steered else self.max_yaw_rate])

    @property
    def motion_scale(self) -> np.ndarray:
        """The size of a large body velocity: forward, sideways (m/s) and yaw (rad/s)."""
        yaw_rate = self.max_speed * self.limits[1] / self.wheelbase / 2 if self.steered else self.limits[1]
        return np.array([self.max_speed, self.max_speed, yaw_rate])

    @property
    def half_track(self) -> float:
        """Wheel speed (m/s) that the drive's controller asks for each rad/s of yaw rate."""
        return self.track * self.track_multiplier / 2

    @property
    def skid_half_track(self) -> float:
        """Wheel speed that really gives 1 rad/s, once the wheels' sideways scrub is overcome."""
        wheelbase = self.wheelbase if self.drive == "skid_steer" else 0.0
        return (self.track + _SCRUB * wheelbase**2 / self.track) / 2

    def is_jump(self, change: np.ndarray, duration: Array) -> Array:
        """Whether each (…, 3) change of pose is more than driving could make in `duration` seconds."""
        # Messages arrive in bunches, so two may be close in time and far apart.
        speed, _, yaw_rate = 3 * self.motion_scale
        moved, turned = np.hypot(change[..., 0], change[..., 1]), abs(geometry.wrap(change[..., 2]))
        return (moved > speed * (duration + 0.1)) | (turned > yaw_rate * (duration + 0.1))

    def clamp(self, command: Array, headroom: float = 1.0) -> Array:
        """`command` held to the hardware's limits, times `headroom`."""
        xp = namespace(command)
        max_speed, max_turn = (headroom * self.limits).tolist()
        speed = command[..., 0].clip(-max_speed, max_speed)
        turn = command[..., 1].clip(-max_turn, max_turn)
        if self.max_wheel_speed and not self.steered:
            excess = (abs(speed) + abs(turn) * self.half_track) / (headroom * self.max_wheel_speed)
            speed, turn = speed / excess.clip(min=1), turn / excess.clip(min=1)
        return xp.stack([speed, turn], axis=-1)

    def side_speeds(self, command: Array) -> Array:
        """The (left, right) wheel speeds (m/s) that the drive's controller asks for."""
        xp = namespace(command)
        speed, turn = command[..., 0], command[..., 1]
        yaw_rate = speed * xp.tan(turn) / self.wheelbase if self.steered else turn
        return xp.stack([speed - yaw_rate * self.half_track, speed + yaw_rate * self.half_track], axis=-1)

    def command_for(self, velocity: Array) -> Array:
        """The command that holds a body `velocity`, by kinematics alone."""
        xp = namespace(velocity)
        speed, yaw_rate = velocity[..., 0], velocity[..., 2]
        if self.steered:
            turn = xp.atan(self.wheelbase * yaw_rate * speed / (speed**2 + 0.01))
        else:
            turn = yaw_rate * (self.skid_half_track / self.half_track)
        return self.clamp(xp.stack([speed, turn], axis=-1), HEADROOM)
