"""Simulated legs, scored as a live robot's are: by leg odometry."""

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.robot import Robot
from sim2real.jointed.legged import odometry
from sim2real.jointed.legged.rig import LeggedRig, LegState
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
        return odometry.estimated_state(self.rig, sensed, odometry.imu_of(sensed.trunk), self._places)
