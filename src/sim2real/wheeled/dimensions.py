"""A base's dimensions and limits, its lidar and its model."""

import math
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sim2real.core.section import FilePath, Section
from sim2real.models import files

if TYPE_CHECKING:
    from sim2real.wheeled.chassis import Chassis


class Lidar(Section):
    """The laser scanner. A policy sees only what it would, as ranges from the robot's centre."""

    beams: PositiveInt = 360
    """Beams in a scan of a driver, of the stand-in, or of the simulator's node."""
    field_of_view: float = Field(default=2 * math.pi, gt=0, le=6.2832)
    """Angle that those beams cover, centred on the lidar's own forward direction (rad)."""
    min_range: NonNegativeFloat = 0.05
    """Nearer readings are not returns (m)."""
    max_range: PositiveFloat = 10.0
    """The reading of a beam that meets nothing (m)."""
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Its x, y (m) and yaw (rad), from the robot's centre. On ROS, what tf says comes first."""
    upside_down: bool = False
    """Whether it hangs the other way up, so that its angles run clockwise."""

    @property
    def is_all_round(self) -> bool:
        """Whether it covers a whole turn, which a config may give as 6.28."""
        return self.field_of_view >= 6.28

    @property
    def sees_behind(self) -> bool:
        off_axis = abs(math.remainder(math.pi - self.mount[2], math.tau))
        return off_axis <= self.field_of_view / 2 + 1e-3


class Urdf(Section):
    """A model for PyBullet, in place of the one that is written from the dimensions."""

    file: FilePath
    """A URDF or a xacro, with x ahead and z up. It gives any dimension that `robot` leaves out."""
    arguments: dict[str, Any] = {}  # noqa: RUF012
    """Values for the `arg` elements of a xacro file, by name."""
    left_wheels: tuple[str, ...] = ()
    """The joints of the driven wheels. Unset, they are found."""
    right_wheels: tuple[str, ...] = ()
    """The same, on the right."""
    steering: tuple[str, ...] = ()
    """For Ackermann, the left and the right steering joint."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def chassis(self, steered: bool | None = False) -> "Chassis":
        """Read the model. With no `steering` named, `steered` says whether to find some, and None guesses."""
        from sim2real.models.description import Description
        from sim2real.wheeled.chassis import Chassis

        model = Description(files.read(self.file, self.arguments), self.file)
        return Chassis(model, self.left_wheels, self.right_wheels, self.steering, steered)

    def digests(self) -> dict[str, str]:
        return {
            "robot.urdf.file": files.digest(self.file, self.arguments),
            "mesh or included file of robot.urdf.file": files.digest_of_parts(self.file, self.arguments),
        }


class Dimensions(Section):
    """All that a drive's kinematics follow from."""

    kind: Literal["wheeled"] = "wheeled"
    """Or `jointed`, which has [keys of its own](#jointed-robots)."""
    name: str = "robot"
    """A label for messages."""
    drive: str = "differential"
    wheel_radius: PositiveFloat
    """The radius of a driven wheel (m)."""
    track: PositiveFloat
    """Distance between the left and right wheels, or the diameter of three omni wheels' circle (m)."""
    track_multiplier: PositiveFloat = 1.0
    """The drive's controller takes the track to be this much wider, to make up for skidding."""
    wheelbase: NonNegativeFloat = 0.0
    """Distance between the axles of a four-wheeled base (m)."""
    mass: PositiveFloat
    """The whole robot's mass (kg)."""
    footprint_radius: PositiveFloat
    """Radius of the disc that encloses the body (m)."""
    footprint: tuple[tuple[float, float], ...] = ()
    """The corners of the body's outline in order, each ahead and left of the centre (m). The guard then
    keeps this polygon clear, in place of the disc; and in `navigate` its convex hull is the solid body."""
    base_link: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where that tf frame lies from the centre: x, y (m) and yaw (rad). A car's is often at its rear axle."""
    max_speed: PositiveFloat
    """The hardware's limit (m/s)."""
    max_yaw_rate: PositiveFloat | None = None
    """The hardware's limit, for every drive but Ackermann (rad/s)."""
    max_wheel_speed: PositiveFloat | None = None
    """The drive slows all wheels in proportion, to keep each under this (m/s)."""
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

    @property
    def half_track(self) -> float:
        """Wheel speed (m/s) that the drive's controller asks for each rad/s of yaw rate."""
        return self.track * self.track_multiplier / 2
