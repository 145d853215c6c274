"""How an arm is brought to rest, and kept there."""

from dataclasses import dataclass, replace

import numpy as np

from sim2real.jointed.live.faults import AT_REST, GIVING_WAY, reading_fault
from sim2real.jointed.live.limits import JointLimits
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.model.dynamics import dynamics_at
from sim2real.safety.rules import Occasion, Stop, command_from

LONGEST_LOWERING = 25.0  # seconds

_YIELDING = 0.5  # rad/s, at which a joint that has hit something stops pressing on it
_FALLING = 1.0  # rad/s; a servo that sags is slower
_STIRRED = 0.01  # rad; a reading that has changed by this has not frozen
_DAMPING = 7.0  # 1/s: as firm as stays stable with a few hundredths of a second's delay
_STIFFNESS = 9.0  # 1/s²
_TAKING_UP = 2.5  # shares of the arm's weight, for each metre that it sinks more than it should
_MOST_SUPPORT = 1.6  # of the model's weight
_ONTO_A_TABLE = 0.07  # m/s, at which it is lowered
_IN_THE_AIR = 0.3  # m/s, where there is no table
_FADING = 3.0  # seconds over which the torque is taken away, where nothing tells how the arm moves


@dataclass(frozen=True, kw_only=True)
class Hold(Stop):
    """Under position control, keep the target. Told where it is, a loaded servo would sag again each time.

    An arm that has hit something or lost its power has its target brought to where it lies, so that it
    neither presses nor jumps back. One whose readings have failed is sent nothing.
    """

    limits: JointLimits
    is_blind: bool = False
    relief: np.ndarray | None = None
    """Where the target is going, once the arm has failed to follow it."""
    is_falling: np.ndarray | bool = False
    """For each joint."""

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Hold":
        limits = self.limits
        if reading_fault(limits, around) or (self.is_blind and occasion is not Occasion.PAUSE):
            return Hold((), limits=limits, is_blind=True)
        positions = around.positions
        if around.last is None or not self.command:
            return Hold(command_from(positions), limits=limits)
        if self.relief is None and around.tracking_errors.max() <= 1:
            return self

        target = np.array(self.command)
        positions = np.where(limits.rig.grips, target, positions)  # or it would drop what it holds
        relief = positions if self.relief is None else self.relief
        receding = around.velocities * np.sign(positions - target) / limits.rig.radian
        moved = abs(positions - relief) / limits.rig.radian
        gives_way = (moved > GIVING_WAY * limits.settings.tracking_error) | (receding > _FALLING)
        is_falling = gives_way | (gives_way.any() & (moved > _STIRRED)) | self.is_falling
        most = _YIELDING * limits.rig.radian * elapsed  # slowly, since it may be the reading that has frozen
        yielded = relief.clip(target - most, target + most)
        has_landed = is_falling.any() and (abs(around.velocities) < AT_REST * limits.rig.radian).all()
        if gives_way.any() or has_landed:
            command = command_from(np.where(is_falling, positions, yielded))
            return Hold(command, limits=limits, relief=positions, is_falling=is_falling & gives_way.any())
        command = command_from(np.where(is_falling, target, yielded))
        return Hold(command, limits=limits, relief=relief, is_falling=is_falling)


@dataclass(frozen=True, kw_only=True)
class Support(Stop):
    """Under torque control, bear the arm's weight and damp it; and at the end, lower it until it rests.

    The share of the model's weight that is borne rises while the arm sinks too fast, and falls while it does
    not sink. So the model's masses need not be right, and once the arm rests, no torque is left.
    """

    limits: JointLimits
    share: float
    anchor: np.ndarray
    """Where it is held."""
    weight: np.ndarray
    """The torques that held the model at the last pose that was known."""
    is_blind: bool = False

    @classmethod
    def at(cls, limits: JointLimits, around: Surroundings) -> "Support":
        weight = dynamics_at(limits.rig.tree, around.positions).holding_torques
        share = 0.0 if limits.rig.spec.gravity_compensated else 1.0
        return cls((), is_done=False, limits=limits, share=share, anchor=around.positions, weight=weight)

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Support":
        limits = self.limits
        is_blind = bool(reading_fault(limits, around))
        starts_again = occasion is Occasion.PAUSE and not is_blind and (self.is_blind or self.is_done)
        if around.last is None and not self.is_done and occasion is not Occasion.PAUSE:
            return replace(self, command=(0.0,) * len(self.weight), is_done=True)  # it was never ours to bear
        if starts_again:
            return Support.at(limits, around).after(0, around, occasion)
        if self.is_done:
            return self
        if is_blind or self.is_blind:
            share = max(0.0, self.share - elapsed / _FADING)
            torques = limits.within_efforts(share * self.weight)
            return replace(self, command=torques, is_done=not share, share=share, is_blind=True)
        return self._sensed(elapsed, around, is_lowered=occasion is Occasion.END)

    def _sensed(self, elapsed: float, around: Surroundings, is_lowered: bool) -> "Support":
        rig = self.limits.rig
        weight, mass_matrix, tip_heights = dynamics_at(rig.tree, around.positions)
        sinking = -max(tip_heights @ around.velocities, key=abs)
        wanted = 0.0
        anchor = self.anchor
        if is_lowered:
            wanted = _ONTO_A_TABLE if np.isfinite(rig.table) else _IN_THE_AIR
            anchor = around.positions
        share = float(np.clip(self.share + _TAKING_UP * (sinking - wanted) * elapsed, 0, _MOST_SUPPORT))
        if is_lowered and not share and (abs(around.velocities) < AT_REST * rig.radian).all():
            return replace(self, command=(0.0,) * len(weight), is_done=True, share=0.0)
        accelerations = _STIFFNESS * (anchor - around.positions) - _DAMPING * around.velocities
        torques = self.limits.within_efforts(share * weight + mass_matrix @ accelerations)
        return replace(self, command=torques, share=share, anchor=anchor, weight=weight)


@dataclass(frozen=True, kw_only=True)
class Damp(Stop):
    """Under torque control, where a joint has no motor and so nothing can be held: only damp."""

    limits: JointLimits

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Damp":
        if occasion is Occasion.END or reading_fault(self.limits, around):
            return replace(self, command=(0.0,) * len(around.positions))
        damping = -_DAMPING * self.limits.rig.tree.inertias.min() * around.velocities
        return replace(self, command=self.limits.within_efforts(damping))
