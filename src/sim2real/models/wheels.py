"""Tell a description's driven wheels from its casters, its knuckles and whatever else turns.

The driven wheels are the largest pairs that turn about y, stand on the floor and are not casters. One pair
makes a differential drive. Two make a skid steer, or a car if the front pair steers. A model whose wheels
have rollers, or whose names say mecanum or omni, is holonomic.
"""

import math
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.models.description import Description, Joint

ALONG = 0.9
"""The cosine between two axes that count as one."""

_PAIRED = 0.1  # of the track: how far two wheels of one axle may be from mirror images
_WHOLE_TURN = 6.0  # rad, less what rounding takes off a limit
_TREAD = 0.95  # of its radius: what lies further out is the tyre
_TRAIL = 0.2  # of its radius: how far a caster's wheel lies behind its swivel, at least
_SMALLER = 0.8  # of the largest wheel's radius: one that is less is not driven
_RAISED = 0.3  # of that radius: nor is one that is so far off the floor


class Hub(NamedTuple):
    joint: Joint
    centre: np.ndarray
    radius: float
    """NaN where the description gives the wheel no shape."""

    @classmethod
    def of(cls, model: Description, joint: Joint) -> "Hub":
        origin = model.places[joint.child][:3, 3]
        offsets = model.points(model.carried_by(joint.child, model.moving)) - origin
        if not len(offsets):
            return cls(joint, origin, math.nan)
        along = offsets @ joint.axis
        across = offsets - np.outer(along, joint.axis)
        radius = abs(across[:, [0, 2]]).max()  # a box stands on a side, and not on a corner
        reach = np.linalg.norm(across, axis=1)
        tread = along[reach >= _TREAD * reach.max()]  # an axle or a hubcap may stick out on one side
        return cls(joint, origin + joint.axis * (tread.min() + tread.max()) / 2, float(radius))

    @property
    def bottom(self) -> float:
        return self.centre[2] - np.nan_to_num(self.radius)


def driven_pairs(model: Description) -> list[tuple[Hub, Hub]]:
    """Left and right, rear first: the largest wheels that stand on the floor and are not casters."""
    hubs = [Hub.of(model, joint) for joint in model.joints.values() if not _why_it_cannot_roll(joint)]
    hubs = [hub for hub in hubs if not _is_caster(model, hub)]
    pairs = [(left, right) for left in hubs for right in hubs if _share_an_axle(left, right)]
    if not pairs:
        raise InputError(f"{model.path} has no pair of wheels that roll along x{_why_none(model)}")
    floor = min(left.bottom for left, _ in pairs)
    reach = _RAISED * max(np.nan_to_num(left.radius) for left, _ in pairs) + 0.01
    standing = [(left, right) for left, right in pairs if left.bottom < floor + reach]
    largest = max(np.nan_to_num(left.radius) for left, _ in standing)
    driven = [(left, right) for left, right in standing if not left.radius < _SMALLER * largest]
    return sorted(_one_to_an_axle(driven), key=lambda pair: pair[0].centre[0])


def may_have_wheels(model: Description) -> bool:
    """Whether it has a pair, a link that is called one, or no moving joint to make it anything else."""
    if not model.moving or any("wheel" in name.lower() for name in model.places):
        return True
    try:
        return any(_is_round(model, left) for left, _ in driven_pairs(model))
    except InputError:
        return False


def knuckles(model: Description, left: Hub, right: Hub) -> list[Joint]:
    """The joint that steers each of a pair of wheels; or none."""
    sides = [_pivots(model, left.joint), _pivots(model, right.joint)]
    shared = {joint.name for joint in sides[0]} & {joint.name for joint in sides[1]}
    found = [joint for side in sides for joint in side[:1] if joint.name not in shared]
    return found if len(found) == 2 else []


def _is_round(model: Description, hub: Hub) -> bool:
    """Whether a hub's shapes are centred on it, as those of a shin that turns without end are not."""
    offsets = (model.points(model.carried_by(hub.joint.child, model.moving)) - hub.centre)[:, ::2]
    return not len(offsets) or abs(offsets.min(axis=0) + offsets.max(axis=0)).max() < hub.radius / 2


def _pivots(model: Description, wheel: Joint) -> list[Joint]:
    """The upright hinges above it, nearest first."""
    return [joint for joint in model.above(wheel) if joint.is_hinge and abs(joint.axis[2]) > ALONG]


def _share_an_axle(left: Hub, right: Hub) -> bool:
    """Whether two hubs are a left and a right wheel. A gear on that axle is no partner for a wheel."""
    track = left.centre[1] - right.centre[1]
    unlike = abs(left.radius - right.radius) > (1 - _SMALLER) * left.radius
    return track > 0.01 and _in_line(left, right, track) and not unlike


def _one_to_an_axle(pairs: list[tuple[Hub, Hub]]) -> list[tuple[Hub, Hub]]:
    """Keep the outermost pair on each axle, where there are twin tyres or gears between the wheels."""
    kept: list[tuple[Hub, Hub]] = []
    for left, right in sorted(pairs, key=lambda pair: pair[1].centre[1] - pair[0].centre[1]):
        if not any(_in_line(left, other, track=other.centre[1] - right.centre[1]) for other, _ in kept):
            kept.append((left, right))
    return kept


def _in_line(one: Hub, other: Hub, track: float) -> bool:
    return math.dist(one.centre[::2], other.centre[::2]) < _PAIRED * track


def _is_caster(model: Description, hub: Hub) -> bool:
    """Whether a wheel is a caster: by its name, or because it trails behind a swivel of its own."""
    if _is_named_caster(hub.joint):
        return True
    for swivel in _pivots(model, hub.joint)[:1]:
        trail, aside, _ = abs(hub.centre - model.places[swivel.child][:3, 3])
        return swivel.travel > _WHOLE_TURN and trail > _TRAIL * hub.radius and aside < hub.radius
    return False


def _is_named_caster(joint: Joint) -> bool:
    return any(word in f"{joint.name} {joint.child}".lower() for word in ("caster", "castor"))


def _why_it_cannot_roll(joint: Joint) -> str | None:
    if not joint.is_hinge:
        return f"is {joint.kind}"
    if abs(joint.axis[1]) < ALONG:
        return f"turns about {'xyz'[abs(joint.axis).argmax()]}, and not y"
    if joint.travel < _WHOLE_TURN:
        return "has limits that stop it within a turn"
    return None


def _why_none(model: Description) -> str:
    """Explain why no wheels were found, from the joints whose names say that they are meant as wheels."""
    meant = [joint for joint in model.joints.values() if "wheel" in f"{joint.name} {joint.child}".lower()]
    for joint in sorted(meant, key=lambda joint: -joint.travel):
        reason = _why_it_cannot_roll(joint)
        if reason and not _is_named_caster(joint):
            return f": {joint.name} {reason}. A wheel needs a continuous joint about y, with x ahead and z up"
    return (
        ". Name their joints in robot.urdf.left_wheels and right_wheels; or for arms and legs, see robot.kind"
    )
