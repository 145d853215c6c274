"""A description, written out again as a URDF that PyBullet reads rightly.

PyBullet's own merging of fixed links misplaces their mass, and it cuts lines of over 8 kB in two. So links
are merged here, and each element gets a line.
"""

import warnings
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from sim2real.models.description import Description, Mass, Shape
from sim2real.models.hulls import pybullet_can_read
from sim2real.models.meshes import is_text_stl

_LEAST_MASS = 1e-6  # none at all would fix a link to the world
_LEAST_INERTIA = 1e-9


def rewritten(
    model: Description, solids: Mapping[str, Sequence[Shape]], base: np.ndarray, drawn: bool
) -> dict[str, str]:
    """The text of the URDF, and then of each mesh that must lie beside it, by their names.

    `solids` has what each body collides as, by its first link. Every other link is locked to one of those,
    and they turn without limit. The root's frame is at the point `base`, and every frame has the root's axes.
    Visual shapes are slow to load, so they are kept only for a model that is `drawn`.
    """
    robot = Element("robot", name="robot")
    meshes = dict[str, str]()
    joints = [joint for joint in model.joints.values() if joint.child in solids]
    origins = {model.root: base} | {joint.child: model.places[joint.child][:3, 3] for joint in joints}
    owner: dict[str, str] = {}
    for body, origin in origins.items():
        links = model.carried_by(body, {joint.name for joint in joints})
        owner |= dict.fromkeys(links, body)
        element = SubElement(robot, "link", name=body)
        mass = Mass.of_all([model.mass_of(link) for link in links])
        add_mass(element, mass if body == model.root else _on_its_axes(mass), origin)
        looks = [shape for link in links if drawn for shape in model.shapes(link, "visual")]
        for role, shapes in (("collision", solids[body]), ("visual", list(filter(_can_be_drawn, looks)))):
            for shape in shapes:
                _add_shape(SubElement(element, role), shape, origin, meshes)

    for joint in joints:
        element = SubElement(robot, "joint", name=joint.name, type="continuous")
        parent = owner[joint.parent]
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=joint.child)
        SubElement(element, "origin", xyz=text_of(origins[joint.child] - origins[parent]))
        SubElement(element, "axis", xyz=text_of(joint.axis))
    ElementTree.indent(robot)
    return {"base.urdf": ElementTree.tostring(robot, encoding="unicode"), **meshes}


def _can_be_drawn(shape: Shape) -> bool:
    return shape.geometry.tag != "mesh" or bool(shape.mesh and pybullet_can_read(shape.mesh))


def _on_its_axes(mass: Mass) -> Mass:
    """Drop the products of inertia. PyBullet would turn the link to its principal axes, and its grip too."""
    return mass._replace(inertia=np.diag(np.diag(mass.inertia)))


def add_mass(link: Element, mass: Mass, origin: np.ndarray) -> None:
    inertial = SubElement(link, "inertial")
    inertia = mass.inertia + _LEAST_INERTIA * np.eye(3)
    SubElement(inertial, "origin", xyz=text_of(mass.centre - origin if mass.kilograms else np.zeros(3)))
    SubElement(inertial, "mass", value=f"{max(mass.kilograms, _LEAST_MASS):.9g}")
    moments = {
        f"i{a}{b}": f"{inertia[i, j]:.9g}" for i, a in enumerate("xyz") for j, b in enumerate("xyz") if i <= j
    }
    SubElement(inertial, "inertia", moments)


def _add_shape(element: Element, shape: Shape, origin: np.ndarray, meshes: dict[str, str]) -> None:
    """Write a shape into `element`. A mesh that has to be converted is added to `meshes`."""
    attributes = shape.geometry.attrib
    if shape.mesh and is_text_stl(shape.mesh):
        attributes = {"filename": f"{len(meshes)}.obj"}
        meshes[attributes["filename"]] = hull_as_obj(shape._replace(place=np.eye(4)).points())
    elif shape.mesh:
        attributes = {"filename": str(shape.mesh), "scale": text_of(shape.scale)}
    add_origin(element, shape.moved(-origin).place)
    SubElement(SubElement(element, "geometry"), shape.geometry.tag, attributes)


def hull_as_obj(points: np.ndarray) -> str:
    faces = ConvexHull(points, qhull_options="QJ").simplices  # joggled, since a plate has no volume
    corners, numbered = np.unique(faces, return_inverse=True)
    lines = [f"v {text_of(point)}\n" for point in points[corners]]
    return "".join(lines + [f"f {a} {b} {c}\n" for a, b, c in numbered.reshape(-1, 3) + 1])


def add_origin(element: Element, place: np.ndarray) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of gimbal lock, where any of the answers will do
        angles = Rotation.from_matrix(place[:3, :3]).as_euler("xyz")
    SubElement(element, "origin", xyz=text_of(place[:3, 3]), rpy=text_of(angles))


def text_of(values: np.ndarray) -> str:
    return " ".join(f"{value:.9f}" for value in values)
