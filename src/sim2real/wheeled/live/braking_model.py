"""A model of the guard's braking, for a whole batch at once. A test holds it to `WheeledRules.limit`."""

from collections.abc import Sequence

import numpy as np

from sim2real.control.shaping import GuardModel
from sim2real.core.arrays import Array, Arrays
from sim2real.core.fusion import fused
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.rules import CLOSE_ENOUGH, WheeledRules
from sim2real.wheeled.live.sweep import Sweep
from sim2real.wheeled.rig import Rig, RobotState

_LEAST_SHARE = 0.3  # of a learner's speed
_CAUTION = 1.2  # where the model lets through a robot that takes this much longer to stop, so would the guard
_LEARNERS_CAUTION = 1.1  # a policy learns to drive at the model's very edge, which is not quite the guard's
_ALL_BUT_TOUCHING = 0.15  # metres; the guard may then limit even a turn on the spot


class BrakingModel(GuardModel):
    def __init__(
        self, rig: Rig, settings: GuardSettings, angles: Sequence[float] | np.ndarray, arrays: Arrays
    ) -> None:
        """Its ranges lie along `angles`."""
        self._drive = rig.drive
        self._xp = arrays.xp
        self._brakes = WheeledRules(rig, settings).brakes
        self._sweep = Sweep(rig.spec, angles, settings.clearance, arrays)

    def allowed(self, command: Array, sensed: RobotState) -> tuple[Array, Array]:
        return self._for_a_learner(command, sensed.velocity, sensed.scan)

    def share(self, command: Array, velocity: Array, ranges: Array, caution: float = 1.0) -> Array:
        """Give the share of each speed that the guard allows, if stops take `caution` times as long."""
        xp = self._xp
        points = self._sweep.points(ranges)
        # Speed and turn each take their own time to change. So each is also tried with the other as it is.
        present = self._drive.command_for(velocity)
        asked = self._motion(command, command)
        motions = velocity, self._motion(present, command), self._motion(command, present), asked
        going_on, swerving, hastening, wanted = (self._on_arc(each, caution, *points) for each in motions)
        wanted = xp.minimum(wanted, hastening)
        is_too_fast = (xp.minimum(going_on, swerving) < 1) & (asked[:, 0] * velocity[:, 0] > 0)
        # Its tyres may hold no harder a turn than a stop, and it then runs wide.
        held = 1 / (abs(asked[:, 0] * asked[:, 2]) / self._brakes.deceleration).clip(min=1)
        wide = self._on_arc(
            xp.stack([asked[:, 0], asked[:, 1], held * asked[:, 2]], axis=1), caution, *points
        )
        return xp.where(is_too_fast, 0, xp.minimum(wanted, xp.maximum(wide, xp.sqrt(held))))

    @fused
    def verdicts(self, command: Array, velocity: Array, ranges: Array) -> tuple[Array, Array]:
        """Give the `share` of each command, and whether it is so clear that the guard need not be asked."""
        has_room = self._sweep.gap(*self._sweep.points(ranges)) > _ALL_BUT_TOUCHING
        is_clear = self.share(command, velocity, ranges, _CAUTION) >= 1
        return self.share(command, velocity, ranges), is_clear & has_room

    def slowed(self, command: Array, share: Array) -> Array:
        return self._xp.concatenate([command[:, :-1] * share[:, None], command[:, -1:]], axis=1)

    @fused
    def _for_a_learner(self, command: Array, velocity: Array, ranges: Array) -> tuple[Array, Array]:
        """Give the slowed commands, and which the guard would have changed.

        A learner is never stopped, so it cannot count on the guard to save it, or waste episodes.
        """
        share = self.share(command, velocity, ranges, _LEARNERS_CAUTION)
        return self.slowed(command, share.clip(min=_LEAST_SHARE)), share < CLOSE_ENOUGH

    def _motion(self, with_speed: Array, with_turn: Array) -> Array:
        """The body's velocity under one command's speed and another's turn."""
        command = self._xp.concatenate([with_speed[:, :-1], with_turn[:, -1:]], axis=1)
        return self._drive.body_velocity(self._drive.motor_targets(command))

    def _on_arc(self, velocity: Array, caution: float, x: Array, y: Array) -> Array:
        """Give the share of each velocity from which it stops in time, as `Brakes.share` does for one."""
        response, deceleration = self._brakes
        speed = self._sweep.speed(velocity)
        headway = self._brakes.seconds(speed)
        clear = self._sweep.clear(velocity, caution * headway, x, y)
        seconds = clear * headway[:, 0]
        share = (
            2 * seconds / (response + self._xp.sqrt(response**2 + 2 * speed[:, 0] / deceleration * seconds))
        )
        return self._xp.where(clear < 0.999, share, 1)
