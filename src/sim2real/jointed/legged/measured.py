"""Simulated legs, scored as a live robot's are: by leg odometry."""

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.robot import Robot
from sim2real.jointed.legged.rig import ORIENTATION, SPIN, LeggedRig, LegState
from sim2real.jointed.measured import MeasuredJoints


class MeasuredLegs(MeasuredJoints):
    rig: LeggedRig

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._places = np.zeros((self.count, 2))

    def step(self, command: Array) -> LegState:
        state = super().step(command)
        self._places = state.trunk[:, :2]
        return state

    def _measured(self, sensed: LegState) -> LegState:
        return self.rig.estimated(
            sensed, np.hstack([sensed.trunk[ORIENTATION], sensed.trunk[SPIN]]), self._places
        )
