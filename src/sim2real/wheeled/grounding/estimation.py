"""The velocity that a real base is scored on: that of its poses, with their noise taken out.

A velocity from two poses has √2 · noise / period of noise. A cost that counts the steps over some speed would
count that too. So a Kalman filter runs the forward model on the commands, and estimates from the poses only
what the model misses, which changes slowly.
"""

import math

import numpy as np
from scipy.linalg import solve_discrete_are

from sim2real.core.arrays import Array, push, select
from sim2real.core.robot import Robot, RobotWrapper
from sim2real.wheeled.grounding.ensemble import NOISE_TIME, EnsembleFit
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.sensing import SensorFit

_HARDER = 2.0  # a policy's motion is missed by so much more than the test signals'
_LEAST_MISSED = 0.01  # of a large velocity
_CREDIBLE = 3.0  # standard deviations of the poses' own velocity


class EstimatedRobot(RobotWrapper):
    """Gives the sensed states with a filtered velocity. The policy still sees the poses' own, in `sensed`."""

    rig: Rig

    def __init__(self, robot: Robot, fit: EnsembleFit, sensors: SensorFit) -> None:
        """`robot` is behind a guard."""
        super().__init__(robot)
        period = self.rig.period
        physical = WheeledModel(self.rig)
        self._model = fit.model(physical, self.count, self.arrays, stochastic=False)
        self._persistence = math.exp(-period / NOISE_TIME)
        pose_noise = np.array([sensors.pose_noise, sensors.pose_noise, sensors.yaw_noise]) + 1e-7
        missed = np.maximum(_HARDER * np.array(fit.noise), _LEAST_MISSED * physical.motion_scale)
        gains = [
            kalman_gains(*each, self._persistence, period) for each in zip(missed, pose_noise, strict=True)
        ]
        self._pose_gain, self._velocity_gain = np.transpose(gains)
        self._leeway = _CREDIBLE * math.sqrt(2) * pose_noise / period
        self._history = self.arrays.zeros(self.count, fit.history_length, len(self.rig.channels))
        self._missed = np.zeros((self.count, 3))  # the velocity that the model lacks
        self._noise = np.zeros((self.count, 3))  # of the last pose
        self._sensed = robot.blank_state()
        self._estimated = self._sensed

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self._sensed = self.robot.sensed(self.robot.reset(mask, placement))
        self._history = select(mask, 0, self._history)
        self._missed = select(mask, 0, self._missed)
        self._noise = select(mask, 0, self._noise)
        self._model.begin(mask)
        self._model.synchronise(mask, 0 * self._sensed.velocity, self._history)
        self._estimated = self._sensed._replace(
            velocity=select(mask, self._sensed.velocity, self._estimated.velocity)
        )
        return self._estimated

    def step(self, command: Array) -> RobotState:
        self._sensed = self.robot.sensed(self.robot.step(command))
        guarding = self.robot.guarding()
        assert guarding
        self._history = push(self._history, self.arrays.asarray(guarding.commands))
        predicted, _ = self._model.predict(self._history, None)
        measured = self._sensed.velocity
        expected = self._persistence * self._missed
        innovation = self._noise + (measured - predicted - expected) * self.rig.period
        self._missed = expected + self._velocity_gain * innovation
        self._noise = (1 - self._pose_gain) * innovation
        # The model knows nothing of a collision or a changed floor, so the poses have the last word.
        velocity = (predicted + self._missed).clip(measured - self._leeway, measured + self._leeway)
        self._estimated = self._sensed._replace(velocity=self.arrays.asarray(velocity))
        return self._estimated

    def sensed(self, state: RobotState) -> RobotState:
        return self._sensed

    def unpause(self) -> RobotState | None:
        state = self.robot.unpause()
        self._sensed = state or self._sensed
        return state


def kalman_gains(missed: float, pose_noise: float, persistence: float, period: float) -> np.ndarray:
    """Give the steady Kalman gains on a position and on the velocity that the model misses.

    `missed` is that velocity's standard deviation, and `persistence` its correlation from step to step.
    """
    transition = np.array([[1, persistence * period], [0, persistence]])
    drive = missed / pose_noise * math.sqrt(1 - persistence**2) * np.array([[period], [1]])
    covariance = solve_discrete_are(transition.T, np.array([[1.0], [0.0]]), drive @ drive.T, np.eye(1))
    return covariance[0] / (covariance[0, 0] + 1)
