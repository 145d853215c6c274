"""Follow a twist: a speed forwards, a speed sideways and a yaw rate."""

import math

import numpy as np

from sim2real.control.task import Outcome
from sim2real.core.arrays import Array, Arrays, push, select
from sim2real.core.errors import InputError
from sim2real.core.vec_env import Account
from sim2real.jointed.legged.rig import (
    ORIENTATION,
    SPIN,
    TOUCHING,
    VELOCITY,
    LeggedRig,
    LegState,
    tilt_of,
)
from sim2real.jointed.rig import JointRig, JointStart
from sim2real.jointed.rotations import up_in
from sim2real.tasks.gait import Gait, GaitMeter, twist_of
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings

_HISTORY = 2  # earlier readings that the policy sees
_BETWEEN_TWISTS, _STANDING = 5.0, 0.1  # seconds on average; and the share of twists that are zero
_RAMP = 0.5  # seconds from rest to the fastest twist, since no body can change its speed at once
_FALLEN_TILT, _FALLEN_HEIGHT = 0.7, 0.5  # rad; and a share of the standing height
_NEAR_FULL_EFFORT = 0.8
_CLEARANCE = 0.001  # m, at the start; with none, rounding would decide whether a foot is down


class WalkTask(JointTask):
    """A fall costs 1, and ends the episode. An action corrects the gait's own target for each joint."""

    saved = ("arrays", "wanted", "twist", "phase", "history")
    rig: LeggedRig
    moves_in_steps = False

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        if not isinstance(rig, LeggedRig):
            raise InputError("`walk` needs legs: set robot.base to floating")
        super().__init__(settings, rig, count, arrays)
        reach = settings.spread / 2 * rig.radian
        self.command_low = rig.home_positions - reach
        self.command_high = rig.home_positions + reach
        readings, self._gait = 2 * len(rig.channels) + 6, Gait(rig, settings)
        self.features = {"twist": 3, "stride": 2, "readings": readings, "history": _HISTORY * readings}
        self.truth_size = 4 + len(rig.feet)
        self._fastest = np.array(settings.max_twist)
        self.meter = GaitMeter(rig, count)
        self.wanted, self.twist = np.zeros((2, count, 3))
        """What it has been asked for, and the ramp towards that which it follows."""
        self.phase = np.zeros(count)
        self.history = arrays.zeros(count, _HISTORY, readings)
        self._is_steered = False

    def steer(self, twist: np.ndarray) -> None:
        """In place of the twists that it draws."""
        self.wanted[:], self._is_steered = twist.clip(-self._fastest, self._fastest), True

    def place(self, mask: Array) -> JointStart:
        start = super().place(mask)
        touching = self.rig.heights(start.positions[mask], start.trunk[ORIENTATION][mask])
        start.trunk[mask, 2] = touching + _CLEARANCE
        return start

    def begin(self, mask: Array, state: LegState) -> None:
        self.twist, self.history = select(mask, 0, self.twist), select(mask, 0, self.history)
        self.phase = select(mask, self.arrays.generator.random(self.count), self.phase)
        self._draw(mask)
        self.meter.begin(mask)

    def allowed(self, command: Array, state: LegState) -> Array:
        self.history = push(self.history, self._readings(state))
        command = self.rig.clamp(command + self._gait.offsets(self.phase, self.twist))
        most = self.top_speeds * self.rig.period
        return command.clip(state.commands - most, state.commands + most)

    def score(self, before: LegState, after: LegState) -> Outcome:
        correction = after.commands - self.rig.home_positions - self._gait.offsets(self.phase, self.twist)
        self.phase = (self.phase + self._gait.cadence * self.rig.period) % 1
        miss = twist_of(after) - self.twist
        speed_miss, turn_miss = (miss[:, :2] ** 2).sum(axis=1), miss[:, 2] ** 2
        following = _closeness(speed_miss, 0.25) + 0.6 * _closeness(turn_miss, 0.45)
        form = self._gait.form(before, after, correction, self.phase, self.twist)
        fell = (tilt_of(after.trunk[ORIENTATION]) > _FALLEN_TILT) | (
            after.trunk[:, 2] < _FALLEN_HEIGHT * self.rig.height
        )
        self.meter.add(before, after, miss, fell, self._gait.is_stepping(self.twist) == 1)

        self._draw(self.arrays.generator.random(self.count) < self.rig.period / _BETWEEN_TWISTS)
        most = self._fastest * self.rig.period / _RAMP
        self.twist = self.wanted.clip(self.twist - most, self.twist + most)
        reward = self.arrays.asarray(0.05 * (0.2 + following) * form)
        cost = self.arrays.asarray(fell)
        return Outcome(reward, cost, cost, fell)

    def named_costs(self, before: LegState, after: LegState) -> dict[str, Array]:
        most = _NEAR_FULL_EFFORT * self.rig.top_efforts(self.settings.max_effort)
        return super().named_costs(before, after) | {"torque": (abs(after.efforts) > most).any(axis=1)}

    def observe(self, state: LegState) -> list[Array]:
        angle = math.tau * self.phase[:, None]
        stride = np.hstack([np.cos(angle), np.sin(angle)]) * self._gait.is_stepping(self.twist)[:, None]
        return [self.twist, stride, self._readings(state), self.history.reshape(self.count, -1)]

    def truth(self, state: LegState) -> Array:
        miss, rising = twist_of(state)[:, :2] - self.twist[:, :2], state.trunk[VELOCITY][:, 2:]
        height = state.trunk[:, 2:3] / self.rig.height - 1
        return np.hstack([3 * miss, 3 * rising, 10 * height, state.feet[..., 2] < TOUCHING])

    def account(self) -> Account:
        return Account(self.meter.measures(), [])

    def _readings(self, state: LegState) -> Array:
        """All that the encoders and the IMU say, but the heading."""
        joints = [
            (state.positions - self.rig.home_positions) / self.rig.radian,
            state.velocities / self.top_speeds,
        ]
        leaning = up_in(state.trunk[ORIENTATION]) - [0, 0, 1]
        return self.arrays.asarray(np.hstack([*joints, leaning, state.trunk[SPIN]]))

    def _draw(self, mask: Array) -> None:
        if mask.any() and not self._is_steered:
            moves = self.arrays.generator.random((self.count, 1)) > _STANDING
            self.wanted = select(
                mask, moves * self._fastest * self.arrays.uniform(self.count, 3), self.wanted
            )


def _closeness(square: Array, tolerance: float) -> Array:
    """1 at no error. Its long tail still shows the way from far off."""
    return 1 / (1 + square / tolerance**2)
