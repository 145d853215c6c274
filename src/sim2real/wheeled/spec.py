"""The `robot` section: a base's drive, dimensions and limits."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import TypeAdapter, model_validator
from typing_extensions import Self

from sim2real.wheeled import drives
from sim2real.wheeled.dimensions import Dimensions, Urdf
from sim2real.wheeled.drives.base import Drive

if TYPE_CHECKING:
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


def outgrown(preset: dict[str, Any], urdf: dict[str, Any]) -> list[str]:
    """List the keys of a preset's `robot` section that a user's own model shows to be unsafe for it."""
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
    is_car = values.get("drive") == "ackermann"
    if is_car:
        needs |= _FROM_A_CAR.keys()
    return bool(urdf.left_wheels) and (bool(urdf.steering) or not is_car) and values.keys() >= needs


class RobotSpec(Dimensions):
    """A wheeled base. Its drive decides what a command is."""

    drive: DriveName = "differential"
    """How its wheels move it. [Your own robot](your-own-robot.md#drives) says what each drive needs."""

    @model_validator(mode="before")
    @classmethod
    def _from_its_model(cls, values: Any) -> Any:
        """Fill in the missing keys from the URDF. A stored config has them all, so it needs no file."""
        given = values.get("urdf") if isinstance(values, dict) else None
        if not isinstance(given, dict):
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
        missing = [key for key in drive.needs if not getattr(self, key)]
        if missing:
            raise ValueError(f"the {self.drive} drive needs {' and '.join(missing)}")
        if self.footprint and not len(set(self.footprint)) == len(self.footprint) >= 3:
            raise ValueError("footprint needs three corners or more, and each only once")
        if self.footprint and np.linalg.matrix_rank(np.diff(self.footprint, axis=0), tol=1e-9) < 2:
            raise ValueError("footprint encloses no area, since its corners lie on one line")
        urdf = self.urdf
        if urdf:
            drive.check_urdf(len(urdf.left_wheels), len(urdf.right_wheels), len(urdf.steering))
        return self

    def with_lidar_range(self, sight: float) -> Self:
        """Copy it with a lidar that sees no further than `sight` (m), which spares much ray casting."""
        lidar = self.lidar.model_copy(update={"max_range": min(self.lidar.max_range, sight)})
        return self.model_copy(update={"lidar": lidar})

    @property
    def kinematics(self) -> Drive:
        """Its drive, with these dimensions."""
        return drives.drive_class(self.drive)(self)
