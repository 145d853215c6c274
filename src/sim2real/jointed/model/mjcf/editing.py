"""Small edits of an `MjSpec`, in radians and in each body's own frame, however its file was written."""

import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.parts import Solid
from sim2real.jointed.model.places import place_of
from sim2real.jointed.rotations import UPRIGHT, quaternion_of

FIRM = (0.004, 1.0)
"""A `solref`. MuJoCo softens it to what a longer time step can bear."""
HARD = (0.999, 0.9999, 0.001, 0.5, 2.0)
"""A `solimp`. With MuJoCo's stock impedance, dry friction lets a joint creep."""


def set_place(body: Any, place: np.ndarray) -> None:
    """Put a body at a place in its parent's frame."""
    if body.frame:
        body.set_frame(body.parent.add_frame())
    body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    body.pos = place[:3, 3]
    body.quat = quaternion_of(place[:3, :3])


def repose(spec: Any, model: Any, positions: dict[str, float]) -> None:
    """Draw the body of each of those joints where that position puts it. `model` is the spec's."""
    data = mujoco.MjData(model)
    for name, position in positions.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    for name in positions:
        link = model.joint(name).bodyid[0]
        parent = model.body_parentid[link]
        place = place_of(data.xpos[link], data.xmat[link])
        set_place(
            spec.joint(name).parent, np.linalg.inv(place_of(data.xpos[parent], data.xmat[parent])) @ place
        )


def set_inertial(body: Any, mass: float, centre: np.ndarray, axes: np.ndarray, moments: np.ndarray) -> None:
    """Give a body its mass, and its principal `moments` about `axes`, which is a quaternion."""
    body.explicitinertial = True
    body.fullinertia[0] = math.nan
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    body.mass = mass
    body.ipos = centre
    body.iquat = axes
    body.inertia = moments


def pin_inertials(spec: Any, model: Any) -> None:
    """Write down the masses that `spec` compiled to in `model`, so that no later edit changes them."""
    for body in spec.bodies[1:]:
        compiled = model.body(body.id)
        set_inertial(body, compiled.mass[0], compiled.ipos, compiled.iquat, compiled.inertia)
        body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        body.compiler.boundmass = 0
        body.compiler.boundinertia = 0
    spec.compiler.settotalmass = -1
    for joint in spec.joints:
        if joint.springdamper.any():  # it derives these from the masses
            joint.springdamper = [0, 0]
            joint.stiffness[0] = model.jnt_stiffness[joint.id]
            joint.damping[0] = model.dof_damping[model.jnt_dofadr[joint.id]]


def add_point_mass(link: Any, name: str, position: np.ndarray, mass: float, moment: float) -> Any:
    """A child of `link` that stays a body of its own."""
    body = link.add_body(name=name, pos=position)
    body.fuse = False
    set_inertial(body, mass, np.zeros(3), UPRIGHT, np.full(3, moment))
    return body


def add_solid(spec: Any, link: Any, solid: Solid) -> Any:
    """A geom that touches nothing yet. The solid's place is in the link's frame."""
    geom = add_plain_geom(link, solid.kind)
    geom.pos = solid.place[:3, 3]
    geom.quat = quaternion_of(solid.place[:3, :3])
    if solid.kind == "mesh":
        geom.meshname = spec.add_mesh(name=f"hull {len(spec.meshes)}", uservert=solid.size.ravel()).name
    else:
        geom.size = np.resize(solid.size, 3)
    return geom


def add_plain_geom(body: Any, kind: str) -> Any:
    """A geom of that kind with MuJoCo's own defaults, and not the file's. It touches nothing yet."""
    geom = body.add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), contype=0, conaffinity=0)
    stock = mujoco.MjSpec()
    for field in (
        "condim",
        "friction",
        "solref",
        "solimp",
        "priority",
        "margin",
        "gap",
        "meshname",
    ):
        setattr(geom, field, getattr(stock.default.geom, field))
    geom.pos = [0, 0, 0]
    geom.quat = UPRIGHT
    geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    geom.fromto[0] = math.nan
    return geom


def tie(spec: Any, joint: str, offset: float, leader: str = "", multiplier: float = 0.0) -> None:
    """Hold a joint firmly at `offset` from its reference, plus a multiple of any leader's own."""
    equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint, name2=leader, active=True)
    equality.data[:5] = (offset, multiplier, 0, 0, 0)
    equality.solref = FIRM
    equality.solimp = HARD


def anchor_assets(spec: Any, folder: Path) -> None:
    """Make the assets of a spec that was read from `folder` resolve from anywhere."""
    model = spec.compile()
    spec.meshdir = str(folder / spec.meshdir)
    spec.texturedir = str(folder / spec.texturedir)
    for assets, addresses, home in (
        (spec.meshes, model.mesh_pathadr, spec.meshdir),
        (spec.hfields, model.hfield_pathadr, spec.meshdir),
        (spec.textures, model.tex_pathadr, spec.texturedir),
    ):
        for asset in assets:
            if asset.file:
                path = Path(model.paths[addresses[asset.id] :].partition(b"\0")[0].decode())
                if path.resolve() != Path(home, asset.file).resolve():  # it came with an attached model
                    asset.file = str(path)


def coefficients_of(tendon: Any) -> dict[str, float]:
    """That of each joint of a fixed tendon, by name. A spatial tendon has none."""
    return {wrap.target.name: wrap.coef for wrap in tendon.path if wrap.type == mujoco.mjtWrap.mjWRAP_JOINT}


def unit_of(joint: Any) -> float:
    """The radians in each unit of a hinge's `range`, `ref` and `springref`; or for a slide, 1."""
    is_in_degrees = joint.compiler.degree and joint.type != topology.SLIDE
    return math.pi / 180 if is_in_degrees else 1.0


def set_range(joint: Any, low: float, high: float) -> None:
    """Give a joint those end stops, or none if either is infinite."""
    if math.isfinite(high - low):
        joint.limited = mujoco.mjtLimited.mjLIMITED_TRUE
        joint.range = np.array([low, high]) / unit_of(joint)
    else:
        joint.limited = mujoco.mjtLimited.mjLIMITED_FALSE
