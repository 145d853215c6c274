"""Episodes in PyBullet's window, or on film."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.vec_env import Player, play
from sim2real.embodiments.wheeled.simulators.bullet import BulletRobot
from sim2real.embodiments.wheeled.simulators.bullet_viewer import Viewer
from sim2real.embodiments.wheeled.tasks.goal import GoalTask
from sim2real.grounding.grounding import Grounding

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.embodiment import Wheeled

_GREEN, _RED = (0.1, 0.8, 0.2, 1.0), (0.95, 0.5, 0.45, 1.0)


def play_watched(
    wheeled: "Wheeled",
    player: Player,
    grounding: Grounding | None,
    episodes: int,
    seed: int,
    show: bool,
    video: Path | None,
) -> tuple[np.ndarray, np.ndarray]:
    task = wheeled.config.task
    if task.robots > 1:
        raise InputError("only a lone robot in the simulator can be shown or filmed")
    robot = BulletRobot(wheeled.simulators.rig, 1, wheeled.config.sim.solver, window=show)
    viewer = Viewer(robot, task.arena * (1.7 if robot.rig.walls else 1.1), filming=video is not None)
    with closing(wheeled.env_on(robot, "pybullet", grounding)) as env:

        def act(observation: np.ndarray) -> np.ndarray:
            discs = [(x, y, radius, _RED) for x, y, radius in env.task.hazards[0].tolist()]
            if isinstance(env.task, GoalTask):
                discs += [(x, y, task.goal_radius, _GREEN) for x, y in env.task.goal.tolist()]
            viewer.show(discs)
            return player.act(observation)

        scores = play(env, player._replace(act=act), episodes, seed)
    if video:
        viewer.save(video)
    return scores
