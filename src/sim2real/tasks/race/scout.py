"""The first laps of a car that has no policy yet, which are its first recording."""

import math

import numpy as np

from sim2real.core.arrays import Arrays
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.racing_batch import EscapeModel
from sim2real.wheeled.rig import Rig, RobotState

_WARM_UP = 20.0  # seconds, in which it works up to its top speed
_SLOWEST = 0.3  # of that
_HOLD = (0.8, 2.5)  # seconds for each speed
_BRAKE_TEST = 0.5  # seconds
_WEAVE = (0.2, 0.6)  # seconds for each swerve
_BERTH = 0.25  # metres, beyond the guard's clearance
_LOOK_AHEAD = 3.0  # metres
_PURSUIT = 0.5  # seconds


class Scout:
    """A follow-the-gap driver. It also brakes and weaves, so that the log shows how the car handles."""

    def __init__(self, rig: Rig, settings: GuardSettings, top_speed: float, seed: int) -> None:
        self._model = EscapeModel(rig, settings, Arrays())
        self._handling = self._model.escapes.handling
        self._top_speed = min(top_speed, self._handling.top_speed)
        self._period = rig.period
        self._generator = np.random.default_rng(seed)
        self._clock = 0.0
        self._next_speed = 0.0
        self._next_swerve = 0.0
        self._speed_share = 0.0
        self._swerve = 0.0

    def command(self, sensed: RobotState) -> np.ndarray:
        """A (1, 2) speed and steering angle."""
        self._draw_signals()
        escapes = self._model.escapes
        room = self._model.room(sensed, _BERTH)
        best = (room.ahead[0].clip(max=_LOOK_AHEAD) - 0.3 * abs(escapes.bearings)).argmax()
        speed = max(float(sensed.velocity[0, 0]), 1.0)
        curvature = 2 * math.sin(escapes.bearings[best]) / (0.6 + _PURSUIT * speed)

        cornering = self._handling.cornering
        warmed = min(1.0, 0.4 + 0.6 * self._clock / _WARM_UP)
        wanted = self._top_speed * warmed * self._speed_share
        wanted = min(wanted, math.sqrt(cornering / max(abs(curvature), 1e-3)))
        if room.beside[0] > _BERTH:
            curvature += self._swerve * min(warmed * cornering / speed**2, self._handling.curvature)
        return np.array([[wanted, escapes.steering_for(np.array(curvature))]], np.float32)

    def _draw_signals(self) -> None:
        generator = self._generator
        self._clock += self._period
        if self._clock > self._next_speed:
            tests_brakes = self._speed_share == 1 and generator.random() < 0.6
            self._next_speed = self._clock + (_BRAKE_TEST if tests_brakes else generator.uniform(*_HOLD))
            self._speed_share = 0.05 if tests_brakes else min(1.0, generator.uniform(_SLOWEST, 2.0))
        if self._clock > self._next_swerve:
            self._next_swerve = self._clock + generator.uniform(*_WEAVE)
            self._swerve = generator.uniform(-1, 1)
