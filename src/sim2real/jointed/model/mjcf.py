"""A tree from an MJCF, as MuJoCo compiles it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from sim2real.core.errors import InputError
from sim2real.jointed.model.tree import BASE, Body, Frame, Joint, Solid, Tree
from sim2real.models.description import Mass

_SIZES = {"box": 3, "cylinder": 2, "capsule": 2, "sphere": 1}
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
_SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)


def tree_of(path: Path) -> Tree:
    """A free joint is locked, and so is a ball joint. Loose bodies with no other joint are left out."""
    model = _compiled(path)
    data = mujoco.MjData(model)
    is_ours = np.isin(model.jnt_type, (_HINGE, _SLIDE))
    data.qpos[model.jnt_qposadr[is_ours]] = 0
    mujoco.mj_kinematics(model, data)
    roots = set(model.body_rootid[model.jnt_bodyid[is_ours]])
    trunk = Mass.of_all([])
    bodies = list[Body]()
    base = list[Solid]()
    numbers = {0: BASE}
    frames = dict[str, Frame]()
    for link in (each for each in range(1, model.nbody) if model.body_rootid[each] in roots):
        number = numbers[model.body_parentid[link]]
        for joint in np.flatnonzero(is_ours & (model.jnt_bodyid == link)).tolist():
            bodies.append(
                Body(_joint(model, joint), number, data.xanchor[joint], data.xaxis[joint], Mass.of_all([]))
            )
            number = len(bodies) - 1
        numbers[link], solids = number, tuple(_solids(model, data, link))
        frames[model.body(link).name] = Frame(number, _place(data.xpos[link], data.xmat[link]))
        for site in np.flatnonzero(model.site_bodyid == link):
            frames[model.site(site).name] = Frame(number, _place(data.site_xpos[site], data.site_xmat[site]))
        turn = data.ximat[link].reshape(3, 3)
        own = Mass(model.body_mass[link], data.xipos[link], turn * model.body_inertia[link] @ turn.T)
        if number == BASE:
            base, trunk = [*base, *solids], Mass.of_all([trunk, own])
            continue
        body = bodies[number]
        bodies[number] = body._replace(mass=Mass.of_all([body.mass, own]), solids=body.solids + solids)
    frames.pop("", None)
    return Tree.of(bodies, frames, base, trunk)


def _compiled(path: Path) -> Any:
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        _drop_missing_assets(spec, path.parent)
        model = spec.compile()
    except ValueError as error:
        raise InputError(f"{path} is not an MJCF that MuJoCo can load: {error}") from error
    if (model.eq_type != mujoco.mjtEq.mjEQ_JOINT).any():
        raise InputError(f"{path} has a closed chain or a weld. Only trees of joints are supported")
    return model


def _drop_missing_assets(spec: Any, folder: Path) -> None:
    """Looks play no part. Nor does a missing mesh, unless its body's mass was to come from it."""
    for each in [*spec.geoms, *spec.sites]:
        each.material = ""
    lost = [mesh for mesh in spec.meshes if mesh.file and not (folder / spec.meshdir / mesh.file).is_file()]
    names = {mesh.name or Path(mesh.file).stem for mesh in lost}
    geoms = [geom for geom in spec.geoms if geom.meshname in names]
    for geom in geoms:
        if (
            not geom.parent.explicitinertial
            and geom.mass != 0
            and geom.density
            and geom.parent.name != "world"
        ):
            raise ValueError(f"the mesh '{geom.meshname}' is missing, and gives its body's mass")
    for each in [*spec.pairs, *geoms, *lost, *spec.materials, *spec.textures]:
        spec.delete(each)


def _joint(model: Any, number: int) -> Joint:
    dof = model.jnt_dofadr[number]
    low, high = model.jnt_range[number].tolist() if model.jnt_limited[number] else (-math.inf, math.inf)
    joint = Joint(
        name=model.joint(number).name or f"joint_{number}",
        slides=bool(model.jnt_type[number] == _SLIDE),
        low=low,
        high=high,
        max_effort=float(model.jnt_actfrcrange[number, 1]) if model.jnt_actfrclimited[number] else math.inf,
        viscous=float(model.dof_damping[dof]),
        friction=float(model.dof_frictionloss[dof]),
        armature=float(model.dof_armature[dof]),
    )
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    for actuator in np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == number)):
        joint = _actuated(joint, model.actuator(actuator))
    for equality in np.flatnonzero((model.eq_obj1id == number) & (model.eq_obj2id >= 0)):
        leader, (offset, multiplier) = model.joint(model.eq_obj2id[equality]), model.eq_data[equality, :2]
        offset += model.joint(number).qpos0[0] - multiplier * leader.qpos0[0]
        joint = joint._replace(leader=leader.name, multiplier=float(multiplier), offset=float(offset))
    return joint


def _actuated(joint: Joint, actuator: Any) -> Joint:
    gear, is_servo = abs(actuator.gear[0]), bool(actuator.biastype[0])
    efforts = [joint.max_effort, *([gear * actuator.forcerange[1]] if actuator.forcelimited[0] else [])]
    if actuator.ctrllimited[0] and not is_servo:
        efforts.append(gear * actuator.gainprm[0] * actuator.ctrlrange[1])
    stiffness, damping = (-(gear**2) * is_servo * actuator.biasprm[1:3]).tolist()
    if actuator.ctrllimited[0] and stiffness > 0:  # a position servo, whose controls are its targets
        targets = actuator.ctrlrange * actuator.gainprm[0] * actuator.gear[0] / stiffness
        joint = joint._replace(soft_low=float(targets.min()), soft_high=float(targets.max()))
    return joint._replace(max_effort=float(min(efforts)), stiffness=stiffness, damping=damping)


def _solids(model: Any, data: Any, link: int) -> Iterator[Solid]:
    for geom in np.flatnonzero(
        (model.geom_bodyid == link) & (model.geom_contype + model.geom_conaffinity > 0)
    ):
        kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        place = _place(data.geom_xpos[geom], data.geom_xmat[geom])
        if kind == "mesh":
            mesh = model.mesh(model.geom_dataid[geom])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
            yield Solid(kind, points[ConvexHull(points).vertices], place)
        elif kind in (*_SIZES, "ellipsoid"):
            kind = kind.replace("ellipsoid", "box")  # which encloses it
            yield Solid(kind, model.geom_size[geom, : _SIZES[kind]].copy(), place)


def _place(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([rotation.reshape(3, 3), position]), [0, 0, 0, 1]])
