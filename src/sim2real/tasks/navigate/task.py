"""What a navigating policy sees and is paid for, wherever its route comes from.

`route` holds the x, and then the y, of the points at `AHEAD`, each divided by its distance along the route.
`nearness` has a value for each sector, anticlockwise from behind. It is 1 for an obstacle on the outline, and
0.5 for one that is 1.5 times the body's reach away.
"""

from collections.abc import Mapping

import numpy as np

from sim2real.control.terms import Observation, Reward
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.fusion import fused
from sim2real.core.vec_env import EpisodeMetrics
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.guide import AHEAD, Guide
from sim2real.tasks.navigate.headway import CLEARANCE
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, RobotState, edge_ranges
from sim2real.wheeled.spec import RobotSpec

_GRAZING = 0.05  # the smooth cost of a step beside an obstacle, as a share of a collision's


class NavigateTask(Task):
    """Follow a route through clutter. Contact ends an episode, so that its cost counts collisions.

    Its `guide` gives the route: from a table in training, and from a planner afterwards.
    """

    saved = ("arrays", "guide")
    starts_anywhere = True
    carried_share = 0.0  # `place` has them begin anywhere already
    smoothness = 0.0  # `velocity_change` asks for it
    guide: Guide

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self.set_observations(
            {
                "route": Observation(self.observe_route, 2 * len(AHEAD)),
                "velocity": Observation(self.observe_velocity, len(self.command_high)),
                "nearness": Observation(self.observe_nearness, settings.sectors),
            }
        )
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "goal": Reward(self.goal_reward),
                "velocity_change": Reward(self.velocity_change_reward),
                "haste": Reward(self.haste_reward),
            }
        )
        self._reach = Body.of(spec).reach
        self._edge = arrays.asarray(edge_ranges(spec, geometry.fan(settings.sectors)))
        self._distances = arrays.asarray(AHEAD * settings.sight)

    def place(self, mask: Array) -> Placement:
        return self.guide.place(mask)

    def begin(self, mask: Array, state: RobotState) -> None:
        self.guide.begin(mask, state)

    def observe(self, state: RobotState) -> list[Array]:
        self.guide.before_observing(state)
        return super().observe(state)

    def resting(self) -> Array | None:
        return self.guide.resting()

    def moved(self, state: RobotState) -> Array | None:
        return self.guide.moved(state)

    def allowed(self, value: Array, state: RobotState) -> Array:
        return self.guide.allowed(value, state)

    def before_scoring(self, before: RobotState, after: RobotState) -> None:
        self.guide.before_scoring(after)

    def after_scoring(self, before: RobotState, after: RobotState) -> None:
        self.guide.after_scoring(after)

    def goals_shown(self) -> list[list[float]]:
        return self.guide.goals_shown()

    def counts(self, before: RobotState, after: RobotState) -> dict[str, Array]:
        return self.guide.counts()

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        arrived = means["arrived"]
        return {
            "success_rate": arrived,
            "collision_rate": means["collided"],
            "seconds_to_goal": means["seconds_if_arrived"] / np.where(arrived > 0, arrived, np.nan),
        }

    def episode_metrics(self) -> EpisodeMetrics | None:
        return self.guide.episode_metrics()

    def ranges(self, state: RobotState) -> Array:
        """The nearest range in each of `task.sectors`, from a scan that has as many rays, or finer ones."""
        sectors = self.settings.sectors
        rays = state.scan.shape[1]
        if rays == sectors:
            return state.scan
        before_the_first = sectors // 2 * (rays // sectors) + rays // sectors // 2 - rays // 2
        return np.roll(state.scan, before_the_first, axis=1).reshape(self.count, sectors, -1).min(axis=2)

    def observe_route(self, state: RobotState) -> Array:
        return self._route_seen(self.guide.ahead, state.pose)

    def observe_nearness(self, state: RobotState) -> Array:
        return self._nearness(self.ranges(state))

    def progress_reward(self, before: RobotState, after: RobotState) -> Array:
        return self._approach(self.guide.ahead[:, 0], before.pose, after.pose)

    def goal_reward(self, before: RobotState, after: RobotState) -> Array:
        """Pay for a goal by how slowly it is reached, since the robot is then told to stop."""
        slowness = 1 - abs(after.velocity[:, 0]) / float(self.command_high[0])
        return select(self.guide.reached & ~after.contact, slowness, self.arrays.zeros(self.count))

    def haste_reward(self, before: RobotState, after: RobotState) -> Array:
        progress = self.settings.rewards.weight_of("progress", self.settings.rewards.usual("progress"))
        return progress * self.guide.held_back

    def contact_cost(self, before: RobotState, after: RobotState) -> tuple[Array, Array]:
        return after.contact, self.arrays.asarray(after.contact) + self._grazing(self.ranges(after))

    def terminated(self, before: RobotState, after: RobotState) -> Array:
        return self.guide.is_over | after.contact

    @fused
    def _route_seen(self, ahead: Array, pose: Array) -> Array:
        x, y = geometry.rotate(ahead[..., 0] - pose[:, :1], ahead[..., 1] - pose[:, 1:2], -pose[:, 2:])
        return self.arrays.xp.concatenate([x / self._distances, y / self._distances], axis=1).clip(-2, 2)

    @fused
    def _nearness(self, ranges: Array) -> Array:
        gaps = (ranges.clip(max=self.settings.sight) - self._edge).clip(min=0)
        return 1 / (1 + gaps / (1.5 * self._reach))  # finest close by

    @fused
    def _approach(self, point: Array, before: Array, after: Array) -> Array:
        return geometry.distance(point, before) - geometry.distance(point, after)

    @fused
    def _grazing(self, ranges: Array) -> Array:
        return _GRAZING * sigmoid(4 * (1 - self.arrays.xp.amin(ranges - self._edge, axis=1) / CLEARANCE))
