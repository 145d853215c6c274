"""Derive a tree from a URDF, with no simulator."""

import math
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from sim2real.core.errors import InputError
from sim2real.jointed.model.parts import BASE, Body, Frame, Joint, Solid
from sim2real.jointed.model.tree import Tree
from sim2real.models.description import Description, Mass, Shape, numbers

_MOVING = ("revolute", "continuous", "prismatic")  # whether the base floats is for `robot.base` to say


def tree_of(robot: Element, path: Path) -> Tree:
    """The tree of the URDF `robot`, whose meshes are looked for from `path`."""
    model = Description(robot, path)
    joints = joints_of(robot, path)
    frames = dict[str, Frame]()

    def claim(link: str, number: int) -> tuple[Mass, tuple[Solid, ...]]:
        links = model.carried_by(link, set(joints))
        frames.update({each: Frame(number, model.places[each]) for each in links})
        solids = (solid_of(shape) for each in links for shape in model.shapes(each))
        return Mass.of_all([model.mass_of(each) for each in links]), tuple(filter(None, solids))

    trunk, base = claim(model.root, BASE)
    bodies = list[Body]()
    for name, joint in model.joints.items():
        if name in joints:
            place = model.places[joint.child]
            mass, solids = claim(joint.child, len(bodies))
            bodies.append(
                Body(joints[name], frames[joint.parent].body, place[:3, 3], joint.axis, mass, solids, place)
            )
    return Tree.of(bodies, frames, base, trunk)


def joints_of(robot: Element, path: Path) -> dict[str, Joint]:
    """The joints that turn or slide, by name. A mimic of a mimic follows the first leader."""
    moving = [_joint(element, robot) for element in robot.findall("joint") if element.get("type") in _MOVING]
    joints = {joint.name: joint for joint in moving}
    return {joint.name: _with_first_leader(joint, joints, path) for joint in moving}


def solid_of(shape: Shape) -> Solid | None:
    """A shape's convex solid. A mesh that is missing has none, and nor has a flat shape."""
    geometry = shape.geometry
    if geometry.tag == "mesh":
        points = shape.points()
        try:
            return Solid("mesh", points[ConvexHull(points).vertices], np.eye(4)) if len(points) else None
        except QhullError:
            return None
    radius = numbers(geometry, "radius", "0")
    if geometry.tag == "box":
        size = numbers(geometry, "size", "0 0 0") / 2
    elif geometry.tag == "sphere":
        size = radius
    else:
        size = np.append(radius, numbers(geometry, "length", "0") / 2)
    return Solid(geometry.tag, size, shape.place) if size.all() else None


def _joint(element: Element, robot: Element) -> Joint:
    def number(tag: str, attribute: str, default: str = "0") -> float:
        return float(numbers(element.find(tag), attribute, default)[0])

    def limit(attribute: str) -> float:
        """Exporters write 0 for what they do not know, and SDFormat writes -1 for no limit."""
        value = number("limit", attribute)
        return value if value > 0 else math.inf

    low = number("limit", "lower")
    high = number("limit", "upper")
    is_limited = element.get("type") != "continuous" and low != high
    soft_low, soft_high = _soft_limits(element, robot)
    return Joint(
        name=element.get("name", ""),
        slides=element.get("type") == "prismatic",
        low=low if is_limited else -math.inf,
        high=high if is_limited else math.inf,
        soft_low=soft_low,
        soft_high=soft_high,
        max_effort=limit("effort"),
        max_speed=limit("velocity"),
        viscous=number("dynamics", "damping"),
        friction=number("dynamics", "friction"),
        leader=next((mimic.get("joint", "") for mimic in element.findall("mimic")), ""),
        multiplier=number("mimic", "multiplier", "1"),
        offset=number("mimic", "offset"),
    )


def _with_first_leader(joint: Joint, joints: dict[str, Joint], path: Path) -> Joint:
    for _ in joints:  # a longer chain of leaders is a circle
        if not joint.leader:
            return joint
        if joint.leader not in joints:
            break
        leader = joints[joint.leader]
        if not leader.leader:
            return joint
        joint = joint._replace(
            leader=leader.leader,
            multiplier=joint.multiplier * leader.multiplier,
            offset=joint.multiplier * leader.offset + joint.offset,
        )
    raise InputError(f"in {path}, {joint.name} mimics {joint.leader}, which is no joint that moves by itself")


def _soft_limits(joint: Element, robot: Element) -> tuple[float, float]:
    """The narrowest of those of its safety controller, and of its position command in ros2_control."""
    lows = [-math.inf]
    highs = [math.inf]
    controller = joint.find("safety_controller")
    low = float(numbers(controller, "soft_lower_limit", "0")[0])
    high = float(numbers(controller, "soft_upper_limit", "0")[0])
    if low != high and joint.get("type") != "continuous":  # both are zero where it only limits the speed
        lows.append(low)
        highs.append(high)
    for each in robot.findall("ros2_control/joint"):
        if each.get("name") == joint.get("name"):
            for bounds, name in ((lows, "min"), (highs, "max")):
                text = each.findtext(f"command_interface[@name='position']/param[@name='{name}']", "")
                with suppress(ValueError):  # some files leave an expression there, which ros2_control ignores
                    bounds.append(float(text))
    return max(lows), min(highs)
