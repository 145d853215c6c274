"""Move one joint of an arm so slowly that a touch does no harm, and feel for one with the encoders alone."""

import math
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.jointed.live.rules import JointedRules

TOUCHING_SPEED = 0.075  # m/s, of the furthest point of the arm
_FASTEST = 0.3  # rad/s
_BRISKLY = 4.0  # times as fast, where nothing can be touched
_FOLLOWING = 5.0  # 1/s, under velocity control
_WINDOW = 0.24  # seconds over which motion is compared with what was asked
_TOUCH = 0.008  # metres by which the links fall short of that, or are pushed aside
_UP_TO_SPEED = 0.5  # of the speed that is asked
_SETTING_OFF = 1.5  # seconds within which a joint must be up to speed
_STICKING = 0.22  # rad of its target's travel, likewise
_WRONG_WAY = 0.04  # rad
_SETTLING = 1.0  # seconds, at most, after a move
_BACKING = 0.8  # seconds of a move that are undone at a touch
_AHEAD = 0.03  # rad, over which the guard must allow a move to go on
_HEADROOM = 1.4  # times a move's speed, which the guard must allow under velocity control


class Unproved(Exception):
    """The arm did not do as its model says, at those `positions`."""

    def __init__(self, reason: str, positions: np.ndarray) -> None:
        super().__init__(reason)
        self.positions = positions


