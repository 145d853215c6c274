"""What the `robot` section says of each joint, laid over what its model says."""

import math
from collections.abc import Mapping

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.model import edits
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.spec import JointedSpec, PerJoint

NEAR_A_LIMIT = 0.1
"""A share of a joint's travel."""


def with_configured_joints(tree: Tree, spec: JointedSpec) -> Tree:
    """The tree with the config's gains and limits in place of the model's."""
    names = tree.names
    stiffness = by_joint("robot.stiffness", spec.stiffness, tree.column("stiffness"), names)
    damping = by_joint("robot.damping", spec.damping, tree.column("damping"), names)
    has_no_motor = tree.column("is_passive") & (stiffness == 0) & (damping == 0)
    max_effort = np.where(has_no_motor, 0, tree.column("max_effort"))
    ends = {name: limits or (-math.inf, math.inf) for name, limits in spec.limits.items()}
    lows = {name: low for name, (low, _) in ends.items()}
    highs = {name: high for name, (_, high) in ends.items()}
    return edits.with_joints(
        tree,
        stiffness=stiffness,
        damping=damping,
        max_effort=by_joint("robot.max_effort", spec.max_effort, max_effort, names),
        max_speed=by_joint("robot.max_speed", spec.max_speed, tree.column("max_speed"), names),
        low=by_joint("robot.limits", lows, tree.column("low"), names),
        high=by_joint("robot.limits", highs, tree.column("high"), names),
        soft_low=by_joint("robot.limits", lows, tree.column("soft_low"), names),
        soft_high=by_joint("robot.limits", highs, tree.column("soft_high"), names),
    )


def keyframe_named(keyframes: Mapping[str, Mapping[str, float]], name: str) -> Mapping[str, float]:
    if name == "auto":
        usual = [each for each in keyframes if each.lower() in ("home", "stand", "standing")]
        return next((keyframes[each] for each in (*usual, *keyframes)), {})
    if name not in keyframes:
        raise InputError(
            f"robot.keyframe: the model has no '{name}'; it has: {', '.join(keyframes) or 'none'}"
        )
    return keyframes[name]


def robots_position(spec: JointedSpec, joint: str, position: float) -> float:
    """A joint's position as the robot counts it, from that in the model."""
    return spec.signs.get(joint, 1) * (position - spec.zeros.get(joint, 0))


def homes_of(tree: Tree, given: PerJoint) -> np.ndarray:
    """Each joint's home: the config's; or zero; or half-way, if zero is near a limit."""
    low = tree.column("low").clip(min=-math.tau)
    high = tree.column("high").clip(max=math.tau)
    is_roomy = np.minimum(-low, high) > NEAR_A_LIMIT * (high - low)
    usual = np.where(is_roomy, 0, (low + high) / 2)
    soft_low = tree.column("soft_low").clip(low, high)
    soft_high = tree.column("soft_high").clip(low, high)
    is_allowed = (soft_low <= usual) & (usual <= soft_high)
    return by_joint("robot.home", given, np.where(is_allowed, usual, (soft_low + soft_high) / 2), tree.names)


def by_joint(key: str, given: PerJoint, usual: float | np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """A value for each of the joints `names`, from a key that gives one for all, or some by name."""
    values = np.full(len(names), usual, float)
    if given is None:
        return values
    if isinstance(given, int | float):
        return np.full(len(names), float(given))
    check_names(key, tuple(given), names)
    return np.array([given.get(name, value) for name, value in zip(names, values, strict=True)], float)


def check_names(key: str, given: tuple[str, ...], names: tuple[str, ...]) -> None:
    unknown = [name for name in given if name not in names]
    if unknown:
        raise InputError(f"{key}: {', '.join(unknown)} is not among the joints {', '.join(names)}")
