"""Back on to a charger, slowly, and stay until it charges."""

import math

import numpy as np

import sim2real

SLOW_WITHIN = 0.3  # metres from the dock
SLOW = 0.1  # m/s


class Dock(sim2real.Task):
    """`task.options.dock` is the docked robot's x, y and yaw. It faces away from the charger."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.dock = self.settings.options["dock"]
        self.set_observations(
            {
                "dock": sim2real.Observation(self.observe_dock, width=4),
                "velocity": sim2real.Observation(self.observe_velocity, width=2),
            }
        )
        self.reward_terms = {
            "progress": sim2real.Reward(self.progress),
            "docked": sim2real.Reward(self.succeeded, weight=5),
            "time": sim2real.Reward(lambda before, after: 1 + 0 * after.pose[:, 0], weight=-0.01),
        }
        self.cost_terms = {"speeding": sim2real.Cost(self.speeding)}

    def place(self, mask: np.ndarray) -> sim2real.Placement:
        """Somewhere in front of the dock, facing any way."""
        x, y, yaw = self.dock
        ahead, left, turn = (self.arrays.uniform(len(mask)) for _ in range(3))
        ahead = 0.7 + 0.3 * ahead
        left = 0.4 * left
        east = x + ahead * math.cos(yaw) - left * math.sin(yaw)
        north = y + ahead * math.sin(yaw) + left * math.cos(yaw)
        return sim2real.Placement(self.arrays.xp.stack([east, north, math.pi * turn], axis=1))

    def simulate_streams(self, state: sim2real.RobotState) -> dict[str, np.ndarray]:
        """The charger's contacts meet the robot's."""
        ahead, left, turn = self.error(state)
        return {"charging": (abs(ahead) < 0.02) & (abs(left) < 0.04) & (abs(turn) < 0.2)}

    def succeeded(self, before: sim2real.RobotState, after: sim2real.RobotState) -> np.ndarray:
        return self.streams["charging"][:, 0] > 0

    def observe_dock(self, state: sim2real.RobotState) -> np.ndarray:
        xp = self.arrays.xp
        ahead, left, turn = self.error(state)
        return xp.stack([ahead, 3 * left, xp.cos(turn), xp.sin(turn)], axis=1)

    def progress(self, before: sim2real.RobotState, after: sim2real.RobotState) -> np.ndarray:
        return self.distance(before) - self.distance(after)

    def speeding(
        self, before: sim2real.RobotState, after: sim2real.RobotState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether it is, and by how much, which shows the learner the way."""
        ahead, left, _ = self.error(after)
        excess = (self.arrays.xp.hypot(ahead, left) < SLOW_WITHIN) * (abs(after.velocity[:, 0]) - SLOW)
        return excess > 0, 10 * excess.clip(min=0)

    def goals_shown(self) -> list[list[float]]:
        return [self.dock[:2]]

    def distance(self, state: sim2real.RobotState) -> np.ndarray:
        """To one side counts double, since a base cannot move sideways."""
        ahead, left, turn = self.error(state)
        return 3 * self.arrays.xp.hypot(ahead, 2 * left) + 0.6 * abs(turn)

    def error(self, state: sim2real.RobotState) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How far each robot is ahead of the dock, to its left, and turned from it."""
        x, y, yaw = self.dock
        east, north, turn = (state.pose - self.arrays.asarray([x, y, yaw])).T
        ahead = east * math.cos(yaw) + north * math.sin(yaw)
        left = north * math.cos(yaw) - east * math.sin(yaw)
        return ahead, left, (turn + math.pi) % math.tau - math.pi
