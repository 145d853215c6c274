"""A tree, as a URDF for PyBullet. Links are named by their numbers."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim2real.jointed.model.parts import BASE, Solid
from sim2real.jointed.model.tree import Tree
from sim2real.models.description import Mass
from sim2real.models.rewriting import add_mass, add_origin, hull_as_obj, text_of

# PyBullet knows a base by its centre of mass. So this one has next to none, and a link has the rest.
_ROOT = Mass(1e-3, np.zeros(3), 1e-6 * np.eye(3))


@contextmanager
def urdf_of(tree: Tree, with_solids: bool) -> Iterator[str]:
    """Write a tree to a temporary URDF, and give its path."""
    robot = Element("robot", name="robot")
    meshes = dict[str, str]()
    origins = {BASE: np.zeros(3)} | {number: body.origin for number, body in enumerate(tree.bodies)}
    for number, origin in origins.items():
        link = SubElement(robot, "link", name=str(number))
        add_mass(link, _ROOT if number == BASE else tree.bodies[number].mass, origin)
        if with_solids:
            for solid in tree.base if number == BASE else tree.bodies[number].solids:
                _add_solid(SubElement(link, "collision"), solid, origin, meshes)
    for number, body in enumerate(tree.bodies):
        joint = body.joint
        is_limited = not joint.leader and math.isfinite(joint.high - joint.low)
        kind = "prismatic" if joint.slides else "revolute" if is_limited else "continuous"
        made = _add_joint(
            robot, str(number), kind, body.parent, body.origin - origins[body.parent], body.axis
        )
        low, high = (joint.low, joint.high) if is_limited else (1, -1)
        SubElement(made, "limit", lower=str(low), upper=str(high), effort="0", velocity="0")
    for number in np.array(tree.numbers)[tree.ends].tolist():
        add_mass(SubElement(robot, "link", name=f"payload {number}"), Mass.of_all([]), np.zeros(3))
        _add_joint(
            robot, f"payload {number}", "fixed", number, tree.tips[number] - origins[number], np.eye(3)[2]
        )
    add_mass(SubElement(robot, "link", name="trunk"), tree.trunk, np.zeros(3))
    _add_joint(robot, "trunk", "fixed", BASE, np.zeros(3), np.eye(3)[2])
    with _written(robot, meshes) as path:
        yield path


@contextmanager
def rotors_of(count: int) -> Iterator[str]:
    """Write a URDF of flywheels, and give its path. Geared to the joints, they stand in for armature."""
    robot = Element("robot", name="rotors")
    for name in (BASE, *range(count)):
        add_mass(SubElement(robot, "link", name=str(name)), Mass.of_all([]), np.zeros(3))
    for name in range(count):
        _add_joint(robot, str(name), "continuous", BASE, np.zeros(3), np.eye(3)[2])
    with _written(robot, {}) as path:
        yield path


@contextmanager
def _written(robot: Element, meshes: dict[str, str]) -> Iterator[str]:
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
