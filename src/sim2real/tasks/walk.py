"""Follow a twist: a speed forwards, a speed sideways and a yaw rate."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core import mirror
from sim2real.core.arrays import Array, Arrays, push, select
from sim2real.core.errors import InputError
from sim2real.core.fusion import Fused
from sim2real.core.mirror import Mirror
from sim2real.core.robot import BaseRig
from sim2real.jointed.legged import odometry
from sim2real.jointed.legged.rig import ORIENTATION, SPIN, TOUCHING, VELOCITY, LeggedRig, LegState, tilt_of
from sim2real.jointed.legged.symmetry import foot_mirror, joint_mirror
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import up_in
from sim2real.jointed.state import JointStart
from sim2real.tasks.gait import Gait
from sim2real.tasks.gait_faults import faults_of
from sim2real.tasks.gait_meter import NEAR_FULL_EFFORT, GaitMeter, slips, twist_of
from sim2real.tasks.joint_actions import LegTarget, StrideCorrection
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.stride import Stride, lags_of

_BETWEEN_TWISTS = 5.0  # seconds, on average
_STANDING = 0.1  # the share of twists that are zero
_FALLEN_TILT = 0.7  # rad
_FALLEN_HEIGHT = 0.5  # of the standing height
_LEAD_FADES = 2.0  # seconds
_MOST_LEAD = 0.5  # m or rad
_CLEARANCE = 0.001  # m, at the start; with none, rounding would decide whether a foot is down


class WalkTask(JointTask):
    """Follow a twist, on legs. A fall costs 1, and ends the episode.

    `twist` is each robot's forward speed, sideways speed and yaw rate, and `phase` its share of a stride.
    """

    saved: ClassVar[tuple[str, ...]] = ("arrays", "wanted", "twist", "phase", "recent_errors", "lead")
    starts_anywhere = True
    carried_share = 0.0  # it stands between episodes
    rig: LeggedRig

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        if not isinstance(rig, LeggedRig):
            raise InputError("`walk` needs legs: set robot.base to floating")
        self.gait = Gait.of(rig, settings)
        self.scatter = self.gait.scatter
        if self.gait.name == "roll":  # a simulated wheel bears a chatter that a real one does not
            self.smoothness = 5.0
        self._tolerances = self.gait.tolerances
        self.position_actions = ("target",) if self.gait.name == "roll" else ("stride", "target")
        super().__init__(settings, rig, count, arrays)
        self.walked = self._walked_joints()
        """The numbers of the joints that the policy sees and moves."""
        reach = np.where(rig.wheels, self.top_speeds, settings.spread / 2 * rig.radian)
        self.command_low = (rig.home_positions - reach)[self.walked]
        self.command_high = (rig.home_positions + reach)[self.walked]
        # What counts as a radian in each command. A wheel's whole range is then worth a leg's.
        self._units = reach / (settings.spread / 2)
        rhythm = {"stride": Observation(self.observe_stride, 2)}
        if self.gait.name == "roll":
            rhythm = {"lead": Observation(self.observe_lead, 2)}
            self._rolling_speeds = odometry.rolling_speeds(rig)
        self.set_observations(
            {
                "twist": Observation(self.observe_twist, 3),
                **rhythm,
                "readings": Observation(self.observe_readings, 2 * len(self.walked) + 6, history=2),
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
        self.truth_size = 4 + len(rig.feet) + (3 if self.gait.window > 1 else 0)
        self.stride = Stride.of(rig, self.gait)
        self._offsets = Fused(self.stride.offsets)
        self._foot_shifts = Fused(self.stride.foot_shifts)
        self.meter = GaitMeter(rig, count, self.walked, self._units)
        self.wanted = np.zeros((count, 3))
        """The twist that it has been asked for, which `twist` ramps towards."""
        self.twist = np.zeros((count, 3))
        self.phase = np.zeros(count)
        self.recent_errors = np.zeros((count, self.gait.window, 3))
        self.lead = np.zeros((count, 2))
        """How much further than it was told it has lately rolled (m) and turned (rad)."""
        self.has_fallen = np.zeros(count, bool)
        self.twist_range = np.array([-self.gait.max_twist, self.gait.max_twist])
        self._is_steered = False

    def steer(self, twist: np.ndarray) -> None:
        """Follow this twist, in place of those that it draws."""
        self.wanted[:] = twist.clip(*self.twist_range)
        self._is_steered = True

    def action_term(self, rig: BaseRig) -> Action:
        if self.action_name == "stride":
            return StrideCorrection(self.rig, self.top_speeds, self.walked, self.stride, self._stride_offsets)
        return LegTarget(self.rig, self.top_speeds, self.walked)

    def place(self, mask: Array) -> JointStart:
        start = super().place(mask)
        touching = self.rig.heights(start.positions[mask], start.trunk[ORIENTATION][mask])
        start.trunk[mask, 2] = touching + _CLEARANCE
        return start

    def begin(self, mask: Array, state: LegState) -> None:
        self.twist = select(mask, 0, self.twist)
        self.phase = select(mask, self.arrays.generator.random(self.count), self.phase)
        self.recent_errors = select(mask, 0, self.recent_errors)
        self.lead = select(mask, 0, self.lead)
        self.has_fallen = self.has_fallen & ~mask
        self._draw(mask)
        self.meter.begin(mask)

    # Observations

    def observe_twist(self, state: LegState) -> Array:
        return self.twist

    def observe_stride(self, state: LegState) -> Array:
        """The gait's clock, which fades as the robot should stand."""
        angle = math.tau * self.phase[:, None]
        return np.hstack([np.cos(angle), np.sin(angle)]) * self._stepping[:, None]

    def observe_lead(self, state: LegState) -> Array:
        """An integral of its errors. Without one, a load that is off centre would keep it rolling."""
        return self.lead

    def observe_readings(self, state: LegState) -> Array:
        """All that the encoders and the IMU say, but the heading."""
        joints = [self.observe_joint_positions(state), state.velocities / self.top_speeds]
        leaning = up_in(state.trunk[ORIENTATION]) - [0, 0, 1]
        return np.hstack([*(each[:, self.walked] for each in joints), leaning, state.trunk[SPIN]])

    def observe_joint_positions(self, state: LegState) -> Array:
        """How far a wheel has turned means nothing."""
        return np.where(self.rig.wheels, 0, super().observe_joint_positions(state))

    def observe_projected_gravity(self, state: LegState) -> Array:
        """The direction of gravity, in the trunk's frame."""
        return -up_in(state.trunk[ORIENTATION])

    def observe_angular_velocity(self, state: LegState) -> Array:
        return state.trunk[SPIN]

    def truth(self, state: LegState) -> Array:
        error = (twist_of(state)[:, :2] - self.twist[:, :2]) / self.rig.speed
        rising = state.trunk[VELOCITY][:, 2:] / self.rig.speed
        height = state.trunk[:, 2:3] / self.rig.height - 1
        parts = [3 * error, 3 * rising, 10 * height, state.feet[..., 2] < TOUCHING]
        if self.gait.window > 1:
            parts.append(3 * self.recent_errors.mean(axis=1) / [self.rig.speed, self.rig.speed, 1])
        return np.hstack(parts)

    def mirrors(self) -> Mapping[str, Mirror]:
        """A subclass may favour one side, and so has none. The mirror of a stride is its other half."""
        joints = joint_mirror(self.rig)
        feet = foot_mirror(self.rig)
        lags = lags_of(self.rig)
        walked = joints and joints.among(self.walked)
        if type(self) is not WalkTask or not (joints and walked) or (lags == feet(lags)).any():
            return {}
        twist = Mirror.of_signs(1, -1, -1)
        mean_errors = [twist] if self.gait.window > 1 else []
        return {
            "twist": twist,
            "stride": Mirror.of_signs(-1, -1),
            "lead": Mirror.of_signs(1, -1),
            "readings": Mirror.side_by_side([walked, walked, mirror.VECTOR, mirror.SPIN]),
            "projected_gravity": mirror.VECTOR,
            "angular_velocity": mirror.SPIN,
            "joint_positions": joints,
            "joint_velocities": joints,
            "action": walked,
            "truth": Mirror.side_by_side([Mirror.of_signs(1, -1, 1, 1), feet, *mean_errors]),
        }

    # Rewards and costs

    def before_scoring(self, before: LegState, after: LegState) -> None:
        self._correction = after.commands - self.rig.home_positions - self._stride_offsets()
        self.phase = (self.phase + self.stride.cadence * self.rig.period) % 1
        self.recent_errors = push(self.recent_errors, twist_of(after) - self.twist)
        self._twist_error = self.recent_errors.mean(axis=1)
        if self.gait.name == "roll":
            sensed = np.column_stack([after.velocities @ self._rolling_speeds, after.trunk[SPIN][:, 2]])
            lead = self.lead + self.rig.period * (sensed - self.twist[:, ::2] - self.lead / _LEAD_FADES)
            self.lead = lead.clip(-_MOST_LEAD, _MOST_LEAD)
        is_low = after.trunk[:, 2] < _FALLEN_HEIGHT * self.rig.height
        self.has_fallen = (tilt_of(after.trunk[ORIENTATION]) > _FALLEN_TILT) | is_low

    def alive_reward(self, before: LegState, after: LegState) -> Array:
        return np.ones(self.count)

    def speed_tracking_reward(self, before: LegState, after: LegState) -> Array:
        return _closeness(self._twist_error[:, :2], self._tolerances.speed * self.rig.speed)

    def turn_tracking_reward(self, before: LegState, after: LegState) -> Array:
        return _closeness(self._twist_error[:, 2:], self._tolerances.turn)

    def correction_reward(self, before: LegState, after: LegState) -> Array:
        corrections = np.where(self.rig.wheels, 0, self._correction / self._units)
        return _mean_square(corrections[:, self.walked], tolerance=0.35)

    def target_speed_reward(self, before: LegState, after: LegState) -> Array:
        speeds = (after.commands - before.commands) / self._units / self.rig.period
        return _mean_square(speeds[:, self.walked], tolerance=25.0)

    def foot_height_reward(self, before: LegState, after: LegState) -> Array:
        wanted = 0.0
        if self.gait.cadence:
            wanted = self._foot_shifts(*self._clock)[..., 2].reshape(*after.feet.shape[:2], -1)[..., 0]
        return _mean_square(after.feet[..., 2] - wanted, tolerance=0.35 * self.stride.lift)

    def foot_slip_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(slips(self.rig, before, after), self._tolerances.slip * self.rig.speed)

    def tilt_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(up_in(after.trunk[ORIENTATION])[:, :2], self._tolerances.tilt)

    def tilt_rate_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(after.trunk[SPIN][:, :2], self._tolerances.tilt_rate)

    def trunk_height_reward(self, before: LegState, after: LegState) -> Array:
        return _mean_square(after.trunk[:, 2:3] - self.rig.height, tolerance=0.3 * self.rig.height)

    def torque_cost(self, before: LegState, after: LegState) -> Array:
        most = NEAR_FULL_EFFORT * self.rig.top_efforts(self.settings.max_effort)
        return (abs(after.efforts) > most).any(axis=1)

    def terminated(self, before: LegState, after: LegState) -> Array:
        return self.has_fallen

    def after_scoring(self, before: LegState, after: LegState) -> None:
        self._draw(self.arrays.generator.random(self.count) < self.rig.period / _BETWEEN_TWISTS)
        most = abs(self.twist_range).max(axis=0) * self.rig.period / self.gait.ramp
        self.twist = self.wanted.clip(self.twist - most, self.twist + most)

    def counts(self, before: LegState, after: LegState) -> dict[str, Array]:
        counts = self.meter.counts(before, after, self.twist, self._twist_error, self._stepping == 1)
        return counts | {"falls": self.has_fallen}

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self.meter.measures(means) | {"fall_rate": means["falls"]}

    def faults(self, measures: Mapping[str, float]) -> list[str]:
        return faults_of(self.gait, measures)

    def _walked_joints(self) -> np.ndarray:
        rig = self.rig
        if self.settings.held is None:
            return np.flatnonzero(rig.in_legs)
        is_held = rig.each("task.held", dict.fromkeys(self.settings.held, 1.0), 0) > 0
        if is_held[rig.in_legs].all():
            raise InputError("task.held leaves no joint to walk with")
        return np.flatnonzero(~is_held)

    @property
    def _stepping(self) -> Array:
        return self.stride.stepping(self.twist) if self.gait.cadence else np.zeros(self.count)

    @property
    def _clock(self) -> tuple[Array, Array]:
        """The phase and the twist, which say where the stride has the feet."""
        return self.arrays.asarray(self.phase), self.arrays.asarray(self.twist)

    def _stride_offsets(self) -> Array:
        return self._offsets(*self._clock) if self.action_name == "stride" else 0.0

    def _draw(self, mask: Array) -> None:
        if mask.any() and not self._is_steered:
            moves = self.arrays.generator.random((self.count, 1)) > _STANDING
            low, high = self.twist_range
            drawn = moves * ((low + high) / 2 + (high - low) / 2 * self.arrays.uniform(self.count, 3))
            self.wanted = select(mask, drawn, self.wanted)


def _closeness(errors: Array, tolerance: float) -> Array:
    """1 at no error. Its long tail still shows the way from far off."""
    return 1 / (1 + (errors**2).sum(axis=1) / tolerance**2)


def _mean_square(errors: Array, tolerance: float) -> Array:
    return ((errors / tolerance) ** 2).mean(axis=1)
