"""Derive a tree from an MJCF, as MuJoCo compiles it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.mjcf.joints import joints_of
from sim2real.jointed.model.mjcf.loading import read_mjcf
from sim2real.jointed.model.mjcf.mechanisms import mechanisms_of
from sim2real.jointed.model.parts import BASE, NO_MASS, Body, Frame, Solid
from sim2real.jointed.model.places import place_of
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.rotations import UPRIGHT, up_in
from sim2real.models.description import Mass

_ON_ITS_SIDE = 0.7  # the cosine of a tilt


def tree_of(path: Path, commanded: Sequence[str], floats: bool) -> Tree:
    """The tree of the file's robot. `commanded` is `robot.joints`, and `floats` is whether its base does."""
    _, model = read_mjcf(path)
    roots = topology.robot_roots(model)
    if not roots:
        return Tree.of([], {}, [], NO_MASS)
    joints = joints_of(model, commanded)
    data = mujoco.MjData(model)
    if floats:
        _check_one_trunk(model, roots, path)
        _stand_upright(model, data, roots[0])
    data.qpos[model.jnt_qposadr[list(joints)]] = 0
    mujoco.mj_kinematics(model, data)

    bodies = list[Body]()
    base = list[Solid]()
    trunk = NO_MASS
    frames = dict[str, Frame]()
    numbers = {0: BASE}
    for link in np.flatnonzero(topology.robot_bodies(model)).tolist():
        number = numbers[model.body_parentid[link]]
        place = place_of(data.xpos[link], data.xmat[link])
        for joint in (each for each in joints if model.jnt_bodyid[each] == link):
            bodies.append(
                Body(joints[joint], number, data.xanchor[joint], data.xaxis[joint], NO_MASS, (), place)
            )
            number = len(bodies) - 1
        numbers[link] = number
        frames[model.body(link).name] = Frame(number, place)
        for site in np.flatnonzero(model.site_bodyid == link):
            frames[model.site(site).name] = Frame(
                number, place_of(data.site_xpos[site], data.site_xmat[site])
            )
        mass = _mass(model, data, link)
        solids = _solids(model, data, link)
        if number == BASE:
            base += solids
            trunk = Mass.of_all([trunk, mass])
        else:
            compensated = Mass(model.body_gravcomp[link] * mass.kilograms, mass.centre, np.zeros((3, 3)))
            bodies[number] = bodies[number].carrying(mass, solids, compensated)
    frames.pop("", None)
    is_weightless = model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
    return replace(
        Tree.of(bodies, frames, base, trunk),
        root=place_of(data.xpos[roots[0]], data.xmat[roots[0]]),
        gravity=np.zeros(3) if is_weightless else model.opt.gravity.copy(),
        timestep=float(model.opt.timestep),
        mechanisms=mechanisms_of(model, floats),
        keyframes={
            model.key(key).name or str(key): {
                joint.name: float(model.key_qpos[key, model.jnt_qposadr[number]])
                for number, joint in joints.items()
            }
            for key in range(model.nkey)
        },
    )


def _check_one_trunk(model: Any, roots: list[int], path: Path) -> None:
    if len(roots) > 1:
        names = ", ".join(model.body(root).name or f"body {root}" for root in roots)
        raise InputError(f"a floating robot has one trunk, and {path} has joints under each of {names}")
    for joint in topology.joints_above(model, roots[0]):
        if model.jnt_type[joint] != topology.FREE:
            name = model.joint(joint).name
            raise InputError(
                f"the trunk in {path} hangs from the joint {name}; give it a free joint, or none"
            )


def _stand_upright(model: Any, data: Any, root: int) -> None:
    """Undo the orientation in which the file spawns a free trunk, which is no part of the robot.

    It is kept only where it is what brings the legs under the trunk, as in a model drawn with y up.
    """
    if not model.body_jntnum[root]:
        return
    mujoco.mj_kinematics(model, data)
    offsets = data.xipos[model.body_rootid == root] - data.xpos[root]
    furthest = offsets[np.linalg.norm(offsets, axis=1).argmax()]
    own_up = data.xmat[root].reshape(3, 3)[:, 2]
    if up_in(data.xquat[root])[2] > _ON_ITS_SIDE or furthest @ own_up < furthest[2]:
        address = model.jnt_qposadr[model.body_jntadr[root]]
        data.qpos[address + 3 : address + 7] = UPRIGHT


def _mass(model: Any, data: Any, link: int) -> Mass:
    turn = data.ximat[link].reshape(3, 3)
    return Mass(model.body_mass[link], data.xipos[link], turn * model.body_inertia[link] @ turn.T)


def _solids(model: Any, data: Any, link: int) -> tuple[Solid, ...]:
    solids = []
    for geom in np.flatnonzero((model.geom_bodyid == link) & topology.colliding_geoms(model)).tolist():
        kind = topology.geom_kind(model, geom)
        place = place_of(data.geom_xpos[geom], data.geom_xmat[geom])
        if kind == "mesh":
            mesh = model.mesh(model.geom_dataid[geom])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
            solids.append(Solid(kind, points[ConvexHull(points).vertices], place))
        elif kind == "ellipsoid":
            solids.append(Solid("box", model.geom_size[geom].copy(), place))  # which encloses it
        elif kind in topology.SIZES:
            solids.append(Solid(kind, model.geom_size[geom, : topology.SIZES[kind]].copy(), place))
    return tuple(solids)
