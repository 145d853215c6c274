"""Bring the tool to a point, and stop there. docs/your-own-task.md says how to make this your own."""

from typing import Any

import numpy as np

import sim2real
from sim2real import JointState


class Touch(sim2real.JointTask):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.size = self.rig.length
        near_home = self.tool_position(self.rig.home_positions[None])[0] + self.size * np.array(
            [-0.1, 0.2, 0.1]
        )
        self.point = np.array(self.settings.options.get("point", near_home))
        seen = {"way": sim2real.Observation(self.observe_way, width=3)}
        self.set_observations(self.observation_terms | seen)  # beside the joints' own readings
        self.reward_terms = {
            "progress": sim2real.Reward(self.progress, weight=5),
            "touched": sim2real.Reward(self.succeeded, weight=2),
        }
        self.cost_terms |= {"joint_limit": sim2real.Cost(self.joint_limit_cost)}

    def observe_way(self, state: JointState) -> np.ndarray:
        """From the tool to the point. A policy learns best from numbers near 1."""
        return 5 * (self.point - self.tool_position(state.positions)) / self.size

    def progress(self, before: JointState, after: JointState) -> np.ndarray:
        return self.distance(before) - self.distance(after)

    def succeeded(self, before: JointState, after: JointState) -> np.ndarray:
        """It ends the episode."""
        is_slow = abs(after.velocities / self.top_speeds).max(axis=1) < 0.3
        return (self.distance(after) < 0.04) & is_slow

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        """For a video: a centre, a radius, and whether it is a goal."""
        return [(self.point, 0.04 * self.size, True)]

    def distance(self, state: JointState) -> np.ndarray:
        """In arm's lengths."""
        return np.linalg.norm(self.point - self.tool_position(state.positions), axis=1) / self.size
