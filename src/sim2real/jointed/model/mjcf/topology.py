"""Which joints carry which bodies of a compiled model, and which bodies are the robot."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)
BALL = int(mujoco.mjtJoint.mjJNT_BALL)
FREE = int(mujoco.mjtJoint.mjJNT_FREE)

SIZES = {"box": 3, "cylinder": 2, "capsule": 2, "sphere": 1}
"""How many numbers give the size of each kind of primitive."""


def scalar_joints(model: Any) -> list[int]:
    """The hinges and the slides."""
    return [joint for joint in range(model.njnt) if model.jnt_type[joint] in (HINGE, SLIDE)]


def robot_roots(model: Any) -> list[int]:
    """The children of the world that carry a hinge or a slide. All else is the scene."""
    return sorted(set(model.body_rootid[model.jnt_bodyid[scalar_joints(model)]].tolist()))


def robot_bodies(model: Any) -> np.ndarray:
    """A mask of those roots, and of all that they carry."""
    return np.isin(model.body_rootid, robot_roots(model))


def joints_above(model: Any, body: int) -> list[int]:
    """The joints that move a body, the nearest first."""
    if body == 0:
        return []
    own = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
    return [*reversed(own), *joints_above(model, model.body_parentid[body])]


def carriers_of(model: Any, joints: list[str]) -> list[str | None]:
    """For each body, the nearest of those joints that moves it: "" on the base, and None off the robot."""
    carriers: list[str | None] = []
    for body, is_robots in enumerate(robot_bodies(model)):
        names = (model.joint(joint).name for joint in joints_above(model, body))
        carriers.append(next((name for name in names if name in joints), "") if is_robots else None)
    return carriers


def joints_between(model: Any, bodies: Iterable[int]) -> set[int]:
    """The joints that move some of those bodies, and not all."""
    chains = [set(joints_above(model, body)) for body in bodies]
    return set.union(*chains) - set.intersection(*chains)


def fixed_tendon(model: Any, tendon: int) -> dict[int, float]:
    """The coefficient of each of its joints. A spatial tendon has none."""
    return {
        int(model.wrap_objid[wrap]): float(model.wrap_prm[wrap])
        for wrap in _wraps(model, tendon)
        if model.wrap_type[wrap] == mujoco.mjtWrap.mjWRAP_JOINT
    }


def tendon_joints(model: Any, tendon: int) -> set[int]:
    """The joints that change a tendon's length."""
    return set(fixed_tendon(model, tendon)) or joints_between(model, tendon_bodies(model, tendon))


def tendon_bodies(model: Any, tendon: int) -> list[int]:
    """The bodies that a spatial tendon passes."""
    owners = {
        int(mujoco.mjtWrap.mjWRAP_SITE): model.site_bodyid,
        int(mujoco.mjtWrap.mjWRAP_SPHERE): model.geom_bodyid,
        int(mujoco.mjtWrap.mjWRAP_CYLINDER): model.geom_bodyid,
    }
    wraps = [wrap for wrap in _wraps(model, tendon) if model.wrap_type[wrap] in owners]
    return [int(owners[model.wrap_type[wrap]][model.wrap_objid[wrap]]) for wrap in wraps]


def tied_bodies(model: Any, equality: int) -> list[int]:
    """The two bodies of a `connect` or a `weld`. Other equalities have none."""
    if model.eq_type[equality] not in (int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)):
        return []
    ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
    if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE:
        return [int(model.site_bodyid[site]) for site in ends]
    return ends


def geom_kind(model: Any, geom: int) -> str:
    """Its `type`, as an MJCF writes it."""
    return str(mujoco.mjtGeom(model.geom_type[geom]).name).removeprefix("mjGEOM_").lower()


def colliding_geoms(model: Any) -> np.ndarray:
    """A mask of the geoms that are meant to touch anything, by their bits or in a pair."""
    paired = np.isin(np.arange(model.ngeom), [*model.pair_geom1, *model.pair_geom2])
    return paired | (model.geom_contype != 0) | (model.geom_conaffinity != 0)


def _wraps(model: Any, tendon: int) -> range:
    return range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
