"""A user's description of a base, as PyBullet gets it."""

from xml.etree.ElementTree import Element

import numpy as np

from sim2real.embodiments.wheeled.chassis import Chassis
from sim2real.embodiments.wheeled.spec import RobotSpec
from sim2real.models.description import Shape
from sim2real.models.rewriting import rewritten


def adapted(chassis: Chassis, spec: RobotSpec) -> str:
    """Text that loads from any folder, with its base at the middle of the wheels.

    Only the wheels and the steering move: a caster slides without friction, and an arm stays where it is.
    """
    model, moving = chassis.model, {name for names in chassis.joints.values() for name in names}
    spheres = {}
    for hub in chassis.hubs:
        shapes = [shape for link in model.carried_by(hub.joint.child, moving) for shape in model.shapes(link)]
        if [shape.geometry.tag for shape in shapes] not in (
            ["sphere"],
            ["cylinder"],
        ):  # nothing else rolls true
            sphere = Element("sphere", radius=str(spec.wheel_radius))
            spheres[hub.joint.child] = Shape(_at(hub.centre), sphere, None)
    return rewritten(model, moving, _at(chassis.centre), spheres)


def _at(point: np.ndarray) -> np.ndarray:
    place = np.eye(4)
    place[:3, 3] = point
    return place
