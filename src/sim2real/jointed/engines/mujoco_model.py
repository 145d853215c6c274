"""A tree, as a MuJoCo model. A body has its joint's name."""

import math
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.jointed.engines.base import LEAST_INERTIA, LEAST_MASS
from sim2real.jointed.model.tree import BASE, Body, Solid, Tree
from sim2real.jointed.rig import Foot, FreeObject, JointRig
from sim2real.jointed.rotations import orientation_of
from sim2real.models.description import Mass

BASE_NAME = "the base"

_HARD = [0.999, 0.9999, 0.001, 0.5, 2]  # with its stock impedance, dry friction lets a joint creep


def world_of(rig: JointRig, step: float) -> Any:
    """The compiled model of a robot, with all that it touches."""
    spec = spec_of(rig.tree, step, solid=bool(rig.objects or rig.feet))
    if rig.spec.gravity_compensated:
        compensate_gravity(spec, rig.tree)
    if rig.objects:
        add_table(spec, rig.table)
        add_objects(spec, rig.objects)
    if rig.feet:
        set_free(spec, rig.tree)
        _add_floors(spec, rig.tree, rig.feet)
    return spec.compile()


def spec_of(tree: Tree, step: float, solid: bool) -> Any:
    """Without `solid`, it has no shapes."""
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.option.timestep = False, step
    base = spec.worldbody.add_body(name=BASE_NAME)
    made = {BASE: (base, np.zeros(3))}
    for number, body in enumerate(tree.bodies):
        parent, origin = made[body.parent]
        link = parent.add_body(name=body.joint.name, pos=body.origin - origin)
        _add_mass(link, body.mass, body.origin)
        _add_joint(spec, link, body)
        made[number] = link, body.origin
    if solid:
        for number, (link, origin) in made.items():
            for each in tree.base if number == BASE else tree.bodies[number].solids:
                _add_solid(spec, link, each, origin)
    for number, end in zip(tree.numbers, tree.ends, strict=True):
        if end:
            link, origin = made[number]
            payload = link.add_body(name=f"{link.name} payload", pos=tree.tips[number] - origin)
            payload.ipos, payload.mass, payload.inertia = [0, 0, 0], LEAST_MASS, [LEAST_INERTIA] * 3
            payload.explicitinertial = True
    return spec


def compensate_gravity(spec: Any, tree: Tree) -> None:
    """For the links. A payload is what the robot's controller does not know of, and so keeps its weight."""
    for body in tree.bodies:
        spec.body(body.joint.name).gravcomp = 1


def add_table(spec: Any, height: float) -> None:
    if math.isfinite(height):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, height])


def add_objects(spec: Any, objects: tuple[FreeObject, ...]) -> None:
    """After the table. The robot then touches both, and not itself."""
    for geom in spec.geoms:
        is_table = geom.parent.name == "world"
        is_base = geom.parent.name == BASE_NAME
        geom.contype = int(is_table)
        geom.conaffinity = int(is_table or not is_base) + 2
    for each in objects:
        body = spec.worldbody.add_body(pos=each.position)
        body.add_freejoint()
        geom = body.add_geom(
            type=_type_of(each.kind), size=np.resize(each.size, 3), mass=each.mass, priority=1
        )
        geom.friction[0], geom.contype, geom.conaffinity = each.friction, 2, 2


def set_free(spec: Any, tree: Tree) -> None:
    base = spec.body(BASE_NAME)
    base.add_freejoint()
    _add_mass(base, tree.trunk, np.zeros(3))


def _add_floors(spec: Any, tree: Tree, feet: tuple[Foot, ...]) -> None:
    """Each foot has a floor of its own that can be raised, which is far cheaper than a height field."""
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 1, 0
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [0, 0, 1], "contype": 0, "priority": 1}
    spec.worldbody.add_geom(conaffinity=1, **plane)
    for number, foot in enumerate(feet):
        spec.worldbody.add_body(mocap=True).add_geom(
            name=f"floor {foot.body}", conaffinity=2 << number, **plane
        )
        for geom in spec.body(tree.bodies[foot.body].joint.name).geoms:
            geom.contype = 2 << number


def _add_mass(link: Any, mass: Mass, origin: np.ndarray) -> None:
    moments, axes = np.linalg.eigh(mass.inertia)
    moments = moments.clip(min=LEAST_INERTIA)
    moments[:2] += max(0.0, moments[2] - moments[:2].sum()) * 0.501  # files give some that no solid has
    link.mass, link.inertia, link.explicitinertial = max(mass.kilograms, LEAST_MASS), moments, True
    link.ipos = mass.centre - origin if mass.kilograms else np.zeros(3)
    link.iquat = quaternion_of(axes * np.linalg.det(axes))


def _add_joint(spec: Any, link: Any, body: Body) -> None:
    joint, firm = body.joint, [2 * spec.option.timestep, 1]
    kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.slides else mujoco.mjtJoint.mjJNT_HINGE
    made = link.add_joint(
        name=joint.name, type=kind, axis=body.axis, solref_friction=firm, solimp_friction=_HARD
    )
    if joint.leader:
        tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=joint.leader)
        tie.data[:2], tie.solref, tie.solimp = (0, joint.multiplier), firm, _HARD
    elif math.isfinite(joint.high - joint.low):
        made.range, made.solref_limit = (joint.low, joint.high), firm


def _add_solid(spec: Any, link: Any, solid: Solid, origin: np.ndarray) -> None:
    geom = link.add_geom(type=_type_of(solid.kind), pos=solid.place[:3, 3] - origin)
    geom.quat = quaternion_of(solid.place[:3, :3])
    if solid.kind == "mesh":
        geom.meshname = spec.add_mesh(name=f"hull {len(spec.meshes)}", uservert=solid.size.ravel()).name
    else:
        geom.size = np.resize(solid.size, 3)


def _type_of(kind: str) -> Any:
    return getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}")


def quaternion_of(turn: np.ndarray) -> np.ndarray:
    return orientation_of(Rotation.from_matrix(turn))
