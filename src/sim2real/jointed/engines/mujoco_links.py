"""Where a rig's joints and links lie in a compiled model, and what a grounding does to their masses."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.parameters import Values, trunk_changes


class Addresses(NamedTuple):
    """Some hinges and slides of a model, as a tree counts them."""

    ids: np.ndarray
    qpos: np.ndarray
    dofs: np.ndarray
    """Their columns in `qpos`, and in `qvel`."""
    signs: np.ndarray
    zeros: np.ndarray
    """The model's position is the tree's times the one, plus the other."""

    @classmethod
    def of(cls, model: Any, tree: Tree, names: tuple[str, ...]) -> "Addresses":
        ids = np.array([model.joint(name).id for name in names])
        signs = np.array([tree.joints[name].sign for name in names])
        zeros = np.array([tree.joints[name].zero for name in names])
        return cls(ids, model.jnt_qposadr[ids], model.jnt_dofadr[ids], signs, zeros)


class Inertials(NamedTuple):
    """A model's `body_mass`, `body_inertia` and `body_ipos`, with a row for each robot."""

    masses: np.ndarray
    moments: np.ndarray
    centres: np.ndarray


def fitted_inertials(model: Any, tree: Tree, values: Values, with_trunk: bool) -> Inertials:
    """The model's, with each link's mass and inertia scaled. `values` have a row for each robot.

    A link may be several bodies. To scale its inertia, they also move towards its centre of mass or away.
    """
    count = len(values["mass"])
    inertials = Inertials(
        *(
            np.repeat(each[None], count, axis=0)
            for each in (model.body_mass, model.body_inertia, model.body_ipos)
        )
    )
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    axes = data.xmat.reshape(-1, 3, 3)
    carriers = np.array(topology.carriers_of(model, list(tree.joints)))
    for column, name in enumerate(tree.names):
        bodies = np.flatnonzero(carriers == name)
        mass = values["mass"][:, column, None]
        inertia = values["inertia"][:, column, None]
        inertials.masses[:, bodies] *= mass
        inertials.moments[:, bodies] *= (mass * inertia)[..., None]
        if model.body_mass[bodies].any():
            centre = np.average(data.xipos[bodies], axis=0, weights=model.body_mass[bodies])
            arms = np.einsum("bx,bxy->by", data.xipos[bodies] - centre, axes[bodies])
            inertials.centres[:, bodies] += (np.sqrt(inertia) - 1)[..., None] * arms
    if with_trunk:
        bodies = np.flatnonzero(carriers == "")
        scale, shift = trunk_changes(tree, values)
        base_axes = axes[bodies[0]] @ tree.root[:3, :3].T
        inertials.masses[:, bodies] *= scale[:, None]
        inertials.moments[:, bodies] *= scale[:, None, None]
        inertials.centres[:, bodies] += np.einsum("rx,bxy->rby", shift @ base_axes.T, axes[bodies])
    return inertials
