"""Episodes in a window or on film, whatever moves the robots."""

from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.core.arrays import Array
from sim2real.embodiments.wheeled.catalogue import WheeledEnv
from sim2real.report.filmed import FilmedRobot
from sim2real.report.wheeled_viewer import Shot, Viewer
from sim2real.tasks.goal import GoalTask
from sim2real.wheeled.rig import Placement, RobotState

if TYPE_CHECKING:
    from sim2real.config import Config

_GREEN, _RED = (0.1, 0.8, 0.2, 1.0), (0.95, 0.5, 0.45, 1.0)


class Watched(FilmedRobot):
    frame_period = 0.1

    def __init__(
        self, env: WheeledEnv, config: "Config", is_live: bool, show: bool, film: Path | None
    ) -> None:
        self._env, self._config, self._is_live = env, config, is_live
        super().__init__(env.robot, show, film)
        self._scenery = Placement.at_origin(self.robot)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        if mask[0] and not self._is_live:  # a live robot's surroundings are its own
            self._scenery = placement
        return self.robot.reset(mask, placement)

    def rearrange(self, obstacles: Array) -> None:
        self._scenery = self._scenery._replace(obstacles=obstacles)
        self.robot.rearrange(obstacles)

    def _viewer(self, window: bool) -> Viewer:
        task, spec = self._config.task, self._config.spec
        has_far_goals = isinstance(self._env.task, GoalTask)
        span = max(12 * spec.footprint_radius, 1.2 * (task.arena if has_far_goals else task.sight))
        return Viewer(spec, self.count, span, window)

    def _shot(self) -> Shot:
        task = self._env.task
        discs = [(x, y, radius, _RED) for x, y, radius in task.hazards[0].tolist()]
        discs += [(x, y, task.settings.goal_radius, _GREEN) for x, y in task.goals_shown()]
        return Shot(self._env.state.pose.copy(), self._scenery, discs)
