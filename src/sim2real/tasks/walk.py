"""Follow a twist: a speed forwards, a speed sideways and a yaw rate."""

import math
from collections.abc import Mapping

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core import mirror
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.errors import InputError
from sim2real.core.fusion import Fused
from sim2real.core.mirror import Mirror
from sim2real.core.robot import BaseRig
from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState, tilt_of
from sim2real.jointed.legged.symmetry import foot_mirror, joint_mirror
from sim2real.jointed.rig import JointRig, JointStart
from sim2real.jointed.rotations import up_in
from sim2real.tasks.gait import GaitMeter, slips, twist_of
from sim2real.tasks.joint_actions import StrideCorrection
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.stride import Stride, stepping

_BETWEEN_TWISTS = 5.0  # seconds, on average
_STANDING = 0.1  # the share of twists that are zero
_RAMP = 0.5  # seconds from rest to the fastest twist, since no body can change its speed at once
_FALLEN_TILT = 0.7  # rad
_FALLEN_HEIGHT = 0.5  # of the standing height
_NEAR_FULL_EFFORT = 0.8
_CLEARANCE = 0.001  # m, at the start; with none, rounding would decide whether a foot is down


class WalkTask(JointTask):
    """Follow a twist, on legs. A fall costs 1, and ends the episode.

    `twist` is each robot's forward speed, sideways speed and yaw rate, and `phase` its share of a stride.
    """

    saved = ("arrays", "wanted", "twist", "phase")
    position_actions = ("stride", "target")
    starts_anywhere = True
    carried_share = 0.0  # it stands between episodes
    rig: LeggedRig

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        if not isinstance(rig, LeggedRig):
            raise InputError("`walk` needs legs: set robot.base to floating")
        super().__init__(settings, rig, count, arrays)
        reach = settings.spread / 2 * rig.radian
        self.command_low = rig.home_positions - reach
        self.command_high = rig.home_positions + reach
        self.set_observations(
            {
                "twist": Observation(self.observe_twist, 3),
                "stride": Observation(self.observe_stride, 2),
                "readings": Observation(self.observe_readings, 2 * len(rig.channels) + 6, history=2),
            }
        )
        self.optional_observations |= {
            "projected_gravity": Observation(self.observe_projected_gravity, 3),
            "angular_velocity": Observation(self.observe_angular_velocity, 3),
        }
        self.reward_terms = self._with_usual_weights(
            {
                "alive": Reward(self.alive_reward),
                "speed_tracking": Reward(self.speed_tracking_reward),
                "turn_tracking": Reward(self.turn_tracking_reward),
                "correction": Reward(self.correction_reward, discounts=True),
                "target_speed": Reward(self.target_speed_reward, discounts=True),
                "foot_height": Reward(self.foot_height_reward, discounts=True),
                "foot_slip": Reward(self.foot_slip_reward, discounts=True),
                "tilt": Reward(self.tilt_reward, discounts=True),
                "tilt_rate": Reward(self.tilt_rate_reward, discounts=True),
                "trunk_height": Reward(self.trunk_height_reward, discounts=True),
            }
        )
        self.cost_terms |= {"fall": Cost(self.terminated), "torque": Cost(self.torque_cost, weight=0)}
        self.truth_size = 4 + len(rig.feet)
        self.stride = Stride.of(rig, settings)
        self._offsets = Fused(self.stride.offsets)
        self._foot_shifts = Fused(self.stride.foot_shifts)
        self.meter = GaitMeter(rig, count)
        self.wanted = np.zeros((count, 3))
        """The twist that it has been asked for, which `twist` ramps towards."""
        self.twist = np.zeros((count, 3))
        self.phase = np.zeros(count)
        self.has_fallen = np.zeros(count, bool)
        self._fastest = np.array(settings.max_twist)
        self._is_steered = False

    def steer(self, twist: np.ndarray) -> None:
        """Follow this twist, in place of those that it draws."""
        self.wanted[:] = twist.clip(-self._fastest, self._fastest)
        self._is_steered = True

    def action_term(self, rig: BaseRig) -> Action:
        if self.action_name == "stride":
            return StrideCorrection(self.rig, self.top_speeds, self.stride, self._stride_offsets)
        return super().action_term(rig)

    def place(self, mask: Array) -> JointStart:
        start = super().place(mask)
        touching = self.rig.heights(start.positions[mask], start.trunk[ORIENTATION][mask])
        start.trunk[mask, 2] = touching + _CLEARANCE
        return start

    def begin(self, mask: Array, state: LegState) -> None:
        self.twist = select(mask, 0, self.twist)
        self.phase = select(mask, self.arrays.generator.random(self.count), self.phase)
        self.has_fallen = self.has_fallen & ~mask
        self._draw(mask)
        self.meter.begin(mask)

    # Observations

    def observe_twist(self, state: LegState) -> Array:
        return self.twist

    def observe_stride(self, state: LegState) -> Array:
        """The gait's clock, which fades as the robot should stand."""
        angle = math.tau * self.phase[:, None]
        return np.hstack([np.cos(angle), np.sin(angle)]) * stepping(self.twist)[:, None]

    def observe_readings(self, state: LegState) -> Array:
        """All that the encoders and the IMU say, but the heading."""
        joints = [self.observe_joint_positions(state), state.velocities / self.top_speeds]
        leaning = up_in(state.trunk[ORIENTATION]) - [0, 0, 1]
        return np.hstack([*joints, leaning, state.trunk[SPIN]])

    def observe_projected_gravity(self, state: LegState) -> Array:
        """The direction of gravity, in the trunk's frame."""
        return -up_in(state.trunk[ORIENTATION])

    def observe_angular_velocity(self, state: LegState) -> Array:
        return state.trunk[SPIN]

    def truth(self, state: LegState) -> Array:
        error = twist_of(state)[:, :2] - self.twist[:, :2]
        rising = state.trunk[VELOCITY][:, 2:]
        height = state.trunk[:, 2:3] / self.rig.height - 1
        return np.hstack([3 * error, 3 * rising, 10 * height, state.feet[..., 2] < TOUCHING])

    def mirrors(self) -> Mapping[str, Mirror]:
        """A subclass may favour one side, and so has none. The mirror of a stride is its other half."""
        joints = joint_mirror(self.rig)
        feet = foot_mirror(self.rig)
        if type(self) is not WalkTask or not joints or (self.stride.lags == feet(self.stride.lags)).any():
            return {}
        return {
            "twist": Mirror.of_signs(1, -1, -1),
            "stride": Mirror.of_signs(-1, -1),
            "readings": Mirror.side_by_side([joints, joints, mirror.VECTOR, mirror.SPIN]),
            "projected_gravity": mirror.VECTOR,
            "angular_velocity": mirror.SPIN,
            "joint_positions": joints,
            "joint_velocities": joints,
            "action": joints,
            "truth": Mirror.side_by_side([Mirror.of_signs(1, -1, 1, 1), feet]),
        }

    # Rewards and costs

    def before_scoring(self, before: LegState, after: LegState) -> None:
        self._correction = after.commands - self.rig.home_positions - self._stride_offsets()
        self.phase = (self.phase + self.stride.cadence * self.rig.period) % 1
        self._twist_error = twist_of(after) - self.twist
        is_low = after.trunk[:, 2] < _FALLEN_HEIGHT * self.rig.height
        self.has_fallen = (tilt_of(after.trunk[ORIENTATION]) > _FALLEN_TILT) | is_low

    def alive_reward(self, before: LegState, after: LegState) -> Array:
        return np.ones(self.count)

    def speed_tracking_reward(self, before: LegState, after: LegState) -> Array:
        return _closeness(self._twist_error[:, :2], tolerance=0.25)

    def turn_tracking_reward(self, before: LegState, after: LegState) -> Array:
        return _closeness(self._twist_error[:, 2:], tolerance=0.45)

    def correction_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(self._correction / self.rig.radian, tolerance=0.35)

    def target_speed_reward(self, before: LegState, after: LegState) -> Array:
        speeds = (after.commands - before.commands) / self.rig.radian / self.rig.period
        return _mean_square(speeds, tolerance=25.0)

    def foot_height_reward(self, before: LegState, after: LegState) -> Array:
        wanted = self._foot_shifts(*self._clock)[..., 2]
        return _mean_square(after.feet[..., 2] - wanted, tolerance=0.35 * self.stride.lift)

    def foot_slip_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(slips(before, after, self.rig.period), tolerance=0.7)

    def tilt_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(up_in(after.trunk[ORIENTATION])[:, :2], tolerance=0.15)

    def tilt_rate_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(after.trunk[SPIN][:, :2], tolerance=3.0)

    def trunk_height_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(after.trunk[:, 2:3] - self.rig.height, tolerance=0.3 * self.rig.height)

    def torque_cost(self, before: LegState, after: LegState) -> Array:
        most = _NEAR_FULL_EFFORT * self.rig.top_efforts(self.settings.max_effort)
        return (abs(after.efforts) > most).any(axis=1)

    def terminated(self, before: LegState, after: LegState) -> Array:
        return self.has_fallen

    def after_scoring(self, before: LegState, after: LegState) -> None:
        self._draw(self.arrays.generator.random(self.count) < self.rig.period / _BETWEEN_TWISTS)
        most = self._fastest * self.rig.period / _RAMP
        self.twist = self.wanted.clip(self.twist - most, self.twist + most)

    def counts(self, before: LegState, after: LegState) -> dict[str, Array]:
        counts = self.meter.counts(before, after, self._twist_error, stepping(self.twist) == 1)
        return counts | {"falls": self.has_fallen}

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self.meter.measures(means) | {"fall_rate": means["falls"]}

    @property
    def _clock(self) -> tuple[Array, Array]:
        """The phase and the twist, which say where the stride has the feet."""
        return self.arrays.asarray(self.phase), self.arrays.asarray(self.twist)

    def _stride_offsets(self) -> Array:
        return self._offsets(*self._clock) if self.action_name == "stride" else 0.0

    def _draw(self, mask: Array) -> None:
        if mask.any() and not self._is_steered:
            moves = self.arrays.generator.random((self.count, 1)) > _STANDING
            drawn = moves * self._fastest * self.arrays.uniform(self.count, 3)
            self.wanted = select(mask, drawn, self.wanted)


def _closeness(errors: Array, tolerance: float) -> Array:
    """1 at no error. Its long tail still shows the way from far off."""
    return 1 / (1 + (errors**2).sum(axis=1) / tolerance**2)


def _mean_square(errors: Array, tolerance: float) -> Array:
    return ((errors / tolerance) ** 2).mean(axis=1)
