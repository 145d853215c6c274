"""Whether a model has legs, and how it might stand on them."""

import numpy as np
from scipy.optimize import least_squares

from sim2real.jointed.model.places import carried
from sim2real.jointed.rig import JointRig

_ON_TWO = 0.9
_ON_MORE = 0.68
"""The share of its length at which a leg stands."""
_ACROSS = 0.7  # the cosine between a knee's axis and the robot's y


def legs(rig: JointRig) -> list[int]:
    """The last body of each limb that has several joints, and ends well below where it begins."""
    tree = rig.tree
    tips = rig.points(rig.home_positions[None])[0]
    found = {}
    for number in np.array(tree.numbers)[tree.ends].tolist():
        lineage = tree.lineage(number)
        drop = tree.bodies[lineage[-1]].origin[2] - tips[number, 2]
        if len(lineage) > 1 and drop > _length(rig, number) / 4:
            found[lineage[-1]] = number  # a gripper's fingers are one limb
    return list(found.values())


def has_legs(rig: JointRig) -> bool:
    return len(legs(rig)) > 1


def of_keyframe(rig: JointRig) -> dict[str, float]:
    """The pose in an MJCF's first keyframe, if it has any."""
    pose = next(iter(rig.model_tree.keyframes.values()), None)
    if not pose:
        return {}
    positions = np.clip([pose[name] for name in rig.tree.names], *rig.limits)
    return dict(zip(rig.tree.names, positions.tolist(), strict=True))


def crouched(rig: JointRig) -> dict[str, float]:
    """The pose with each foot under its hip, and each knee bent towards the middle of its travel."""
    tree = rig.tree
    feet = legs(rig)
    if not feet:
        return {}
    is_pitch = np.array([abs(body.axis[1]) > _ACROSS for body in tree.bodies])
    wanted = tree.tips[feet]
    for place, foot in zip(wanted, feet, strict=True):
        hinges = [each for each in tree.lineage(foot) if is_pitch[each]] or [foot]
        chain = np.array([place, *(tree.bodies[each].origin for each in hinges)])[:, ::2]
        length = np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()
        place[::2] = chain[-1] - [0, (_ON_TWO if len(feet) == 2 else _ON_MORE) * length]
    soles = [foot for foot in feet if is_pitch[tree.lineage(foot)].sum() > 2]  # an ankle keeps one level
    bends = (is_pitch & tree.carries[feet].any(axis=0))[tree.numbers]

    def pose_of(angles: np.ndarray) -> np.ndarray:
        pose = rig.home_positions.copy()
        pose[bends] = angles
        return pose

    def residuals(angles: np.ndarray) -> np.ndarray:
        (motions,) = tree.motions(pose_of(angles)[None])
        misses = (carried(motions[feet], tree.tips[feet]) - wanted)[:, ::2] / rig.length
        return np.concatenate([misses.ravel(), motions[soles, 0, 2]])

    low, high = rig.box(np.pi)[:, bends]
    angles = least_squares(residuals, (low + high) / 2 + 0.01, bounds=(low, high)).x if bends.any() else low
    return dict(zip(tree.names, pose_of(angles).tolist(), strict=True))


def _length(rig: JointRig, number: int) -> float:
    """From a limb's first joint to the tip of that body, along the links."""
    tree = rig.tree
    chain = [tree.tips[number], *(tree.bodies[each].origin for each in tree.lineage(number))]
    return float(np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())
