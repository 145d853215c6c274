"""Grounded action transformation, as a robot that wraps a simulator."""

from typing import ClassVar

from sim2real.core.arrays import Array, push, select
from sim2real.core.robot import RobotWrapper, Simulator
from sim2real.grounding.network import MlpEnsemble
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.inverse import InverseModel
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.rig import Placement, Rig, RobotState

_LONGEST_SHORTFALL = 0.1  # seconds of fast motion; what a simulator cannot make up is forgiven


class GroundedRobot(RobotWrapper):
    """Asks the forward model what the robot would do, and makes the simulator do it.

    The inverse model finds the command for that. Whatever the command fails to give is done to the body,
    so that no guess about the simulator's motors or tyres can limit the robot.
    """

    saved: ClassVar[tuple[str, ...]] = ("arrays", "robot", "forward", "history", "state")
    stored_as: ClassVar[dict[str, str]] = {"robot": "simulator"}
    robot: Simulator
    rig: Rig

    def __init__(
        self, simulator: Simulator, fit: ForwardFit, inverse: MlpEnsemble | None, stochastic: bool
    ) -> None:
        """With no `inverse`, commands come from kinematics alone."""
        super().__init__(simulator)
        self.forward = fit.model(WheeledModel(self.rig), self.count, self.arrays, stochastic)
        self._inverse = InverseModel(inverse, self.rig.drive, self.arrays)
        self._uncertainty: Array = 0.0
        self.history = self.arrays.zeros(self.count, self.forward.history_length, len(self.rig.channels))
        self.state = self.blank_state()

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self.state = self.robot.reset(mask, placement)
        self.history = select(mask, 0, self.history)
        self.forward.begin(mask)
        self._synchronise(mask)
        return self.state

    def lead_in(self, commands: Array) -> None:
        """Take the commands that led up to the placements, newest first, after all robots are reset."""
        self.history = commands[:, : self.forward.history_length]
        self.forward.lead_in(self.arrays.flags(self.count, True), self.state.velocity, commands)

    def step(self, command: Array) -> RobotState:
        self.history = push(self.history, command)
        predicted, self._uncertainty = self.forward.predict(self.history, self.state.velocity)
        self.state = self._move(predicted, command)
        if self.rig.has_scenery and self.arrays.may_hold(self.state.contact):
            self._synchronise(self.state.contact)  # the model knows nothing of what the body has hit
        return self.state

    def uncertainty(self) -> Array:
        return self._uncertainty

    def _move(self, predicted: Array, command: Array) -> RobotState:
        return self.robot.follow(self._inverse.command(predicted, self.state), predicted)

    def _synchronise(self, mask: Array) -> None:
        self.forward.synchronise(mask, self.state.velocity, self.history)


class SteeredRobot(GroundedRobot):
    """Steers the simulator after the forward model by commands, and gives its body only sideways slip.

    A blend of two commands needs this, and so do older groundings, whose policies were trained this way.
    """

    saved = (*GroundedRobot.saved, "slip", "shortfall")
    stored_as: ClassVar[dict[str, str]] = GroundedRobot.stored_as | {"shortfall": "debt"}

    def __init__(
        self, simulator: Simulator, fit: ForwardFit, inverse: MlpEnsemble | None, stochastic: bool
    ) -> None:
        super().__init__(simulator, fit, inverse, stochastic)
        drive = self.rig.drive
        self._most_shortfall = self.arrays.asarray(drive.motion_scale * _LONGEST_SHORTFALL)
        self._uncommanded = self.arrays.asarray(drive.on_axes(drive.limits) == 0)
        self.slip = self.arrays.zeros(self.count, 1)  # last applied to the simulated body (m/s)
        self.shortfall = self.arrays.zeros(self.count, 3)  # motion predicted and not yet made (m, m, rad)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self.slip = select(mask, 0, self.slip)
        return super().reset(mask, placement)

    def _move(self, predicted: Array, command: Array) -> RobotState:
        blend = self.forward.blend
        period = self.rig.period
        wanted = predicted + self.shortfall * min(self.forward.catch_up, 0.5 / period)
        own = self.state.velocity - self.slip * self._uncommanded
        corrected = self._inverse.command(wanted, self.state._replace(velocity=own))
        self.slip = blend * ((wanted - own) * self._uncommanded)[:, 1:2]
        state = self.robot.step(command + blend * (corrected - command), self.slip)
        shortfall = self.shortfall + (predicted - state.velocity) * period
        self.shortfall = shortfall.clip(-self._most_shortfall, self._most_shortfall)
        return state

    def _synchronise(self, mask: Array) -> None:
        super()._synchronise(mask)
        self.shortfall = select(mask, 0, self.shortfall)
