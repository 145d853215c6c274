"""A description, written out again as a URDF that PyBullet reads rightly.

PyBullet's own merging of fixed links misplaces their mass, and it cuts lines of over 8 kB in two. So links
are merged here, and each element gets a line.
"""

import warnings
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.errors import InputError
from sim2real.models.description import Description, Mass, Shape

_LEAST_MASS, _LEAST_INERTIA = 1e-6, 1e-9  # none at all would fix a link to the world


def rewritten(model: Description, moving: set[str], base: np.ndarray, replaced: Mapping[str, Shape]) -> str:
    """All joints but those in `moving` are locked at zero, and those turn without limit.

    The root's frame is put at the place `base`. A link in `replaced` collides as that shape alone.
    """
    robot, root = Element("robot", name="robot"), next(iter(model.places))
    frames, owner = model.places | {root: base}, dict[str, str]()
    joints = [joint for joint in model.joints.values() if joint.name in moving]
    for body in [root, *(joint.child for joint in joints)]:
        links, into_body = model.carried_by(body, moving), np.linalg.inv(frames[body])
        owner |= dict.fromkeys(links, body)
        element = SubElement(robot, "link", name=body)
        _add_mass(element, Mass.of_all([model.mass_of(link) for link in links]), into_body)
        solids = [replaced[body]] if body in replaced else [s for link in links for s in model.shapes(link)]
        if missing := next((shape for shape in solids if shape.is_missing), None):
            name = missing.geometry.get("filename", "").rpartition("://")[2]
            raise InputError(
                f"robot.urdf: the mesh {name} is not in {model.path.parent}, or any folder above it"
            )
        looks = [shape for link in links for shape in model.shapes(link, "visual") if _can_be_drawn(shape)]
        for role, shapes in (("collision", solids), ("visual", looks)):
            for shape in shapes:
                _add_shape(SubElement(element, role), shape, into_body)

    for joint in joints:
        element, parent = SubElement(robot, "joint", name=joint.name, type="continuous"), owner[joint.parent]
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=joint.child)
        _add_origin(element, np.linalg.inv(frames[parent]) @ frames[joint.child])
        SubElement(element, "axis", xyz=_text(frames[joint.child][:3, :3].T @ joint.axis))
    ElementTree.indent(robot)
    return ElementTree.tostring(robot, encoding="unicode")


def _can_be_drawn(shape: Shape) -> bool:
    return shape.geometry.tag != "mesh" or bool(
        shape.mesh and shape.mesh.suffix.lower() in (".stl", ".obj", ".dae")
    )


def _add_mass(link: Element, mass: Mass, into_body: np.ndarray) -> None:
    turn, inertial = into_body[:3, :3], SubElement(link, "inertial")
    centre = turn @ mass.centre + into_body[:3, 3] if mass.kilograms else np.zeros(3)
    inertia = turn @ mass.inertia @ turn.T + _LEAST_INERTIA * np.eye(3)
    SubElement(inertial, "origin", xyz=_text(centre))
    SubElement(inertial, "mass", value=f"{max(mass.kilograms, _LEAST_MASS):.9g}")
    moments = {
        f"i{a}{b}": f"{inertia[i, j]:.9g}" for i, a in enumerate("xyz") for j, b in enumerate("xyz") if i <= j
    }
    SubElement(inertial, "inertia", moments)


def _add_shape(element: Element, shape: Shape, into_body: np.ndarray) -> None:
    _add_origin(element, into_body @ shape.place)
    attributes = shape.geometry.attrib | ({"filename": str(shape.mesh)} if shape.mesh else {})
    SubElement(SubElement(element, "geometry"), shape.geometry.tag, attributes)


def _add_origin(element: Element, place: np.ndarray) -> None:
    with warnings.catch_warnings(action="ignore"):  # of gimbal lock, where any of the answers will do
        angles = Rotation.from_matrix(place[:3, :3]).as_euler("xyz")
    SubElement(element, "origin", xyz=_text(place[:3, 3]), rpy=_text(angles))


def _text(values: np.ndarray) -> str:
    return " ".join(f"{value:.9f}" for value in values)