class SlowMoves:
    """A touch stops the joint that moves, or pushes the others aside. Either shows within a few tenths of a
    second, once the joint's own lag and friction are behind it."""

    def __init__(self, robot: LiveRobot, rules: JointedRules) -> None:
        self._robot = robot
        self._rules = rules
        rig = rules.rig
        self._rig = rig
        self._window = max(2, round(_WINDOW / rig.period))
        state = robot.unpause()
        self.positions: np.ndarray = state.positions[0].astype(float)
        self.target = state.commands[0].astype(float) if rig.control == "position" else self.positions
        """Where the joints have been told to be."""
        at_rest = np.array([self._step(self.target) for _ in range(2 * self._window)])
        self._noise = 3 * np.diff(at_rest[self._window :], axis=0).std(axis=0)
        robot.pause()

    def speeds(self, pose: np.ndarray) -> np.ndarray:
        """Of each joint, at which no part of the arm is faster than a light touch allows."""
        slowest = np.minimum(_FASTEST * self._rig.radian, self._rules.speeds / 2)
        return np.minimum(TOUCHING_SPEED / self._rig.levers(pose), slowest)

    def go(self, joint: int, to: float) -> None:
        """Move a joint briskly, where nothing can be touched."""
        speed = min(_BRISKLY * self.speeds(self.positions)[joint], self._rules.speeds[joint] / 2)
        for target in self._targets(joint, to, speed):
            self._step(target)
        self._settle()

    def feel(self, joint: int, to: float, recoil: float, until_under_way: bool = False) -> np.ndarray:
        """Move a joint slowly, and at once back by up to `recoil`. Gives the furthest positions.

        Raises `Unproved` at a touch, or if the joint does not follow, having backed off.
        """
        period = self._rig.period
        speed = self.speeds(self.positions)[joint]
        levers = self._rig.levers(self.positions)
        sign = np.sign(to - self.target[joint])
        half = self._window // 2
        targets = [self.target]
        path = [self.positions] * self._window
        top_speed = 0.0
        steps_under_way = 0
        for target in self._targets(joint, to, speed):
            targets.append(target)
            path.append(self._step(target))
            lately = sign * (path[-1] - path[-1 - half])[joint] - self._noise[joint]
            top_speed = min(speed, max(top_speed, lately / (half * period)))
            if top_speed > _UP_TO_SPEED * speed:
                steps_under_way += 1
            elif (
                self._is_overdue(targets, joint)
                or sign * (path[0] - path[-1])[joint] > _WRONG_WAY * self._rig.radian[joint]
            ):
                self._back_off(targets, self._why_it_stuck(joint, path[-1] - path[0], sign))
            # The others should stand still. The joint itself should keep the speed that it has had.
            upset = abs(path[-1] - path[-1 - self._window])
            steps = min(steps_under_way, self._window)
            upset[joint] = top_speed * steps * period - sign * (path[-1] - path[-1 - steps])[joint]
            if levers @ (upset - self._noise).clip(min=0) > _TOUCH:
                is_own = steps_under_way or abs(path[-1] - path[0]).argmax() == joint
                touch = f"the arm touched something as {self._rig.tree.names[joint]} moved"
                self._back_off(
                    targets, touch if is_own else self._why_it_stuck(joint, path[-1] - path[0], sign)
                )
            if until_under_way and steps_under_way > half:
                break
        reached = self.target[joint]
        self.go(joint, np.clip(targets[0][joint], reached - recoil, reached + recoil))
        return path[-1]

    def _targets(self, joint: int, to: float, speed: float) -> Iterator[np.ndarray]:
        """One for each step, as far as the guard allows. One that it held back would feel like a touch."""
        self._robot.unpause()  # planning took a while
        start = self.target
        way = np.sign(to - start[joint]) * np.eye(len(start))[joint]
        distance = abs(to - start[joint])
        for gone in np.linspace(0, distance, 1 + math.ceil(distance / (speed * self._rig.period)))[1:]:
            ahead = min(_AHEAD * self._rig.radian[joint], distance - gone + speed * self._rig.period)
            if not self._may_go_on(ahead * way, speed * way):
                return
            yield start + gone * way

    def _may_go_on(self, step: np.ndarray, velocities: np.ndarray) -> bool:
        if self._rig.control == "velocity":
            asked = _HEADROOM * velocities
            return bool(np.allclose(self._rules.safe_velocities(asked[None], self.positions[None]), asked))
        here = np.array([self.target, np.where(step, self.target, self.positions), self.positions])
        return bool(self._rules.allows(here, here + step).all())

    def _is_overdue(self, targets: list[np.ndarray], joint: int) -> bool:
        asked = abs(targets[-1] - targets[0])[joint] / self._rig.radian[joint]
        seconds = len(targets) * self._rig.period
        return bool(seconds > _SETTING_OFF or (asked > _STICKING and seconds > _SETTING_OFF / 2))

    def _why_it_stuck(self, joint: int, moved: np.ndarray, sign: float) -> str:
        names = self._rig.tree.names
        most = int(abs(moved / self._rig.radian).argmax())
        if abs(moved[most]) < _WRONG_WAY / 2 * self._rig.radian[most] or (
            most == joint and sign * moved[joint] > 0
        ):
            return f"{names[joint]} did not follow its command. Its motor may be off, or something holds it"
        if most == joint:
            return f"{names[joint]} moved the other way from its command"
        return f"{names[most]} moved when {names[joint]} was told to"

    def _settle(self) -> None:
        """Hold the target until the joints rest, so that the next move's signs are its own."""
        path = [self.positions, self._step(self.target), self._step(self.target)]
        levers = self._rig.levers(self.positions)
        while len(path) * self._rig.period < _SETTLING:
            creeping = levers @ (abs(path[-1] - path[-3]) - self._noise).clip(min=0) / (2 * self._rig.period)
            if creeping < TOUCHING_SPEED / 6 and len(path) * self._rig.period > _WINDOW:
                break
            path.append(self._step(self.target))
        self._robot.pause()

    def _back_off(self, targets: list[np.ndarray], reason: str) -> NoReturn:
        touched_at = self.positions
        away = targets[max(0, len(targets) - 1 - round(_BACKING / self._rig.period))]
        for _ in range(2 * self._window):
            self._step(away, is_sudden=True)
        raise Unproved(reason, touched_at)

    def _step(self, target: np.ndarray, is_sudden: bool = False) -> np.ndarray:
        command = target
        if self._rig.control == "velocity":
            feedforward = 0 if is_sudden else (target - self.target) / self._rig.period
            command = feedforward + _FOLLOWING * ((target if is_sudden else self.target) - self.positions)
        self.target = target
        self.positions = self._robot.drive(command[None]).positions[0].astype(float)
        return self.positions
