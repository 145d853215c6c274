"""A tree's weight and inertia at one pose, with no simulator."""

from typing import NamedTuple

import numpy as np

from sim2real.jointed.model.tree import Tree, carried

GRAVITY = 9.81


class Dynamics(NamedTuple):
    holding_torques: np.ndarray
    """Those that hold each joint against gravity."""
    mass_matrix: np.ndarray
    tip_heights: np.ndarray
    """(body, joint): how fast each body's tip rises with each joint."""


def dynamics_at(tree: Tree, positions: np.ndarray) -> Dynamics:
    """For one robot, whose `positions` are a number for each joint."""
    motions = tree.motions(positions[None])[0, :-1]
    turns = motions[:, :3, :3]
    kilograms, centres, inertias = (
        np.array(part) for part in zip(*(body.mass for body in tree.bodies), strict=True)
    )
    axes = np.einsum("bxy,by->bx", turns, [body.axis for body in tree.bodies])
    origins = carried(motions, np.array([body.origin for body in tree.bodies]))
    slides = np.array([body.joint.slides for body in tree.bodies])[:, None]

    def jacobian(of_joints: np.ndarray) -> np.ndarray:
        """(body, joint, 3), from what each body's joint would do to each body if it carried it."""
        return tree.coupling @ (tree.carries[..., None] * of_joints)

    def of_points(points: np.ndarray) -> np.ndarray:
        return jacobian(np.where(slides, axes, np.cross(axes, carried(motions, points)[:, None] - origins)))

    linear = of_points(centres)
    angular = jacobian(np.where(slides, 0, axes)) @ turns  # in each body's own axes
    mass_matrix = np.einsum("b,bix,bjx->ij", kilograms, linear, linear)
    mass_matrix += np.einsum("bix,bxy,bjy->ij", angular, inertias, angular)
    mass_matrix += np.diag(tree.column("armature"))
    return Dynamics(GRAVITY * kilograms @ linear[..., 2], mass_matrix, of_points(tree.tips)[..., 2])
