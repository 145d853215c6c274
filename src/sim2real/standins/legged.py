"""The stand-in for a robot on legs, hung or on its feet."""

import numpy as np

from sim2real.core.arrays import Array
from sim2real.jointed.legged.rig import HungRig, LeggedRig
from sim2real.jointed.legged.simulator import OnFeet, noisy
from sim2real.jointed.rotations import UPRIGHT
from sim2real.jointed.settings import SimSettings, StandinSettings
from sim2real.jointed.state import JointState
from sim2real.standins.jointed import JointStandin


class HungStandin(JointStandin):
    """A stand-in with an IMU, on a trunk that is held still."""

    rig: HungRig
    rate = 200.0

    def step(self, command: Array) -> JointState:
        state = super().step(command)
        self.imu = self.rig.imu_reading(self._trunk_shown())
        """Each one's orientation and angular velocity, in the IMU's own axes."""
        self._log("imu", self.imu)
        return state

    def _trunk_shown(self) -> np.ndarray:
        still = np.tile(np.concatenate([np.zeros(3), UPRIGHT, np.zeros(6)]), (self.count, 1))
        return noisy(still, (self._settings.tilt_noise, self._settings.gyro_noise), self.arrays)


class LeggedStandin(OnFeet, HungStandin):
    rig: LeggedRig

    def __init__(self, rig: LeggedRig, count: int, settings: StandinSettings, sim: SimSettings) -> None:
        super().__init__(rig, count, settings, sim)
        self._set_down(np.full(count, settings.floor_friction), settings.tilt_noise, settings.gyro_noise)

    def hold_upright(self) -> None:
        """Put each trunk back upright and at rest, at the height that it has."""
        self.bodies.trunk[:, 3:] = np.append(UPRIGHT, np.zeros(6))
        self._engine.place(np.arange(self.count), self.bodies, self._engine.passive())

    def _trunk_shown(self) -> np.ndarray:
        return self.shown.trunk
