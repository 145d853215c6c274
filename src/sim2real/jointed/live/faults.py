"""What the guard stops joints for: readings that cannot be right, lagging, and being out of bounds.

Arrays are (batch, joint), so that one implementation serves a live robot and a simulated batch.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from sim2real.jointed.live.limits import JointLimits
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.rig import JointRig
from sim2real.safety.rules import overdue

GIVING_WAY = 0.6  # of `tracking_error`: how far a joint may recede from its target
AT_REST = 0.1  # rad/s

_RECEDING = 0.3  # rad/s away from its target, as when a joint has lost its power
_LOOK_AHEAD = 0.15  # seconds, for links that are about to meet
_LEEWAY = 0.1  # rad, by which a joint may overshoot a limit
_CREDIBLE = 0.3  # rad past an end stop, beyond which it is the reading that must be wrong

_Bound: TypeAlias = tuple[np.ndarray, Callable[[int], str]]
"""(batch, k) excesses, which are positive past the bound; and the words for passing it in one column."""


def tracking_errors(
    limits: JointLimits, told: np.ndarray, positions: np.ndarray, velocities: np.ndarray
) -> np.ndarray:
    """How far each joint is from all its recent (time, batch, joint) commands, as a share of the limit."""
    rig = limits.rig
    lowest = told.min(axis=0)
    highest = told.max(axis=0)
    allowed = limits.settings.tracking_error * rig.radian
    if limits.control == "torque":
        return np.zeros_like(positions)
    if limits.control == "velocity":
        return abs(velocities.clip(lowest, highest) - velocities) * limits.settings.tracking_time / allowed
    short = positions.clip(lowest, highest) - positions
    approach = velocities * np.sign(short) / rig.radian
    allowed = np.where(approach < -_RECEDING, GIVING_WAY * allowed, allowed)
    short = np.where(approach > AT_REST, 0, short)  # a loaded servo is only slow
    if rig.gripper:  # fingers that cannot shut have grasped something
        shut, wide = rig.gripper.positions[[0, -1]]
        short = np.where(rig.grips & (short * (shut - wide) > 0), 0, short)
    return np.maximum(abs(short) / allowed, _tool_errors(limits, positions, short))


def _tool_errors(limits: JointLimits, positions: np.ndarray, short: np.ndarray) -> np.ndarray:
    """The tool's distance from where it was sent, as a share of its limit, at the most `short` joint.

    What an arm pushes gives way, and its joints go on. A stiff arm that has stalled presses with all its
    force.
    """
    if not (limits.tool_error and short.any()):
        return np.zeros_like(short)
    there, here = limits.rig.points(np.vstack([positions + short, positions]))[:, -1].reshape(2, -1, 3)
    errors = np.linalg.norm(there - here, axis=1).reshape(*short.shape[:-1], 1) / limits.tool_error
    return errors * (abs(short) == abs(short).max(axis=-1, keepdims=True))


def trespasses(limits: JointLimits, positions: np.ndarray, velocities: np.ndarray) -> dict[int, str]:
    """The robots that are where they should not be, by row, each with the first reason."""
    reasons: dict[int, str] = {}
    for excesses, in_words in _bounds(limits, positions, velocities):
        for row in np.flatnonzero((excesses > 0).any(axis=1)).tolist():
            reasons.setdefault(row, in_words(int(excesses[row].argmax())))
    return reasons


def reading_fault(limits: JointLimits, around: Surroundings) -> str:
    """Why the readings may not be the joints' positions now; or nothing."""
    return (
        overdue("the joint states are silent", around.silence, limits.settings, "joint_states_timeout")
        or misreading(limits.rig, around.positions)
        or around.disagreement
    )


def misreading(rig: JointRig, positions: np.ndarray) -> str:
    """What shows that these cannot be the joints' positions, if anything."""
    past = rig.past_end_stops(positions)
    if past.max() <= _CREDIBLE:
        return ""
    return (
        f"{rig.tree.names[past.argmax()]} lies far outside its limits, at "
        f"{positions[past.argmax()]:.3g}. See that it is in radians, and robot.zeros"
    )


def _bounds(limits: JointLimits, positions: np.ndarray, velocities: np.ndarray) -> Iterator[_Bound]:
    rig = limits.rig
    names = rig.tree.names
    past = abs(positions - positions.clip(*rig.limits)) / rig.radian
    yield past - _LEEWAY, lambda joint: f"{names[joint]} has passed its limit"
    yield limits.depths(positions), lambda _: "the robot has left real.guard.workspace, or is in the table"
    if limits.control != "torque":  # only a torque cannot be limited so as to keep the arm from the rest
        return
    yield (
        abs(velocities) / limits.speeds - 1,
        lambda joint: f"{names[joint]} is too fast (see real.guard.max_speed)",
    )
    collisions = rig.collisions
    ahead = positions + _LOOK_AHEAD * velocities
    gaps, gaps_ahead = np.split(collisions.gaps(np.vstack([positions, ahead])), 2)
    will_meet = (gaps_ahead < 0) & (gaps_ahead < gaps - collisions.margins(limits.settings.clearance))
    yield will_meet, lambda pair: "{} is about to hit {}".format(*collisions.in_words(pair))
