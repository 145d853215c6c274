"""The `robot` section, for joints."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, NonNegativeFloat, PositiveFloat, model_validator
from typing_extensions import Self

from sim2real.core.section import FilePath, Section
from sim2real.jointed.servos import ServoName

Name: TypeAlias = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, int) else name)]
"""A joint's. Those of a dataset that names none are the numbers of their columns."""

Amounts: TypeAlias = NonNegativeFloat | dict[Name, NonNegativeFloat]
"""One for all joints, or one for each that is named."""

Control: TypeAlias = Literal["position", "velocity", "torque"]

Point: TypeAlias = tuple[float, float, float]

PerJoint: TypeAlias = float | Mapping[str, float] | None


class JointedSpec(Section):
    """A jointed robot. Units are radians and N·m, or for a joint that slides, metres and
    newtons. A key that is marked *each* takes one number, or a number for each joint by name."""

    kind: Literal["jointed"]
    """What makes this a jointed robot."""
    name: str = "robot"
    """A label for messages."""
    model: FilePath | None = None
    """A URDF, a xacro or an MJCF. Without one, the joints are independent servos."""
    arguments: dict[str, Any] = {}  # noqa: RUF012
    """Values for the `arg` elements of a xacro file, by name."""
    base: Literal["fixed", "floating"] = "fixed"
    """`floating` for a robot on legs, whose trunk must face along its own x, with z up."""
    joints: tuple[Name, ...] = ()
    """Those that are commanded, in a command's order. Others are locked, unless an MJCF leaves them
    passive. Unset, all of the model's, limb by limb, but those that follow another."""
    control: Control | dict[Name, Control] = "position"
    """What a command is. Legs on wheels give `velocity` for each wheel by name, and their other joints then
    take positions."""
    gravity_compensated: bool | None = None
    """Whether the robot adds the torque that bears its own weight, as Franka's and UR's arms do. Unset, an
    MJCF's `gravcomp` holds. A live robot under torque control must say."""
    stiffness: Amounts | None = None
    """*Each.* The servo's gain on position (N·m/rad), if known. A grounding then carries to other gains."""
    damping: Amounts | None = None
    """*Each.* Its gain on speed (N·m·s/rad)."""
    servo: ServoName | dict[Name, ServoName] | None = None
    """*Each.* Its make, if that is a well-known one. `ground` then begins from its bench figures."""
    max_effort: Amounts | None = None
    """*Each.* The most torque, in place of the model's. Give 0 for a joint that has no motor."""
    max_speed: PositiveFloat | dict[Name, PositiveFloat] | None = None
    """*Each.* The highest speed, in place of the model's (rad/s)."""
    max_acceleration: PositiveFloat | dict[Name, PositiveFloat] | Literal["auto"] | None = "auto"
    """*Each.* An arm's commands are [interpolated](ros2-control.md#industrial-arms) within this (rad/s²).
    With null, each is sent as a step. `auto` is 9.9 for an arm that moves over 4 kg or is over 0.8 m long,
    and otherwise null."""
    limits: dict[Name, tuple[float, float] | None] = {}  # noqa: RUF012
    """The lowest and highest position of a joint, in place of the model's; null for one that turns freely."""
    home: dict[Name, float] = {}  # noqa: RUF012
    """Where a joint starts, or is locked. Unset, at zero; or half-way, if zero is near a limit."""
    signs: dict[Name, Literal[-1, 1]] = {}  # noqa: RUF012
    """-1 for a joint that the robot counts the other way from the model."""
    zeros: dict[Name, float] = {}  # noqa: RUF012
    """The model's position of a joint that the robot has at zero."""
    tool: str | None = None
    """The link or site that does the work. Unset, the far end of the longest chain."""
    gripper: Name | None = None
    """The joint that opens and shuts its gripper, which must be the last of `robot.joints`. The tool's point
    is then between the fingers."""
    table: float | Literal["auto"] | None = "auto"
    """The height of the surface under it (m); null for none. `auto` is 0, unless it hangs below that."""
    keep_out: tuple[tuple[float, float, float, PositiveFloat] | tuple[Point, Point], ...] = ()
    """Zones that no link may enter: each a sphere's x, y, z and radius, or a box's lowest and highest corner
    (m). Test signals, the guard and the tasks' costs all heed them."""
    stance: tuple[float, ...] = ()
    """*Legs.* The standing position of each leg's joints, from the hip down. `robot.home` overrules it."""
    keyframe: str | None = "auto"
    """*Legs.* The MJCF's keyframe that it stands in, where `robot.stance` and `robot.home` are silent. `auto`
    is one called `home` or `stand`, or else the first."""
    feet: tuple[str, ...] = ()
    """*Legs.* The links that it stands on. Unset, the ends of the limbs that reach the floor."""
    imu: str | None = None
    """*Legs.* The link or site whose axes the IMU has. Unset, the base's."""

    @property
    def can_be_interpolated(self) -> bool:
        return self.base == "fixed" and self.control != "torque"

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if not (self.model or self.joints):
            raise ValueError("give robot.model, or for independent servos, list robot.joints")
        control = self.control
        by_joint = isinstance(control, dict)
        is_for_legs = "torque" not in control.values() if isinstance(control, dict) else control == "position"
        if self.base == "floating" and not (self.model and is_for_legs):
            raise ValueError(
                "a floating base needs robot.model, and position control, but for velocity control of wheels"
            )
        if by_joint and self.base == "fixed":
            raise ValueError("robot.control by joint is for legs on wheels; an arm's joints share one kind")
        if self.base == "floating" and self.gravity_compensated:
            raise ValueError("a floating base cannot be gravity_compensated")
        if self.max_acceleration not in ("auto", None) and not self.can_be_interpolated:
            raise ValueError("robot.max_acceleration needs a fixed base, and position or velocity control")
        if self.gripper and not (self.model and self.base == "fixed" and control == "position"):
            raise ValueError("robot.gripper needs robot.model, a fixed base and position control")
        if self.gripper and self.joints[-1:] not in ((), (self.gripper,)):
            raise ValueError(f"robot.gripper is {self.gripper}, which must be the last of robot.joints")
        if self.keep_out and not (self.model and self.base == "fixed"):
            raise ValueError("robot.keep_out needs robot.model, and a fixed base")
        if any(len(zone) == 2 and any(map(operator.ge, *zone)) for zone in self.keep_out):
            raise ValueError("each box of robot.keep_out must give its lowest corner first")
        if len(set(self.joints)) < len(self.joints):
            raise ValueError("robot.joints names a joint twice")
        if any(ends and ends[0] >= ends[1] for ends in self.limits.values()):
            raise ValueError("each of robot.limits must give the lowest position first")
        return self
