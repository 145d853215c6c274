"""Functions from one tree to another, by which a rig lays its config over the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sim2real.jointed.model.parts import BASE, NO_MASS, Body, Frame, Solid
from sim2real.jointed.model.places import moved_mass, place_of
from sim2real.jointed.model.tree import Tree
from sim2real.models.description import Mass


def calibrated(tree: Tree, signs: np.ndarray, zeros: np.ndarray) -> Tree:
    """The tree of a robot whose position q is the given tree's sign · q + zero.

    `signs` and `zeros` have a number for each of its `names`. Mimics lose their offsets.
    """
    angles = zeros @ tree.coupling + tree.body_column("offset")
    (motions,) = tree.motions_by_body(angles[None])
    bodies = []
    for number, body in enumerate(tree.bodies):
        sign = float(signs[tree.names.index(body.joint.leader or body.joint.name)])
        joint = body.joint.counted_from(sign, float(angles[number]))
        bodies.append(body._replace(joint=joint, axis=sign * body.axis).moved(motions[number]))
    frames = {name: Frame(body, motions[body] @ place) for name, (body, place) in tree.frames.items()}
    return replace(tree, bodies=tuple(bodies), frames=frames)


def narrowed(tree: Tree, names: Sequence[str]) -> Tree:
    """The tree with every joint locked at zero, but those and their mimics."""
    bodies = list[Body]()
    base = tree.base
    trunk = tree.trunk
    numbers = {BASE: BASE}
    for number, body in enumerate(tree.bodies):
        parent = numbers[body.parent]
        numbers[number] = parent
        if (body.joint.leader or body.joint.name) in names:
            numbers[number] = len(bodies)
            bodies.append(body._replace(parent=parent))
        elif parent == BASE:
            base += body.solids
            trunk = Mass.of_all([trunk, body.mass])
        else:
            bodies[parent] = bodies[parent].carrying(body.mass, body.solids, body.compensated)
    frames = {name: Frame(numbers[body], place) for name, (body, place) in tree.frames.items()}
    return replace(tree, bodies=tuple(bodies), frames=frames, base=base, names=tuple(names), trunk=trunk)


def seen_from(tree: Tree, origin: np.ndarray) -> Tree:
    """The tree with the base's frame moved to that point."""
    by = np.eye(4)
    by[:3, 3] = -origin
    return replace(
        tree,
        bodies=tuple(body.moved(by) for body in tree.bodies),
        frames={name: Frame(body, by @ place) for name, (body, place) in tree.frames.items()},
        base=tuple(solid.moved(by) for solid in tree.base),
        trunk=moved_mass(tree.trunk, by),
        root=by @ tree.root,
    )


def with_joints(tree: Tree, **fields: np.ndarray) -> Tree:
    """The tree with those fields of the joints in `names` replaced."""
    bodies = list(tree.bodies)
    for column, number in enumerate(tree.numbers):
        own = {name: values[column].item() for name, values in fields.items()}
        bodies[number] = bodies[number]._replace(joint=bodies[number].joint._replace(**own))
    return replace(tree, bodies=tuple(bodies))


def uncompensated(tree: Tree) -> Tree:
    """The tree with every link bearing its own weight."""
    return replace(tree, bodies=tuple(body._replace(compensated=NO_MASS) for body in tree.bodies))


def with_bones(tree: Tree) -> Tree:
    """The tree with a capsule from joint to tip on each body that has no shape, such as a lost mesh."""
    spans = tree.tips - [body.origin for body in tree.bodies]
    lengths = np.linalg.norm(spans, axis=1)
    radius = 0.15 * lengths.max()
    bodies = []
    for body, span, length in zip(tree.bodies, spans, lengths, strict=True):
        if body.solids or length <= radius:
            bodies.append(body)
        else:
            bodies.append(body._replace(solids=(_bone(body.origin, span, radius),), has_bone=True))
    return replace(tree, bodies=tuple(bodies))


def _bone(start: np.ndarray, span: np.ndarray, radius: float) -> Solid:
    length = np.linalg.norm(span)
    along = span / length
    across = np.linalg.svd(span[None])[2][1]
    axes = np.column_stack([across, np.cross(along, across), along])
    return Solid("capsule", np.array([radius, (length - radius) / 2]), place_of(start + span / 2, axes))
