"""Episodes in a window or on film, whatever moves the robots."""

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.core.arrays import Array
from sim2real.embodiments.wheeled.rig import Placement, RobotState
from sim2real.embodiments.wheeled.simulators.bullet_viewer import Shot, Viewer
from sim2real.embodiments.wheeled.tasks.catalogue import WheeledEnv
from sim2real.embodiments.wheeled.tasks.goal import GoalTask
from sim2real.report import video
from sim2real.robots.base import RobotWrapper

if TYPE_CHECKING:
    from sim2real.config import Config

_GREEN, _RED = (0.1, 0.8, 0.2, 1.0), (0.95, 0.5, 0.45, 1.0)
_FRAME_PERIOD = 0.1  # seconds


class Watched(RobotWrapper):
    """A film is drawn once the robot is closed, so that drawing never holds up a command."""

    def __init__(
        self, env: WheeledEnv, config: "Config", is_live: bool, show: bool, film: Path | None
    ) -> None:
        super().__init__(env.robot)
        self._env, self._config, self._is_live, self._film = env, config, is_live, film
        self._window = self._viewer(window=True) if show else None
        self._scenery = Placement.at_origin(self.robot)
        self._shots: list[Shot] = []
        self._steps = 0

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        if mask[0] and not self._is_live:  # a live robot's surroundings are its own
            self._scenery = placement
        return self.robot.reset(mask, placement)

    def rearrange(self, obstacles: Array) -> None:
        self._scenery = self._scenery._replace(obstacles=obstacles)
        self.robot.rearrange(obstacles)

    def step(self, command: Array) -> RobotState:
        shot = self._shot()
        while len(self._shots) * _FRAME_PERIOD < (self._steps + 1) * self.rig.period - 1e-9:
            self._shots.append(shot)
        self._steps += 1
        if self._window:
            self._window.show(shot)
            time.sleep(self.rig.period)
        return self.robot.step(command)

    def close(self) -> None:
        self.robot.close()
        if self._window:
            self._window.close()
        if self._film and self._shots:
            with closing(self._viewer(window=False)) as viewer:
                video.save(map(viewer.photograph, self._shots), _FRAME_PERIOD, self._film)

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
