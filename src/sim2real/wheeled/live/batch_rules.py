"""The guard's rules, for a batch of simulated bases."""

import numpy as np

from sim2real.core.arrays import Array, Arrays, select
from sim2real.safety.batch import BatchRules
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.braking_model import BrakingModel
from sim2real.wheeled.live.lookouts import POOLED_ANGLES, Lookout
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.rig import Placement, Rig, RobotState


class WheeledBatchRules(BatchRules):
    """Limits a batch's commands. Only robots that are not plainly clear go to the live guard's `limit`."""

    saved = ("last", "was_outside", "lookout")

    def __init__(
        self, rig: Rig, count: int, settings: GuardSettings, lookout: Lookout, most_checked: int | None = None
    ) -> None:
        """Where more than `most_checked` robots are near obstacles at once, the model brakes the rest."""
        self._model = BrakingModel(rig, settings, POOLED_ANGLES, Arrays())
        self._most_checked = count if most_checked is None else most_checked
        self._random = np.random.default_rng(0)
        self._rules = WheeledRules(rig, settings)
        self._fence = (settings.geofence or np.inf) / 2
        self.lookout = lookout
        self.resumable = lookout.resumable
        self.last = np.zeros((count, len(rig.channels)))
        self.was_outside = np.zeros(count, bool)

    def begin(self, mask: Array, placement: Placement, state: RobotState) -> None:
        self.last = select(mask, 0, self.last)
        self.was_outside = select(mask, self._is_outside(state), self.was_outside)
        self.lookout.begin(mask, placement)

    def rearrange(self, obstacles: Array) -> None:
        self.lookout.rearrange(obstacles)

    def limit(self, requests: Array, state: RobotState) -> Array:
        rules = self._rules
        commands, is_free, is_near = rules.in_the_open(requests, self.last, state, self.lookout.look(state))
        commands = commands.astype(float)
        near = np.flatnonzero(is_free & is_near)
        if self.lookout.ranges is not None and len(near) > 1:
            near = self._rows_to_check(near, commands, state.velocity, self.lookout.ranges)
        for row in [*np.flatnonzero(~is_free), *near]:
            around = self.lookout.with_obstacles(row, _surroundings(state, row))
            request = tuple(requests[row].tolist())
            commands[row] = rules.limit(request, tuple(self.last[row].tolist()), rules.period, around)
        self.last = commands
        return commands

    def stops(self, state: RobotState) -> dict[int, str]:
        is_outside = self._is_outside(state)
        rows = np.flatnonzero(is_outside & ~self.was_outside).tolist()
        self.was_outside = is_outside
        return {row: self._rules.trespass(_surroundings(state, row)) for row in rows}

    def _rows_to_check(
        self, rows: np.ndarray, commands: np.ndarray, velocity: np.ndarray, ranges: np.ndarray
    ) -> np.ndarray:
        """Give those of `rows` that need the guard's own check, up to `most_checked`.

        The commands of any more are slowed in place, by the braking model.
        """
        shares, is_clear = self._model.verdicts(commands.astype(np.float32), velocity, ranges)
        checked, rest = np.split(self._random.permutation(rows[~is_clear[rows]]), [self._most_checked])
        commands[rest] = self._model.slowed(commands[rest], shares[rest])
        return checked

    def _is_outside(self, state: RobotState) -> np.ndarray:
        return abs(state.pose[:, :2]).max(axis=1) > self._fence


def _surroundings(state: RobotState, row: int) -> Surroundings:
    return Surroundings(
        tuple(state.pose[row].tolist()), tuple(state.velocity[row].tolist()), np.zeros(0, complex)
    )
