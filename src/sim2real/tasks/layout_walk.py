"""`walk`, for a policy that sees and acts as `task.layout` says."""

from typing import Any

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.own_terms import OwnFunction
from sim2real.control.terms import Observation
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.robot import BaseRig
from sim2real.jointed.layouts.adapter import Adapter, Senses
from sim2real.jointed.legged import odometry
from sim2real.jointed.legged.rig import ORIENTATION, SPIN, LeggedRig, LegState
from sim2real.jointed.rig import JointRig
from sim2real.tasks.joint_actions import LegTarget
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.walk import WalkTask

FASTEST_TARGET = 60.0
"""Such a policy was trained with no limit on how fast its targets move. This one is seldom met (rad/s)."""


class LayoutWalkTask(WalkTask):
    """Its action is the policy's own output, with no limit but the layout's."""

    saved = (*WalkTask.saved, "earlier_frames", "last_action", "age", "earlier_velocity")
    shows_recent_actions = False

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        assert settings.layout
        self.layout = settings.layout
        super().__init__(settings, rig, count, arrays)
        self.action_name = "target"
        self._own = {
            name: OwnFunction(term.function, f"task.observations.{name}", self).as_columns
            for name, term in settings.observations.items()
            if term.function and self.layout.find(name)
        }
        with np.errstate(all="ignore"):
            blank = self.rig.blank_state(count, arrays)
            self.adapter = Adapter(
                self.layout, self.rig, {name: each(blank).shape[1] for name, each in self._own.items()}
            )
        self.command_low = self.adapter.offset - self.adapter.scale
        self.command_high = self.adapter.offset + self.adapter.scale
        self.largest_action = self.layout.action_clip
        self.twist_range = (
            np.array(self.layout.twist_ranges).T if self.layout.twist_ranges else self.twist_range
        )
        self.set_observations({"layout": Observation(self.observe_layout, self.adapter.size)})
        for name in ("correction", "foot_height"):  # which are of our own stride
            del self.reward_terms[name]
        self._frames = np.zeros((count, self.layout.depth, sum(self.adapter.widths)), np.float32)
        self.earlier_frames = self._frames[:, 1:]
        self.last_action = np.zeros((count, len(self.walked)))
        self.age = np.zeros(count)
        self.earlier_velocity = np.zeros((count, 3))
        self._velocity = self.earlier_velocity

    @property
    def command_bounds(self) -> np.ndarray:
        return self.adapter.offset + self.largest_action * np.outer([-1, 1], self.adapter.scale)

    def action_term(self, rig: BaseRig) -> Action:
        return LayoutTarget(self.rig, self.adapter)

    def begin(self, mask: Array, state: LegState) -> None:
        super().begin(mask, state)
        self.earlier_frames = select(mask, 0, self.earlier_frames)
        self.last_action = select(mask, 0, self.last_action)
        self.age = select(mask, 0, self.age)
        self.earlier_velocity = select(mask, 0, self.earlier_velocity)

    def observe_layout(self, state: LegState, velocity: Array = None) -> Array:
        """`velocity` is the `base_velocity`, if that is already known."""
        senses = Senses(
            positions=state.positions,
            velocities=state.velocities,
            orientation=state.trunk[ORIENTATION],
            angular_velocity=state.trunk[SPIN],
            base_velocity=self.base_velocity(state) if velocity is None else velocity,
            twist=self.twist,
            last_action=self.last_action,
            seconds=self.age * self.rig.period,
        )
        frame = self.adapter.frame(senses, {name: each(state) for name, each in self._own.items()})
        is_filled = (self.age == 0) & (self.layout.history_start == "first")
        earlier = select(is_filled, frame[:, None], self.earlier_frames)
        self._frames = np.concatenate([frame[:, None], earlier], axis=1)
        return self.adapter.observation(self._frames)

    def base_velocity(self, state: LegState) -> Array:
        """It is always estimated, as it must be on the robot."""
        if not self.layout.find("base_velocity"):
            return np.zeros_like(state.trunk[SPIN])
        raw = odometry.base_velocity(
            self.rig, state.positions, state.velocities, odometry.imu_of(state.trunk)
        )
        change = raw - self.earlier_velocity
        self._velocity = self.earlier_velocity + odometry.smoothing(self.rig.period) * change
        return self._velocity

    def allowed(self, value: Array, state: LegState) -> Array:
        return self.remember((value - self.adapter.offset) / self.adapter.scale)

    def remember(self, action: Array) -> Array:
        """Once in each step. Gives the action, clipped."""
        self.earlier_frames = self._frames[:, :-1]
        self.earlier_velocity = self._velocity
        self.last_action = action.clip(-self.largest_action, self.largest_action)
        self.age = self.age + 1
        return self.last_action

    def _walked_joints(self) -> np.ndarray:
        names = self.rig.tree.names
        return np.array([names.index(name) for name in self.layout.joints if name in names])


class LayoutTarget(LegTarget):
    """From the policy's own action."""

    name = "layout"

    def __init__(self, rig: LeggedRig, adapter: Adapter) -> None:
        super().__init__(rig, rig.top_speeds(FASTEST_TARGET), adapter.joints)
        self._adapter = adapter

    def bounded(self, value: Array) -> Array:
        return value

    def at_rest(self, state: Any) -> Array:
        return np.tile(self._adapter.offset, (len(state.commands), 1))

    def _targets(self, value: Array) -> Array:
        return self._adapter.targets(value)
