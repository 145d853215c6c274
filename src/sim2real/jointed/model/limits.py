"""Limits on position that cannot be meant as they are written. The guard would trust them."""

import math
from collections.abc import Mapping

from sim2real.core.errors import InputError
from sim2real.jointed.model.parts import Joint
from sim2real.jointed.model.tree import Tree

_A_TURN = math.tau + 0.1  # with room for rounding
_FOUR_TURNS = 4 * math.tau
_MOST_DEGREES = 720  # anything larger is a file's way to say that there is no limit


def check_limits(
    tree: Tree, given: Mapping[str, tuple[float, float] | None], commanded: tuple[str, ...]
) -> None:
    """Raise `InputError` for swapped limits, or ones in other units. `given` replace the model's."""
    for joint in (body.joint for body in tree.bodies):
        ends = given.get(joint.name)
        if ends:
            _check_given(joint, *ends)
        elif joint.name in commanded and joint.name not in given:
            _check_models(joint)


def _check_models(joint: Joint) -> None:
    cure = f"Mend the model, or set robot.limits.{joint.name}"
    for low, high in ((joint.low, joint.high), (joint.soft_low, joint.soft_high)):
        if low > high:
            raise InputError(f"the limits of {joint.name} are swapped: {low:g} is over {high:g}. {cure}")
        if not joint.slides and _seems_degrees(max(abs(low), abs(high))):
            raise InputError(f"the limits of {joint.name}, {low:g} to {high:g}, seem to be degrees. {cure}")


def _seems_degrees(limit: float) -> bool:
    """Whether it is over a turn, and no whole number of half turns, such as an ANYmal's 3π."""
    if not _A_TURN < limit <= _MOST_DEGREES:
        return False
    return float(limit).is_integer() or abs(math.remainder(limit, math.pi)) > 0.01


def _check_given(joint: Joint, low: float, high: float) -> None:
    own_low, own_high = sorted((joint.low, joint.high))
    furthest = max(abs(low), abs(high))
    beyond = max(own_low - low, high - own_high)
    if joint.slides:
        is_wrong = beyond > 2 * (own_high - own_low)
    else:
        is_wrong = (furthest > _FOUR_TURNS and furthest <= _MOST_DEGREES) or (
            furthest > _A_TURN and beyond > 0
        )
        is_wrong |= furthest > math.pi + 0.1 and beyond > math.pi / 2
    if is_wrong:
        unit = "metres" if joint.slides else "radians"
        raise InputError(
            f"robot.limits.{joint.name} is {low:g} to {high:g}, far beyond the joint's travel. "
            f"Give it in {unit}, or null for a joint that turns freely"
        )
