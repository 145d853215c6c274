"""Robots behind the guard: any, and a batch that is simulated in this process."""

import logging
from abc import ABC
from typing import ClassVar

import numpy as np

from sim2real.core.arrays import Array, select
from sim2real.core.robot import Guarding, RealRobot, Robot, RobotWrapper, Start, State, Traffic
from sim2real.safety.batch import BatchRules

log = logging.getLogger(__name__)

_ROUNDING = 1e-4  # of a command, in its own units


class GuardedRobot(RealRobot, ABC):
    """A robot that tells what its guard did in each step."""

    plays_episodes = False
    """Whether a task is playing on it, whose episode a stop can end."""
    _guarding: Guarding | None = None

    def guarding(self) -> Guarding | None:
        return self._guarding

    def _note_step(self, requests: Array, commands: Array, stopped: Array) -> None:
        changed = ~(abs(commands - requests) <= _ROUNDING).all(axis=1)
        self._guarding = Guarding(commands, changed, stopped)


class GuardedBatch(RobotWrapper, GuardedRobot):
    """Simulated robots with the guard's rules in line, as a node for each would take minutes."""

    saved: ClassVar[tuple[str, ...]] = ("robot", "rules", "seen")

    def __init__(self, robot: Robot, rules: BatchRules, is_quiet: bool = False) -> None:
        super().__init__(robot)
        self.rules = rules
        self.seen = robot.blank_state()
        self._has_told = is_quiet

    @property
    def resumable(self) -> bool:
        return self.robot.resumable and self.rules.resumable

    @property
    def traffic(self) -> Traffic | None:
        return self.robot.traffic if isinstance(self.robot, RealRobot) else None

    @traffic.setter
    def traffic(self, traffic: Traffic | None) -> None:
        assert isinstance(self.robot, RealRobot)
        self.robot.traffic = traffic

    def reset(self, mask: Array, placement: Start) -> State:
        state = self.robot.reset(mask, placement)
        self.seen = self.robot.sensed(state)
        self.rules.begin(mask, placement, self.seen)
        return state

    def rearrange(self, obstacles: Array) -> None:
        self.robot.rearrange(obstacles)
        self.rules.rearrange(obstacles)

    def step(self, command: Array) -> State:
        is_finite = np.isfinite(command).all(axis=1)
        requests = select(is_finite, command, self.rig.safe_command(self.seen))
        limited = self.rules.limit(requests, self.seen).astype(command.dtype)
        state = self.robot.step(limited)
        self.seen = self.robot.sensed(state)
        stops = self.rules.stops(self.seen)
        stops |= dict.fromkeys(np.flatnonzero(~is_finite).tolist(), "the command is not finite")
        if stops:
            self._tell_of(next(iter(stops.values())))
        self._note_step(command, limited, np.isin(np.arange(self.count), list(stops)))
        return state

    def guarding(self) -> Guarding | None:
        return self._guarding

    def _tell_of(self, reason: str) -> None:
        """Log the first stop.

        Test signals go on, as they have no episode to end and nothing can come to harm.
        """
        if self._has_told:
            return
        self._has_told = True
        if self.plays_episodes:
            log.info("The guard ended a simulated episode: %s", reason)
        else:
            log.warning("The guard would have stopped a live robot here: %s", reason)
