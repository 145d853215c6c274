"""A URDF's links, joints, masses and shapes, with every joint at zero. A place is a 4 × 4 matrix."""

import itertools
import math
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.errors import InputError
from sim2real.core.streams import STDERR, STDOUT, silenced
from sim2real.models.files import find_mesh

_CORNERS = np.array([*itertools.product((-0.5, 0.5), repeat=3)])
_AROUND = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class Joint(NamedTuple):
    name: str
    kind: str
    parent: str
    child: str
    axis: np.ndarray
    """In the root's frame."""
    travel: float
    """From one of its limits to the other."""


class Mass(NamedTuple):
    kilograms: float
    centre: np.ndarray
    inertia: np.ndarray
    """About that centre, in the root's axes."""

    @classmethod
    def of_all(cls, parts: list["Mass"]) -> "Mass":
        """By the parallel axis theorem."""
        if not (total := sum(part.kilograms for part in parts)):
            return cls(0.0, np.zeros(3), np.zeros((3, 3)))
        centre, inertia = (
            sum(part.kilograms * part.centre for part in parts) / np.float64(total),
            np.zeros((3, 3)),
        )
        for part in parts:
            arm = part.centre - centre
            inertia += part.inertia + part.kilograms * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return cls(total, np.asarray(centre), inertia)


class Shape(NamedTuple):
    place: np.ndarray
    geometry: Element
    """A box, cylinder, capsule, sphere or mesh."""
    mesh: Path | None
    """Its file, if it has one that can be found."""

    @property
    def is_missing(self) -> bool:
        return self.geometry.tag == "mesh" and not self.mesh

    def points(self) -> np.ndarray:
        """(n, 3) points that span it, in the root's frame."""
        geometry = self.geometry
        if geometry.tag == "box":
            own = _CORNERS * numbers(geometry, "size", "0 0 0")
        elif geometry.tag == "mesh":
            own = (
                _vertices(self.mesh) * numbers(geometry, "scale", "1 1 1") if self.mesh else np.zeros((0, 3))
            )
        else:
            (radius,), (length,) = numbers(geometry, "radius", "0"), numbers(geometry, "length", "0")
            if geometry.tag == "sphere":
                return self.place[:3, 3] + radius * np.vstack([np.eye(3), -np.eye(3)])
            own = np.array(
                [(radius * np.cos(a), radius * np.sin(a), z * length) for a in _AROUND for z in (-0.5, 0.5)]
            )
        return own @ self.place[:3, :3].T + self.place[:3, 3]


class Description:
    def __init__(self, robot: Element, path: Path) -> None:
        """Meshes are looked for from `path`."""
        self.path, self._links = path, {link.get("name", ""): link for link in robot.findall("link")}
        self.joints: dict[str, Joint] = {}
        """Parents first."""
        elements = robot.findall("joint")
        children = [_link_of(joint, "child") for joint in elements]
        roots = {*self._links, *(_link_of(joint, "parent") for joint in elements)} - {*children}
        if len(roots) != 1 or len(set(children)) < len(children):
            raise InputError(
                f"{path} is not one tree of links; its roots are: {', '.join(sorted(roots)) or 'none'}"
            )
        self.places = {roots.pop(): np.eye(4)}
        """Of each link, in the root's frame."""
        for link in (queue := list(self.places)):
            for element in (each for each in elements if _link_of(each, "parent") == link):
                queue.append(self._add(element))

    def mass_of(self, link: str) -> Mass:
        """A link with no <inertial> is a mere frame, and weighs nothing."""
        if (inertial := self._links.get(link, Element("")).find("inertial")) is None:
            return Mass.of_all([])
        place, moments = self.places[link] @ _origin(inertial), inertial.find("inertia")
        own = np.array(
            [[numbers(moments, "i" + "".join(sorted(a + b)), "0")[0] for a in "xyz"] for b in "xyz"]
        )
        turn = place[:3, :3]
        return Mass(float(numbers(inertial.find("mass"), "value", "0")[0]), place[:3, 3], turn @ own @ turn.T)

    @property
    def mass(self) -> Mass:
        return Mass.of_all([self.mass_of(link) for link in self.places])

    def shapes(self, link: str, role: str = "collision") -> list[Shape]:
        """`role` is that, or "visual"."""
        found = []
        for element in self._links.get(link, Element("")).findall(role):
            for geometry in element.findall("geometry/*")[:1]:
                mesh = find_mesh(geometry.get("filename", ""), self.path) if geometry.tag == "mesh" else None
                found.append(Shape(self.places[link] @ _origin(element), geometry, mesh))
        return found

    def points(self, links: list[str]) -> np.ndarray:
        """Those of their collision shapes, or if none can be had, of their visual ones."""
        for role in ("collision", "visual"):
            points = [shape.points() for link in links for shape in self.shapes(link, role)]
            if sum(map(len, points)):
                return np.vstack(points)
        return np.zeros((0, 3))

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
        return [*[parent] * (parent.kind != "fixed"), *self.above(parent)] if parent else []

    def _add(self, element: Element) -> str:
        """Gives its child."""
        parent, child, kind = _link_of(element, "parent"), _link_of(element, "child"), element.get("type", "")
        place = self.places[child] = self.places[parent] @ _origin(element)
        axis, limit = place[:3, :3] @ numbers(element.find("axis"), "xyz", "1 0 0"), element.find("limit")
        (lower,), (upper,) = (numbers(limit, end, "0").tolist() for end in ("lower", "upper"))
        travel = math.inf if kind == "continuous" else 0.0 if kind == "fixed" else upper - lower
        name = element.get("name", "")
        self.joints[name] = Joint(name, kind, parent, child, axis / (np.linalg.norm(axis) or 1), travel)
        return child


def numbers(element: Element | None, attribute: str, default: str) -> np.ndarray:
    text = default if element is None else element.get(attribute, "").strip() or default
    try:
        return np.array(text.split(), float).reshape(len(default.split()))
    except ValueError:
        raise InputError(
            f'in the URDF, {attribute}="{text}" is not {len(default.split())} number(s)'
        ) from None


def _link_of(joint: Element, end: str) -> str:
    return next((link.get("link", "") for link in joint.findall(end)), "")


def _origin(element: Element) -> np.ndarray:
    origin, place = element.find("origin"), np.eye(4)
    place[:3, :3] = Rotation.from_euler("xyz", numbers(origin, "rpy", "0 0 0")).as_matrix()
    place[:3, 3] = numbers(origin, "xyz", "0 0 0")
    return place


@cache
def _vertices(mesh: Path) -> np.ndarray:
    """Of its convex hull, as PyBullet reads it; or none."""
    with silenced(STDERR), silenced(STDOUT):
        import pybullet

        world = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        shape = f"<collision><geometry><mesh filename={quoteattr(str(mesh))}/></geometry></collision>"
        try:
            with tempfile.NamedTemporaryFile(
                "w", suffix=".urdf", encoding="utf-8"
            ) as file:  # only so does it read COLLADA
                print(f'<robot name="mesh"><link name="mesh">{shape}</link></robot>', file=file, flush=True)
                body = pybullet.loadURDF(file.name, **world)
            return np.reshape(pybullet.getMeshData(body, **world)[1], (-1, 3))
        except pybullet.error:
            return np.zeros((0, 3))
        finally:
            pybullet.disconnect(**world)
