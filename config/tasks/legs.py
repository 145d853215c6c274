"""Walk as `walk` does, and spare the motors. docs/your-own-task.md says how to make this your own."""

from typing import Any

import numpy as np

import sim2real
from sim2real import LegState


class Walk(sim2real.WalkTask):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.reward_terms |= {"power": sim2real.Reward(self.power, weight=-0.02)}

    def power(self, before: LegState, after: LegState) -> np.ndarray:
        """As the speed at which it would lift the robot (m/s)."""
        return abs(after.efforts * after.velocities).sum(axis=1) / self.rig.weight
