"""Prove an arm's model before anything trusts it.

Encoders cannot show a wrong sign or zero, until the arm touches something where the model has it clear.
So the arm goes slowly to poses that are clear by the model, and in which an arm with such a fault would touch
the table, itself or an end stop. Each that it reaches untouched rules those faults out.
"""

import logging

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.jointed.clearances import NEAR, Miscalibrations
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.slow_moves import SlowMoves, Unproved
from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.jointed.rig import JointRig

log = logging.getLogger(__name__)

_FELT = 0.02  # metres that an arm would have pressed into something, before a touch is sure to show
_SURELY_FELT = 1.5 * _FELT  # to aim for, since the joints lag
_A_LITTLE = 0.3  # rad, at most, of each joint's first move
_GRAZING = 0.012  # metres, within which a suspect may be touching
_NO_MOVE = 0.03  # rad
_LEAD_IN = 0.8  # seconds of slow motion before anything may be touched, and of backing away afterwards
_CANDIDATES = 256  # poses to choose each probe from
_PROBING = 45.0  # seconds, after which no further probe begins
_ON_THE_WAY = 24  # poses of a move that are tried
_HOLDING = 1.5  # seconds, under torque control
_MISJUDGED_WEIGHT = 0.6  # of the model's


def prove_model(robot: LiveRobot, rules: JointedRules, spread: float) -> Miscalibrations:
    """Prove it within `spread` (rad) of home. Raises `Unproved` at a touch.

    Gives the faults that are not ruled out, and that would matter there.
    """
    log.info("First contact: proving the model with slow moves, one joint at a time.")
    if rules.rig.control == "torque":
        return _prove_by_holding(robot, rules)
    return _Probes(robot, rules, spread).run()


def explained(failure: Unproved, rig: JointRig) -> str:
    """What went wrong, with any wrong sign that would have had the arm touch something just there."""
    suspects = Miscalibrations.of(rig)
    touches = abs(suspects.depths(failure.positions[None])[:, 0]) < NEAR
    names = np.array(rig.tree.names)[(suspects.signs[touches] < 0).any(axis=0)]
    hint = f" That would fit a wrong sign of {' or '.join(names)}." if len(names) else ""
    cures = (
        "Check robot.signs, robot.zeros, robot.table and the order of robot.joints, and that its way is clear"
    )
    return f"{failure}.{hint} {cures}"


