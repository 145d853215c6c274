"""Prove a legged robot's wiring before it walks.

On planted feet, the legs and the trunk can only move together: whatever the encoders and the gyro say must
leave every foot where it was. That holds for the true wiring, and for no other.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sim2real.jointed.legged.rig import ON_ITS_FEET, ORIENTATION, SPIN, LeggedRig, LegState
from sim2real.jointed.rotations import up_in

_NUDGE = 0.15  # rad by which each joint is moved and brought back
_NUDGING = 0.4  # seconds that this takes
_SWAY = 0.08  # rad by which the trunk is rolled, and then pitched
_SWAYING = 0.8  # seconds that each takes
_SPAN = 0.16  # seconds over which each change is taken
_ANSWER = 0.03  # of a nudge: the least that counts as one
_FOLLOWING = 0.1  # of a nudge: the least mean answer that shows how late the joints are
_CLEARLY = 1.3  # times as far
_FURTHEST_START = 1.5  # rad from any pose that it could rise from
_FURTHEST_SAG = 0.9  # rad from its target
_RATHER = 0.6  # of the feet's squared slip, below which another wiring is the true one
_LEAST_LEAN = 0.02  # rad, that a sway must show for the IMU to be judged on it


class Hypothesis(NamedTuple):
    """A way that the robot may truly be: its joints are at `signs` times the readings in `order`."""

    order: np.ndarray
    signs: np.ndarray
    fault: str = ""


def pose_fault(rig: LeggedRig, positions: np.ndarray) -> str:
    """What shows, before anything moves, that the robot cannot rise from where it seems to lie."""
    ends = np.sort([rig.home_positions, rig.crouch], axis=0)
    away = np.where(rig.wheels, 0, abs(positions - positions.clip(*ends)) / rig.radian)
    if away.max() <= _FURTHEST_START:
        return ""
    return (
        f"{rig.tree.names[away.argmax()]} reads {positions[away.argmax()]:.2f}, far from any pose that it "
        "could rise from. Check robot.signs, robot.zeros and the order of robot.joints, or fold that leg "
        "under it"
    )


def wiring_fault(rig: LeggedRig, pose: np.ndarray, step: Callable[[np.ndarray], LegState]) -> str:
    """Move each joint a little about `pose`, and then sway the trunk. Gives what that shows to be wrong."""
    states = [step(pose)]
    lag = abs(states[0].positions[0] - pose) / rig.radian
    if lag.max() > _FURTHEST_SAG:
        return (
            f"{rig.tree.names[lag.argmax()]} does not follow. Check its motor, and the order of robot.joints"
        )
    is_standing = rig.support(states[0].positions, states[0].commands)[0] > ON_ITS_FEET
    if is_standing and rig.is_biped:  # it could not keep its balance
        return ""
    shares = _there_and_back(_NUDGING, rig)
    nudges = np.where(pose > rig.limits.mean(axis=0), -1, 1) * _NUDGE * rig.radian
    states += [step(pose + share * way) for way in np.diag(nudges) for share in shares]
    delay = _delay(_positions(states[1:]) / nudges, shares)
    # A very late robot has yet to show its answer to the last nudge.
    states += [step(pose) for _ in range(delay + shares.argmax() + len(shares) // 5 - len(shares))]
    fault = _wrong_answer(rig, _answers(_positions(states[1:]), shares, delay) / nudges[:, None], is_standing)
    if fault:
        return fault
    if not is_standing:
        return ""
    swayed = [step(target) for target in _sways(rig, pose)]
    return _imu_fault(rig, swayed) or _best_wiring(rig, states + swayed).fault


def _there_and_back(seconds: float, rig: LeggedRig) -> np.ndarray:
    """Shares of a move, and then a rest in which a late joint comes back."""
    steps = max(4, round(seconds / rig.period))
    return np.append(np.sin(np.linspace(0, np.pi, 1 + steps)[1:]) ** 2, np.zeros(steps // 4))


def _positions(states: list[LegState]) -> np.ndarray:
    return np.vstack([state.positions for state in states]).astype(float)


def _delay(positions: np.ndarray, shares: np.ndarray) -> int:
    """The steps by which the joints follow their nudges, from (step, joint) positions in units of a nudge.

    It is found from how far they move and not which way, so that no wrong sign can pass for a delay.
    """
    top = shares.argmax()
    paths = [
        positions[joint * len(shares) :][: top + len(shares) * 4 // 5, joint]
        for joint in range(positions.shape[1] - 1)
    ]
    distances = np.mean([abs(path - path[0]) for path in paths], axis=0)
    if distances.max() < _FOLLOWING:
        return 0
    return max(0, int(distances.argmax() - top))


def _answers(positions: np.ndarray, shares: np.ndarray, delay: int) -> np.ndarray:
    """(nudged joint, moved joint): how far each moved with the `shares` of a nudge, beyond settling.

    Each is at whichever lag shows most, of those near `delay`.
    """
    lags = range(len(shares) // 4)
    answers = []
    for joint in range(positions.shape[1]):
        window = positions[joint * len(shares) + max(0, delay - len(lags) // 2) :][: len(shares)]
        steps = np.arange(len(window))
        models = [np.column_stack([np.roll(shares, lag)[steps], steps, steps**0]) for lag in lags]
        fits = [np.linalg.lstsq(model, window, rcond=None)[0][0] for model in models]
        answers.append(max(fits, key=np.linalg.norm))
    return np.array(answers)


def _wrong_answer(rig: LeggedRig, answers: np.ndarray, is_standing: bool) -> str:
    """What the (nudged joint, moved joint) `answers`, as shares of the nudge, show to be wrong.

    On planted feet, only a leg's last joint moves clearly more than those that it drags along.
    """
    names = rig.tree.names
    for joint in np.flatnonzero(rig.tree.ends | (not is_standing)):
        own = answers[joint, joint]
        most = abs(answers[joint]).argmax()
        if abs(answers[joint, most]) > _CLEARLY * abs(own) + _ANSWER:
            return f"{names[most]} moved when {names[joint]} was told to. Check the order of robot.joints"
        if own < -_ANSWER:
            return f"{names[joint]} moved the other way from its command"
        if own < _ANSWER and not is_standing:
            return f"{names[joint]} did not follow its command. See that its motor is on"
    return ""


def _sways(rig: LeggedRig, pose: np.ndarray) -> Iterator[np.ndarray]:
    """Targets that roll the trunk either way, and then pitch it, over feet that stay where they are."""
    feet = rig.foot_centres(pose[None])[0]
    standing = rig.foot_centres(rig.home_positions[None])[0]
    for axis in np.eye(3)[:2]:
        leaning = rig.with_feet_moved(feet + _SWAY * np.cross(axis, feet) - standing, near=pose)
        for phase in np.linspace(0, 2 * np.pi, 1 + round(_SWAYING / rig.period))[1:]:
            yield pose + np.sin(phase) * (leaning - pose)


def _imu_fault(rig: LeggedRig, states: list[LegState]) -> str:
    """Whether the orientation leans as the gyro says. A sway is too slow for a lag to matter."""
    trunks = np.vstack([state.trunk for state in states])
    up = up_in(trunks[ORIENTATION])
    said = np.cumsum(np.cross(up, trunks[SPIN]) * rig.period, axis=0)[:, :2]
    seen = up[:, :2]
    span = 2 * round(_SPAN / rig.period)
    said, seen = (each[span:] - each[:-span] for each in (said, seen))
    is_shown = np.maximum(said.std(axis=0), seen.std(axis=0) / 2) > _LEAST_LEAN
    agrees = (seen - said).var(axis=0) < 0.5 * np.maximum(said.var(axis=0), seen.var(axis=0))
    if (agrees | ~is_shown).all():
        return ""
    return (
        "as the trunk swayed, the IMU's gyro and its orientation disagreed. See that both are running and in "
        "the IMU's own axes, that the gyro is in rad/s, and that a quaternion is x, y, z, w"
    )


def _best_wiring(rig: LeggedRig, states: list[LegState]) -> Hypothesis:
    """The config's, unless another explains the motion much better."""
    span = round(_SPAN / rig.period)
    positions = _positions(states)
    spins = np.vstack([state.trunk[SPIN] for state in states])
    angles = np.cumsum(spins - spins.mean(axis=0), axis=0) * rig.period - spins * rig.period / 2
    turns = angles[span:] - angles[:-span]

    def slip(wiring: Hypothesis) -> float:
        feet = rig.foot_centres(wiring.signs * positions[:, wiring.order])
        moves = feet[span:] - feet[:-span] + np.cross(turns[:, None], feet[span:])
        return float(moves.var(axis=1).sum(axis=1).mean())

    configured, *others = _wirings(rig)
    best = min(others, key=slip)
    return best if slip(best) < _RATHER * slip(configured) else configured


