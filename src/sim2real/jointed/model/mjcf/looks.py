"""The visual shapes of the user's model, fixed to the bodies of its tree."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.mjcf.source import read_spec
from sim2real.jointed.model.parts import BASE, Solid
from sim2real.jointed.model.places import place_of
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.spec import JointedSpec

_SHOWN_GROUPS = 3  # as in MuJoCo's viewer
_TEXELS = 512  # along a texture's side, at most, which is more than a frame shows
_UNPAINTED = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's colour for a geom that gives none
_BLUE = (0.2, 0.45, 0.8, 1.0)


class Look(NamedTuple):
    body: int
    """The number of the tree's body that carries it."""
    solid: Solid
    """In the base's frame. A mesh's size is its (face, 3, 3) triangles."""
    colour: tuple[float, ...]
    texture: tuple[np.ndarray, np.ndarray] | None = None
    """An RGB image, and the (face, 3, 2) points of it at the triangles' corners."""


def looks_of(robot: JointedSpec, whole: Tree, tree: Tree) -> list[Look]:
    """What MuJoCo's viewer shows of a robot. A link of which it shows nothing has its solids, in blue.

    `whole` is the model's tree, with the zeros of `tree`, and so with each other joint where it is locked.
    """
    _, model = read_spec(robot, with_looks=True)
    data = mujoco.MjData(model)
    for name, joint in whole.joints.items():
        data.joint(name).qpos = joint.zero
    mujoco.mj_kinematics(model, data)
    root = topology.robot_roots(model)[0]
    into_base = tree.root @ np.linalg.inv(place_of(data.xpos[root], data.xmat[root]))
    numbers = {"": BASE} | {name: number for number, name in enumerate(tree.joints)}
    carriers = topology.carriers_of(model, list(tree.joints))

    looks = []
    for geom in np.flatnonzero(model.geom_group < _SHOWN_GROUPS).tolist():
        carrier = carriers[model.geom_bodyid[geom]]
        solid = _solid(model, geom, into_base @ place_of(data.geom_xpos[geom], data.geom_xmat[geom]))
        colour = _colour(model, geom)
        if carrier is not None and solid and colour[3]:
            looks.append(Look(numbers[carrier], solid, colour, _texture(model, geom)))
    shown = {look.body for look in looks}
    for number in sorted(set(numbers.values()) - shown):
        solids = tree.base if number == BASE else tree.bodies[number].solids
        looks += [Look(number, _drawable(solid), _BLUE) for solid in solids]
    return looks


def _solid(model: Any, geom: int, place: np.ndarray) -> Solid | None:
    kind = topology.geom_kind(model, geom)
    size = model.geom_size[geom]
    if kind == "mesh":
        mesh = model.geom_dataid[geom]
        return Solid(
            kind, model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[_faces(model, mesh)]], place
        )
    if kind == "ellipsoid":
        directions = np.random.default_rng(0).normal(size=(400, 3))
        return _drawable(
            Solid("mesh", size * directions / np.linalg.norm(directions, axis=1)[:, None], place)
        )
    return Solid(kind, size[: topology.SIZES[kind]].copy(), place) if kind in topology.SIZES else None


def _drawable(solid: Solid) -> Solid:
    """A tree's solid, with the triangles of a mesh's hull in place of its corners."""
    if solid.kind != "mesh":
        return solid
    hull = ConvexHull(solid.size, qhull_options="QJ")
    corners = solid.size[hull.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces_out = (normals * hull.equations[:, :3]).sum(axis=1) > 0
    return solid._replace(size=np.where(faces_out[:, None, None], corners, corners[:, ::-1]))


def _colour(model: Any, geom: int) -> tuple[float, ...]:
    """A geom's own colour comes before its material's."""
    own = tuple(model.geom_rgba[geom].tolist())
    material = model.geom_matid[geom]
    return tuple(model.mat_rgba[material].tolist()) if material >= 0 and own == _UNPAINTED else own


def _texture(model: Any, geom: int) -> tuple[np.ndarray, np.ndarray] | None:
    """That of a mesh which has texture coordinates."""
    material = model.geom_matid[geom]
    mesh = model.geom_dataid[geom]
    if material < 0 or topology.geom_kind(model, geom) != "mesh" or model.mesh_texcoordadr[mesh] < 0:
        return None
    texture = model.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    if texture < 0 or model.tex_nchannel[texture] < 3:
        return None
    shape = (model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture])
    image = model.tex_data[model.tex_adr[texture] :][: np.prod(shape)].reshape(shape)[..., :3]
    points = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + model.mesh_facetexcoord[_faces(model, mesh)]]
    stride = math.ceil(max(shape) / _TEXELS)
    return image[::-stride, ::stride].copy(), points  # MuJoCo counts an image's rows from the top


def _faces(model: Any, mesh: int) -> slice:
    return slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
