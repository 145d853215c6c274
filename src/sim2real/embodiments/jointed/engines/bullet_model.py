"""A tree, as a URDF for PyBullet. Links are named by their numbers."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim2real.embodiments.jointed.model.tree import BASE, Solid, Tree
from sim2real.models.description import Mass
from sim2real.models.rewriting import add_mass, add_origin, hull_as_obj, text_of


@contextmanager
def urdf_of(tree: Tree, role: str | None) -> Iterator[str]:
    """The name of its file. Solids are given in the `role` "collision" or "visual", or not at all.

    PyBullet has no armature. So each commanded joint has a `rotor`, on the base, that can be geared to it.
    """
    robot, meshes = Element("robot", name="robot"), dict[str, str]()
    origins = {BASE: np.zeros(3)} | {number: body.origin for number, body in enumerate(tree.bodies)}
    for number, origin in origins.items():
        link = SubElement(robot, "link", name=str(number))
        add_mass(link, Mass.of_all([]) if number == BASE else tree.bodies[number].mass, origin)
        for solid in (tree.base if number == BASE else tree.bodies[number].solids) if role else ():
            _add_solid(SubElement(link, str(role)), solid, origin, meshes)
    for number, body in enumerate(tree.bodies):
        joint = body.joint
        is_limited = not joint.leader and math.isfinite(joint.high - joint.low)
        kind = "prismatic" if joint.slides else "revolute" if is_limited else "continuous"
        made = _add_joint(
            robot, str(number), kind, body.parent, body.origin - origins[body.parent], body.axis
        )
        low, high = (joint.low, joint.high) if is_limited else (1, -1)
        SubElement(made, "limit", lower=str(low), upper=str(high), effort="0", velocity="0")
    for number in tree.numbers:
        for name in ("rotor", "payload"):
            add_mass(SubElement(robot, "link", name=f"{name} {number}"), Mass.of_all([]), np.zeros(3))
        _add_joint(robot, f"rotor {number}", "continuous", BASE, np.zeros(3), np.eye(3)[2])
        _add_joint(
            robot, f"payload {number}", "fixed", number, tree.tips[number] - origins[number], np.eye(3)[2]
        )
    ElementTree.indent(robot)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"robot.urdf": ElementTree.tostring(robot, encoding="unicode"), **meshes}.items():
            Path(folder, name).write_text(text)
        yield f"{folder}/robot.urdf"


def _add_joint(
    robot: Element, child: str, kind: str, parent: int, at: np.ndarray, axis: np.ndarray
) -> Element:
    joint = SubElement(robot, "joint", name=child, type=kind)
    SubElement(joint, "parent", link=str(parent))
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=text_of(at))
    SubElement(joint, "axis", xyz=text_of(axis))
    return joint


def _add_solid(element: Element, solid: Solid, origin: np.ndarray, meshes: dict[str, str]) -> None:
    if solid.kind == "mesh":
        attributes = {"filename": f"{len(meshes)}.obj"}
        meshes[attributes["filename"]] = hull_as_obj(solid.size)
    elif solid.kind == "box":
        attributes = {"size": text_of(2 * solid.size)}
    else:
        attributes = {"radius": str(solid.size[0]), "length": str(2 * solid.size[-1])}
    place = solid.place.copy()
    place[:3, 3] -= origin
    add_origin(element, place)
    SubElement(SubElement(element, "geometry"), solid.kind, attributes)
