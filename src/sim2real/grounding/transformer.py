"""The action transformer, as a robot that wraps a simulator."""

from sim2real.core.arrays import Array, push, select
from sim2real.grounding.forward import ForwardModel
from sim2real.grounding.inverse import InverseModel
from sim2real.robots.base import Placement, Robot, RobotState

_LONGEST_DEBT = 0.1  # seconds of fast motion; what a simulator cannot make up is forgiven


class GroundedRobot(Robot):
    """Asks the forward model what the robot would do, and steers the simulator after it."""

    saved = ("arrays", "simulator", "forward", "history", "state", "slip", "debt")

    def __init__(self, simulator: Robot, forward: ForwardModel, inverse: InverseModel) -> None:
        super().__init__(simulator.rig, simulator.count, simulator.arrays)
        self.simulator, self.forward, self._inverse = simulator, forward, inverse
        self.resumable = simulator.resumable
        zeros = self.arrays.zeros
        self._most_debt = self.arrays.asarray(self.rig.spec.motion_scale * _LONGEST_DEBT)
        self._sideways = self.arrays.asarray([0, 1, 0])
        self.history = zeros(self.count, forward.ages, 2)
        self.state = self.blank_state()
        self.slip = zeros(self.count, 1)  # last applied to the simulated body (m/s)
        self.debt = zeros(self.count, 3)  # motion predicted and not yet made (m, m, rad)

    def reset(self, mask: Array, placement: Placement, history: Array = 0.0) -> RobotState:
        """`history` holds the commands that led up to the placement, newest first."""
        state = self.state = self.simulator.reset(mask, placement)
        self.history = select(mask, history, self.history)
        self.slip = select(mask, 0, self.slip)
        self.forward.begin(mask)
        self._seat(mask, state)
        return state

    def step(self, command: Array) -> RobotState:
        forward, period = self.forward, self.rig.period
        self.history = push(self.history, command)
        predicted = forward.predict(self.history, self.state.velocity)
        wanted = predicted + self.debt * min(forward.catch_up, 0.5 / period)
        own = self.state.velocity - self.slip * self._sideways
        transformed = self._inverse.command(wanted, self.state._replace(velocity=own))
        # No command moves a wheeled base sideways, so that part is applied to the body.
        self.slip = forward.blend * (wanted - own)[:, 1:2]
        sent = command + forward.blend * (transformed - command)

        state = self.simulator.step(self.arrays.xp.concatenate([sent, self.slip], axis=1))
        self.state, self.doubt = state, forward.doubt
        debt = self.debt + (predicted - state.velocity) * period
        self.debt = debt.clip(-self._most_debt, self._most_debt)
        if self.rig.has_scenery and self.arrays.may_hold(state.contact):
            self._seat(state.contact, state)  # the model knows nothing of what the body has hit
        return state

    def close(self) -> None:
        self.simulator.close()

    def _seat(self, mask: Array, state: RobotState) -> None:
        self.forward.seat(mask, state.velocity, self.history)
        self.debt = select(mask, 0, self.debt)