class _Probes:
    def __init__(self, robot: LiveRobot, rules: JointedRules, spread: float) -> None:
        self._robot = robot
        assert isinstance(robot.rig, JointRig)
        rig = robot.rig  # with the true table, where the rules may keep above its objects
        self._rig = rig
        self._moves = SlowMoves(robot, rules)
        self._rules = rules
        self._box = rig.box(spread)
        self._generator = np.random.default_rng(0)
        self._suspects = Miscalibrations.of(rig)

    def run(self) -> Miscalibrations:
        start = self._moves.target
        low, high = self._box
        anywhere = self._generator.uniform(low, high, (2 * _CANDIDATES, len(start)))
        unfolding = np.linspace(start, self._rig.home_positions, _ON_THE_WAY)
        poses = np.vstack([anywhere, unfolding, self._candidates()])
        self._suspects = self._suspects.only(self._suspects.depths(poses).max(axis=1) > -NEAR)
        self._rule_out(self._moves.positions)
        for joint in np.flatnonzero(self._rig.tree.column("max_effort"))[::-1]:  # the lightest first
            self._nudge(joint)
        # An arm that lies folded, outside the space that it will work in, is left unfolded.
        end = start if (start == start.clip(*self._box)).all() else self._rig.home_positions
        self._approach(end)
        deadline = self._robot.transport.now() + _PROBING
        failures = 0
        while self._robot.transport.now() < deadline and failures < 2:
            goal = self._best_probe()
            if goal is None:
                break
            count = len(self._suspects)
            self._approach(goal, is_a_probe=True)
            if len(self._suspects) == count:
                failures += 1
        self._approach(end)
        return self._suspects

    def _nudge(self, joint: int) -> None:
        """Move a joint a little and back, the safer way, to see that it is the one that answers."""
        here = self._moves.target
        step = _A_LITTLE * self._rig.radian[joint]
        ends = [self._furthest(here, _with(here, joint, here[joint] + way)) for way in (step, -step)]
        ends = [end for end in ends if abs(end - here)[joint] > step / 2]
        if ends:
            safest = ends[self._risks(np.array(ends)).argmin()]
            self._moves.feel(joint, safest[joint], recoil=step, until_under_way=True)

    def _best_probe(self) -> np.ndarray | None:
        """The pose that rules out the most suspects for its time, if any does."""
        here = self._moves.target
        goals = self._candidates()
        seconds = (abs(goals - here) / self._moves.speeds(here) + _LEAD_IN * (goals != here)).sum(axis=1)
        worth = self._suspects.likelihoods @ (self._depths(goals) > _SURELY_FELT) / (1 + seconds)
        return goals[worth.argmax()] if worth.any() else None

    def _candidates(self) -> np.ndarray:
        """Poses that are clear by the model. Each leaves most joints where they are, to save time."""
        here = self._moves.target
        shape = (3 * _CANDIDATES, len(here))
        low, high = self._box
        anywhere = low + (high - low) * self._generator.uniform(-0.3, 1.3, shape).clip(0, 1)
        is_moved = self._generator.random(shape).argsort() < self._generator.integers(1, 4, (shape[0], 1))
        poses = np.where(is_moved, anywhere, here)
        return np.vstack([here, poses[self._rules.intrusion(poses) == 0][:_CANDIDATES]])

    def _approach(self, goal: np.ndarray, is_a_probe: bool = False) -> None:
        """Move each joint in turn towards `goal`, the safest first. One that stops short goes again."""
        turns = np.zeros(len(goal))
        for _ in range(2 * len(goal)):
            here = self._moves.target
            wishes = np.where(np.eye(len(here), dtype=bool), goal, here)
            ends = np.array([self._without_grazing(here, self._furthest(here, wish)) for wish in wishes])
            can_move = (abs(np.diag(ends) - here) > _NO_MOVE * self._rig.radian) & (turns < 2)
            is_spent = is_a_probe and not (self._depths(goal[None]) > _SURELY_FELT).any()
            if is_spent or not can_move.any():
                return
            choices = np.flatnonzero(can_move & (turns == turns[can_move].min()))
            joint = choices[self._risks(ends[choices]).argmin()]
            self._move(joint, ends[joint, joint])
            turns[joint] += 1

    def _without_grazing(self, here: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The last pose on the way to `end` in which no wrong sign would touch too lightly to be felt."""
        line = np.linspace(here, end, _ON_THE_WAY)
        depths = self._depths(line)[(self._suspects.signs < 0).any(axis=1)]
        grazes = (depths > np.maximum(depths[:, :1], -_GRAZING)) & (depths < _SURELY_FELT)
        return line[np.flatnonzero(~grazes.any(axis=0))[-1]]

    def _furthest(self, here: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The last pose on the straight way to `end` that the guard would allow."""
        low, high = self._rig.limits
        line = np.linspace(here, end, _ON_THE_WAY).clip(np.minimum(low, here), np.maximum(high, here))
        is_blocked = np.diff(self._rules.intrusion(line)) > 0
        return line[is_blocked.argmax() if is_blocked.any() else -1]

    def _move(self, joint: int, to: float) -> None:
        """Briskly as far as no suspect comes nearer to anything, and from there on slowly."""
        here = self._moves.target
        line = np.linspace(here, _with(here, joint, to), _ON_THE_WAY)
        depths = self._depths(line)
        is_risky = (depths > depths[:, :1].clip(min=-NEAR)).any(axis=0)
        if not is_risky.any():
            return self._moves.go(joint, to)
        lead_in = _LEAD_IN * self._moves.speeds(here)[joint]
        clear_way = line[is_risky.argmax() - 1, joint] - here[joint]
        if abs(clear_way) > 2 * lead_in:
            self._moves.go(joint, here[joint] + clear_way - np.sign(clear_way) * lead_in)
        # Some suspect may end in a touch too shallow to feel, which must not last.
        may_graze = (depths[:, -1] > np.maximum(depths[:, 0], -_GRAZING)) & (depths[:, -1] < _SURELY_FELT)
        reached = self._moves.feel(joint, to, recoil=lead_in if may_graze.any() else 0.0)
        self._rule_out(reached)

    def _depths(self, targets: np.ndarray) -> np.ndarray:
        """Of each suspect at each of the targets, if the arm sags there as it does now."""
        return self._suspects.depths(targets + self._moves.positions - self._moves.target)

    def _risks(self, poses: np.ndarray) -> np.ndarray:
        return self._suspects.likelihoods @ self._depths(poses).clip(min=-NEAR)

    def _rule_out(self, reached: np.ndarray) -> None:
        """Those that would have touched something, to be where the arm has been."""
        self._suspects = self._suspects.only(self._suspects.depths(reached[None])[:, 0] < _FELT)


def _with(pose: np.ndarray, joint: int, position: float) -> np.ndarray:
    return np.where(np.arange(len(pose)) == joint, position, pose)


def _prove_by_holding(robot: LiveRobot, rules: JointedRules) -> Miscalibrations:
    """Prove an arm under torque control by the weight that the guard's hold must bear.

    A torque loop at this rate is too soft to feel a touch.
    """
    rig = rules.rig
    start = robot.unpause()
    for _ in range(round(_HOLDING / rig.period)):
        state = robot.drive(0 * start.commands)  # which asks the guard to hold it
    weight = dynamics_at(rig.tree, state.positions[0]).holding_torques
    drift = abs(state.positions - start.positions)[0] / rig.radian
    if drift.max() > rules.settings.tracking_error and rig.top_efforts(None).all() and weight.any():
        borne = float(state.commands[0] @ weight / (weight @ weight))
        expected = 0.0 if rig.spec.gravity_compensated else 1.0
        if abs(borne - expected) > _MISJUDGED_WEIGHT:
            raise Unproved(
                f"to hold the arm took {borne:.0%} of its model's weight, and not "
                f"{expected:.0%}. Check robot.gravity_compensated, and the model's masses",
                state.positions[0],
            )
    suspects = Miscalibrations.of(rig)
    is_open = suspects.depths(state.positions)[:, 0] < _FELT
    return suspects.only(is_open & ~suspects.is_far_out)
