"""The guard's rules, for a batch of simulated jointed robots."""

import math

import numpy as np

from sim2real.core.arrays import Array, push, select
from sim2real.core.robot import State
from sim2real.jointed.live import faults
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.state import JointStart
from sim2real.safety.batch import BatchRules


class JointedBatchRules(BatchRules):
    saved = ("told", "under_way", "was_trespassing")

    def __init__(self, rules: JointedRules, count: int) -> None:
        self._rules = rules
        remembered = 1 + math.ceil(rules.tracking_time / rules.period)
        self.told = np.zeros((count, remembered, len(rules.speeds)))
        """Each robot's recent commands, newest first."""
        self.under_way = np.zeros(count)
        self.was_trespassing = np.zeros(count, bool)

    def begin(self, mask: Array, placement: JointStart, state: State) -> None:
        """Only an arm with objects, or under torque control, rests for long enough to be eased in again."""
        rules = self._rules
        self.told = select(mask, state.commands[:, None], self.told)
        self.under_way = select(
            mask, 0 if rules.control == "torque" or rules.rig.objects else math.inf, self.under_way
        )
        trespassing = self._flags(faults.trespasses(rules, state.positions, state.velocities))
        self.was_trespassing = select(mask, trespassing, self.was_trespassing)

    def limit(self, requests: Array, state: State) -> Array:
        rules = self._rules
        asked, last, positions = (each.astype(float) for each in (requests, state.commands, state.positions))
        commands = rules.limited(asked, last, positions, rules.period, self.under_way)
        self.told = push(self.told, commands)
        self.under_way = self.under_way + rules.period
        return commands

    def stops(self, state: State) -> dict[int, str]:
        """A robot that begins in trespass may come back, as a live one may."""
        rules = self._rules
        trespasses = faults.trespasses(rules, state.positions, state.velocities)
        stops = {row: reason for row, reason in trespasses.items() if not self.was_trespassing[row]}
        self.was_trespassing = self._flags(trespasses)
        errors = rules.tracking_errors(self.told.swapaxes(0, 1), state.positions, state.velocities)
        tilts = rules.tilts(state)
        for row in np.flatnonzero((errors.max(axis=1) > 1) | (tilts > rules.settings.max_tilt)).tolist():
            stops[row] = rules.mishap(errors[row], tilts[row])
        return stops

    def _flags(self, by_row: dict[int, str]) -> np.ndarray:
        return np.isin(np.arange(len(self.told)), list(by_row))
