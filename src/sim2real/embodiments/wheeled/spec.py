"""The `robot` section: a base's drive, dimensions and limits."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, TypeAdapter, model_validator
from typing_extensions import Self

from sim2real.core.arrays import Array
from sim2real.core.section import FilePath, Section
from sim2real.embodiments.wheeled import drives
from sim2real.embodiments.wheeled.drives.base import Drive
from sim2real.models import files

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.chassis import Chassis

    DriveName = str
else:
    DriveName = Literal[drives.NAMES]

_FROM_A_MODEL = {
    "wheel_radius": "its wheels have no shape that can be read",
    "track": "its wheels are not side by side",
    "mass": "no link has an <inertial>",
    "footprint_radius": "it has no shapes, or a collision mesh is missing or cannot be read",
}
"""The keys that every drive needs, and why a model may not give each."""
_FROM_A_CAR = {"max_steering": "its steering joints have no limits under 1 rad"}
_SAME_SIZE = 1.05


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
        """Where no `steering` is named, `steered` says whether to find some. None leaves it to the model."""
        from sim2real.embodiments.wheeled.chassis import Chassis
        from sim2real.models.description import Description

        model = Description(files.read(self.file, self.arguments), self.file)
        return Chassis(model, self.left_wheels, self.right_wheels, self.steering, steered)

    def digests(self) -> dict[str, str]:
        return {
            "robot.urdf.file": files.digest(self.file, self.arguments),
            "mesh or included file of robot.urdf.file": files.digest_of_parts(self.file, self.arguments),
        }


def outgrown(preset: dict[str, Any], urdf: dict[str, Any]) -> list[str]:
    """The keys of a preset's `robot` section that a user's own model shows to be unsafe for it."""
    try:
        chassis = Urdf.model_validate(urdf).chassis()
    except ValueError:  # whatever is wrong with it is told where it is needed
        return []
    corners = [math.hypot(*corner) for corner in preset.get("footprint", ())]
    reach = min(preset.get("footprint_radius", math.inf), max(corners, default=math.inf))
    keys = ["footprint", "footprint_radius"] if chassis.known_reach() > _SAME_SIZE * reach else []
    return [*keys, "drive"] if chassis.drive == "holonomic" else keys


def _is_complete(values: dict[str, Any], urdf: Urdf) -> bool:
    """Whether the `robot` section leaves nothing for its model to give."""
    needs = set(_FROM_A_MODEL)
    if len(urdf.left_wheels) > 1:
        needs |= {"drive", "wheelbase"}
    if is_car := values.get("drive") == "ackermann":
        needs |= _FROM_A_CAR.keys()
    return bool(urdf.left_wheels) and (bool(urdf.steering) or not is_car) and values.keys() >= needs


class RobotSpec(Section):
    """A wheeled base. Its drive decides what a command is."""

    kind: Literal["wheeled"] = "wheeled"
    """Or `jointed`, which has [keys of its own](#jointed-robots)."""
    name: str = "robot"
    """A label for messages."""
    drive: DriveName = "differential"
    """How its wheels move it. [Your own robot](your-own-robot.md#drives) says what each drive needs."""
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

    @model_validator(mode="before")
    @classmethod
    def _from_its_model(cls, values: Any) -> Any:
        """A stored config lists every key, so the file is not needed where that is read."""
        if not (isinstance(values, dict) and isinstance(given := values.get("urdf"), dict)):
            return values
        urdf = TypeAdapter(dict[str, Urdf]).validate_python({"urdf": given})["urdf"]  # so an error names it
        if _is_complete(values, urdf):
            return values
        chassis = urdf.chassis(values["drive"] == "ackermann" if "drive" in values else None)
        values = chassis.dimensions() | values | {"urdf": given | chassis.joints}
        if values["drive"] == "holonomic":  # the file cannot say how rollers grip, so it gives only sizes
            values["urdf"] = None
        for key, cause in (_FROM_A_MODEL | (_FROM_A_CAR if chassis.steering else {})).items():
            if key not in values:
                raise ValueError(f"set robot.{key}, which {urdf.file.name} does not give: {cause}")
        return values

    @model_validator(mode="after")
    def _complete_for_its_drive(self) -> Self:
        drive = self.kinematics
        if missing := [key for key in drive.needs if not getattr(self, key)]:
            raise ValueError(f"the {self.drive} drive needs {' and '.join(missing)}")
        if self.footprint and not len(set(self.footprint)) == len(self.footprint) >= 3:
            raise ValueError("footprint needs three corners or more, and each only once")
        if urdf := self.urdf:
            drive.check_urdf(len(urdf.left_wheels), len(urdf.right_wheels), len(urdf.steering))
        return self

    @property
    def kinematics(self) -> Drive:
        """Its drive, with these dimensions."""
        return drives.drive_class(self.drive)(self)

    @property
    def half_track(self) -> float:
        """Wheel speed (m/s) that the drive's controller asks for each rad/s of yaw rate."""
        return self.track * self.track_multiplier / 2

    # What users' tasks may ask of the drive

    @property
    def steered(self) -> bool:
        return bool(self.kinematics.steered_wheels)

    @property
    def limits(self) -> np.ndarray:
        return self.kinematics.limits

    @property
    def motion_scale(self) -> np.ndarray:
        return self.kinematics.motion_scale

    @property
    def skid_half_track(self) -> float:
        return self.kinematics.effective_half_track

    def clamp(self, command: Array, headroom: float = 1.0) -> Array:
        return self.kinematics.clamp(command, headroom)

    def side_speeds(self, command: Array) -> Array:
        return self.kinematics.wheel_speeds(command)[..., :2]

    def command_for(self, velocity: Array) -> Array:
        return self.kinematics.command_for(velocity)

    def is_jump(self, change: np.ndarray, duration: Array) -> Array:
        return self.kinematics.is_jump(np.hypot(change[..., 0], change[..., 1]), change[..., 2], duration)
