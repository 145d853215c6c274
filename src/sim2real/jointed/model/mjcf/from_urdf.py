"""Make an `MjSpec` of a URDF as ROS reads it: a body for each link, with the file's names and frames.

MuJoCo's own reader knows neither xacro, `package://` nor COLLADA, and refuses a file whose mesh is missing.
"""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sim2real.jointed.model import urdf
from sim2real.jointed.model.mjcf import editing
from sim2real.jointed.model.notices import tell
from sim2real.jointed.model.parts import LEAST_INERTIA, LEAST_MASS, Joint, Solid
from sim2real.jointed.model.places import carried
from sim2real.jointed.rotations import quaternion_of
from sim2real.models.description import Description, Mass, Shape
from sim2real.models.meshes import read_surfaces

_VISUAL = 2  # geom groups, as MuJoCo Menagerie numbers them
_COLLISION = 3


def spec_of(robot: Element, path: Path, with_looks: bool) -> Any:
    """The spec of the URDF `robot`. Its links touch the world, and not each other."""
    model = Description(robot, path)
    joints = urdf.joints_of(robot, path)
    spec = mujoco.MjSpec()
    spec.modelname = robot.get("name", "robot")
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    links = {model.root: spec.worldbody.add_body(name=_body_name(model.root))}
    for joint in model.joints.values():
        place = model.places[joint.child]
        links[joint.child] = links[joint.parent].add_body(name=_body_name(joint.child))
        editing.set_place(links[joint.child], np.linalg.inv(model.places[joint.parent]) @ place)
        if joint.name in joints:
            _add_joint(spec, links[joint.child], joints[joint.name], place[:3, :3].T @ joint.axis)
    for name, link in links.items():
        inward = np.linalg.inv(model.places[name])
        _add_mass(link, model.mass_of(name), inward)
        for solid in filter(None, map(urdf.solid_of, model.shapes(name))):
            geom = editing.add_solid(spec, link, solid.moved(inward))
            geom.conaffinity = 1
            geom.group = _COLLISION
        if with_looks:
            for shape in model.shapes(name, "visual"):
                _add_look(spec, link, shape._replace(place=inward @ shape.place), path)
    return spec


def spec_of_servos(names: tuple[str, ...], wheel: Mass) -> Any:
    """Flywheels on upright axes, for a robot that has no model."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    for name in names:
        link = spec.worldbody.add_body(name=name)
        _add_joint(spec, link, Joint(name), np.eye(3)[2])
        _add_mass(link, wheel, np.eye(4))
    return spec


def _body_name(link: str) -> str:
    """MuJoCo keeps the name `world` for itself."""
    return "world link" if link == "world" else link


def _add_joint(spec: Any, link: Any, joint: Joint, axis: np.ndarray) -> None:
    kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.slides else mujoco.mjtJoint.mjJNT_HINGE
    made = link.add_joint(name=joint.name, type=kind, axis=axis, frictionloss=joint.friction)
    made.damping[0] = joint.viscous
    made.solref_limit = editing.FIRM
    made.solref_friction = editing.FIRM
    made.solimp_friction = editing.HARD
    if joint.leader:  # as in ROS, it follows whatever its own limits say
        editing.tie(spec, joint.name, joint.offset, joint.leader, joint.multiplier)
    else:
        editing.set_range(made, min(joint.low, joint.high), max(joint.low, joint.high))


def _add_mass(link: Any, mass: Mass, inward: np.ndarray) -> None:
    """`inward` takes the root's frame to the link's. A link that moves gets at least a trace of mass."""
    if not (mass.kilograms or link.joints):
        return
    turn = inward[:3, :3]
    moments, axes = np.linalg.eigh(turn @ mass.inertia @ turn.T)
    moments = moments.clip(min=LEAST_INERTIA)
    excess = max(0.0, moments[2] - moments[:2].sum())
    if excess > 0.01 * moments[2]:
        tell(f"no solid has the inertia of {link.name}, so its two lesser moments are raised until one could")
    moments[:2] += 0.501 * excess
    centre = carried(inward, mass.centre) if mass.kilograms else np.zeros(3)
    kilograms = max(mass.kilograms, LEAST_MASS)
    editing.set_inertial(link, kilograms, centre, quaternion_of(axes * np.linalg.det(axes)), moments)


def _add_look(spec: Any, link: Any, shape: Shape, path: Path) -> None:
    """A visual shape, without any texture. Its place is in the link's frame."""
    if shape.geometry.tag != "mesh":
        solid = urdf.solid_of(shape)
        if solid:
            _paint(editing.add_solid(spec, link, solid), shape.colour)
        return
    meshes = _meshes_of(spec, shape)
    if not meshes:
        tell(f"{path} is drawn without those of its meshes that are missing or unreadable")
    for mesh, colour in meshes:
        geom = editing.add_solid(spec, link, Solid("sphere", np.ones(1), shape.place))
        geom.type = mujoco.mjtGeom.mjGEOM_MESH
        geom.meshname = mesh
        _paint(geom, colour or shape.colour)  # as in RViz, a mesh's own colours come first


def _meshes_of(spec: Any, shape: Shape) -> list[tuple[str, tuple[float, ...] | None]]:
    """Add a mesh's surfaces to the assets, and give the name and colour of each.

    It is named by its file if MuJoCo reads all of that, which it does not of an OBJ in several parts.
    """
    if not shape.mesh:
        return []
    surfaces = read_surfaces(shape.mesh)
    meshes = []
    for surface in surfaces:
        source: dict[str, Any] = {"file": str(shape.mesh)}
        if len(surfaces) > 1 or not _compiles(source):
            source = {"uservert": surface.vertices.ravel(), "userface": surface.faces.ravel()}
        if _compiles(source):
            name = f"{shape.mesh.stem} {len(spec.meshes)}"
            _add_mesh(spec, name, source).scale = shape.scale
            meshes.append((name, surface.colour))
    return meshes


def _add_mesh(spec: Any, name: str, source: dict[str, Any]) -> Any:
    return spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **source)


def _compiles(source: dict[str, Any]) -> bool:
    trial = mujoco.MjSpec()
    _add_mesh(trial, "trial", source)
    try:
        trial.compile()
    except ValueError:
        return False
    return True


def _paint(geom: Any, colour: tuple[float, ...] | None) -> None:
    geom.group = _VISUAL
    if colour:
        geom.rgba = colour
