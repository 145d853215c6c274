"""The wheels in a robot's description, and the dimensions that follow from them."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.models.description import Description
from sim2real.models.expanding import not_found
from sim2real.models.wheels import ALONG, Hub, driven_pairs, knuckles

log = logging.getLogger(__name__)

_ALIKE = 0.04  # how far two wheels' radii may differ
_FEWEST_ROLLERS = 4
_SPRAWL = 10  # tracks: no body reaches so far


class Chassis:
    """The driven wheels and the steering joints of a robot's description.

    Joints that are not named are found. `steered` says whether it is a car, if that is known.
    """

    def __init__(
        self,
        model: Description,
        left: Sequence[str] = (),
        right: Sequence[str] = (),
        steering: Sequence[str] = (),
        steered: bool | None = None,
    ) -> None:
        self.model = model
        missing = [name for name in (*left, *right, *steering) if name not in model.moving]
        if missing:
            has = ", ".join(name for name in model.joints if name in model.moving) or "none"
            raise InputError(f"robot.urdf has no moving joint {', '.join(missing)}; it has {has}")
        if len(left) != len(right):
            raise InputError("robot.urdf needs as many left_wheels as right_wheels")
        if left:
            pairs = list(zip(self._rear_first(left), self._rear_first(right), strict=True))
        else:
            pairs = driven_pairs(model)
            del pairs[1:-1]  # the middle axles of a longer base idle
        self.left = [hub for hub, _ in pairs]
        self.right = [hub for _, hub in pairs]
        """Each side's wheels, rear first."""
        self._steered = steered
        self.steering = list(steering) or self._find_steering()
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
        """The names of its joints, under the keys of the `robot.urdf` section."""
        left, right = ([hub.joint.name for hub in side] for side in (self.left, self.right))
        return {"left_wheels": left, "right_wheels": right, "steering": self.steering}

    @property
    def track(self) -> float:
        return self.left[0].centre[1] - self.right[0].centre[1]

    @property
    def drive(self) -> str:
        if self.steering:
            return "ackermann"
        if len(self.left) == 1:
            return "differential"
        return "holonomic" if self._has_rollers() else "skid_steer"

    def dimensions(self) -> dict[str, Any]:
        """Give the keys of `robot` that the description sets, and warn of what makes them doubtful."""
        lock = min((self.model.joints[name].travel / 2 for name in self.steering), default=0)
        sizes = {
            "wheel_radius": np.mean([hub.radius for hub in self.hubs]),
            "track": self.track,
            "wheelbase": self.left[-1].centre[0] - self.left[0].centre[0],
            "mass": self.model.mass.kilograms,
            "footprint_radius": self._footprint_radius(),
            "max_steering": lock if lock < 1 else 0,  # more is a placeholder, and no car's true lock
        }
        for doubt in self._doubts(sizes["footprint_radius"]):
            _warn_once(f"{self.model.path.name}: {doubt}.")
        return {"drive": self.drive} | {key: float(f"{size:.4g}") for key, size in sizes.items() if size > 0}

    def _footprint_radius(self) -> float:
        """Give the body's reach; or zero if a part cannot be measured, since too small a one is unsafe."""
        return 0.0 if self.model.unmeasured() else self.known_reach()

    def known_reach(self) -> float:
        """From the centre to the furthest part that can be measured (m)."""
        points = self.model.points(list(self.model.places))[:, :2] - self.centre[:2]
        return float(np.hypot(*points.T).max(initial=0))

    def _doubts(self, footprint_radius: float) -> Iterator[str]:
        model = self.model
        radii = [hub.radius for hub in self.hubs]
        if model.missing_packages:
            yield f"{not_found(model.missing_packages)}. Any part that they would add is left out"
        for mesh in model.unmeasured()[:1]:
            yield f"the mesh {mesh} is missing or cannot be read, so the robot's size is not known"
        if max(radii) > (1 + _ALIKE) * min(radii):
            yield f"its wheels' radii run from {min(radii):.3f} to {max(radii):.3f} m, and are taken as one"
        if footprint_radius > _SPRAWL * self.track:
            yield f"it reaches {footprint_radius:.0f} m from its centre. A mesh in millimetres needs a scale"
        name = self.left[0].joint.name
        if "right" in name.lower():
            yield f"{name} lies on the left. If the robot faces -x, it will drive backwards"
        if self.drive == "holonomic":
            yield "its wheels seem to have rollers, so it is taken to be holonomic, unless robot.drive is set"
        steers = [name for name in model.joints if name in model.moving and "steer" in name.lower()]
        if steers and self._steered is None and not self.steering:
            yield f"{steers[0]} does not turn a front wheel of its own about z, so nothing is steered"

    def _has_rollers(self) -> bool:
        """Whether each wheel carries a ring of free joints, or the file's names or plugins say so."""
        model = self.model
        carriers = [joint.name for name in model.moving for joint in model.above(model.joints[name])]
        if all(carriers.count(hub.joint.name) >= _FEWEST_ROLLERS for hub in self.hubs):
            return True
        return bool(
            re.search("mecanum|omni", self._words(), re.I) or re.search("mecanum", model.plugins, re.I)
        )

    def _words(self) -> str:
        """Join the names of its links, meshes and wheels. Casters are left out, as they may have rollers."""
        model = self.model
        links = [
            model.root,
            *(hub.joint.parent for hub in self.hubs),
            *(hub.joint.child for hub in self.hubs),
        ]
        shapes = [shape for link in links for shape in model.shapes(link, "visual")]
        meshes = [shape.geometry.get("filename", "").rpartition("/")[2] for shape in shapes]
        return " ".join([model.path.name, *links, *meshes, *(hub.joint.name for hub in self.hubs)])

    def _rear_first(self, names: Sequence[str]) -> list[Hub]:
        hubs = (Hub.of(self.model, self.model.joints[name]) for name in names)
        return sorted(hubs, key=lambda hub: hub.centre[0])

    def _find_steering(self) -> list[str]:
        if len(self.left) == 1 or self._steered is False:
            return []
        rear = [] if self._steered else knuckles(self.model, self.left[0], self.right[0])
        if rear:
            raise InputError(
                f"{self.model.path} steers its rear wheels, by {rear[0].name}, and no drive here does. "
                "Set robot.drive to ackermann or skid_steer, to hold them straight"
            )
        return [joint.name for joint in knuckles(self.model, self.left[-1], self.right[-1])]

    def _check_sides(self) -> None:
        """Refuse joints that turn about the wrong axis, or that do not form left and right pairs."""
        joints = self.model.joints
        places = self.model.places
        for name, axis in [(hub.joint.name, 1) for hub in self.hubs] + [(name, 2) for name in self.steering]:
            if not joints[name].is_hinge or abs(joints[name].axis[axis]) < ALONG:
                raise InputError(f"robot.urdf: {name} must turn about {'xyz'[axis]}, with x ahead and z up")
        pairs = {
            left.joint.name: left.centre - right.centre
            for left, right in zip(self.left, self.right, strict=True)
        }
        if len(self.steering) == 2:
            left, right = (places[joints[name].child][:3, 3] for name in self.steering)
            pairs[self.steering[0]] = left - right
        for name, (ahead, aside, _) in pairs.items():
            if abs(ahead) >= abs(aside):
                raise InputError(f"robot.urdf: {name} is not beside its partner on the right")
            if aside < 0:
                raise InputError(f"robot.urdf: left and right are swapped, since {name} lies on the right")


@cache
def _warn_once(sentence: str) -> None:
    """Log a warning only the first time, since a command reads the file several times."""
    log.warning("%s", sentence)
