"""A URDF's links, joints, masses and shapes, with every joint at zero. A place is a 4 × 4 matrix."""

import itertools
import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.errors import InputError
from sim2real.models.expanding import MISSING, not_found
from sim2real.models.hulls import NO_POINTS, spanning_points
from sim2real.models.packages import find_mesh

_CORNERS = np.array([*itertools.product((-0.5, 0.5), repeat=3)])
_AROUND = np.linspace(0, 2 * np.pi, 128, endpoint=False)
_RING = np.column_stack([np.cos(_AROUND), np.sin(_AROUND), np.zeros_like(_AROUND)])
_BALL = np.vstack([np.roll(_RING, shift, axis=1) for shift in range(3)])


class Joint(NamedTuple):
    name: str
    kind: str
    parent: str
    child: str
    axis: np.ndarray
    """In the root's frame."""
    travel: float
    """From one of its limits to the other."""

    @property
    def is_hinge(self) -> bool:
        return self.kind in ("revolute", "continuous")


class Mass(NamedTuple):
    kilograms: float
    centre: np.ndarray
    inertia: np.ndarray
    """About that centre, in the root's axes."""

    @classmethod
    def of_all(cls, parts: list["Mass"]) -> "Mass":
        """The parts as one rigid body, by the parallel axis theorem."""
        total = sum(part.kilograms for part in parts)
        if not total:
            return cls(0.0, np.zeros(3), np.zeros((3, 3)))
        centre = np.sum([part.kilograms * part.centre for part in parts], axis=0) / total
        inertia = np.zeros((3, 3))
        for part in parts:
            arm = part.centre - centre
            inertia += part.inertia + part.kilograms * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return cls(total, centre, inertia)


class Shape(NamedTuple):
    place: np.ndarray
    geometry: Element
    """A box, cylinder, capsule, sphere or mesh."""
    mesh: Path | None
    """Its file, if it has one that can be found."""
    colour: tuple[float, ...] | None = None
    """RGBA, if it is a visual shape with a material."""

    def moved(self, by: np.ndarray) -> "Shape":
        place = self.place.copy()
        place[:3, 3] += by
        return self._replace(place=place)

    def points(self) -> np.ndarray:
        """(n, 3) points that span it, in the root's frame. A mesh that cannot be had has none."""
        return self._own_points() @ self.place[:3, :3].T + self.place[:3, 3]

    def _own_points(self) -> np.ndarray:
        geometry = self.geometry
        if geometry.tag == "box":
            return _CORNERS * numbers(geometry, "size", "0 0 0")
        if geometry.tag == "mesh":
            return spanning_points(self.mesh) * self.scale if self.mesh else NO_POINTS
        (radius,) = numbers(geometry, "radius", "0")
        (length,) = numbers(geometry, "length", "0")
        end = radius * (_RING if geometry.tag == "cylinder" else _BALL)
        half = np.array([0, 0, length / 2])
        return np.vstack([end - half, end + half])

    @property
    def scale(self) -> np.ndarray:
        """A mesh's scale on each axis. PyBullet lets a file give one number for all, or one too many."""
        count = len(self.geometry.get("scale", "").split()) or 1
        return np.resize(numbers(self.geometry, "scale", "1 " * count), 3)


