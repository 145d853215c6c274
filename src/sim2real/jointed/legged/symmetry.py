"""A robot's symmetry between left and right, found from its model."""

import numpy as np

from sim2real.core.mirror import SPIN, VECTOR, Mirror
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import Values

_NEAR = 0.03  # of the robot's height
_ALIKE = 0.25  # of a number, by which its counterpart may differ
_POSES = 16
_FLOORS = {"stiffness": 0.0, "max_effort": 0.0, "mass": 0.0, "delay": 0.04, "zero": 0.4}
"""The fitted values that must be alike, each with the least size that its difference is a share of."""


def joint_mirror(rig: LeggedRig) -> Mirror | None:
    """Of the joints' distances from their homes; or None, if the model is not symmetric."""
    tree = rig.tree
    (motions,) = tree.motions(rig.home_positions[None])
    bodies = [tree.bodies[number] for number in tree.numbers]
    turns = motions[tree.numbers, :3, :3]
    origins = np.einsum("jab,jb->ja", turns, [body.origin for body in bodies]) + motions[tree.numbers, :3, 3]
    axes = np.einsum("jab,jb->ja", turns, [body.axis for body in bodies])
    alignments = np.where(tree.column("slides")[:, None], VECTOR(axes), SPIN(axes)) @ axes.T
    distances = np.linalg.norm(VECTOR(origins)[:, None] - origins, axis=2) / rig.height
    order = (distances + 1 - abs(alignments)).argmin(axis=1)
    joints = np.arange(len(order))
    mirror = Mirror(order, np.sign(alignments[joints, order]).astype(np.float32))
    return mirror if (order[order] == joints).all() and _holds(rig, mirror) else None


def foot_mirror(rig: LeggedRig) -> Mirror:
    """Of a number for each foot."""
    (feet,) = rig.foot_centres(rig.home_positions[None])
    order = np.linalg.norm(VECTOR(feet)[:, None] - feet, axis=2).argmin(axis=1)
    return Mirror(order, np.ones(len(order), np.float32))


def is_symmetric(rig: LeggedRig, values: Values) -> bool:
    """Whether the robot with those fitted values is. One with a weak leg or a load on one side is not."""
    mirror = joint_mirror(rig)
    if not mirror or abs(values["trunk_left"]) > 2 * _NEAR * rig.height:
        return False
    sizes = {name: abs(values[name]) for name in _FLOORS}
    return all(_are_alike(sizes[name], sizes[name][mirror.order], floor) for name, floor in _FLOORS.items())


def _holds(rig: LeggedRig, mirror: Mirror) -> bool:
    """Whether mirrored poses put the feet in mirrored places, and the joints' travel and loads are alike."""
    home = rig.home_positions
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, (_POSES, len(home))) * rig.radian
    feet = rig.foot_centres(home + shifts)[:, foot_mirror(rig).order]
    misses = VECTOR(feet) - rig.foot_centres(home + mirror(shifts))
    travel = (rig.limits - home).clip(-np.pi, np.pi)
    masses = np.array([rig.tree.bodies[number].mass.kilograms for number in rig.tree.numbers])
    return bool(
        abs(misses).max() < _NEAR * rig.height
        and _are_alike(travel, np.sort(mirror(travel), axis=0), 0)
        and _are_alike(masses, masses[mirror.order], 0)
    )


def _are_alike(first: np.ndarray, second: np.ndarray, floor: float) -> bool:
    return bool((abs(first - second) <= _ALIKE * np.maximum(abs(first), abs(second)).clip(min=floor)).all())
