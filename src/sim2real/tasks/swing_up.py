"""Raise a pendulum whose motors are too weak to lift it, and hold it upright."""

from collections.abc import Mapping

import numpy as np

from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.errors import InputError
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointStart, JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings

_UP = 0.9  # the tool's height, as a share of the greatest
_HELD = 2.0  # seconds up, at the end of an episode that is a success


class SwingUpTask(JointTask):
    """Raise a pendulum, and hold it upright. A step costs 1 with a joint faster than `task.max_speed`.

    `height` is each tool's, from -1 at the bottom to 1 at the top.
    """

    saved = ("arrays", "up_for", "age")
    carried_share = 0.0  # it falls back by itself

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        if not (rig.spec.model and rig.control == "torque") or rig.tree.column("slides").any():
            raise InputError("`swing_up` needs a robot.model of joints that turn, under torque control")
        self.set_observations(
            {
                "angles": Observation(self.observe_angles, 4 * len(rig.channels)),
                "velocities": Observation(self.observe_velocities, len(rig.channels)),
            }
        )
        self.reward_terms = self._with_usual_weights(
            {
                "height": Reward(self.height_reward),
                "upright": Reward(self.upright_reward),
                "calm": Reward(self.calm_reward),
            }
        )
        self.cost_terms["joint_speed"] = Cost(self.joint_speed_cost)
        poses = np.random.default_rng(0).uniform(-np.pi, np.pi, (4096, len(rig.channels)))
        heights = rig.points(poses)[:, -1, 2]
        self._middle = (heights.max() + heights.min()) / 2
        self._rise = np.ptp(heights) / 2
        self.height = np.zeros(count)
        self.up_for = np.zeros(count)
        self.age = np.zeros(count)

    def place(self, mask: Array) -> JointStart:
        """In training, half of the episodes begin in any pose, or a policy would seldom see the top."""
        start = super().place(mask)
        if not self.is_training:
            return start
        anywhere = (np.pi * self.arrays.uniform(*start.positions.shape)).clip(*self.rig.limits)
        is_anywhere = self.arrays.uniform(self.count) > 0
        return start._replace(positions=self.arrays.asarray(select(is_anywhere, anywhere, start.positions)))

    def carried_over(self, start: JointStart, last: JointState, stays: Array) -> JointStart:
        return start

    def begin(self, mask: Array, state: JointState) -> None:
        self.up_for = select(mask, 0, self.up_for)
        self.age = select(mask, 0, self.age)

    def observe_angles(self, state: JointState) -> Array:
        """Of each joint, and of each link from the base."""
        angles = np.hstack([state.positions, state.positions.cumsum(axis=1)])
        return np.hstack([np.cos(angles), np.sin(angles)])

    def observe_velocities(self, state: JointState) -> Array:
        return state.velocities / self.top_speeds

    def before_scoring(self, before: JointState, after: JointState) -> None:
        self.height = (self.rig.points(after.positions)[:, -1, 2] - self._middle) / self._rise

    def height_reward(self, before: JointState, after: JointState) -> Array:
        return 1 + self.height

    def upright_reward(self, before: JointState, after: JointState) -> Array:
        return np.exp(8 * (self.height - 1))

    def calm_reward(self, before: JointState, after: JointState) -> Array:
        slow = np.exp(-((4 * after.velocities / self.top_speeds) ** 2).sum(axis=1))
        gentle = 1 - 0.3 * ((after.commands / self.command_high) ** 2).mean(axis=1)
        return self.upright_reward(before, after) * slow * gentle

    def after_scoring(self, before: JointState, after: JointState) -> None:
        self.up_for = np.where(self.height > _UP, self.up_for + self.rig.period, 0)
        self.age = self.age + 1

    def counts(self, before: JointState, after: JointState) -> dict[str, Array]:
        return {"successes": (self.age == self.settings.steps) & (self.up_for >= _HELD)}

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"success_rate": means["successes"]}