class Description:
    def __init__(self, robot: Element, path: Path) -> None:
        """Meshes are looked for from `path`."""
        self.path = path
        self._links = {link.get("name", ""): link for link in robot.findall("link")}
        self._colours = {each.get("name"): _colour(each) for each in robot.iterfind(".//material[color]")}
        self.plugins = " ".join(" ".join(each.attrib.values()) for each in robot.iter("plugin"))
        """The names and the files of its simulator's plugins."""
        self.missing_packages = {each.get("name", "") for each in robot.iter(MISSING)}
        """Those that it includes files from, and is read without."""
        flaw = _flaw(robot)
        if flaw:
            cause = f". {not_found(self.missing_packages)}" if self.missing_packages else ""
            raise InputError(f"{path} {flaw}{cause}")
        self.joints: dict[str, Joint] = {}
        """Parents first."""
        self.root = _roots(robot)[0]
        self.places = {self.root: np.eye(4)}
        """Of each link, in the root's frame."""
        queue = [self.root]
        for link in queue:
            queue += [self._add(each) for each in robot.findall("joint") if _link_of(each, "parent") == link]
        looped = sorted(self._links.keys() - self.places.keys())
        if looped:
            raise InputError(f"{path} is not one tree of links: {', '.join(looped)} hang from each other")

    @property
    def moving(self) -> set[str]:
        """The joints that are not fixed."""
        return {name for name, joint in self.joints.items() if joint.kind != "fixed"}

    def mass_of(self, link: str) -> Mass:
        """A link's mass. One with no <inertial> is a mere frame, and weighs nothing."""
        inertial = self._links.get(link, Element("")).find("inertial")
        if inertial is None:
            return Mass.of_all([])
        kilograms = float(numbers(inertial.find("mass"), "value", "0")[0])
        if kilograms < 0:
            raise InputError(f"{self.path} gives {link} a negative mass")
        place = self.places[link] @ _origin(inertial)
        moments = inertial.find("inertia")
        own = np.array(
            [[numbers(moments, "i" + "".join(sorted(a + b)), "0")[0] for a in "xyz"] for b in "xyz"]
        )
        turn = place[:3, :3]
        return Mass(kilograms, place[:3, 3], turn @ own @ turn.T)

    @property
    def mass(self) -> Mass:
        return Mass.of_all([self.mass_of(link) for link in self.places])

    def shapes(self, link: str, role: str = "collision") -> list[Shape]:
        """A link's shapes, in the `role` "collision" or "visual"."""
        found = []
        for element in self._links.get(link, Element("")).findall(role):
            for geometry in element.findall("geometry/*")[:1]:
                mesh = find_mesh(geometry.get("filename", ""), self.path) if geometry.tag == "mesh" else None
                place = self.places[link] @ _origin(element)
                found.append(Shape(place, geometry, mesh, self._colour_of(element)))
        return found

    def _colour_of(self, visual: Element) -> tuple[float, ...] | None:
        """Its material's own, or that of the material of the same name."""
        for material in visual.findall("material"):
            return _colour(material) or self._colours.get(material.get("name"))
        return None

    def points(self, links: list[str]) -> np.ndarray:
        """(n, 3) points that span each link's collision shapes, or failing those its visual ones."""
        return np.vstack([self._points_of(link) for link in links])

    def unmeasured(self) -> list[str]:
        """The collision meshes that cannot be found or read, on links with no other shape to go by."""
        links = [link for link in self.places if not len(self._points_of(link))]
        return [shape.geometry.get("filename", "") for link in links for shape in self.shapes(link)]

    def _points_of(self, link: str) -> np.ndarray:
        for role in ("collision", "visual"):
            points = np.vstack([NO_POINTS, *(shape.points() for shape in self.shapes(link, role))])
            if len(points):
                return points
        return NO_POINTS

    def carried_by(self, link: str, moving: set[str]) -> list[str]:
        """`link`, and all that hangs from it but through a joint in `moving`."""
        links = [link]
        for joint in self.joints.values():
            if joint.parent in links and joint.name not in moving:
                links.append(joint.child)
        return links

    def above(self, joint: Joint) -> list[Joint]:
        """The joints that can move, on the way from this one to the root."""
        parent = next((each for each in self.joints.values() if each.child == joint.parent), None)
        if not parent:
            return []
        return self.above(parent) if parent.kind == "fixed" else [parent, *self.above(parent)]

    def _add(self, element: Element) -> str:
        """Add a joint, place its child link, and give that link's name."""
        parent = _link_of(element, "parent")
        child = _link_of(element, "child")
        kind = element.get("type", "")
        place = self.places[parent] @ _origin(element)
        self.places[child] = place
        axis = place[:3, :3] @ numbers(element.find("axis"), "xyz", "1 0 0")
        limit = element.find("limit")
        (lower,) = numbers(limit, "lower", "0").tolist()
        (upper,) = numbers(limit, "upper", "0").tolist()
        travel = {"continuous": math.inf, "fixed": 0.0}.get(kind, upper - lower)
        name = element.get("name", "")
        self.joints[name] = Joint(name, kind, parent, child, axis / (np.linalg.norm(axis) or 1), travel)
        return child


def numbers(element: Element | None, attribute: str, default: str) -> np.ndarray:
    """The numbers in an attribute, which must be as many as `default` has."""
    text = "" if element is None else element.get(attribute, "").strip()
    if element is None or not text:
        return np.array(default.split(), float)
    count = len(default.split())
    try:
        return np.asarray_chkfinite(text.split(), float).reshape(count)
    except ValueError:
        wanted = f"{count} numbers" if count > 1 else "a number"
        raise InputError(
            f'in the URDF, <{element.tag} {attribute}="{text}"> must be {wanted}, written as 0.5 is'
        ) from None


def _colour(material: Element) -> tuple[float, ...] | None:
    """Its RGBA. A colour that is badly written is no reason to refuse a robot, and counts as none."""
    colour = material.find("color")
    try:
        return None if colour is None else tuple(numbers(colour, "rgba", "1 1 1 1").clip(0, 1).tolist())
    except InputError:
        return None


def _flaw(robot: Element) -> str | None:
    """What keeps its links from being one tree."""
    if robot.find("link") is None:
        return "has no links. If it only defines macros, give the file that calls them"
    joints = robot.findall("joint")
    named = {
        "links named": [link.get("name", "") for link in robot.findall("link")],
        "joints named": [joint.get("name", "") for joint in joints],
        "joints with the child": [_link_of(joint, "child") for joint in joints],
    }
    for what, names in named.items():
        for name, count in Counter(names).items():
            if count > 1:
                return f"has {count} {what} {name}"
    roots = _roots(robot)
    if len(roots) != 1:
        return f"is not one tree of links; its roots are: {', '.join(roots) or 'none'}"
    return None


def _roots(robot: Element) -> list[str]:
    joints = robot.findall("joint")
    links = {link.get("name", "") for link in robot.findall("link")}
    parents, children = ({_link_of(joint, end) for joint in joints} for end in ("parent", "child"))
    return sorted((links | parents) - children)


def _link_of(joint: Element, end: str) -> str:
    return next((link.get("link", "") for link in joint.findall(end)), "")


def _origin(element: Element) -> np.ndarray:
    origin = element.find("origin")
    place = np.eye(4)
    place[:3, :3] = Rotation.from_euler("xyz", numbers(origin, "rpy", "0 0 0")).as_matrix()
    place[:3, 3] = numbers(origin, "xyz", "0 0 0")
    return place
