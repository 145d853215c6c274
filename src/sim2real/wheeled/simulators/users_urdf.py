"""A user's description of a base, as PyBullet gets it."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from sim2real.core.errors import InputError
from sim2real.models.description import Description, Shape
from sim2real.models.rewriting import rewritten
from sim2real.models.wheels import Hub
from sim2real.wheeled.chassis import Chassis
from sim2real.wheeled.spec import RobotSpec

_SPRUNG = 0.3  # of a wheel's radius: how far a suspension is taken to give
_CLEARANCE = 0.0003  # metres
_MARGIN = 0.001  # metres that PyBullet adds around a cylinder or a mesh


def adapted(chassis: Chassis, spec: RobotSpec, drawn: bool) -> dict[str, str]:
    """Give the model's files by name, rewritten to load from any folder, with the base amid the wheels.

    Only the wheels and the steering move: a caster slides without friction, and an arm stays where it is.
    """
    model = chassis.model
    solids = {hub.joint.child: [_tyre(model, hub, spec)] for hub in chassis.hubs}
    floor = _floor(chassis, spec)
    for body in [model.root, *(model.joints[name].child for name in chassis.steering)]:
        shapes = [_readable(shape, model) for link in _links(chassis, body) for shape in model.shapes(link)]
        solids[body] = [_off_the_floor(shape, floor, spec) for shape in shapes]
    if not solids[model.root]:  # it would drive through obstacles
        disc = Element("cylinder", radius=str(spec.footprint_radius), length=str(spec.wheel_radius))
        solids[model.root] = [_at(chassis.centre, disc)]
    return rewritten(model, solids, chassis.centre, drawn)


def sunken(chassis: Chassis, spec: RobotSpec) -> dict[str, float]:
    """The links that would hold the wheels off the floor, and how far each reaches under them (m)."""
    model = chassis.model
    floor = _floor(chassis, spec)
    depths = {
        link: max((floor - _bottom(shape) for shape in model.shapes(link)), default=0)
        for link in _links(chassis, model.root)
    }
    return {link: depth for link, depth in depths.items() if depth > _SPRUNG * spec.wheel_radius}


def _links(chassis: Chassis, body: str) -> list[str]:
    return chassis.model.carried_by(body, {name for names in chassis.joints.values() for name in names})


def _tyre(model: Description, hub: Hub, spec: RobotSpec) -> Shape:
    """Give a wheel's sphere. In PyBullet a cylinder is a prism, and runs 3% fast if it is small."""
    return _at(hub.centre, Element("sphere", radius=str(_radius(model, hub, spec))))


def _radius(model: Description, hub: Hub, spec: RobotSpec) -> float:
    """Give a round wheel's radius in the file; or `robot.wheel_radius`, if it is a box or a mesh."""
    links = model.carried_by(hub.joint.child, model.moving)
    kinds = {shape.geometry.tag for link in links for shape in model.shapes(link)}
    return hub.radius if kinds and kinds <= {"sphere", "cylinder"} else spec.wheel_radius


def _floor(chassis: Chassis, spec: RobotSpec) -> float:
    return max(hub.centre[2] - _radius(chassis.model, hub, spec) for hub in chassis.hubs)


def _off_the_floor(shape: Shape, floor: float, spec: RobotSpec) -> Shape:
    """Lift a shape clear of the floor. With its springs locked, a base could rest on its casters."""
    depth = floor - _bottom(shape)
    if depth > _SPRUNG * spec.wheel_radius:
        return shape
    margin = _MARGIN if shape.geometry.tag in ("cylinder", "mesh") else 0
    return shape.moved(np.array([0, 0, max(0, depth + margin + _CLEARANCE)]))


def _bottom(shape: Shape) -> float:
    return shape.points()[:, 2].min(initial=math.inf)


def _readable(shape: Shape, model: Description) -> Shape:
    """Refuse a mesh that is missing or empty, which PyBullet would silently leave out."""
    name = shape.geometry.get("filename", "").rpartition("://")[2]
    if shape.geometry.tag == "mesh" and not shape.mesh:
        raise InputError(
            f"robot.urdf: the mesh {name} is not in {model.path.parent}, any folder above it, or a package "
            "on ROS_PACKAGE_PATH"
        )
    if len(shape.points()) < 4:
        raise InputError(f"robot.urdf: the mesh {shape.mesh} is empty, or is not STL, OBJ or COLLADA")
    return shape


def _at(point: np.ndarray, geometry: Element) -> Shape:
    return Shape(np.eye(4), geometry, None).moved(point)
