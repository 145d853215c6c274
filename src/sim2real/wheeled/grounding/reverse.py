"""Grounding the other way round: make the robot move as the simulator would."""

import math

import numpy as np

from sim2real.core.arrays import Array, push, select
from sim2real.core.robot import Robot, RobotWrapper
from sim2real.wheeled.grounding.delay import Delay
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.physical import WheeledModel, as_arrays
from sim2real.wheeled.rig import Placement, Rig, RobotState

_POINTS = 7  # along each channel of the grid that is searched
_ZOOMS = (1, 1 / 4, 1 / 16)
_SETTLING = 0.15  # seconds that a command has, after it arrives, to give the wanted motion
_BIAS_TIME = 1.0  # seconds
_MOST_BIAS = 0.05  # of the limits, so that a robot which is held back is not driven much harder


class CorrectedRobot(RobotWrapper):
    """Sends the command that, by the physical fit, soonest gives the motion that was asked for.

    It undoes gains, dead band and much of the lag, and allows for a small steady error of the fit. Nothing
    can undo delay.
    """

    saved = ("robot", "model_state", "history", "bias")
    rig: Rig

    def __init__(self, robot: Robot, fit: EnsembleFit) -> None:
        super().__init__(robot)
        model = WheeledModel(self.rig)
        width = len(self.rig.channels)
        self._physics = model.physics(as_arrays(fit.parameters), fit.exact)
        self._delay = Delay(self._physics.delays, self.rig.period, fit.history_length)
        self._horizon = math.ceil((fit.parameters["delay"] + _SETTLING) / self.rig.period)
        self._grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, _POINTS)] * width), axis=-1).reshape(-1, width)
        self.bias = np.zeros((self.count, width))
        """How much more it has lately moved than the fit says, as a command."""
        self.model_state = np.zeros((self.count, self._physics.state_size))
        self.history = np.zeros((self.count, fit.history_length, width))

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self.model_state = select(mask, 0, self.model_state)
        self.history = select(mask, 0, self.history)
        self.bias = select(mask, 0, self.bias)
        return self.robot.reset(mask, placement)

    def step(self, command: Array) -> RobotState:
        drive = self.rig.drive
        best = np.zeros(command.shape)
        for zoom in _ZOOMS:
            candidates = drive.clamp(best[:, None] + zoom * self._grid * drive.limits)
            miss = (self._outcome(candidates) + (self.bias - command)[:, None]) / drive.limits
            best = candidates[np.arange(self.count), (miss**2).sum(axis=-1).argmin(axis=1)]
        # A stop stays a stop, and a NaN must reach the guard as one.
        best = select(np.isfinite(command).all(axis=1) & command.any(axis=1), best, command)
        self.history = push(self.history, best)
        self.model_state, modelled = self._physics.step(self.model_state, self._delay(self.history))
        state = self.robot.step(best)
        surplus = np.nan_to_num(drive.command_for(state.velocity) - drive.command_for(modelled))
        most = _MOST_BIAS * drive.limits
        self.bias = self.bias - math.expm1(-self.rig.period / _BIAS_TIME) * (
            surplus.clip(-most, most) - self.bias
        )
        return state

    def _outcome(self, candidates: np.ndarray) -> np.ndarray:
        """The motion after holding each (robot, candidate) command, as the simulator's command for it."""
        state, history = (part.repeat(len(self._grid), axis=0) for part in (self.model_state, self.history))
        for _ in range(self._horizon):
            history = push(history, np.concatenate(candidates))
            state, velocity = self._physics.step(state, self._delay(history))
        return self.rig.drive.command_for(velocity).reshape(candidates.shape)
