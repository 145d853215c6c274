"""What a navigating policy sees and is paid for, wherever its route comes from."""

import numpy as np

from sim2real.control.task import Outcome
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, sigmoid
from sim2real.core.fusion import fused
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.headway import CLEARANCE
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import RobotState, edge_ranges
from sim2real.wheeled.spec import RobotSpec

_AHEAD = np.array([0.15, 0.3, 0.6])  # of task.sight: how far along the route the policy's points lie
_GRAZING = 0.05  # the smooth cost of a step beside an obstacle, as a share of a collision's


class NavigateTask(Task):
    """`ahead` is each robot's (batch, 3, 2) points along its route."""

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self.features = {
            "route": 2 * len(_AHEAD),
            "velocity": len(self.command_high),
            "nearness": settings.sectors,
        }
        self.body, self.distances = Body.of(spec), _AHEAD * settings.sight
        self.ahead = arrays.zeros(count, len(_AHEAD), 2)
        angles, self._commanded = geometry.fan(settings.sectors), spec.kinematics.axes
        self._edge = arrays.asarray(edge_ranges(spec, angles))
        self._distances = arrays.asarray(self.distances)

    def view(self, state: RobotState, ranges: Array) -> list[Array]:
        """The features, given a range for each sector."""
        route, nearness = self._view(self.ahead, state.pose, ranges)
        return [route, state.velocity[:, self._commanded], nearness]

    def outcome(
        self, before: RobotState, after: RobotState, ranges: Array, reached: Array, over: Array
    ) -> Outcome:
        """`ranges` are those of `after`. Contact ends an episode, so that its cost counts collisions."""
        reward, cost, smooth = self._scores(
            self.ahead, before.pose, after.pose, after.velocity, ranges, after.contact, reached
        )
        return Outcome(reward + self.roughness(before, after), cost, smooth, over | after.contact)

    @fused
    def _view(self, ahead: Array, pose: Array, ranges: Array) -> tuple[Array, Array]:
        x, y = geometry.rotate(ahead[..., 0] - pose[:, :1], ahead[..., 1] - pose[:, 1:2], -pose[:, 2:])
        route = self.arrays.xp.concatenate([x / self._distances, y / self._distances], axis=1)
        gaps = (ranges.clip(max=self.settings.sight) - self._edge).clip(min=0)
        return route.clip(-2, 2), 1 / (1 + gaps / (1.5 * self.body.reach))  # finest close by

    @fused
    def _scores(
        self,
        ahead: Array,
        before: Array,
        after: Array,
        velocity: Array,
        ranges: Array,
        contact: Array,
        reached: Array,
    ) -> tuple[Array, Array, Array]:
        xp, rewards, weight = self.arrays.xp, self.settings.rewards, self.settings.costs.contact
        none, top_speed = xp.zeros_like(after[:, 0]), float(self.command_high[0])
        progress = self._distance(ahead[:, 0], before) - self._distance(ahead[:, 0], after)
        # It is told to stop at its goal, and should not then coast far past.
        bonus = xp.where(reached & ~contact, 1 - abs(velocity[:, 0]) / top_speed, none)
        reward = rewards.progress * progress + rewards.goal * bonus
        cost = xp.where(contact, weight, none)
        grazing = sigmoid(4 * (1 - xp.amin(ranges - self._edge, axis=1) / CLEARANCE))
        return reward, cost, cost + weight * _GRAZING * grazing

    def _distance(self, point: Array, pose: Array) -> Array:
        east, north = (point - pose[:, :2]).T
        return self.arrays.xp.sqrt(east * east + north * north)
