"""The guard for speed, on a batch of simulated cars. It goes by the sectors that their policies see."""

import numpy as np

from sim2real.control.shaping import GuardModel
from sim2real.core.arrays import Array, Arrays
from sim2real.safety.batch import BatchRules
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.escapes import COARSE, Escapes, FreeSpace
from sim2real.wheeled.rig import Placement, Rig, RobotState

_LEARNERS_CAUTION = 1.05  # a policy learns to drive at the model's very edge, which is not quite the guard's


class EscapeModel(GuardModel):
    """The guard for speed as training sees it, on coarse escapes and the policy's own sectors."""

    def __init__(
        self, rig: Rig, settings: GuardSettings, arrays: Arrays, caution: float = _LEARNERS_CAUTION
    ) -> None:
        self._xp = arrays.xp
        self.escapes = Escapes(rig, settings, COARSE, arrays, caution)
        self._edges = arrays.asarray(np.convolve(rig.ray_angles, [0.5, 0.5], "valid"))

    def allowed(self, command: Array, sensed: RobotState) -> tuple[Array, Array]:
        """Give the limited commands, and where the guard stepped in or the car corners too hard for it."""
        command, steps_in = self.escapes.limit(command, sensed.velocity, self.room(sensed))
        cornering = abs(sensed.velocity[:, 0] * sensed.velocity[:, 2])
        return command, steps_in | (cornering > self.escapes.handling.cornering)

    def room(self, sensed: RobotState, berth: float = 0.0) -> FreeSpace:
        """Find the free space from the sectors' ranges.

        Along a wall, a sector's nearest return lies at its edge with the nearer of its neighbours.
        """
        at_edges = self._xp.maximum(sensed.scan[:, 1:], sensed.scan[:, :-1])
        return self.escapes.room(at_edges, self._edges, sensed.velocity[:, 0], berth)


class RacingBatchRules(BatchRules):
    saved = ("last_speed",)

    def __init__(self, rig: Rig, settings: GuardSettings) -> None:
        self._drive = rig.drive
        self._scale = np.array([settings.speed_scale or 1.0, 1.0], np.float32)
        self._model = EscapeModel(rig, settings, Arrays(), caution=1.0)
        self._most_gain = (settings.max_acceleration or np.inf) * rig.period
        self.last_speed = np.zeros(1, np.float32)

    def begin(self, mask: Array, placement: Placement, state: RobotState) -> None:
        self.last_speed = np.where(mask, 0, self.last_speed)

    def limit(self, requests: Array, state: RobotState) -> Array:
        asked = self._scale * self._drive.clamp(requests)
        asked[:, 0] = np.minimum(asked[:, 0], self.last_speed.clip(min=0) + self._most_gain)
        commands, _ = self._model.allowed(asked, state)
        commands = self._drive.clamp(commands)
        self.last_speed = commands[:, 0]
        return commands

    def stops(self, state: RobotState) -> dict[int, str]:
        return {}
