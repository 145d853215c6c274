"""Raise a pendulum whose motors are too weak to lift it, and hold it upright."""

import numpy as np

from sim2real.control.task import Outcome
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.core.vec_env import Account
from sim2real.jointed.rig import JointRig, JointStart, JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings

_UP, _HELD = 0.9, 2.0  # the tool's height, as a share of the greatest; and the seconds up that end a success


class SwingUpTask(JointTask):
    """A step costs 1 with a joint faster than `task.max_speed`."""

    saved = ("arrays", "up_for", "age")

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        if not (rig.spec.model and rig.spec.control == "torque") or rig.tree.column("slides").any():
            raise InputError("`swing_up` needs a robot.model of joints that turn, under torque control")
        self.features = {"angles": 4 * len(rig.channels), "velocities": len(rig.channels)}
        poses = np.random.default_rng(0).uniform(-np.pi, np.pi, (4096, len(rig.channels)))
        heights = rig.points(poses)[:, -1, 2]
        self._middle = (heights.max() + heights.min()) / 2
        self._rise = np.ptp(heights) / 2
        self.up_for, self.age = np.zeros(count), np.zeros(count)
        self._ended = self._held = 0

    def begin(self, mask: Array, state: JointState) -> None:
        self.up_for, self.age = select(mask, 0, self.up_for), select(mask, 0, self.age)

    def score(self, before: JointState, after: JointState) -> Outcome:
        height = (self.rig.points(after.positions)[:, -1, 2] - self._middle) / self._rise
        speeds = abs(after.velocities) / self.top_speeds
        effort = after.commands / self.command_high
        calm = np.exp(-((4 * speeds) ** 2).sum(axis=1)) * (1 - 0.3 * (effort**2).mean(axis=1))
        reward = 0.025 * (1 + height) + 0.1 * np.exp(8 * (height - 1)) * (1 + calm) / 2

        self.up_for, self.age = np.where(height > _UP, self.up_for + self.rig.period, 0), self.age + 1
        ends = self.age == self.settings.steps
        self._ended, self._held = self._ended + ends.sum(), self._held + (ends & (self.up_for >= _HELD)).sum()
        fastest, floats = speeds.max(axis=1), self.arrays.asarray
        return Outcome(
            floats(reward),
            floats(fastest > 1),
            floats(sigmoid(20 * (fastest - 1))),
            np.zeros(self.count, bool),
        )

    def observe(self, state: JointState) -> list[Array]:
        angles = np.hstack([state.positions, state.positions.cumsum(axis=1)])
        return [np.hstack([np.cos(angles), np.sin(angles)]), state.velocities / self.top_speeds]

    def account(self) -> Account | None:
        return Account({"success_rate": float(self._held / max(1, self._ended))}, [])


class SwingUpPractice(SwingUpTask):
    """Half of the episodes begin in any pose, or a policy would seldom see the top."""

    def place(self, mask: Array) -> JointStart:
        start = super().place(mask)
        anywhere = (np.pi * self.arrays.uniform(*start.positions.shape)).clip(*self.rig.limits)
        is_anywhere = self.arrays.uniform(self.count) > 0
        return start._replace(positions=self.arrays.asarray(select(is_anywhere, anywhere, start.positions)))
