"""What a navigating policy sees and is paid for, wherever its route comes from."""

import numpy as np

from sim2real.core.arrays import Array, Arrays, sigmoid
from sim2real.core.fusion import fused
from sim2real.embodiments.wheeled.navigation.body import Body
from sim2real.embodiments.wheeled.rig import RobotState, edge_ranges
from sim2real.embodiments.wheeled.spec import RobotSpec
from sim2real.embodiments.wheeled.tasks.base import Task
from sim2real.embodiments.wheeled.tasks.settings import TaskSettings
from sim2real.robots import geometry
from sim2real.robots.task import Outcome

_AHEAD = np.array([0.15, 0.3, 0.6])  # of task.sight: how far along the route the policy's points lie
_CLEARANCE, _ASTRAY = 0.05, 0.15  # as the guard allows: metres, and metres for each that a stop takes
_LOOKS = 4  # poses at which the headway is checked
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
        self._edge, self._distances = (
            arrays.asarray(edge_ranges(spec, angles)),
            arrays.asarray(self.distances),
        )
        self._cos, self._sin = arrays.asarray(np.cos(angles)), arrays.asarray(np.sin(angles))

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
        haste = self._haste(velocity, ranges) * top_speed / self.settings.rate
        reward = rewards.progress * (progress + rewards.haste * haste) + rewards.goal * bonus
        cost = xp.where(contact, weight, none)
        grazing = sigmoid(4 * (1 - xp.amin(ranges - self._edge, axis=1) / _CLEARANCE))
        return reward, cost, cost + weight * _GRAZING * grazing

    def _haste(self, velocity: Array, ranges: Array) -> Array:
        """From 0, where the arc that it is on is clear for `task.headway`, to 1, where it is about to hit."""
        xp, (forward, sideways, yaw_rate) = self.arrays.xp, velocity.T[:, :, None]
        x, y = ranges * self._cos, ranges * self._sin
        (back, right), (front, left), radius = self._box
        haste = xp.zeros_like(ranges[:, 0])
        for look in range(1, _LOOKS + 1):
            seconds = self.settings.headway * look / _LOOKS
            east, north = geometry.rotate(forward * seconds, sideways * seconds, yaw_rate * seconds / 2)
            along, across = geometry.rotate(x - east, y - north, -yaw_rate * seconds)
            along, across = along - along.clip(back, front), across - across.clip(right, left)
            gap = xp.sqrt(xp.amin(along * along + across * across, axis=1)) - radius
            margin = (_ASTRAY * abs(forward[:, 0]) * seconds).clip(min=_CLEARANCE)
            haste = xp.maximum(haste, (1 - gap / margin).clip(0, 1) * (1 - (look - 1) / _LOOKS))
        return haste

    @property
    def _box(self) -> tuple[list[float], list[float], float]:
        """Two opposite corners, and a radius about them, which together enclose the body."""
        corners = np.array(self.spec.footprint or [(0.0, 0.0)])
        radius = 0.0 if self.spec.footprint else self.spec.footprint_radius
        return corners.min(axis=0).tolist(), corners.max(axis=0).tolist(), radius

    def _distance(self, point: Array, pose: Array) -> Array:
        east, north = (point - pose[:, :2]).T
        return self.arrays.xp.sqrt(east * east + north * north)
