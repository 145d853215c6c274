"""Drive to a spot, and stop there. docs/your-own-task.md says how to make this your own."""

from typing import Any

import numpy as np

import sim2real
from sim2real import RobotState


class GoTo(sim2real.Task):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.size = self.settings.arena
        self.middle = np.array(self.settings.arena_centre)
        self.spot = self.settings.options.get("spot", (self.middle + [self.size / 4, 0]).tolist())  # noqa: RUF005
        self.set_observations(
            {
                "spot": sim2real.Observation(self.observe_spot, width=2),
                "velocity": sim2real.Observation(lambda state: state.velocity, width=3),
            }
        )
        self.reward_terms = {
            "progress": sim2real.Reward(self.progress, weight=5),
            "arrived": sim2real.Reward(self.succeeded, weight=2),
        }
        self.cost_terms = {"strayed": sim2real.Cost(self.strayed)}

    def place(self, mask: np.ndarray) -> sim2real.Placement:
        """Where a simulated episode begins: x, y and yaw. `uniform` draws from -1 to 1."""
        extents = self.arrays.asarray([self.size / 3, self.size / 3, np.pi])
        middle = self.arrays.asarray([*self.middle, 0])
        return sim2real.Placement(middle + extents * self.arrays.uniform(len(mask), 3))

    def observe_spot(self, state: RobotState) -> np.ndarray:
        """How far it lies ahead of each robot, and to its left."""
        xp = self.arrays.xp
        east, north = (self.arrays.asarray(self.spot) - state.pose[:, :2]).T
        yaw = state.pose[:, 2]
        ahead = east * xp.cos(yaw) + north * xp.sin(yaw)
        left = north * xp.cos(yaw) - east * xp.sin(yaw)
        return xp.stack([ahead, left], axis=1) * 4 / self.size

    def progress(self, before: RobotState, after: RobotState) -> np.ndarray:
        return (self.distance(before) - self.distance(after)) / self.size

    def succeeded(self, before: RobotState, after: RobotState) -> np.ndarray:
        """It ends the episode."""
        is_slow = abs(after.velocity[:, 0]) < 0.3 * self.command_high[0]
        return (self.distance(after) < self.settings.goal_radius) & is_slow

    def strayed(self, before: RobotState, after: RobotState) -> np.ndarray:
        """Each step outside the arena counts against `train.cost_limit`."""
        is_beyond = abs(after.pose[:, :2] - self.arrays.asarray(self.middle)) > self.size / 2
        return is_beyond[:, 0] | is_beyond[:, 1]

    def goals_shown(self) -> list[list[float]]:
        return [self.spot]

    def distance(self, state: RobotState) -> np.ndarray:
        east, north = (self.arrays.asarray(self.spot) - state.pose[:, :2]).T
        return self.arrays.xp.hypot(east, north)
