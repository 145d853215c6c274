"""A tree's weight and inertia at one pose, with no simulator."""

from typing import NamedTuple

import numpy as np

from sim2real.jointed.model.places import carried
from sim2real.jointed.model.tree import EARTH_GRAVITY, Tree

GRAVITY = -EARTH_GRAVITY[2]


class Dynamics(NamedTuple):
    holding_torques: np.ndarray
    """Those that hold each joint against its spring, and against the weight that the model leaves to it."""
    mass_matrix: np.ndarray
    tip_heights: np.ndarray
    """(body, joint): how fast each body's tip rises with each joint."""


def dynamics_at(tree: Tree, positions: np.ndarray) -> Dynamics:
    """The dynamics of one robot, whose `positions` are a number for each joint."""
    bodies = tree.bodies
    motions = tree.motions(positions[None])[0, :-1]
    turns = motions[:, :3, :3]
    axes = np.einsum("bxy,by->bx", turns, [body.axis for body in bodies])
    origins = carried(motions, np.array([body.origin for body in bodies]))
    slides = tree.body_column("slides")[:, None]

    def jacobian(of_joints: np.ndarray) -> np.ndarray:
        """(body, joint, 3), from what each body's joint would do to each body if it carried it."""
        return tree.coupling @ (tree.carries[..., None] * of_joints)

    def of_points(points: np.ndarray) -> np.ndarray:
        return jacobian(np.where(slides, axes, np.cross(axes, carried(motions, points)[:, None] - origins)))

    kilograms = np.array([body.mass.kilograms for body in bodies])
    inertias = np.array([body.mass.inertia for body in bodies])
    linear = of_points(np.array([body.mass.centre for body in bodies]))
    angular = jacobian(np.where(slides, 0, axes)) @ turns  # in each body's own axes
    mass_matrix = np.einsum("b,bix,bjx->ij", kilograms, linear, linear)
    mass_matrix += np.einsum("bix,bxy,bjy->ij", angular, inertias, angular)
    mass_matrix += tree.coupling * tree.body_column("armature") @ tree.coupling.T

    holding = -kilograms @ (linear @ tree.gravity) - spring_torques(tree, positions)
    compensated = np.array([body.compensated.kilograms for body in bodies])
    if compensated.any():
        lifts = of_points(np.array([body.compensated.centre for body in bodies]))
        holding += compensated @ (lifts @ tree.gravity)
    return Dynamics(holding, mass_matrix, of_points(tree.tips)[..., 2])


def spring_torques(tree: Tree, positions: np.ndarray) -> np.ndarray:
    """What the joints' springs exert at (..., joint) positions, with each mimic's passed to its leader."""
    stretches = positions @ tree.coupling - tree.body_column("spring_rest")
    return -(tree.body_column("spring") * stretches) @ tree.coupling.T
