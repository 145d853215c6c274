"""The room that `navigate` is trained to keep: more than the guard asks, since its worlds are tight.

A policy that has never been slowed by the guard gets stuck when it is. So every robot in training pays
`task.rewards.haste` for going faster than its headway allows, and half of them are also slowed.
"""

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.core.fusion import fused
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.live.sweep import Sweep
from sim2real.wheeled.spec import RobotSpec

CLEARANCE = 0.05
"""The room to keep around the body, which is the guard's usual (m)."""

_CREEP = 0.1  # m/s, below which it may turn as it likes


class HeadwayLimiter:
    def __init__(self, settings: TaskSettings, spec: RobotSpec, arrays: Arrays) -> None:
        self._seconds = settings.headway
        self._top_speed = min(spec.max_speed, settings.max_speed or np.inf)
        self._drive = spec.kinematics
        self._xp = arrays.xp
        self._sweep = Sweep(spec, geometry.fan(settings.sectors), CLEARANCE, arrays)

    @fused
    def allowed(self, command: Array, velocity: Array, ranges: Array) -> Array:
        """Slow each command to what keeps `task.headway` clear.

        A robot that is already too fast brakes fully, and on its own arc if a swerve would be worse.
        """
        xp = self._xp
        asked = self._drive.body_velocity(self._drive.motor_targets(command))
        x, y = self._sweep.points(ranges)
        swerve = xp.concatenate([velocity[:, :2], asked[:, 2:]], axis=1)
        going_on, swerving, wanted = (self._clear(each, x, y) for each in (velocity, swerve, asked))
        keeps_its_arc = (swerving < going_on) & (abs(velocity[:, 0]) > _CREEP)
        is_braking = (xp.minimum(going_on, swerving) < 1) & (asked[:, 0] * velocity[:, 0] > 0)
        speeds = command[:, :-1] * xp.where(keeps_its_arc | is_braking, 0, wanted)[:, None]
        return xp.concatenate([speeds, xp.where(keeps_its_arc[:, None], 0, command[:, -1:])], axis=1)

    def _clear(self, velocity: Array, x: Array, y: Array) -> Array:
        headway = self._seconds * (1 + self._sweep.speed(velocity) / self._top_speed) / 2
        return self._sweep.clear(velocity, headway, x, y)
