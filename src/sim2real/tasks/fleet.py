"""`goal` for several robots in one arena, where coming too close to another is a cost."""

import math

from sim2real.control.terms import Observation
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays
from sim2real.tasks.goal import GoalTask
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, RobotState
from sim2real.wheeled.spec import RobotSpec

_NEIGHBOURS = 2  # the most that a robot sees in detail
_LOOK_AHEAD = 0.5  # seconds


class FleetTask(GoalTask):
    """Consecutive rows share an arena, and each has its own goal.

    To a robot the others are hazards that move. Their bodies are simulated apart and never collide.
    """

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self._team = settings.robots
        self._separation = settings.separation or 2 * spec.footprint_radius
        neighbours = Observation(self.observe_neighbours, 4 * min(_NEIGHBOURS, self._team - 1))
        self.set_observations(self.observation_terms | {"neighbours": neighbours})
        self._rows = arrays.arange(count)[:, None]
        self._arena = self._rows[:, 0] // self._team
        self._others = (
            self._team * self._arena[:, None] + (self._rows + 1 + arrays.arange(self._team - 1)) % self._team
        )

    def observe_neighbours(self, state: RobotState) -> Array:
        """The nearest robots' directions and velocities, which fade with their distance."""
        xp = self.arrays.xp
        pose = state.pose
        distances = geometry.clearance(pose, self._circles(pose[self._others, :2], 0))
        nearest = distances.argsort(-1)[:, :_NEIGHBOURS]
        others = self._others[self._rows, nearest]
        distance = distances[self._rows, nearest]
        seen = geometry.relative(pose[others], pose[:, None])
        way = seen[..., :2] / distance.clip(min=1e-6)[..., None]
        velocity = xp.stack(
            geometry.rotate(state.velocity[others, 0], state.velocity[others, 1], seen[..., 2]), axis=-1
        )
        nearness = (1 - (distance - self._separation) / self.settings.sight).clip(0, 1) ** 2
        neighbours = nearness[..., None] * xp.concatenate([way, velocity], axis=-1)
        return neighbours.reshape(len(pose), -1)

    def place(self, mask: Array) -> Placement:
        xp = self.arrays.xp
        nowhere = self._circles(self.arrays.zeros(len(mask) // self._team, 1, 2) + math.inf, 0)
        zones = self.hazards[:: self._team, self.settings.hazards :]
        placed = xp.concatenate([nowhere, zones], axis=1)
        for _ in range(self._team):
            spot = self._clear_spots(1, placed, self._separation)
            placed = xp.concatenate([placed, self._circles(spot, self._separation)], axis=1)
        heading = self._span[2] * self.arrays.uniform(len(mask), 1)
        spots = placed[:, -self._team :, :2].reshape(-1, 2)
        return self._placement(mask, xp.concatenate([spots, heading], axis=1))

    def _keep_out(self, pose: Array) -> Array:
        others = self._circles(pose[self._others, :2], self._separation)
        return self.arrays.xp.concatenate([self.hazards, others], axis=1)

    def _shown(self, state: RobotState) -> Array:
        """Give the hazards, and the other robots where they will be once a late one can respond."""
        return self._keep_out(geometry.advance(state.pose, state.velocity, _LOOK_AHEAD))

    def _scatter(self, mask: Array, circles: Array, radius: float, spots: Array) -> Array:
        """Draw the circles once for each arena, clear of all its robots."""
        team = self._team
        by_arena = super()._scatter(mask[::team], circles[::team], radius, spots.reshape(-1, team, 2))
        return by_arena[self._arena]
