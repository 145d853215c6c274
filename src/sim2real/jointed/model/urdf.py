"""A tree from a URDF."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from sim2real.jointed.model.tree import BASE, Body, Frame, Joint, Solid, Tree
from sim2real.models.description import Description, Mass, Shape, numbers

_MOVING = ("revolute", "continuous", "prismatic")  # whether the base floats is for `robot.base` to say


def tree_of(robot: Element, path: Path) -> Tree:
    model = Description(robot, path)
    elements = {each.get("name"): each for each in robot.findall("joint")}
    moving = [joint for joint in model.joints.values() if joint.kind in _MOVING]
    names, bodies, frames = {joint.name for joint in moving}, [], dict[str, Frame]()

    def claim(link: str, number: int) -> tuple[Mass, tuple[Solid, ...]]:
        links = model.carried_by(link, names)
        frames.update({each: Frame(number, model.places[each]) for each in links})
        solids = (solid for each in links for shape in model.shapes(each) for solid in _solids(shape))
        return Mass.of_all([model.mass_of(each) for each in links]), tuple(solids)

    trunk, base = claim(model.root, BASE)
    for number, joint in enumerate(moving):
        parent, origin = frames[joint.parent].body, model.places[joint.child][:3, 3]
        bodies.append(
            Body(_joint(elements[joint.name], robot), parent, origin, joint.axis, *claim(joint.child, number))
        )
    return Tree.of(bodies, frames, base, trunk)


def _joint(element: Element, robot: Element) -> Joint:
    def number(tag: str, attribute: str, default: str = "0") -> float:
        return float(numbers(element.find(tag), attribute, default)[0])

    low, high = number("limit", "lower"), number("limit", "upper")
    is_limited = element.get("type") != "continuous" and low != high
    soft_low, soft_high = _soft_limits(element, robot)
    return Joint(
        name=element.get("name", ""),
        slides=element.get("type") == "prismatic",
        low=low if is_limited else -math.inf,
        high=high if is_limited else math.inf,
        soft_low=soft_low,
        soft_high=soft_high,
        max_effort=abs(number("limit", "effort")) or math.inf,  # exporters write 0 for what they do not know
        max_speed=abs(number("limit", "velocity")) or math.inf,
        viscous=number("dynamics", "damping"),
        friction=number("dynamics", "friction"),
        leader=next((mimic.get("joint", "") for mimic in element.findall("mimic")), ""),
        multiplier=number("mimic", "multiplier", "1"),
        offset=number("mimic", "offset"),
    )


def _soft_limits(joint: Element, robot: Element) -> tuple[float, float]:
    """The narrowest of those of its safety controller, and of its position command in ros2_control."""
    lows, highs = [-math.inf], [math.inf]
    controller = joint.find("safety_controller")
    low = float(numbers(controller, "soft_lower_limit", "0")[0])
    high = float(numbers(controller, "soft_upper_limit", "0")[0])
    if low != high and joint.get("type") != "continuous":  # both are zero where it only limits the speed
        lows.append(low)
        highs.append(high)
    for each in robot.findall("ros2_control/joint"):
        if each.get("name") == joint.get("name"):
            for bounds, name in ((lows, "min"), (highs, "max")):
                with suppress(ValueError):  # some files leave an expression there, which ros2_control ignores
                    bounds += [
                        float(each.findtext(f"command_interface[@name='position']/param[@name='{name}']", ""))
                    ]
    return max(lows), min(highs)


def _solids(shape: Shape) -> Iterator[Solid]:
    """None, for a mesh that is missing or a shape that is flat."""
    geometry = shape.geometry
    if geometry.tag == "mesh":
        with suppress(QhullError):
            if len(points := shape.points()):
                yield Solid("mesh", points[ConvexHull(points).vertices], np.eye(4))
        return
    radius = numbers(geometry, "radius", "0")
    length = numbers(geometry, "length", "0")
    sizes = {"box": numbers(geometry, "size", "0 0 0") / 2, "sphere": radius}
    if (size := sizes.get(geometry.tag, np.append(radius, length / 2))).all():
        yield Solid(geometry.tag, size, shape.place)