def _wirings(rig: LeggedRig) -> Iterator[Hypothesis]:
    """The config's; each with one joint's sign wrong; and each with like legs exchanged in pairs."""
    tree = rig.tree
    joints = np.arange(len(tree.names))
    yield Hypothesis(joints, np.ones(len(joints)))
    legs = [
        [tree.numbers.index(body) for body in tree.lineage(foot.body) if body in tree.numbers]
        for foot in rig.feet
    ]
    for joint in itertools.chain(*legs):
        fault = f"{tree.names[joint]} seems to count the other way. Check robot.signs"
        yield Hypothesis(joints, np.where(joints == joint, -1, 1), fault)
    for places in itertools.permutations(range(len(legs))):
        moved = [(leg, legs[place]) for leg, place in zip(legs, places, strict=True) if leg != legs[place]]
        is_tried = len(legs) <= 4 or all(places[place] == leg for leg, place in enumerate(places))
        if moved and is_tried and all(len(leg) == len(other) for leg, other in moved):
            order = joints.copy()
            for leg, other in moved:
                order[leg] = other
            leg, other = moved[0]
            fault = (
                f"the legs seem to be wired in another order: {tree.names[other[-1]]} moves the leg of "
                f"{tree.names[leg[-1]]}. Check robot.joints, and robot.imu"
            )
            yield Hypothesis(order, np.ones(len(joints)), fault)
