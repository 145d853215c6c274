"""The wheels in a robot's description, and the dimensions that follow from them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.models.description import Description, Joint

_ALONG = 0.9  # the cosine between two axes that count as one
_PAIRED = 0.1  # of the track: how far two wheels of one axle may be from mirror images


class Hub(NamedTuple):
    joint: Joint
    centre: np.ndarray
    radius: float
    """NaN where the description gives the wheel no shape."""


class Chassis:
    """With no joints named, the wheels are the largest pairs that stand on the floor and are not casters."""

    def __init__(
        self,
        model: Description,
        left: Sequence[str] = (),
        right: Sequence[str] = (),
        steering: Sequence[str] = (),
    ) -> None:
        self.model = model
        self._moving = {name for name, joint in model.joints.items() if joint.kind != "fixed"}
        if missing := [name for name in (*left, *right, *steering) if name not in self._moving]:
            has = ", ".join(name for name in model.joints if name in self._moving) or "none"
            raise InputError(f"robot.urdf has no moving joint {', '.join(missing)}; it has {has}")
        if len(left) != len(right):
            raise InputError("robot.urdf needs as many left_wheels as right_wheels")
        sides = ([self._hub(model.joints[name]) for name in side] for side in (left, right))
        self.left, self.right = (
            sorted(side, key=lambda hub: hub.centre[0]) for side in (sides if left else self._find())
        )
        """Rear first."""
        front = self.left[-1].joint, self.right[-1].joint
        self.steering = list(steering) or [
            joint.name for wheel in front for joint in self._knuckles(wheel)[:1]
        ]
        self._check_sides()

    @property
    def hubs(self) -> list[Hub]:
        return [*self.left, *self.right]

    @property
    def centre(self) -> np.ndarray:
        """The middle of the wheels."""
        return np.mean([hub.centre for hub in self.hubs], axis=0)

    @property
    def joints(self) -> dict[str, list[str]]:
        """As the `urdf` section has them."""
        left, right = ([hub.joint.name for hub in side] for side in (self.left, self.right))
        return {"left_wheels": left, "right_wheels": right, "steering": self.steering}

    def dimensions(self) -> dict[str, Any]:
        """The keys of `robot` that the description tells of."""
        points = self.model.points(list(self.model.places))[:, :2] - self.centre[:2]
        knuckles = [self.model.joints[name].travel / 2 for name in self.steering]
        sizes = {
            "wheel_radius": np.mean([hub.radius for hub in self.hubs]),
            "track": self.left[0].centre[1] - self.right[0].centre[1],
            "wheelbase": self.left[-1].centre[0] - self.left[0].centre[0],
            "mass": self.model.mass.kilograms,
            "footprint_radius": np.hypot(*points.T).max(initial=0),
            "max_steering": min(knuckles) if knuckles and min(knuckles) < 1 else 0,
        }
        drive = "ackermann" if self.steering else "differential" if len(self.left) == 1 else "skid_steer"
        return {"drive": drive} | {key: float(f"{size:.4g}") for key, size in sizes.items() if size > 0}

    def _hub(self, joint: Joint) -> Hub:
        origin = self.model.places[joint.child][:3, 3]
        if not len(offsets := self.model.points(self.model.carried_by(joint.child, self._moving)) - origin):
            return Hub(joint, origin, math.nan)
        along = offsets @ joint.axis
        across = offsets - np.outer(along, joint.axis)
        radius = abs(across[:, [0, 2]]).max()  # a box stands on a side, and not on a corner
        return Hub(joint, origin + joint.axis * (along.min() + along.max()) / 2, float(radius))

    def _knuckles(self, wheel: Joint) -> list[Joint]:
        return [
            joint
            for joint in self.model.above(wheel)
            if joint.kind != "prismatic" and abs(joint.axis[2]) > _ALONG
        ]

    def _find(self) -> tuple[list[Hub], list[Hub]]:
        rolling = [
            self._hub(joint)
            for joint in self.model.joints.values()
            if joint.kind != "prismatic"
            and joint.travel > 6
            and abs(joint.axis[1]) > _ALONG
            and not any(word in joint.name.lower() for word in ("caster", "castor"))
        ]
        pairs = [
            (left, right)
            for left in rolling
            for right in rolling
            if (track := left.centre[1] - right.centre[1]) > 0.01
            and math.dist(left.centre[::2], right.centre[::2]) < _PAIRED * track
        ]
        if not pairs:
            raise InputError(
                f"{self.model.path} shows no pair of wheels that roll along x. Name their joints in "
                "robot.urdf.left_wheels and right_wheels"
            )
        floor = min(left.centre[2] - np.nan_to_num(left.radius) for left, _ in pairs)
        largest = max(np.nan_to_num(left.radius) for left, _ in pairs)
        driven = [
            (left, right)
            for left, right in pairs
            if not left.radius < 0.8 * largest
            and left.centre[2] - np.nan_to_num(left.radius) < floor + 0.01 + 0.3 * largest
        ]
        return [left for left, _ in driven], [right for _, right in driven]

    def _check_sides(self) -> None:
        places = [self.model.places[self.model.joints[name].child][:3, 3] for name in self.steering]
        pairs = [
            (left.joint.name, left.centre, right.centre)
            for left, right in zip(self.left, self.right, strict=True)
        ]
        for name, left, right in pairs + ([(self.steering[0], places[0], places[1])] if places[1:] else []):
            ahead, aside, _ = left - right
            if abs(ahead) > abs(aside):
                raise InputError(
                    f"robot.urdf: {name} is not beside its partner. The base link must have x ahead"
                )
            if aside < 0:
                raise InputError(f"robot.urdf: left and right are swapped, since {name} lies on the right")
        for hub in self.hubs:
            if abs(hub.joint.axis[1]) < _ALONG:
                raise InputError(f"robot.urdf: {hub.joint.name} does not turn about y, as a wheel does")
